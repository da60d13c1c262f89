"""examples/django, unchanged, on memcached, on Redis and on each mode of the guard."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, Service, free_port

pytestmark = pytest.mark.release_only
EXAMPLE = ROOT / "examples/django"


def visit(location):
    """The outcome of the race, and the queries of the crowd. Slow queries absorb a busy machine."""
    port = free_port()
    python = sys.executable
    if location.startswith("redis://"):  # Debian's Django has no Redis backend.
        python = Path(os.environ["LEASEHOLD_NEWEST_CLIENTS"], "python3")
    shop = Service([python, EXAMPLE / "shop.py", location, port], port)
    try:
        command = [sys.executable, EXAMPLE / "visit.py", str(port), "--query-ms", "1000"]
        race, crowd = subprocess.check_output(command, text=True).splitlines()
    finally:
        shop.stop()
    return race.split()[-1], int(crowd.split()[-1])


def test_on_memcached_the_shop_sticks_and_stampedes(memcached):
    outcome, queries = visit(memcached.address)
    assert outcome == "stuck"
    assert queries > 24


def test_exclusive_cures_both(start_server):
    server = start_server("--guard", "exclusive", "--guard-wait", "10s")
    assert visit(server.address) == ("right", 1)


@pytest.mark.newest
def test_on_redis_the_shop_sticks_and_stampedes(stock_redis):
    outcome, queries = visit(f"redis://{stock_redis.address}")
    assert outcome == "stuck"
    assert queries > 24


@pytest.mark.newest
@pytest.mark.parametrize("database", [0, 1])
def test_exclusive_cures_both_on_the_redis_port(start_redis_server, database):
    server = start_redis_server("--guard", "exclusive", "--guard-wait", "10s")
    assert visit(f"{server.redis_url}/{database}") == ("right", 1)


def test_observe_changes_nothing_and_reports_both(start_server):
    server = start_server()
    outcome, queries = visit(server.address)
    assert outcome == "stuck"
    assert queries > 24
    with server.connect() as operator:
        incidents = operator.stats("incidents")
        assert (incidents["0:key"], incidents["0:stopped"]) == ("shop:1:price:1", "no")
        assert "1:key" not in incidents
        assert operator.stats("contended") == {"shop:1:price:2": str(queries - 1)}
    assert "stale set let in on shop:1:price:1" in server.log()

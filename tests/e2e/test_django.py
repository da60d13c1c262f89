"""examples/django, unchanged, on memcached and on each mode of the guard."""

import subprocess
import sys

import pytest
from harness import ROOT, Service, free_port

pytestmark = pytest.mark.release_only
EXAMPLE = ROOT / "examples/django"


def visit(cache):
    """The outcome of the race, and the queries of the crowd. Slow queries absorb a busy machine."""
    port = free_port()
    shop = Service([sys.executable, EXAMPLE / "shop.py", cache.address, port], port)
    try:
        command = [sys.executable, EXAMPLE / "visit.py", str(port), "--query-ms", "1000"]
        race, crowd = subprocess.check_output(command, text=True).splitlines()
    finally:
        shop.stop()
    return race.split()[-1], int(crowd.split()[-1])


def test_on_memcached_the_shop_sticks_and_stampedes(memcached):
    outcome, queries = visit(memcached)
    assert outcome == "stuck"
    assert queries > 24


def test_exclusive_cures_both(start_server):
    assert visit(start_server("--guard", "exclusive", "--guard-wait", "10s")) == ("right", 1)


def test_observe_changes_nothing_and_reports_both(start_server):
    server = start_server()
    outcome, queries = visit(server)
    assert outcome == "stuck"
    assert queries > 24
    with server.connect() as operator:
        incidents = operator.stats("incidents")
        assert (incidents["0:key"], incidents["0:stopped"]) == ("shop:1:price:1", "no")
        assert "1:key" not in incidents
        assert operator.stats("contended") == {"shop:1:price:2": str(queries - 1)}
    assert "stale set let in on shop:1:price:1" in server.log()

"""Unchanged Rails and Node, whose fills cannot be traced, under the guide's policies."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from drivers import Flavour, running
from guide import GUIDE
from race import race

pytestmark = pytest.mark.release_only
RAILS = Flavour("rails")


def url_of(server, protocol):
    return server.redis_url if protocol == "redis" else f"memcached://{server.address}"


@pytest.fixture
def stock_url(request, protocol):
    if protocol == "redis":
        return f"redis://{request.getfixturevalue('stock_redis').address}"
    return f"memcached://{request.getfixturevalue('memcached').address}"


@pytest.mark.parametrize(
    "framework, flavour, protocol, pool",
    [
        ("Rails", "rails", "memcached", 5),
        ("Rails", "rails", "redis", 5),
        ("Node", "memjs", "memcached", 3),
        ("Node", "node-redis", "redis", 1),
    ],
)
def test_stale_reads_fall_to_a_twentieth(
    start_redis_server, stock_url, tmp_path, framework, flavour, protocol, pool
):
    """Both race at once, so that a busy machine slows both. `scripts/bench guard` has the cost."""
    server = start_redis_server(*GUIDE[framework].save(tmp_path))
    prefix = GUIDE[framework].keys[0].removesuffix("7")
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(2) as threads:
        applications = [
            stack.enter_context(running(Flavour(flavour), [url], stock=True, pool=pool))
            for url in (stock_url, url_of(server, protocol))
        ]
        stock, guarded = threads.map(lambda one: race([one], prefix=prefix), applications)
    assert stock.stale_reads >= 20
    assert guarded.stale_reads <= stock.stale_reads / 20
    assert guarded.queries < guarded.reads * 0.9


def old_values_left(rails, keys):
    return sum(rails.ask("get", key=key) == "old" for key in keys)


@pytest.mark.parametrize("protocol", ["memcached", "redis"])
@pytest.mark.parametrize("again, left", [("0s", 20), ("1s", 0)])
def test_a_refresh_by_race_condition_ttl(start_redis_server, tmp_path, protocol, again, left):
    server = start_redis_server("--delete-again-after", again, *GUIDE["Rails"].save(tmp_path))
    keys = [f"users/{number}" for number in range(20)]
    with running(RAILS, [url_of(server, protocol)], stock=True) as rails:
        for key in keys:
            rails.ask("set", key=key, value="old", options={"ttl": 0.01, "race_condition_ttl": 60})
        time.sleep(0.02)
        for key in keys:
            refresh = rails.fetch(key, ttl=3600, race_condition_ttl=60)
            refresh.load()
            rails.invalidate(key)
            refresh.give("old").finish()
        time.sleep(1.1)
        assert old_values_left(rails, keys) == left


@pytest.mark.parametrize("protocol", ["memcached", "redis"])
@pytest.mark.parametrize("mode, left", [("pooled", 20), ("pooled-strict", 0)])
def test_a_writer_that_uses_write(start_redis_server, protocol, mode, left):
    server = start_redis_server("--guard", mode)
    keys = [f"users/{number}" for number in range(20)]
    with running(RAILS, [url_of(server, protocol)], stock=True) as rails:
        for key in keys:
            reader = rails.fetch(key, ttl=3600)
            reader.load()
            rails.ask("set", key=key, value="new")
            reader.give("old").finish()
        time.sleep(1.1)
        assert old_values_left(rails, keys) == left


def test_a_peer_is_an_address_on_either_port(start_redis_server):
    server = start_redis_server("--guard", "pooled-strict", "--guard-hold", "1h")
    with server.connect() as reader, server.connect() as filler, server.redis() as redis:
        assert reader.get("k") is None
        redis("DEL", "k")
        with server.connect(source="127.0.0.2") as other_host:
            assert other_host.get("k") is None
            other_host.set("k", "new")
            assert filler.get("k") == "new"
        redis("SET", "k", "old")
        assert filler.get("k") is None

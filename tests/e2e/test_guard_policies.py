"""The guide's advice, pattern rules, their warnings, and locks under every setting."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from django.core.cache.backends.memcached import PyMemcacheCache
from drivers import Flavour, running
from guide import GUIDE
from harness import eventually
from pymemcache import Client

BLANKET = "covers every key"


def test_the_guide_begins_with_four_frameworks():
    assert list(GUIDE) == ["Django", "Rails", "Node", "PHP"]


@pytest.mark.parametrize("framework", GUIDE)
def test_each_policy_stops_a_stale_set_on_its_own_keys_alone(start_server, tmp_path, framework):
    server = start_server("--guard-hold", "1h", *GUIDE[framework].save(tmp_path))
    assert GUIDE[framework].keys
    with server.connect() as reader, server.connect() as writer:
        for key in GUIDE[framework].keys:
            for name, left in [
                (key, None),
                (key.replace("user", "cart"), "old"),
                (f"lock:{key}", "old"),
            ]:
                assert reader.get(name) is None
                writer.ask(f"delete {name}")
                reader.set(name, "old")
                assert writer.get(name) == left, name
    assert BLANKET not in server.log()


@pytest.mark.release_only
def test_djangos_setting_keeps_a_dead_servers_keys_from_moving(start_server):
    assert '"retry_attempts": 10**9' in GUIDE["Django"].against_moving_keys
    for options, moves in [({}, True), ({"retry_attempts": 10**9}, False)]:
        dead, alive = start_server(), start_server()
        dead.kill()
        options |= {"ignore_exc": True, "retry_timeout": 0}
        cache = PyMemcacheCache([dead.address, alive.address], {"OPTIONS": options})
        for number in range(200):
            cache.set(f"user:{number}", "row")
        assert (alive.counted("curr_items") > 150) == moves


@pytest.mark.release_only
def test_dallis_setting_does_too(start_server):
    assert "`failover: false`" in GUIDE["Rails"].against_moving_keys
    for options, moves in [({}, True), ({"failover": False}, False)]:
        dead, alive = start_server(), start_server()
        dead.kill()
        urls = [f"memcached://{server.address}" for server in (dead, alive)]
        with running(Flavour("rails"), urls, stock=True, store_options=options) as rails:
            for number in range(200):
                rails.ask("set", key=f"users/{number}", value="row")
        assert (alive.counted("curr_items") > 150) == moves


def test_a_prefix_that_misses_djangos_keys_is_named_with_its_remedy(start_server, tmp_path):
    (path := tmp_path / "policy.toml").write_text('[prefix."user:"]\nguard = "exclusive"')
    server = start_server("--config", path)
    cache = PyMemcacheCache([server.address], {})
    cache.get("user:7")
    eventually(lambda: 'write [pattern.":*:user:"]' in server.log(), "the warning")

    path.write_text('[pattern.":*:user:"]\nguard = "exclusive"')
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in server.log())
    cache.get("user:7", version=2)
    with server.connect() as operator:
        groups = operator.stats("guard")
    assert (groups[":*:user:*:guard"], groups[":*:user:*:misses"]) == ("exclusive", "1")


def test_a_rule_inherits_from_the_one_that_would_have_its_keys(start_server, tmp_path):
    (path := tmp_path / "policy.toml").write_text(
        """
        prefix."shop:".stale-for = "1s"
        pattern."shop:*:user:".guard = "Pooled-Strict"
        prefix."shop:1:user:vip:".guard-hold = "2s"
        prefix."a*:".stale-for = "3s"
        pattern."a*:b".guard = "off"
        """
    )
    with start_server("--config", path).connect() as operator:
        policy = operator.stats("policy")
    assert policy["shop:*:user:*:stale-for"] == policy["shop:1:user:vip:*:stale-for"] == "1s"
    assert policy["shop:1:user:vip:*:guard"] == "pooled-strict"
    assert policy["a*:b*:stale-for"] == "10s"


@pytest.mark.parametrize(
    "policy, warned",
    [
        ('guard = "exclusive"', True),
        ('guard = "pooled"\nprefix.a.guard = "pooled-strict"', True),
        ('delete-again-after = "1s"', True),
        ('delete-again-after = "1s"\nguard = "off"', False),
        ('guard = "pooled-strict"\nprefix.session.guard = "off"', False),
    ],
)
def test_a_policy_that_spares_no_key_is_warned_of_at_each_load(
    start_server, tmp_path, policy, warned
):
    (path := tmp_path / "policy.toml").write_text(policy)
    server = start_server("--config", path)
    assert server.log().count(BLANKET) == warned
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in server.log())
    assert server.log().count(BLANKET) == 2 * warned


@pytest.mark.parametrize("protocol", ["memcached", "redis"])
@pytest.mark.parametrize("mode", ["off", "observe", "exclusive", "pooled", "pooled-strict"])
def test_a_lock_has_one_owner_though_deletes_are_repeated(start_redis_server, mode, protocol):
    server = start_redis_server("--guard", mode, "--delete-again-after", "5ms")
    owner = threading.Lock()

    def contend(_):
        if protocol == "redis":
            client = redis.Redis.from_url(server.redis_url)
            options = {"nx": True, "ex": 60}
            take = client.set
        else:
            client = Client(server.address, default_noreply=False)
            options = {"expire": 60}
            take = client.add
        for _ in range(5):
            eventually(lambda: take("lock", "mine", **options), "the lock")
            assert owner.acquire(blocking=False), "two owners"
            time.sleep(0.02)
            owner.release()
            assert client.delete("lock")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(contend, range(4)))

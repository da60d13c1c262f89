"""Each group's usage and the predicted misses, in `stats` and /metrics."""

from harness import check_with_promtool, free_port, metrics
from resp import RedisConnection


def test_a_groups_usage_counts_both_protocols_and_every_kind_of_read(start_server):
    admin, redis_port = free_port(), free_port()
    server = start_server("--admin-port", admin, "--redis-port", redis_port)
    with server.connect() as client, RedisConnection(redis_port) as redis:
        client.set("user:1", "ana")
        client.set("\xff\x01:log:1", "only written")
        redis("SET", "user:2", "ben")
        redis("MGET", "user:1", "user:2", "user:3")
        redis("LEASE.GET", "user:4")
        client.lease("user:5")
        assert client.get("user:2") is not None
        stats = client.stats("groups")

    size = 13 + len("user:1") + len("ana")
    expected = {"items": 2, "bytes": 2 * size, "hits": 3, "misses": 3, "evictions": 0}
    assert {name: int(stats[f"user:*:{name}"]) for name in expected} == expected
    assert len(stats) == 2 * len(expected)
    check_with_promtool(admin)
    exported = metrics(admin)
    for name, value in expected.items():
        suffix = "" if name in ("items", "bytes") else "_total"
        assert exported[f'leasehold_group_{name}{suffix}{{prefix="user:"}}'] == value


def test_misses_are_predicted_once_there_are_enough_reads(start_server):
    admin = free_port()
    with start_server("--admin-port", admin).connect() as client:
        client.set("here", "v")
        assert client.stats("memory") == {}
        assert client.ask(*["mg here", "mg gone", "mg gone", "mg gone"] * 2500) == "HD"
        assert [client.line() for _ in range(9999)].count("EN") == 7500
        stats = client.stats("memory")

    factors = ("0.5", "1", "2", "4")
    assert stats == {f"{factor}:predicted_miss_ratio": "0.7500" for factor in factors}
    exported = metrics(admin)
    for factor in factors:
        assert exported[f'leasehold_predicted_miss_ratio{{memory="{factor}"}}'] == 0.75

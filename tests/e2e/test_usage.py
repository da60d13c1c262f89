"""Each group's usage and the predicted misses, in `stats`, /metrics and the dashboard."""

import json

from harness import check_with_promtool, fetch, metrics


def dashboard(port):
    return json.loads(fetch(port, "/dashboard.json")[1])


def test_a_groups_usage_counts_both_protocols_and_every_kind_of_read(watched):
    server = watched()
    with server.connect() as client, server.redis() as redis:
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
    check_with_promtool(server.admin_port)
    exported = metrics(server.admin_port)
    for name, value in expected.items():
        suffix = "" if name in ("items", "bytes") else "_total"
        assert exported[f'leasehold_group_{name}{suffix}{{prefix="user:"}}'] == value
    shown = {group["prefix"]: group for group in dashboard(server.admin_port)["groups"]}
    assert {name: shown["user:"][name] for name in expected} == expected


def test_misses_are_predicted_once_there_are_enough_reads(watched):
    server = watched()
    with server.connect() as client:
        client.set("here", "v")
        assert client.stats("memory") == {}
        assert client.ask(*["mg here", "mg gone", "mg gone", "mg gone"] * 2500) == "HD"
        assert [client.line() for _ in range(9999)].count("EN") == 7500
        stats = client.stats("memory")

    factors = ("0.5", "1", "2", "4")
    assert stats == {f"{factor}:predicted_miss_ratio": "0.7500" for factor in factors}
    exported = metrics(server.admin_port)
    for factor in factors:
        assert exported[f'leasehold_predicted_miss_ratio{{memory="{factor}"}}'] == 0.75
    assert [row["misses"] for row in dashboard(server.admin_port)["predictions"]] == [0.75] * 4


def test_without_key_listing_only_rules_are_named(watched, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('[prefix."user:"]\n')
    server = watched("-X", "--config", policy)
    with server.connect() as client:
        for key in ("user:1", "ana@example.com:cart", "zoltan:cart"):
            client.set(key, "v")
            client.get(key)
        stats = client.stats("groups")

    assert {name.rsplit(":", 1)[0] for name in stats} == {"*", "user:*"}
    assert [stats[name] for name in ("*:items", "*:hits", "user:*:items")] == ["2", "2", "1"]
    for page in ("/metrics", "/dashboard.json"):
        text = fetch(server.admin_port, page)[1]
        assert "user:" in text and "zoltan" not in text and "ana@" not in text


def test_without_key_listing_an_estimate_does_not_pass_one_key_for_many(watched):
    """In a cache this large, each item that a census sees stands for a dozen."""
    server = watched("-X")
    with server.connect() as client:
        letters = "abcdefghijklmnopqrstuvwxyz"
        people = [f"zoltan{first}{second}:cart" for first in letters for second in letters]
        keys = [f"row:{number}" for number in range(200_000)] + people
        assert client.ask(*(f"ms {key} 1 q\r\nv" for key in keys), "mn") == "MN"

    groups = {group["prefix"]: group["items"] for group in dashboard(server.admin_port)["groups"]}
    assert set(groups) == {"", "row:"}

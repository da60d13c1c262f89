"""`stats`, /metrics and the alert rules."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import packets
from bugs import MARKUP, stale_set
from harness import ROOT, check_with_promtool, fetch, metrics

RULES = ROOT / "examples/prometheus"


def test_stats_count_the_four_answers_and_the_fills(client):
    token = client.lease("k")
    assert client.ask("mg k w0") == "EN Z"
    assert client.ask(f"ms k 1 C{token}", "v") == "HD"
    assert client.ask("mg k w0") == "HD"
    client.ask("delete k")
    assert "X" in client.ask("mg k w0 a5000")
    assert client.ask(f"ms k 1 C{token}", "v") != "HD"
    expected = {"lease_hits": 1, "lease_grants": 2, "lease_waits": 1, "lease_stale": 1}
    expected |= {"fills_stored": 1, "fills_refused": 1, "get_hits": 1, "get_misses": 3}
    stats = client.stats()
    assert {name: int(stats[name]) for name in expected} == expected


def test_stats_have_what_the_usual_monitors_require(cache, client):
    client.set("k", "v")
    general, slabs = client.stats(), client.stats("slabs")
    assert {"cmd_set", "cas_hits", "cas_misses", "cas_badval"} <= general.keys()
    assert "." in general["rusage_user"] and not any(":" in name for name in general)
    assert {"1:cmd_set", "1:cas_hits", "1:cas_badval", "total_malloced"} <= slabs.keys()
    assert client.stats("items")["items:1:number"] == "1"
    assert any(name.endswith(":addr") for name in client.stats("conns"))
    with cache.connect() as binary:
        pairs = {r.key: r.value for r in packets.exchange(binary, packets.packet(packets.STAT))}
    assert (pairs[b"curr_items"], pairs[b"limit_maxbytes"]) == (b"1", b"%d" % (64 << 20))


def test_metrics_pass_promtool_whatever_the_keys(watched):
    server = watched()
    for key in ("user:1", MARKUP + ":1", "\xff\x01:1"):
        stale_set(server, key)
    check_with_promtool(server.admin_port)
    assert metrics(server.admin_port)['leasehold_prefix_stale_sets_total{prefix="user:"}'] == 1


def test_the_admin_port_is_read_only(watched):
    port = watched().admin_port
    assert fetch(port, "/healthz") == (200, "ok\n")
    assert fetch(port, "/metrics", method="POST", data=b"")[0] == 405
    assert fetch(port, "/nowhere")[0] == 404
    assert fetch(port, "/dashboard.json", headers={"Host": "elsewhere.example"})[0] == 403


def test_scrapes_and_clients_come_and_go_together(watched):
    """They reuse each other's descriptors, so ThreadSanitizer sees any use of a closed one."""
    server = watched()

    def visit(_):
        with server.connect() as client:
            return client.ask("mn"), fetch(server.admin_port, "/healthz")[0]

    with ThreadPoolExecutor(4) as visitors:
        assert set(visitors.map(visit, range(1000))) == {("MN", 200)}


def test_the_alert_rules_fire_and_use_only_real_metrics(watched):
    subprocess.run(["promtool", "test", "rules", RULES / "alerts_test.yml"], check=True)
    server = watched()
    stale_set(server, "user:1")
    real = {name.split("{")[0] for name in metrics(server.admin_port)}
    used = set(re.findall(r"leasehold_\w+", (RULES / "alerts.yml").read_text()))
    assert {name for name in used if not re.match("leasehold_(probe|follow)_", name)} <= real

"""The advised policy, loaded as it is, under applications that keep more than rows."""

import json
import signal

import pytest
from harness import eventually, fetch, run_tool
from shops import open_shop

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize(
    "framework, protocol",
    [
        ("django", "memcached"),
        ("rails", "memcached"),
        ("rails", "redis"),
        ("node", "memcached"),
        ("node", "redis"),
    ],
)
def test_stale_reads_fall_and_nothing_else_changes(watched, tmp_path, framework, protocol):
    (policy := tmp_path / "policy.toml").write_text("")
    server = watched("--config", policy)
    url = server.redis_url if protocol == "redis" else f"memcached://{server.address}"

    def page():
        return json.loads(fetch(server.admin_port, "/dashboard.json")[1])

    with open_shop(framework, url, tmp_path) as trade:
        before = trade()
        assert page()["verdicts"][0]["kind"] == "stale-set"
        advice = run_tool("advise", "-s", server.address)
        print(advice.stdout)
        assert advice.returncode == 1 and advice.stdout.endswith(page()["policy"]["file"])

        policy.write_text(advice.stdout)
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded the policy" in server.log())
        after = trade()

    print(before, after, run_tool("advise", "-s", server.address).stdout, sep="\n")
    assert before.stale_reads >= 20
    assert after.stale_reads / after.reads <= before.stale_reads / before.reads / 20
    assert after.locks >= 20
    assert (after.wrong_sessions, after.wrong_locks, after.wrong_counters) == (0, 0, 0)
    for verdict in page()["verdicts"]:
        assert verdict["kind"] != "stale-set" and "may lose data" not in verdict["title"]

"""--log-format json, in the server, the follower and the probe."""

import datetime
import json
import os
import re
import signal
import subprocess

import pytest
from following import direct_only
from harness import SERVER, TOOL, eventually, run_tool

JSON = ["--log-format", "json"]
AWKWARD = os.fsdecode(b'a"\\\n\x1b\xff' + "é\u2028z".encode())
AWKWARD_AS_LOGGED = 'a"\\\n\x1b\ufffdé\u2028z'


def records(log):
    """The level and message of each line, which must be well formed."""
    found = []
    for record in map(json.loads, log.splitlines()):
        assert list(record) == ["time", "level", "message"]
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", record["time"])
        age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(record["time"])
        assert abs(age.total_seconds()) < 600
        found.append((record["level"], record["message"]))
    return found


def levels(log, pattern):
    return [level for level, message in records(log) if re.match(pattern, message)]


def test_each_line_of_the_server_has_its_level(start_server, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "XXX-5")
    policy = tmp_path / "policy.toml"
    policy.write_text('guard = "pooled"')
    server = start_server(*JSON, "--config", policy, "-L")
    policy.write_text("guard = 1")
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "keeping the old" in server.log())
    assert levels(server.log(), "listening on") == ["info"]
    assert levels(server.log(), "ignoring options") == ["warning"]
    assert levels(server.log(), "guard pooled covers every key") == ["warning"]
    assert levels(server.log(), ".*keeping the old policy") == ["error"]


@pytest.mark.parametrize("guard, level", [("observe", "warning"), ("exclusive", "info")])
def test_a_stale_set_is_a_warning_if_it_was_let_in(start_server, guard, level):
    server = start_server(*JSON, "--guard", guard)
    invalidations = ["delete key:0", "md key: g", "flush_all"]
    with server.connect() as reader:
        for number, invalidation in enumerate(invalidations):
            assert reader.get(f"key:{number}") is None
            with server.connect() as writer:
                writer.ask(invalidation)
            reader.set(f"key:{number}", "old")
    eventually(lambda: "key:2" in server.log())
    assert levels(server.log(), r"stale set .*, 127.0.0.1:\d+ invalidated") == [level] * 3


@pytest.mark.parametrize(
    "command, status, said",
    [
        ([SERVER, "--nonsense"], 1, "--nonsense is not an option"),
        ([SERVER, "-t", "0"], 1, "-t: "),
        ([SERVER, "--config", AWKWARD], 1, AWKWARD_AS_LOGGED),
        ([TOOL, "follow"], 2, "--source is required"),
        ([TOOL, "follow", "--nonsense"], 2, "unknown option"),
        ([TOOL, "follow", "--key", "nonsense"], 2, "nonsense"),
        ([TOOL, "probe", "--duration", "soon"], 2, "not a duration"),
        ([TOOL, "probe", "--config", AWKWARD], 2, AWKWARD_AS_LOGGED),
    ],
)
def test_a_failed_start_is_one_error_though_the_flag_comes_last(command, status, said):
    done = subprocess.run(command + JSON, capture_output=True, text=True, timeout=20)
    [(level, message)] = records(done.stderr)
    assert (done.returncode, level) == (status, "error") and said in message


@pytest.mark.parametrize("command", [[SERVER], [TOOL, "probe"]])
def test_an_unknown_format_is_refused(command):
    command = [*command, "--log-format", "xml"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=20)
    assert done.returncode != 0 and "json, not 'xml'" in done.stderr


def test_a_settings_file_sets_the_format_of_its_own_faults(tmp_path):
    (tmp_path / "probe.toml").write_text('duration = "soon"\nlog-format = "json"')
    done = run_tool("probe", "--config", tmp_path / "probe.toml")
    assert levels(done.stderr, ".*line 1") == ["error"]


def test_what_a_comparer_prints_becomes_warnings(cache, client):
    client.set("user:1", "v")
    command = r"echo out; printf 'bad \377\nunfinished' >&2; exit 3"
    check = ["--all", "--check", "user:{id}", "--compare", command]
    *printed, last = records(run_tool("probe", "-s", cache.address, *check, *JSON).stderr)
    assert printed == [("warning", "out"), ("warning", "bad \ufffd"), ("warning", "unfinished")]
    assert last[0] == "error" and "exited with 3" in last[1]


@direct_only
def test_the_follower_logs_for_libpq_too(scene, tmp_path, monkeypatch):
    passwords = tmp_path / "pgpass"
    passwords.touch()
    passwords.chmod(0o644)
    monkeypatch.setenv("PGPASSFILE", str(passwords))
    follower = scene.follow(options=JSON)
    assert follower.stop() == 0
    assert levels(follower.log(), "following ") == ["info"]
    assert levels(follower.log(), "(?!warning).*creating the replication slot") == ["warning"]
    assert set(levels(follower.log(), ".*password file")) == {"warning"}

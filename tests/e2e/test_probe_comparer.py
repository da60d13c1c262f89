"""`leasehold probe --comparer`: one process that judges every value."""

import json
import subprocess
import sys

import accounts
import pytest
from following import addresses, direct_only
from harness import TOOL, run_tool

QUICK = ["--all", "--recheck", "10ms", "--json"]
# Says each question on standard error, and takes the verdict from the key.
ECHO = """
import os, sys
while header := sys.stdin.buffer.readline():
    flags, *sizes = map(int, header.split())
    key, value, source = (sys.stdin.buffer.read(size) if size >= 0 else None for size in sizes)
    print(os.getpid(), (flags, key, len(value), value[:4], source), file=sys.stderr)
    print(key.decode().split(":")[1], end="\\r\\n", flush=True)
"""


def test_one_process_gets_every_value_whole(cache, client, tmp_path):
    (script := tmp_path / "echo.py").write_text(ECHO)
    (empty := tmp_path / "empty.db").touch()
    client.ask("set k:same 7 0 500000", "a\r\n\0" * 125_000)
    for verdict in ("different", "unknown", "unchecked"):
        client.set(f"k:{verdict}", "")
    check = ["--source", f"sqlite:{empty}", "--check", "k:{v}=select 'row' where $1 = 'same'"]
    comparer = ["--comparer", f"{sys.executable} {script}"]
    done = run_tool("probe", *addresses(cache), *check, *comparer, *QUICK)
    report = json.loads(done.stdout)
    assert (done.returncode, report["stale_keys"]) == (1, ["k:different"])
    assert [report[count] for count in ("seen", "checked", "skipped", "unchecked")] == [4, 2, 2, 1]

    questions = [line.split(" ", 1) for line in done.stderr.splitlines() if line[0].isdigit()]
    assert len(questions) == 5 and len({process for process, _ in questions}) == 1
    assert str((7, b"k:same", 500_000, b"a\r\n\0", b"row")) in done.stderr
    assert str((0, b"k:different", 0, b"", None)) in done.stderr


@pytest.mark.parametrize(
    "command, cause",
    [
        ("exit 3", "exited with 3"),
        ("no-such-program", "exited with 127"),
        ("echo s3cret; cat >/dev/null", "must answer each question with one line"),
        ("printf 'same\\nsame\\n'; cat >/dev/null", "must answer each question with one line"),
        ("cat >/dev/null", "does it flush"),
    ],
)
def test_a_broken_comparer_is_an_error(cache, client, command, cause):
    client.set("k:1", "v")
    timeout = "200ms" if "flush" in cause else "20s"
    options = ["--check", "k:{id}", "--comparer", command, "--compare-timeout", timeout]
    done = run_tool("probe", *addresses(cache), *options, *QUICK)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "s3cret" not in done.stderr


def judge_django(check, servers, variables):
    options = ["--check", check, "--comparer", accounts.COMPARER, "--timeout", "20s", *QUICK]
    command = [TOOL, "probe", *addresses(*servers), *options]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def test_the_example_judges_djangos_pickled_models_by_their_fields(postgres, start_server):
    servers = [start_server("-t", 1) for _ in range(3)]
    postgres.sql("create table users as select generate_series(1, 300) id, 'v1' as name")
    variables = accounts.environment(postgres, servers)
    accounts.call("cache_every_user", variables)
    postgres.sql("update users set name = 'v2' where id = 7; delete from users where id = 8")
    with servers[0].connect() as client:
        client.set(":1:user:count", "300")
        client.ask("set :1:user:9 1 0 12", "cgone\nUser\n.")

    status, report = judge_django(":1:user:{id}", servers, variables)
    assert (status, report["stale_keys"]) == (1, [":1:user:7", ":1:user:8"])
    assert (report["skipped"], report["unchecked"]) == (2, 1) and report["checked"] >= 299


@direct_only
def test_the_example_sees_into_whatever_holds_a_model(postgres, cache):
    postgres.sql(
        """create table users as select generate_series(1, 3) id, 'v1' as name;
        alter table users add primary key (id);
        create table posts as select 1 id, 1 user_id, 'first' title"""
    )
    variables = accounts.environment(postgres, [cache])
    accounts.call("cache_every_shape", variables)
    status, report = judge_django(":1:shape:{name}", [cache], variables)
    assert (status, report["stale_keys"], report["checked"]) == (0, [], 10)

    def stale_after(change):
        postgres.sql(change)
        keys = judge_django(":1:shape:{name}", [cache], variables)[1]["stale_keys"]
        return [key.split(":")[-1] for key in keys]

    assert stale_after("insert into posts values (2, 1, 'second')") == [
        "annotated",
        "prefetched",
        "property",
    ]
    assert len(stale_after("update users set name = 'v2' where id = 1")) == 10

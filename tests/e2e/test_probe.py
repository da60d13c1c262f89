"""`leasehold probe` against SQLite and PostgreSQL."""

import contextlib
import json
import random
import sqlite3
import threading

import pytest
from harness import check_with_promtool, eventually, metrics, run_tool

CHECK = "user:{id}=select name from users where id = $1"
QUICK = ["--recheck", "10ms,50ms"]
TABLE = "create table users (id int primary key, name text);" + "".join(
    f"insert into users values ({row}, 'v1');" for row in range(100)
)


@pytest.fixture
def sqlite(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(f"begin; {TABLE} commit")
    return f"sqlite:{tmp_path}/shop.db"


@pytest.fixture
def postgresql(postgres):
    postgres.sql(TABLE)
    return postgres.url


@pytest.fixture(params=["sqlite", "postgresql"])
def source(request, route):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def stocked(client):
    for row in range(100):
        client.set(f"user:{row}", "v1")


def probe(cache, source, *options, check=CHECK):
    return run_tool(
        "probe", "--server", cache.address, "--source", source, "--check", check, *options
    )


def verdict(*arguments, **keywords):
    done = probe(*arguments, "--json", **keywords)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def test_it_finds_exactly_the_planted_keys_and_repairs_them(cache, client, source):
    planted = ["user:13", "user:500", "user:77"]
    for key in [*planted, "other:1"]:
        client.set(key, "v0")
    status, report = verdict(cache, source, "--all", *QUICK)
    assert (status, report["stale_keys"], report["checked"]) == (1, planted, 101)
    scales = [(each["after_seconds"], each["inconsistent"]) for each in report["consistency"]]
    assert scales == [(0, 3), (0.01, 3), (0.05, 3)]
    assert all(each["stale_for_seconds"] >= 0.05 for each in report["stale"])
    assert client.get("user:13") == "v0"

    repair = probe(cache, source, "--all", "--repair", *QUICK)
    assert repair.returncode == 1 and "3 stale keys in 101 checks, 3 repaired" in repair.stdout
    status, report = verdict(cache, source, "--all", *QUICK)
    assert (status, report["stale_keys"], report["checked"]) == (0, [], 98)


def test_it_leaves_no_trace(cache, client, sqlite):
    assert probe(cache, sqlite, "--all").returncode == 0
    stats = client.stats()
    assert [stats[name] for name in ("cmd_get", "lease_grants", "guard_misses")] == ["0"] * 3
    assert "fetch=no" in client.ask("me user:1")


def test_key_parts_are_parameters(cache, client, source):
    client.set("name:x'or'1'='1", "0")
    client.set("name:v1", "100")
    check = "name:{name}=select count(*) from users where name = $1"
    status, report = verdict(cache, source, "--all", *QUICK, check=check)
    assert (status, report["checked"]) == (0, 2)


def test_no_false_alarm_under_heavy_correct_writes(cache, postgres, postgresql):
    stopped = threading.Event()

    def write_and_refill():
        with cache.connect() as client, contextlib.closing(postgres.connect()) as database:
            cursor = database.cursor()
            while not stopped.is_set():
                row = random.randrange(8)
                cursor.execute("update users set name = random()::text where id = %s", [row])
                stopped.wait(0.002)
                client.ask(f"delete user:{row}")
                if token := client.lease(f"user:{row}"):
                    cursor.execute("select name from users where id = %s", [row])
                    (name,) = cursor.fetchone()
                    client.ask(f"ms user:{row} {len(name)} C{token}", name)

    writers = [threading.Thread(target=write_and_refill) for _ in range(3)]
    for writer in writers:
        writer.start()
    try:
        status, report = verdict(cache, postgresql, "--duration", "3s", "--rate", "2000")
    finally:
        stopped.set()
        for writer in writers:
            writer.join()
    assert (status, report["stale_keys"]) == (0, [])
    assert report["consistency"][0]["inconsistent"] > 0, "it never saw a write under way"


def test_sampling_keeps_to_its_rate(cache, sqlite):
    status, report = verdict(cache, sqlite, "--duration", "1s", "--rate", "20")
    assert status == 0 and 0 < report["checked"] <= 22


def test_it_reports_while_it_runs(cache, client, sqlite, start_tool, tmp_path):
    client.set("user:5", "v0")
    client.get("user:5")
    settings = {"source": sqlite, "server": [cache.address], "check": [CHECK], "rate": 1000}
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in settings.items()]
    (path := tmp_path / "probe.toml").write_text("".join(lines))
    running = start_tool("probe", "--config", path, *QUICK)
    running.expected_status = 1
    eventually(lambda: metrics(running.port)["leasehold_probe_stale_keys"] == 1)
    check_with_promtool(running.port)
    assert "user:5 stale for at least" in running.log()
    client.ask("delete user:5")
    eventually(lambda: metrics(running.port)["leasehold_probe_stale_keys"] == 0)


def test_every_server_is_checked(cache, start_server, sqlite):
    places = ["--server", cache.address, "--server", start_server().address]
    run_tool("invalidate", *places, "--prefix", "user:")
    keys = sorted(f"user:{row}" for row in range(20))
    for key in keys:
        run_tool("set", *places, key, "v0")
    assert verdict(cache, sqlite, *places[2:], "--all", *QUICK)[1]["stale_keys"] == keys


def test_a_command_compares_what_only_the_application_can_decode(cache, client, sqlite):
    client.set("packed:1", "V1")
    client.set("packed:2", "V0")
    check = CHECK.replace("user:", "packed:")
    command = 'tr A-Z a-z | cmp -s - "$LEASEHOLD_SOURCE_FILE"'
    status, report = verdict(cache, sqlite, "--all", "--compare", command, *QUICK, check=check)
    assert (status, report["stale_keys"]) == (1, ["packed:2"])
    broken = probe(cache, sqlite, "--all", "--compare", "exit 7", check=check)
    assert broken.returncode == 2 and "exited with 7" in broken.stderr


def test_a_source_that_goes_down_is_an_error(cache, client, postgres, postgresql, start_tool):
    client.ask("flush_all")
    url = postgresql.replace("postgres@", "postgres:hunter2@")
    running = start_tool("probe", "--source", url, "--server", cache.address, "--check", CHECK)
    running.expected_status = 2
    postgres.stop()
    assert running.process.wait(timeout=30) == 2
    refused = probe(cache, url, "--all")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "hunter2" not in running.log() + refused.stderr


@pytest.mark.parametrize(
    "check, cause",
    [
        ("user:{id}=select nom from users where id = $1", "nom"),
        ("user:{id}=select id, name from users where id = $1", "one column"),
        ("user:{id=select 1", "{"),
        ("user:{id}", "needs =QUERY or --compare"),
        ("user:{id}=delete from users where id = $1 returning name", "read"),
    ],
)
def test_a_bad_check_is_an_error(cache, sqlite, check, cause):
    done = probe(cache, sqlite, "--all", check=check)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr

"""`leasehold probe` against SQLite and PostgreSQL."""

import contextlib
import json
import random
import sqlite3
import threading

import packets
import pytest
from following import POOLED, addresses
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


@pytest.fixture
def source(request, route):
    return request.getfixturevalue("sqlite" if route == "sqlite" else "postgresql")


on_each_source = pytest.mark.parametrize("route", ["sqlite", "direct", POOLED])


@pytest.fixture(autouse=True)
def stocked(client):
    for row in range(100):
        client.set(f"user:{row}", "v1")


def probe(cache, source, *options, check=CHECK):
    options = ["--source", source, "--check", check, "--timeout", "20s", *options]
    return run_tool("probe", "--server", cache.address, *options)


def verdict(*arguments, **keywords):
    done = probe(*arguments, "--json", **keywords)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@on_each_source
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


@on_each_source
def test_key_parts_are_parameters(cache, client, source):
    client.set("name:x'or'1'='1", "0")
    client.set("name:v1", "100")
    check = "name:{name}=select count(*) from users where name = $1"
    status, report = verdict(cache, source, "--all", *QUICK, check=check)
    assert (status, report["checked"]) == (0, 2)


def test_no_false_alarm_under_heavy_correct_writes(start_server, postgres, postgresql):
    # Unpaced leases keep the written keys cached, and in one shard every sample finds them.
    cache = start_server("--lease-pace", "0", "-t", "1")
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

    def sees_a_write_under_way():
        status, report = verdict(cache, postgresql, "--duration", "3s", "--rate", "2000")
        assert (status, report["stale_keys"]) == (0, [])
        return report["consistency"][0]["inconsistent"] > 0

    writers = [threading.Thread(target=write_and_refill) for _ in range(3)]
    for writer in writers:
        writer.start()
    try:
        with cache.connect() as client:
            eventually(lambda: int(client.stats()["fills_stored"]) > 50, "the keys to be filled")
        eventually(sees_a_write_under_way, "the probe to see a write under way", timeout=90)
    finally:
        stopped.set()
        for writer in writers:
            writer.join()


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


def test_each_copy_is_checked_and_repaired_on_its_own_server(
    cache, client, start_server, sqlite, start_tool
):
    other = start_server()
    with other.connect() as copies:
        for row in range(20):
            copies.set(f"user:{row}", "v0")
        status, report = verdict(
            cache, sqlite, "--server", other.address, "--all", "--repair", *QUICK
        )
        assert (status, report["repaired"], report["checked"]) == (1, 20, 120)
        assert {each["server"] for each in report["stale"]} == {other.address}
        assert (copies.get("user:7"), client.get("user:7")) == (None, "v1")

        for row in range(20):
            copies.set(f"user:{row}", "v0")
        options = ["--source", sqlite, "--check", CHECK, "--rate", 1000, *QUICK]
        sampling = start_tool("probe", *addresses(cache, other), *options)
        sampling.expected_status = 1
        eventually(lambda: f"s, on {other.address}\n" in sampling.log())


def test_it_checks_stock_memcached_too(cache, memcached, sqlite):
    with memcached.connect() as client:
        client.set("user:1", "v1")
        client.set("user:2", "v0")
    status, report = verdict(cache, sqlite, *addresses(memcached), "--all", *QUICK)
    assert (status, report["stale_keys"], report["checked"]) == (1, ["user:2"], 102)


def test_keys_that_it_could_not_check_are_never_called_consistent(cache, client, postgresql):
    client.set("user:count", "100")
    done = probe(cache, postgresql, "--all")
    assert done.returncode == 0 and "Saw 101 keys: 100 checked, 1 skipped" in done.stdout

    for failing in ("(1 / (id - 7))::text", "(case id when 7 then '1.75' else '0' end)::int::text"):
        check = f"user:{{id}}=select name || left({failing}, 0) from users where id = $1"
        status, report = verdict(cache, postgresql, "--all", check=check)
        assert (status, report["checked"], report["skipped"], report["unchecked"]) == (2, 99, 2, 1)

    with cache.connect() as binary:
        packets.exchange(binary, packets.packet(packets.SET, b"user:" + b"a b" * 65, bytes(8)))
    done = probe(cache, postgresql, "--all")
    assert done.returncode == 2 and "1 of the keys could not be checked" in done.stderr
    client.set("user:1:name", "v1")
    assert probe(cache, postgresql, "--all", check=CHECK.replace("}", "}:name")).returncode == 0


def test_a_template_that_misses_the_keys_is_an_error_and_an_empty_cache_is_not(
    cache, client, sqlite
):
    misspelled = probe(cache, sqlite, "--all", check="user:{id}:name=select $1")
    assert (misspelled.returncode, misspelled.stdout) == (2, "")
    assert "none of the 100 keys seen fits" in misspelled.stderr

    client.ask("flush_all")
    client.set("superuser:1", "v0")
    status, report = verdict(cache, sqlite, "--all")
    assert (status, report["seen"], report["consistency"][0]["consistent"]) == (0, 0, None)
    client.set(":1:user:1", "v0")
    done = probe(cache, sqlite, "--all")
    assert done.returncode == 2 and "some fit it after ':1:'" in done.stderr
    done = probe(cache, sqlite, "--all", "--check", "superuser:{id}=select 'v0' where $1 = '1'")
    assert done.returncode == 2 and "1 checked" in done.stdout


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

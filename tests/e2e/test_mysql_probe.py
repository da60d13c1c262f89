"""`leasehold probe` and `leasehold drill` on MySQL and MariaDB."""

import json
import threading

import pytest
from following import probe_all
from harness import eventually, metrics, run_tool
from mysqld import IS_MARIADB, run

NAME = "user:{id}=select name from users where id = $1"


@pytest.fixture
def scene(mysql_scene):
    return mysql_scene


def probe(scene, *checks, source=None):
    options = ["--all", "--recheck", "10ms", "--json", "--repair"]
    options += [f"--check={check}" for check in checks]
    done = scene.tool("probe", "--source", source or scene.database.url, *options)
    done.report = json.loads(done.stdout or "{}")
    return done


def test_it_finds_stale_keys_and_leaves_alone_those_that_only_look_like_rows(scene, client):
    bystanders = [
        "user:count",
        "user:",
        "user:1:avatar",
        "user:9:avatar",
        "user:1é",
        "user:1'or'1",
        "user:2" + "x" * 200,
    ]
    bystanders += ["user:1.5", "user:1e5", "user:" + "9" * 23]
    for key in ["user:1", "user:2", "user:9", *bystanders]:
        client.set(key, "v1" if key == "user:1" else "old")
    report = probe(scene, NAME).report
    assert sorted(report["stale_keys"]) == ["user:2", "user:9"]
    assert (report["checked"], report["skipped"]) == (3, len(bystanders))
    assert all(client.get(key) == "old" for key in bystanders)


def test_a_part_that_suits_no_other_type_is_skipped_too(scene, client):
    uuid = "uuid" if IS_MARIADB else "bigint unsigned"
    scene.database.sql(
        f"create table t (a date, b decimal(4, 2), c {uuid}, unique (a), unique (b), unique (c))"
    )
    for key in ["a:2024-01-31", "b:-1.50", "a:count", "b:count", "c:count"]:
        client.set(key, "old")
    report = probe(scene, *(f"{c}:{{x}}=select 1 from t where $1 = {c}" for c in "abc")).report
    assert (sorted(report["stale_keys"]), report["skipped"]) == (["a:2024-01-31", "b:-1.50"], 3)


@pytest.mark.newest
def test_a_part_that_a_function_refuses_is_skipped(scene, client):
    uuid = "00112233-4455-6677-8899-aabbccddeeff"
    scene.database.sql("create table t (id binary(16) primary key)")
    for key in [f"a:{uuid}", "b:00ff", "a:count", "b:count"]:
        client.set(key, "old")
    check = "{}:{{id}}=select 1 from t where id = {}($1)".format
    report = probe(scene, check("a", "uuid_to_bin"), check("b", "unhex")).report
    assert (sorted(report["stale_keys"]), report["skipped"]) == ([f"a:{uuid}", "b:00ff"], 2)


def test_parameters_are_bound_by_number_and_only_outside_quotes(scene, client):
    client.set("pair:1@x:1", "$1v1'$2")
    client.set("pair:'or'1:1", "v1")
    query = """select concat('$1', name, '\\'$2') as `$3` /* $4 */ from users
        where id = $2 and email = $1 and id = $2 -- $5"""
    report = probe(scene, f"pair:{{email}}:{{id}}={query}").report
    assert (report["checked"], report["stale_keys"]) == (2, ["pair:'or'1:1"])


def test_a_check_cannot_change_anything(scene, tmp_path):
    database = scene.database
    database.sql(
        """create function wipe() returns int deterministic modifies sql data
            begin delete from users; return 1; end"""
    )
    for statement in [
        "delete from users where id > $1",
        "select wipe()",
        "drop table users",
        "set global max_connections = 11",
        f"select 1 into outfile '{tmp_path}/out'",
        "select 1; drop table users",
        "select name from users where id = ?",
        "select name from users where id = $2",
    ]:
        done = probe(scene, f"user:{{id}}={statement}", source=database.url_of("root"))
        assert done.returncode == 2 and "checking 'user:{id}'" in done.stderr, statement
    assert database.value("select count(*) from users") == "3"
    assert database.value("select @@max_connections") != "11" and not list(tmp_path.iterdir())


@pytest.mark.parametrize("isolation", ["serializable", "read uncommitted"])
def test_it_neither_locks_nor_sees_what_is_not_committed(scene, client, isolation):
    client.set("user:1", "v1")
    scene.database.sql(f"set global transaction isolation level {isolation}")
    try:
        with scene.database.connect() as writer:
            run(writer, "begin; update users set name = 'v2'")
            status, report = probe_all(scene.database, scene.cache)
    finally:
        scene.database.sql("set global transaction isolation level repeatable read")
    assert (status, report["checked"]) == (0, 1)


def test_a_running_probe_holds_up_no_migration_and_outlasts_one(scene, client, start_tool):
    client.set("user:1", "v1")
    database = scene.database
    with database.setting("autocommit", "OFF"):
        options = ["--check", NAME, "--server", scene.cache.address, "--recheck", "10ms"]
        running = start_tool("probe", "--source", database.url, *options)
        running.expected_status = 1
        eventually(lambda: metrics(running.port)["leasehold_probe_checks_total"])
        database.sql("set lock_wait_timeout = 5; alter table users modify name varchar(9) first")
    with database.connect() as migration:
        run(migration, "lock table users write; update users set name = 'v2'")
        threading.Timer(1.2, run, [migration, "unlock tables"]).start()
        eventually(lambda: "user:1" in running.log())


def test_a_value_is_right_in_utf8_or_in_the_databases_own_charset(scene, client):
    scene.database.sql("alter database shop character set latin1; update users set name = 'é'")
    for key, value in [
        ("user:1", "é"),
        ("user:2", "é".encode().decode("latin-1")),
        ("user:3", "e"),
    ]:
        client.set(key, value)
    assert probe(scene, NAME).report["stale_keys"] == ["user:3"]


def test_a_missing_privilege_is_an_error(scene):
    done = probe(scene, NAME, source=scene.database.follower_url)
    assert done.returncode == 2 and "SELECT command denied" in done.stderr


def test_the_drill_takes_it_as_a_source_and_leaves_nothing(mysqld):
    mysqld.sql("grant create, drop, insert, update on shop.* to probe")
    load = ["--duration", "300ms", "--read-rate", "300", "--keys", "1200"]
    done = run_tool("drill", "--source", mysqld.url, "--strategy", "leases", "--json", *load)
    assert done.returncode == 0 and "pr0be" not in done.stdout, done.stderr
    leases = json.loads(done.stdout)["strategies"]["leases"]
    assert leases["stale_reads"] == 0 and leases["invalidations"] > 0
    assert mysqld.sql("show tables") == ()

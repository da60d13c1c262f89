"""`leasehold probe` neither harms PostgreSQL nor misreads it."""

import contextlib
import json

import pytest
from following import addresses
from harness import eventually, metrics, run_tool

CHECK = "user:{id}=select name from users where id = $1"


def probe(cache, url, check=CHECK, options=()):
    options = [*options, "--check", check, "--all", "--recheck", "10ms", "--repair", "--json"]
    return run_tool("probe", "--source", url, *addresses(cache), *options)


def as_bytes(text, encoding):
    """The test's connection sends each character as one byte."""
    return text.encode(encoding).decode("latin-1")


def test_row_level_security_is_an_error(scene, client):
    scene.database.sql(
        """create role plain login; grant select on users to plain;
        alter table users enable row level security;
        create policy own on users using (id = 1)"""
    )
    client.set("user:2", "v1")
    done = probe(scene.cache, scene.database.url_of("plain"))
    assert done.returncode == 2 and "BYPASSRLS" in done.stderr
    assert client.get("user:2") == "v1"
    scene.database.sql("alter role plain bypassrls")
    assert probe(scene.cache, scene.database.url_of("plain")).returncode == 0


@pytest.mark.parametrize("options", [[], ["--compare", 'cmp -s - "$LEASEHOLD_SOURCE_FILE"']])
def test_latin_1_is_compared_in_either_encoding(postgres, cache, client, options):
    postgres.use_new_database("LATIN1")
    postgres.sql("create table towns as values ('Nîmes', 'été'), ('Orléans', 'été')")
    postgres.sql("insert into towns values ('Sète', 'hiver'), ('Évry', 'hiver')")
    for town, encoding in zip(["Nîmes", "Orléans", "Sète", "Évry"], ["utf-8", "latin-1"] * 2):
        client.set(as_bytes(f"town:{town}", encoding), as_bytes("été", encoding))
    check = "town:{name}=select column2 from towns where column1 = $1"
    done = probe(cache, postgres.url, check, options)
    report = json.loads(done.stdout)
    assert (report["checked"], report["stale_keys"]) == (4, ["town:Sète", "town:\ufffdvry"])


def test_dates_are_compared_in_iso_form_and_in_the_servers_own(postgres, cache, client):
    postgres.restart(DateStyle="German")
    for number, value in enumerate(["2026-12-29", "29.12.2026", "2026-12-30"]):
        client.set(f"day:{number}", value)
    done = probe(cache, postgres.url, "day:{n}=select date '2026-12-29' where $1::int >= 0")
    assert json.loads(done.stdout)["stale_keys"] == ["day:2"]


@pytest.mark.parametrize(
    "query, status",
    [
        ("delete from users where id = $1 returning name", 2),
        ("select name from users where id = $1 for update", 2),
        ("select set_config('work_mem', '77MB', false) where $1::int > 0", 1),
    ],
)
def test_a_check_changes_nothing(scene, query, status):
    scene.stock("user:1")
    assert probe(scene.cache, scene.database.url, f"user:{{id}}={query}").returncode == status
    assert scene.database.value("select count(*) from users") == 3


def test_it_stays_out_of_the_queue_for_a_locked_table(scene, client, start_tool):
    database = scene.database
    database.sql("insert into users select generate_series(4, 500), 'v1'")
    for row in range(1, 501):
        client.set(f"user:{row}", "v1")
    running = start_tool(
        "probe", "--source", database.url, *addresses(scene.cache), "--check", CHECK
    )

    def checks():
        return metrics(running.port)["leasehold_probe_checks_total"]

    eventually(checks)
    with contextlib.closing(database.connect(autocommit=False)) as migration:
        migration.cursor().execute("lock users")
        eventually(lambda: database.log().count("due to lock timeout") >= 2)
        before = checks()
    eventually(lambda: checks() > before)

"""Every key is spelled as a SELECT spells it, whatever stands around its column.

LEASEHOLD_SEEDS is the number of seeds to try.
"""

import base64
import json
import os
import random

import pytest
from harness import run_tool
from mysql_columns import KEY_KINDS, neighbour
from mysqld import run

SEEDS = range(int(os.environ.get("LEASEHOLD_SEEDS", 2)))
TABLES = 40
ROWS = 6
LOOSE = "set sql_mode = 'strict_all_tables'"  # Allows dates with zeros.


class Table:
    """Random columns around one named `k`, and rows that are numbered in one named `n`."""

    def __init__(self, dice, number, has_vectors):
        self.dice, self.name = dice, f"t{number}"
        columns = [("n", None), ("k", KEY_KINDS[number % len(KEY_KINDS)](dice))]
        columns += [(f"c{i}", neighbour(dice, has_vectors)) for i in range(dice.randint(0, 12))]
        dice.shuffle(columns)
        self.columns = dict(columns)

    def create(self):
        parts = (
            f"{name} {each.type if each else 'int'} null" for name, each in self.columns.items()
        )
        return f"create table {self.name} ({', '.join(parts)})"

    def _assignments(self):
        for name, column in self.columns.items():
            if column:
                is_null = self.dice.random() < (0.05 if name == "k" else 0.3)
                yield f"{name} = {'null' if is_null else column.value()}"

    def insert(self, row):
        return f"insert into {self.name} set n = {row}, {', '.join(self._assignments())}"

    def update(self, row):
        return f"update {self.name} set n = -n, {', '.join(self._assignments())} where n = {row}"

    def keys(self, session):
        rows = run(session, f"select k from {self.name} where k is not null")
        return {self.name.encode() + b":" + key for key, in rows}


def spelled(key):
    return f"{base64.b64encode(key).decode()} b"


def store(cache, key, value=b"old"):
    name, flag = spelled(key).split()
    assert cache.ask(f"ms {name} {len(value)} {flag}", value.decode("latin-1")) == "HD"


def is_cached(cache, key):
    return cache.ask(f"mg {spelled(key)}") == "HD"


def make_tables(database, seed, has_vectors=False):
    dice = random.Random(seed)
    tables = [Table(dice, number, has_vectors) for number in range(TABLES)]
    database.sql("; ".join([LOOSE, *(table.create() for table in tables)]))
    return tables


@pytest.mark.parametrize("seed", SEEDS)
def test_random_columns_around_a_key(mysql_scene, client, seed):
    scene = mysql_scene
    has_vectors = scene.database.value("select version()").startswith("9.")
    tables = make_tables(scene.database, seed, has_vectors)
    scene.follow(*(f"{table.name}={table.name}:{{k}}" for table in tables))
    prefixes = client.stats()["prefix_invalidations"]
    rows = range(1, ROWS + 1)

    with scene.database.connect() as session:
        run(session, LOOSE)
        for changes in (
            lambda table: map(table.insert, rows),
            lambda table: map(table.update, rows),
            lambda table: [f"delete from {table.name}"],
        ):
            # Until the commit the keys can be read and cached, and the log has none of them.
            run(session, "begin")
            keys = {}
            for table in tables:
                before = table.keys(session)
                run(session, "; ".join(changes(table)))
                keys |= dict.fromkeys(before | table.keys(session), table)
            for key in keys:
                store(client, key)
            run(session, "commit")
            scene.catch_up()
            assert len(keys) > 2 * TABLES
            missed = [
                (key, table.create()) for key, table in keys.items() if is_cached(client, key)
            ]
            assert missed == []
    assert client.stats()["prefix_invalidations"] == prefixes, scene.follower.log()


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_probe_reads_every_type_as_a_select_does(mysqld, cache, client, seed):
    checks = []
    with mysqld.connect() as session:
        run(session, LOOSE)
        for table in make_tables(mysqld, seed):
            run(session, table.insert(1))
            for name in table.columns:
                query = f"select {name} from {table.name} where n = "
                if (value := run(session, query + "1")[0][0]) is not None:
                    store(client, f"{table.name}.{name}:1".encode(), value)
                    checks.append(f"--check={table.name}.{name}:{{n}}={query}$1")
    options = ["--all", "--recheck", "1ms", "--json", "--server", cache.address]
    done = run_tool("probe", "--source", mysqld.url, *checks, *options)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert (report["checked"], report["stale_keys"]) == (len(checks), [])


def test_what_an_application_may_spell_otherwise_is_invalidated_both_ways(mysql_scene, client):
    scene = mysql_scene
    scene.database.sql("create table old (id int(4) zerofill, name char(9) character set latin1)")
    scene.follow("old=id:{id}", "old=name:{name}")
    keys = [b"id:0007", b"id:7", "name:é€".encode(), "name:é€".encode("cp1252"), b"id:07"]
    for key in keys:
        store(client, key)
    scene.database.sql("insert into old values (7, 'é€')")
    scene.catch_up()
    assert [key for key in keys if is_cached(client, key)] == [b"id:07"]


def test_a_spelling_that_is_not_certain_costs_the_prefix(mysql_scene):
    scene = mysql_scene
    scene.database.sql("create table odd (name char(9) character set sjis, at timestamp null)")
    rules = ["odd=name:{name}", "odd=at:{at}"]
    with scene.database.setting("time_zone", "'+02:00'"):
        plan = scene.check(*rules).stdout
        assert "is not ASCII" in plan and "time_zone is not UTC" in plan
        scene.follow(*rules)
        keys = "name:a name:b at:1"
        assert scene.invalidated_by("insert into odd (name) values ('a')", keys) == "name:a"
        assert scene.invalidated_by("insert into odd values ('中', now())", keys) == keys

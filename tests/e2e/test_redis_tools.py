"""The `leasehold` tool's commands with redis:// addresses."""

import contextlib
import json
import sqlite3

import pytest
from following import USERS, Scene, addresses, counted, direct_only
from harness import eventually, run_tool
from resp import RedisConnection

PAGES = "create table pages (title text primary key, body text)"
PAGE_CHECK = "page:{title}=select body from pages where title = $1"


class Database:
    """One database behind a Redis port."""

    def __init__(self, port, number):
        self.port, self.number = port, number
        self.address = f"redis://127.0.0.1:{port}/{number}"

    def send(self, *commands):
        with RedisConnection(self.port) as connection:
            return connection.pipeline(("SELECT", self.number), *commands)[1:]

    def stock(self, keys, value="old"):
        assert set(self.send(*(("SET", key, value) for key in keys))) == {b"OK"}

    def cached(self, keys):
        found = self.send(*(("EXISTS", key) for key in keys))
        return [key for key, exists in zip(keys, found) if exists == 1]

    def tool(self, *arguments):
        return run_tool(*arguments, "--server", self.address, "--timeout", "20s")


@pytest.fixture
def leasehold(start_redis_server):
    return start_redis_server()


@pytest.fixture
def ours(leasehold):
    return Database(leasehold.redis_port, 3)


@pytest.fixture
def others(leasehold):
    return [Database(leasehold.redis_port, number) for number in (0, 4)]


@pytest.fixture
def redis(stock_redis):
    return Database(stock_redis.port, 3)


def sqlite_with(tmp_path, titles):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute(PAGES)
        database.executemany("insert into pages values (?, 'new')", [[each] for each in titles])
    return f"sqlite:{tmp_path}/shop.db"


def probe(cache, source, *options):
    options = ["--check", PAGE_CHECK, "--recheck", "10ms", "--json", *options]
    done = cache.tool("probe", "--source", source, *options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def complaint(done):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


@pytest.mark.parametrize("product", ["ours", "redis"])
def test_set_get_invalidate(request, product):
    cache = request.getfixturevalue(product)
    zero = Database(cache.port, 0)
    for key in ("user:7", "a b" * 70, "k" * 4096):
        zero.stock([key], "zero's")
        assert cache.tool("set", key, "Ana", "--ttl", "2m").returncode == 0
        value, ttl = cache.send(("GET", key), ("TTL", key))
        assert value == b"Ana" and 60 < ttl <= 120
        assert cache.tool("get", key).stdout == "Ana\n"
        cache.stock([key[:-1]])
        assert cache.tool("invalidate", key).returncode == 0
        assert cache.tool("get", key).returncode == 1
        assert cache.cached([key[:-1]]) and zero.tool("get", key).stdout == "zero's\n"
    assert "the limit is 4096" in complaint(cache.tool("invalidate", "k" * 4097))
    assert "no database 16" in complaint(Database(cache.port, 16).tool("get", "k"))


def test_invalidations_void_leases_and_set_floors(ours, others):
    def fills_after(*invalidation):
        [[_, _, token, _]] = ours.send(("LEASE.GET", "user:7", "WAIT", 20_000))
        assert ours.tool("invalidate", *invalidation).returncode == 0
        return ours.send(("LEASE.SET", "user:7", token, "old")) == [1]

    for other in others:
        other.stock(["user:7"])
    assert not fills_after("user:7")
    assert not fills_after("--prefix", "user:", "--version", 9)
    assert ours.send(("LEASE.GET", "user:7", "WAIT", 20_000))[0][3] == b"9"
    assert all(other.cached(["user:7"]) for other in others)


def test_stats_are_the_same_on_both_ports(leasehold, ours):
    def names(done):
        return [line.split()[0] for line in done.stdout.splitlines()]

    for group in ([], ["settings"]):
        expected = names(run_tool("stats", *group, "--server", leasehold.address))
        assert expected and names(ours.tool("stats", *group)) == expected
    assert ours.address in complaint(ours.tool("stats", "nonsense"))


def test_the_probe_checks_every_key_of_its_database_and_no_other(leasehold, ours, others, tmp_path):
    odd = ["a b\r\n" * 60, "t" * 4091, "nul\0", "*"]
    titles = [*map(str, range(1500)), *odd]
    source = sqlite_with(tmp_path, titles)
    keys = [f"page:{title}" for title in titles]
    planted = sorted(["page:7", *keys[-len(odd) :]])
    ours.stock(keys, "new")
    ours.stock(planted)
    ours.stock([b"page:\xff"])
    for other in others:
        other.stock(["page:1", "page:7"])

    status, report = probe(ours, source, "--all", "--repair")
    assert (status, report["checked"], report["skipped"]) == (1, len(keys) + 1, 0)
    assert report["stale_keys"] == [*planted, "page:\ufffd"]
    assert ours.cached(keys) == [key for key in keys if key not in planted]
    assert all(other.cached(["page:7"]) for other in others)
    status, report = probe(ours, source, "--duration", "300ms", "--rate", 1000)
    assert status == 0 and report["checked"] > 0
    with leasehold.connect() as connection:
        stats = connection.stats()
    assert [stats[name] for name in ("cmd_get", "lease_grants", "guard_misses")] == ["0"] * 3


@direct_only
def test_a_key_that_postgresql_cannot_take_is_no_all_clear(ours, postgres):
    postgres.sql(f"{PAGES}; insert into pages values ('home', 'new')")
    ours.stock(["page:home", b"page:\xff", b"page:a\0b"], "new")
    status, report = probe(ours, postgres.url, "--all")
    assert (status, report["checked"], report["unchecked"]) == (2, 1, 2)


def test_keys_that_the_memcached_port_cannot_read_are_no_all_clear(leasehold, tmp_path):
    source = sqlite_with(tmp_path, ["a"])
    zero = Database(leasehold.redis_port, 0)
    zero.stock(["page:a", "", "page:" + "\n" * 4091], "new")
    zero.address = leasehold.address
    status, report = probe(zero, source, "--all", "--check", "{any}=select $1")
    assert (status, report["checked"], report["unchecked"]) == (2, 1, 2)


def test_samples_that_miss_a_small_database_are_no_all_clear(ours, others, tmp_path):
    options = ["--source", sqlite_with(tmp_path, []), "--check", PAGE_CHECK, "--recheck", "10ms"]
    others[0].stock([f"page:{number}" for number in range(5000)])
    assert ours.tool("probe", *options, "--duration", "1ms").returncode == 0
    ours.stock(["page:stale"])

    def misses_it():
        done = ours.tool("probe", *options, "--duration", "1ms")
        assert done.returncode != 0
        return "use --all" in done.stderr

    eventually(misses_it)


def test_a_server_that_lists_no_keys_is_no_all_clear(start_redis_server, tmp_path):
    cache = Database(start_redis_server("-X").redis_port, 3)
    options = ["--source", sqlite_with(tmp_path, []), "--check", PAGE_CHECK]
    for how in (["--all"], ["--duration", "1s"]):
        assert cache.address in complaint(cache.tool("probe", *options, *how))


def test_redis_itself_can_be_probed_and_lacks_the_rest(redis, tmp_path):
    source = sqlite_with(tmp_path, ["a", "b"])
    redis.stock(["page:a"], "new")
    redis.stock(["page:b", "page:" + "t" * 5000])
    status, report = probe(redis, source, "--all")
    assert (status, report["stale_keys"], report["unchecked"]) == (1, ["page:b"], 1)
    for command in (
        ["probe", "--source", source, "--check", PAGE_CHECK],
        ["invalidate", "--prefix", "page:"],
        ["invalidate", "page:a", "--version", 2],
    ):
        assert "needs leasehold-server" in complaint(redis.tool(*command))
    assert "redis_version " in redis.tool("stats").stdout


@direct_only
def test_the_follower_keeps_to_its_database(postgres, leasehold, ours, others, redis, start_tool):
    postgres.sql(f"{USERS}; {PAGES}; insert into users values (1, 'v1'), (2, 'v1')")
    for wrong, cause in (
        (redis, "only leasehold-server"),
        (Database(ours.port, 16), "database 16"),
    ):
        assert cause in complaint(run_tool(*Scene(postgres, wrong, None).arguments()))
    assert postgres.value("select count(*) from pg_replication_slots") == 0

    users = ["user:1", "user:2"]
    for database in (ours, *others):
        database.stock(users)
    scene = Scene(postgres, ours, start_tool)
    follower = scene.follow("users=user:{id}", "pages=page:{title}", options=["--versions"])
    assert ours.cached(users) == []

    def left_by(keys, *statement):
        ours.stock(keys)
        postgres.sql(*statement)
        scene.catch_up()
        return ours.cached(keys)

    assert left_by(users, "update users set name = 'v2' where id = 1") == ["user:2"]
    assert int(ours.send(("LEASE.GET", "user:1"))[0][3]) > 0

    insert = "insert into pages select unnest(%s)"
    titles = ["a b\n" * 50, "b" * 300, "c" * 4091]
    neighbours = [f"page:{title[:-1]}!" for title in titles]
    prefixes = counted(follower, "prefix_invalidations_total")
    assert left_by([f"page:{each}" for each in titles] + neighbours, insert, titles) == neighbours
    assert counted(follower, "prefix_invalidations_total") == prefixes
    shortened = "page:" + "d" * 900 + ":hash:0"
    assert left_by([shortened, "page:d"], insert, ["d" * 4092]) == ["page:d"]

    assert left_by(users, "truncate users") == []
    assert all(other.cached(users) == users for other in others)
    assert counted(follower, "cache_failures_total") == 0

    leasehold.stop()
    leasehold.start()
    eventually(lambda: f"{ours.address} has restarted" in follower.log(), "the restart to show")


@direct_only
def test_one_follower_serves_both_ports_and_several_databases(
    postgres, leasehold, ours, others, start_tool
):
    postgres.sql(PAGES)
    zero, four = others
    scene = Scene(postgres, ours, start_tool)
    scene.follow("pages=page:{title}", options=addresses(four, leasehold))
    keys = ["page:a", "page:" + "b" * 300, "page:c"]
    for database in (ours, zero, four):
        database.stock(keys)
    postgres.sql("insert into pages values ('a'), (%s)", "b" * 300)
    scene.catch_up()
    assert [database.cached(keys) for database in (ours, zero, four)] == [["page:c"]] * 3


def test_the_drill_runs_on_the_redis_port_and_leaves_nothing(ours):
    ours.stock(["theirs"])
    load = ["--duration", "200ms", "--read-rate", 200, "--readers", 32, "--kill-every", "0s"]
    done = ours.tool("drill", "--json", "--redis", ours.address, "--stall-every", "0s", *load)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert list(result["left_out"]) == ["meta_leases"]
    assert result["stale_set"] == {"plain": True, "leases": False}
    assert {each["cache_errors"] for each in result["strategies"].values()} == {0}
    assert ours.send(("KEYS", "*")) == [[b"theirs"]]

"""What the tests of `leasehold follow` share."""

import json
import time

import pytest
from harness import eventually, fetch, metrics, run_tool

USERS = "create table users (id int primary key, name text, email text)"
CHANGE = "update users set name = 'v2' where id = 1"
CREATED = "select (select count(*) from pg_replication_slots), count(*) from pg_publication"

POOLED = pytest.param("pooled", marks=pytest.mark.release_only)
# For a test that is about the cache's side, or that logs in or fails over by itself.
direct_only = pytest.mark.parametrize("route", ["direct"])


def addresses(*servers):
    return [word for server in servers for word in ("--server", server.address)]


def trouble(follower):
    """Why /healthz fails, or an empty string."""
    status, text = fetch(follower.port, "/healthz")
    return "" if status == 200 else text


def probe_all(database, *servers):
    check = "user:{id}=select name from users where id = $1"
    options = ["--check", check, "--all", "--recheck", "10ms", "--json", "--timeout", "20s"]
    done = run_tool("probe", "--source", database.url, *addresses(*servers), *options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def counted(follower, name):
    return metrics(follower.port)[f"leasehold_follow_{name}"]


def catch_up(follower, database):
    """Returns once the cache has acknowledged all that is committed now."""
    end = database.value("select pg_current_wal_lsn()")
    done = "select bool_and(active and confirmed_flush_lsn >= %s) from pg_replication_slots"

    def in_step():
        assert follower.process.poll() is None, follower.log()
        return database.value(done, end) and counted(follower, "healthy")

    eventually(in_step, "the follower to catch up")


def require_embargo(scene, client):
    """Of a follower with `--embargo 1s`: after a change it holds for that key alone."""

    def fills(key):
        token = client.lease(key)
        return token and client.ask(f"ms {key} 2 C{token}", "v1") == "HD"

    eventually(lambda: fills("user:1"), "the start's embargo to end")
    began = time.monotonic()
    scene.database.sql(CHANGE)
    eventually(lambda: scene.absent("user:1"))
    assert fills("user:2")
    eventually(lambda: fills("user:1"), "the embargo to end")
    assert time.monotonic() - began >= 0.99


class Scene:
    """A database, a cache and a follower between them."""

    def __init__(self, database, cache, start_tool):
        self.database, self.cache, self._start_tool = database, cache, start_tool
        self.source = None

    def arguments(self, *rules, options=()):
        source = self.source or self.database.url
        keys = [word for rule in rules or ["users=user:{id}"] for word in ("--key", rule)]
        return ["follow", "--source", source, *addresses(self.cache), *keys, *options]

    def start(self, *rules, options=()):
        self.follower = self._start_tool(*self.arguments(*rules, options=options))
        return self.follower

    def follow(self, *rules, options=()):
        """Starts a follower, and waits until it is in step."""
        self.start(*rules, options=options)
        # The first start is a gap, whose receipt is the last thing to be written.
        receipts = "select obj_description(oid, 'pg_publication') ~ '[0-9]' from pg_publication"
        eventually(lambda: self.follower.process.poll() or self.database.value(receipts))
        self.catch_up()
        return self.follower

    def catch_up(self):
        catch_up(self.follower, self.database)

    def tool(self, *arguments):
        return run_tool(*arguments, *addresses(self.cache))

    def published(self):
        rows = self.database.sql("select prrelid::regclass::text from pg_publication_rel")
        return " ".join(sorted(name for name, in rows))

    def stock(self, keys, cache=None):
        with (cache or self.cache).connect() as connection:
            for key in keys.split():
                assert connection.set(key, "old") == "STORED"

    def absent(self, keys, cache=None):
        with (cache or self.cache).connect() as connection:
            return " ".join(key for key in keys.split() if connection.get(key) is None)

    def invalidated_by(self, statement, keys):
        """Which of the keys, all cached before the statement, are gone after it."""
        self.stock(keys)
        self.database.sql(statement)
        self.catch_up()
        return self.absent(keys)

"""What the tests of `leasehold follow` on MySQL and MariaDB share."""

import contextlib
import itertools

import pymysql
from following import USERS, Scene, counted
from harness import eventually, run_tool
from mysqld import run

KEYS = "user:1 user:2 user:3 user:4 other:1"
EVERY_USER = "user:1 user:2 user:3 user:4"


class MysqlScene(Scene):
    """A cache, and a database of three users that no one follows yet."""

    def __init__(self, database, cache, start_tool):
        super().__init__(database, cache, start_tool)
        self.source = database.follower_url
        self._marks = itertools.count()
        database.sql(
            f"""{USERS}; create table marks (id int primary key);
            insert into users values (1, 'v1', '1@x'), (2, 'v1', '2@x'), (3, 'v1', '3@x')"""
        )

    def arguments(self, *rules, options=()):
        rules = [*(rules or ["users=user:{id}"]), "shop.marks=mark:{id}"]
        return super().arguments(*rules, options=options)

    def follow(self, *rules, options=()):
        self.start(*rules, options=options)
        eventually(lambda: self.follower.process.poll() or counted(self.follower, "healthy"))
        self.catch_up()
        return self.follower

    def check(self, *rules):
        return run_tool(*self.arguments(*rules, options=["--check"]))

    def catch_up(self):
        """Returns once the cache has acknowledged all that is committed now.

        The follower leaves no position to ask for, so this commits marks and sees them arrive. One
        may go with a prefix, and one may overtake the prefixes that travel with it. So it takes two
        in a row that come with no prefix.
        """
        with self.database.connect() as writer, self.cache.connect() as cache:
            run(writer, "set binlog_format = row")
            clear = 0
            while clear < 2:
                prefixes = cache.stats()["prefix_invalidations"]
                self._pass_a_mark(writer, cache)
                clear = clear + 1 if cache.stats()["prefix_invalidations"] == prefixes else 0

    def _pass_a_mark(self, writer, cache):
        mark = next(self._marks)
        cache.set(f"mark:{mark}", "x")
        run(writer, "insert into marks values (%s)", mark)

        def has_arrived():
            assert self.follower.process.poll() is None, self.follower.log()
            return cache.get(f"mark:{mark}") is None

        eventually(has_arrived, "the follower to catch up", pause=0.001)

    def unlogged(self, cause):
        return counted(self.follower, f'unlogged_changes_total{{cause="{cause}"}}')

    def kill_stream(self):
        for session, command in self.database.sessions_of("follower"):
            if command.startswith("Binlog Dump"):
                with contextlib.suppress(pymysql.OperationalError):
                    self.database.sql(f"kill {session}")

"""What the tests of `leasehold follow` share."""

from harness import eventually, metrics

USERS = "create table users (id int primary key, name text, email text)"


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


class Scene:
    """A database, a cache and a follower between them."""

    def __init__(self, database, cache, start_tool):
        self.database, self.cache, self._start_tool = database, cache, start_tool

    def follow(self, *rules, options=()):
        keys = [word for rule in rules or ["users=user:{id}"] for word in ("--key", rule)]
        places = ["--source", self.database.url, "--server", self.cache.address]
        self.follower = self._start_tool("follow", *places, *keys, *options)
        # The first start is a gap, whose receipt is the last thing to be written.
        receipts = "select obj_description(oid, 'pg_publication') ~ '[0-9]' from pg_publication"
        eventually(lambda: self.follower.process.poll() or self.database.value(receipts))
        self.catch_up()
        return self.follower

    def catch_up(self):
        catch_up(self.follower, self.database)

    def stock(self, keys):
        with self.cache.connect() as connection:
            for key in keys.split():
                assert connection.set(key, "old") == "STORED"

    def absent(self, keys):
        with self.cache.connect() as connection:
            return " ".join(key for key in keys.split() if connection.get(key) is None)

    def invalidated_by(self, statement, keys):
        """Which of the keys, all cached before the statement, are gone after it."""
        self.stock(keys)
        self.database.sql(statement)
        self.catch_up()
        return self.absent(keys)

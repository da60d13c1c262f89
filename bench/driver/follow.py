"""How fast `leasehold follow` turns a database's commits into invalidations."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness import Service, eventually, free_port, frozen
from mysqld import Mysqld
from postgres import Postgres

from .lab import Lab, Row
from .servers import BenchError

ROWS = 200_000
ROWS_PER_COMMIT = 100
COMMITS_PER_SECOND = 1000
TIMED_EVERY = 5
FROZEN_SECONDS = 10
CHANGE = "update users set visits = visits + 1 where id = %s"


@contextlib.contextmanager
def fleet_of(lab: Lab, count: int) -> Iterator[list[Any]]:
    with contextlib.ExitStack() as stack:
        servers = []
        for port in (free_port() for _ in range(count)):
            servers.append(Service([lab.programs.build / "leasehold-server", "-p", port], port))
            stack.callback(servers[-1].stop)
        yield servers


@contextlib.contextmanager
def _following(lab: Lab, database: Any, fleet: list[Any]) -> Iterator[int]:
    """Yields the follower's process id."""
    has_slot = isinstance(database, Postgres)
    source = database.url if has_slot else database.follower_url
    command = [str(lab.programs.build / "leasehold"), "follow", "--source", source]
    command += ["--key", "users=user:{id}", *(f"--server={server.address}" for server in fleet)]
    prefixes = {server: server.counted("prefix_invalidations") for server in fleet}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as follower:
        try:
            if not has_slot:
                eventually(
                    lambda: all(s.counted("prefix_invalidations") > n for s, n in prefixes.items()),
                    "the start's invalidation",
                )
            yield follower.pid
            if has_slot:
                end = database.value("select pg_current_wal_lsn()")
                done = "select confirmed_flush_lsn >= %s from pg_replication_slots"
                eventually(lambda: database.value(done, end), "the acknowledgement")
        finally:
            follower.terminate()


@contextlib.contextmanager
def _behind(
    lab: Lab, database: Any, fleet: list[Any], write: Callable[[], None]
) -> Iterator[float]:
    """A follower that missed `write`. Yields the time at which it was let go."""
    if isinstance(database, Postgres):
        write()
        started = time.monotonic()
        with _following(lab, database, fleet):
            yield started
    else:  # There a new follower skips the backlog.
        with _following(lab, database, fleet) as follower:
            with frozen(follower):
                write()
                started = time.monotonic()
            yield started


def _invalidations(client: Any) -> int:
    stats = client.stats()
    return int(stats["delete_hits"]) + int(stats["delete_misses"])


def _rows_per_second(lab: Lab, database: Any, fleet: list[Any]) -> float:
    """Catching up with a backlog, so that the writer's speed sets no limit."""
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(contextlib.closing(database.connect()))
        clients = [stack.enter_context(server.connect()) for server in fleet]

        def write() -> None:
            for first in range(0, ROWS, ROWS_PER_COMMIT):
                change = "update users set visits = visits + 1 where id >= %s and id < %s"
                writer.cursor().execute(change, [first, first + ROWS_PER_COMMIT])

        wanted = {client: _invalidations(client) + ROWS for client in clients}
        with _behind(lab, database, fleet, write) as started:
            eventually(
                lambda: all(_invalidations(client) >= count for client, count in wanted.items()),
                "every key's invalidation on every server",
            )
            seconds = time.monotonic() - started
    return ROWS / seconds


def _seen_absent(clients: list[Any], key: str) -> float:
    deadline = time.monotonic() + 30
    for client in clients:
        while client.get(key) is not None:
            if time.monotonic() > deadline:
                raise BenchError(f"{key} was never invalidated")
            time.sleep(0.0001)
    return time.monotonic()


def _timed_commits(cursor: Any, clients: list[Any], commits: int) -> tuple[list[float], float]:
    """From sending a commit to a miss on every client, and the commits a second reached."""
    with ThreadPoolExecutor(1) as watcher:
        timed = []
        started = time.monotonic()
        for row in range(commits):
            time.sleep(max(0, started + row / COMMITS_PER_SECOND - time.monotonic()))
            sent = time.monotonic()
            cursor.execute(CHANGE, [row])
            if row % TIMED_EVERY == 0:
                timed.append((sent, watcher.submit(_seen_absent, clients, f"user:{row}")))
        rate = commits / (time.monotonic() - started)
    return [seen.result() - sent for sent, seen in timed], rate


def _delays(lab: Lab, database: Any, fleet: list[Any], freeze: bool) -> tuple[list[float], float]:
    """With `freeze`, the first server is stopped throughout, and must catch up afterwards."""
    commits = int((FROZEN_SECONDS if freeze else 5 * lab.seconds) * COMMITS_PER_SECOND)
    keys = [f"user:{row}" for row in range(0, commits, TIMED_EVERY)]
    with contextlib.ExitStack() as stack:
        stack.enter_context(_following(lab, database, fleet))
        clients = [stack.enter_context(server.connect()) for server in fleet]
        cursor = stack.enter_context(contextlib.closing(database.connect())).cursor()
        for client in clients:
            client.set("user:0", "old")
        cursor.execute(CHANGE, [0])
        _seen_absent(clients, "user:0")
        for client in clients:
            for key in keys:
                client.set(key, "old")
        with frozen(fleet[0].process.pid) if freeze else contextlib.nullcontext():
            outcome = _timed_commits(cursor, clients[1:] if freeze else clients, commits)
        for key in keys:
            _seen_absent(clients[:1], key)
    return outcome


def _measure(lab: Lab, database: Any, fleet: list[Any], freeze: bool) -> Row:
    rates = [] if freeze else [_rows_per_second(lab, database, fleet) for _ in range(lab.rounds)]
    runs = [_delays(lab, database, fleet, freeze) for _ in range(lab.rounds)]

    def percentile(rank: int) -> str:
        each = [statistics.quantiles(delays, n=100)[rank - 1] for delays, _ in runs]
        return f"{statistics.median(each) * 1000:.1f}"

    return {
        "Servers": f"{len(fleet)}{', one frozen' * freeze}",
        "Rows a second": f"{statistics.median(rates):,.0f}" if rates else "",
        "Commits a second": f"{statistics.median(rate for _, rate in runs):,.0f}",
        "p50 ms": percentile(50),
        "p99 ms": percentile(99),
    }


def _measure_fleets(lab: Lab, database: Any, fleet: list[Any]) -> list[Row]:
    three = [_measure(lab, database, fleet, freeze) for freeze in (False, True)]
    return [_measure(lab, database, fleet[:1], freeze=False), *three]


def follow(lab: Lab) -> list[Row]:
    """`leasehold follow` on a backlog of 100-row commits, then at 1,000 commits a second."""
    with fleet_of(lab, 3) as fleet, Postgres(
        shared_buffers="128MB", max_wal_size="1GB"
    ) as database:
        database.sql("create table users (id int primary key, visits int, name text)")
        database.sql(
            "insert into users select n, 0, md5(n::text) from generate_series(0, %s) n", ROWS
        )
        with _following(lab, database, fleet), fleet[0].connect() as client:
            eventually(lambda: client.stats()["prefix_invalidations"] != "0", "the first start")
            time.sleep(1)
        return _measure_fleets(lab, database, fleet)


def follow_mysql(lab: Lab) -> list[Row]:
    """The same on MariaDB, or on the MySQL in the folder that LEASEHOLD_MYSQL names."""
    with fleet_of(lab, 3) as fleet, Mysqld(innodb_buffer_pool_size="128M") as database:
        database.sql("create table users (id int primary key, visits int, name text)")
        rows = ", ".join(f"({row}, 0, '{row:032x}')" for row in range(ROWS + 1))
        database.sql(f"insert into users values {rows}")
        version = {"Source": database.value("select version()")}
        return [version | row for row in _measure_fleets(lab, database, fleet)]

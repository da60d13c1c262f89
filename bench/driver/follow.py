"""How fast `leasehold follow` turns PostgreSQL's commits into invalidations."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness import Connection, Service, eventually, free_port
from postgres import Postgres

from .lab import Lab, Row
from .servers import BenchError

ROWS = 200_000
ROWS_PER_COMMIT = 100
COMMITS_PER_SECOND = 1000
TIMED_EVERY = 5


@contextlib.contextmanager
def _following(lab: Lab, database: Any, cache: Any) -> Iterator[None]:
    command = [str(lab.programs.build / "leasehold"), "follow", "--source", database.url]
    command += ["--server", cache.address, "--key", "users=user:{id}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as follower:
        try:
            yield
        finally:
            follower.terminate()


def _invalidations(client: Any) -> int:
    stats = client.stats()
    return int(stats["delete_hits"]) + int(stats["delete_misses"])


def _rows_per_second(lab: Lab, database: Any, cache: Any) -> float:
    """Catching up with a backlog, so that the writer's speed sets no limit."""
    with contextlib.closing(database.connect()) as writer, cache.connect() as client:
        for first in range(0, ROWS, ROWS_PER_COMMIT):
            change = "update users set visits = visits + 1 where id >= %s and id < %s"
            writer.cursor().execute(change, [first, first + ROWS_PER_COMMIT])
        wanted = _invalidations(client) + ROWS
        started = time.monotonic()
        with _following(lab, database, cache):
            eventually(lambda: _invalidations(client) >= wanted, "every key's invalidation")
            seconds = time.monotonic() - started
    return ROWS / seconds


def _seen_absent(client: Any, key: str) -> float:
    deadline = time.monotonic() + 30
    while client.get(key) is not None:
        if time.monotonic() > deadline:
            raise BenchError(f"{key} was never invalidated")
        time.sleep(0.0001)
    return time.monotonic()


def _delays(lab: Lab, database: Any, cache: Any) -> tuple[list[float], float]:
    """From sending a commit to reading a miss, and the commits a second that were reached."""
    commits = int(5 * lab.seconds * COMMITS_PER_SECOND)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_following(lab, database, cache))
        client = stack.enter_context(cache.connect())
        cursor = stack.enter_context(contextlib.closing(database.connect())).cursor()
        watcher = stack.enter_context(ThreadPoolExecutor(1))
        change = "update users set visits = visits + 1 where id = %s"
        client.set("user:0", "old")
        cursor.execute(change, [0])
        _seen_absent(client, "user:0")
        for row in range(0, commits, TIMED_EVERY):
            client.set(f"user:{row}", "old")

        timed = []
        started = time.monotonic()
        for row in range(commits):
            time.sleep(max(0, started + row / COMMITS_PER_SECOND - time.monotonic()))
            sent = time.monotonic()
            cursor.execute(change, [row])
            if row % TIMED_EVERY == 0:
                timed.append((sent, watcher.submit(_seen_absent, client, f"user:{row}")))
        rate = commits / (time.monotonic() - started)
    return [seen.result() - sent for sent, seen in timed], rate


def follow(lab: Lab) -> list[Row]:
    """`leasehold follow` on a backlog of 100-row commits, then at 1,000 commits a second."""
    port = free_port()
    cache = Service([lab.programs.build / "leasehold-server", "-p", port], port)
    with contextlib.ExitStack() as stack:
        stack.callback(cache.stop)
        database = stack.enter_context(Postgres(shared_buffers="128MB", max_wal_size="1GB"))
        database.sql("create table users (id int primary key, visits int, name text)")
        database.sql(
            "insert into users select n, 0, md5(n::text) from generate_series(0, %s) n", ROWS
        )
        with _following(lab, database, cache), Connection(port) as client:
            eventually(lambda: client.stats()["prefix_invalidations"] != "0", "the first start")
            time.sleep(1)
        rates = [_rows_per_second(lab, database, cache) for _ in range(lab.rounds)]
        runs = [_delays(lab, database, cache) for _ in range(lab.rounds)]

    def percentile(rank: int) -> str:
        each = [statistics.quantiles(delays, n=100)[rank - 1] for delays, _ in runs]
        return f"{statistics.median(each) * 1000:.1f}"

    row = {"Rows a second": f"{statistics.median(rates):,.0f}"}
    row["Commits a second"] = f"{statistics.median(rate for _, rate in runs):,.0f}"
    return [row | {"p50 ms": percentile(50), "p99 ms": percentile(99)}]

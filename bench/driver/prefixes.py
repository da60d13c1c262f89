"""What invalidating prefixes costs. The first line of each docstring heads its table."""

import itertools
import socket
import statistics
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from .lab import Lab, Row, expect_no_misses, mebibytes, median, speed_ratio
from .servers import BenchError, Plan, Server, Setup, Tally


@dataclass(frozen=True)
class Line:
    """A connection for commands that the generator does not send."""

    connection: socket.socket
    replies: BinaryIO

    def run(self, commands: Iterable[str]) -> list[bytes]:
        """The lines of their replies."""
        self.connection.sendall("".join(f"{line}\r\n" for line in (*commands, "mn")).encode())
        return list(iter(self.replies.readline, b"MN\r\n"))

    def stat(self, name: str) -> int:
        words = (line.decode().split() for line in self.run(["stats"])[:-1])
        return int({key: value for _, key, value in words}[name])

    def invalidate(self, prefixes: Iterator[str], rate: int, seconds: float) -> float:
        """Keeps to the rate if it can, and returns the rate that was answered."""
        start, sent = time.monotonic(), 0
        while (elapsed := time.monotonic() - start) < seconds:
            due = min(int(elapsed * rate) + 1 - sent, 1000)
            if due and set(self.run(f"md {next(prefixes)} g" for _ in range(due))) != {b"HD\r\n"}:
                raise BenchError("a prefix invalidation failed")
            sent += due
            time.sleep(0.002)
        return sent / elapsed

    def await_sweep(self) -> None:
        while self.stat("pending_prefixes"):
            time.sleep(0.2)


@contextmanager
def _connect(server: Server) -> Iterator[Line]:
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield Line(connection, connection.makefile("rb"))


def _tenants(first_key: int) -> Iterator[str]:
    """Prefixes of ten of the generator's keys each, so that every read must look for its own."""
    return (f"{'k' * 10}{tenant:09}" for tenant in itertools.count(first_key // 10))


def prefix_storm(lab: Lab) -> list[Row]:
    """Reads of ten million keys at depth 32, beside 10,000 invalidations a second of others."""
    keys, seconds, megabytes = 10 * lab.keys, 30 * lab.seconds, 2048
    reads: Plan = {"keys": keys, "gets": 100, "depth": 32, "seconds": seconds}
    calm: list[Tally] = []
    stormy: list[Tally] = []
    rates, used = [], []
    with lab.programs.start("leasehold", Setup(megabytes=megabytes)) as server:
        server.store_all({"keys": keys + lab.keys})
        prefixes = _tenants(keys)
        with _connect(server) as line, ThreadPoolExecutor(1) as pool:
            for number in range(lab.rounds):
                calm.append(server.run({**reads, "seed": number + 1}))
                rate = pool.submit(line.invalidate, prefixes, 10_000, seconds)
                stormy.append(server.run({**reads, "seed": number + 1}))
                rates.append(rate.result())
                used.append(line.stat("used_bytes"))
                line.await_sweep()
            late = line.stat("prefix_invalidations_delayed")
        every = server.run({"keys": keys, "gets": 100, "depth": 32, "order": "sequence"})
        expect_no_misses(server, [*calm, *stormy, every])
        resident = server.resident_bytes()
    by_clock = statistics.median(a.per_second / b.per_second for a, b in zip(stormy, calm))
    return [
        {
            "Prefixes/s": f"{statistics.median(rates):,.0f}",
            "Answered late": f"{late:,}",
            "Reads/s": f"{median(stormy, lambda run: run.per_second):,.0f}",
            "× usual": f"{by_clock:.2f}",
            "× usual, per CPU-second": f"{speed_ratio(stormy, calm):.2f}",
            "Other keys lost": f"{every.misses:,}",
            "Used MiB": mebibytes(max(used)),
            "Resident MiB": mebibytes(resident),
            "-m": f"{megabytes:,}",
        }
    ]


def prefix_cost(lab: Lab) -> list[Row]:
    """Two million items, and 100,000 leases or open misses: the cost of invalidating a prefix."""
    rows = []
    setup = Setup(megabytes=12_288, workers=4, leasehold_flags=("--guard", "pooled"))
    for name, read in itertools.product(lab.chosen(("leasehold", "baseline")), ("mg w0", "get")):
        with lab.programs.start(name, setup) as server, _connect(server) as line:
            server.store_all({"keys": 2 * lab.keys})
            verb, _, flags = read.partition(" ")
            for first in range(0, lab.keys // 10, 1000):
                line.run(f"{verb} absent:{first + number} {flags}" for number in range(1000))
            records = line.stat("leased_keys")
            prefixes = _tenants(2 * lab.keys)
            each = []
            for _ in range(lab.rounds):
                before = time.perf_counter()
                line.run(f"md {next(prefixes)} g" for _ in range(50))
                each.append((time.perf_counter() - before) / 50)
            before = server.cpu_seconds()
            line.invalidate(prefixes, 25, 5 * lab.seconds)
            share = (server.cpu_seconds() - before) / (5 * lab.seconds)
        rows.append(
            {
                "Server": server.label,
                "Records": f"{records:,} {'leases' if flags else 'misses'}",
                "µs each, 50 at a time": f"{statistics.median(each) * 1e6:,.1f}",
                "Of a core, at 25 a second": f"{share:.1%}",
            }
        )
    return rows

"""The client packages, each beside its framework's stock backend."""

import statistics
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from drivers import NEWEST, Driver, Flavour, running
from race import race

from .lab import Lab, Row
from .servers import LEASEHOLD_RESP, BenchError, Server, Setup

FLAVOURS = {
    "Django": Flavour("django", NEWEST),
    "Django, async": Flavour("django-async", NEWEST),
    "redis-py": Flavour("threads", NEWEST),
    "redis-py, asyncio": Flavour("asyncio", NEWEST),
    "Rails": Flavour("rails"),
    "node-redis": Flavour("node-redis", NEWEST),
    "ioredis": Flavour("ioredis", NEWEST),
}


@contextmanager
def _servers(lab: Lab) -> Iterator[tuple[Server, Server]]:
    with lab.programs.start(LEASEHOLD_RESP, Setup()) as ours:
        with lab.programs.start("valkey", Setup()) as valkey:
            yield ours, valkey


@contextmanager
def _application(flavour: Flavour, server: Server, stock: bool) -> Iterator[Driver]:
    """With the packages' default wait and time-out."""
    urls = [f"redis://127.0.0.1:{server.port}"]
    launcher = ["taskset", "-c", ",".join(map(str, server.client_cores))]
    with running(flavour, urls, launcher, stock=stock, wait=1, timeout=1) as driver:
        yield driver


def _race(lab: Lab, flavour: Flavour, stock: bool, seed: int) -> tuple[int, int, int]:
    with _servers(lab) as (ours, valkey):
        with _application(flavour, valkey if stock else ours, stock) as application:
            score = race([application], seed=seed)
            return score.reads, score.stale_reads, score.queries


def frameworks(lab: Lab) -> list[Row]:
    """Twelve readers and 200 writes on eight keys, with a query of 5 to 60 ms."""
    rows = []
    for name, flavour in FLAVOURS.items():
        scores: list[list[tuple[int, int, int]]] = [[], []]
        for number, stock in lab.turns(2):
            scores[stock].append(_race(lab, flavour, bool(stock), seed=number + 1))
        for backend, own in zip(("Leasehold", f"Stock, on {lab.programs.label('valkey')}"), scores):
            row = {"Client": name, "Backend": backend}
            for title, counts in zip(("Reads", "Stale reads", "Queries"), zip(*own)):
                row[title] = f"{statistics.median_low(counts):,}"
                if title != "Reads":
                    row[f"{title}, at most"] = f"{max(counts):,}"
            rows.append(row)
    return rows


def _hit_seconds(lab: Lab, application: Driver) -> float:
    count = max(round(lab.seconds * 5000), 1)
    return float(application.start("time_hits", key="k", count=count).finish()["seconds"]) / count


def framework_hits(lab: Lab) -> list[Row]:
    """The time of one read-through call that hits a 100-byte value, from one thread."""
    rows = []
    for name, flavour in FLAVOURS.items():
        with _servers(lab) as (ours, valkey), ExitStack() as stack:
            entrants = [(ours, False), (ours, True), (valkey, True)]
            applications = [stack.enter_context(_application(flavour, *each)) for each in entrants]
            # Written plainly, since a driver that has fetched also listens for origins.
            for application in applications:
                application.ask("set", key="k", value="v" * 100)
                _hit_seconds(lab, application)  # Warms up.
            times: list[list[float]] = [[] for _ in entrants]
            for _, entrant in lab.turns(len(entrants)):
                times[entrant].append(_hit_seconds(lab, applications[entrant]))
            if failures := [text for each in applications for text in each.reported]:
                raise BenchError(f"{name}: {failures[0]}")
        row = {"Client": name, "µs": f"{statistics.median(times[0]) * 1e6:.1f}"}
        peer = lab.programs.label("valkey").split()[0]
        for title, stock in (("× stock, same server", times[1]), (f"× stock on {peer}", times[2])):
            row[title] = f"{statistics.median(a / b for a, b in zip(times[0], stock)):.2f}"
        rows.append(row)
    return rows

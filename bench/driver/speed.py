"""Scenarios in which every key fits. The first line of each docstring heads its table."""

import itertools
import statistics
from collections.abc import Iterable

from .lab import SERVERS, Lab, Row, expect_no_misses, median, speed_ratio
from .servers import BenchError, Plan, Setup

ITEM_BYTES = 20 + 100
LARGE_VERBS = {"gets": 100, "sets": 0}

# From Twitter's published statistics (twitter/cache-trace, CC BY 4.0). The numbers of keys are
# ours: a million, or fewer where the values are large.
TWITTER_CLUSTERS: dict[int, Plan] = {
    52: {"key_bytes": 20, "value_bytes": 273, "gets": 91, "zipf": 1.21, "ttl": 86_400},
    18: {"key_bytes": 18, "value_bytes": 37, "gets": 96, "zipf": 2.10, "ttl": 43_200},
    4: {"key_bytes": 67, "value_bytes": 2439, "gets": 93, "zipf": 1.10, "ttl": 300},
    12: {"key_bytes": 44, "value_bytes": 1030, "gets": 20, "zipf": 0.30, "ttl": 300},
}


def _compare(lab: Lab, plan: Plan, depths: Iterable[int], setup: Setup = Setup()) -> list[Row]:
    plan = {"keys": lab.keys, **plan}
    with lab.start(setup) as servers:
        for server in servers:
            server.store_all(plan)
        return lab.race(servers, plan, depths)


def main(lab: Lab) -> list[Row]:
    """20-byte keys, 100-byte values, uniformly random, 90% gets, 64 connections."""
    plan = {"keys": lab.keys}
    with lab.start(Setup(), SERVERS) as servers:
        caches = [server for server in servers if server.name != "floor"]
        empty = [server.resident_bytes() for server in caches]
        for server in caches:
            server.store_all(plan)
        rows = lab.race(servers, plan, lab.depths)
        for server, before in zip(caches, empty):
            per_item = (server.resident_bytes() - before) / lab.keys
            for row in rows:
                if row["Server"] == server.label:
                    row["Bytes per item"] = f"{per_item:.1f}"
                    row["Beyond key and value"] = f"{per_item - ITEM_BYTES:.1f}"
    return rows


def twitter(lab: Lab) -> list[Row]:
    """Key and value sizes, mix, skew and TTL of four of Twitter's clusters."""
    rows = []
    for cluster, shape in TWITTER_CLUSTERS.items():
        keys = lab.keys if int(shape["value_bytes"]) < 1000 else lab.keys // 10
        plan: Plan = {**shape, "order": "zipf", "keys": keys}
        rows += [{"Cluster": str(cluster)} | row for row in _compare(lab, plan, [max(lab.depths)])]
    return rows


def hot_key(lab: Lab) -> list[Row]:
    """Every request is for the same key."""
    return _compare(lab, {"keys": 1}, lab.depths)


def multiget(lab: Lab) -> list[Row]:
    """Reads of 100 keys each. A key counts as an operation."""
    return _compare(lab, {"keys_per_get": 100, "gets": 100}, [1])


def large_values(lab: Lab) -> list[Row]:
    """Values of 100 KB to 1 MB, 200 MB of them, only read or only written."""
    rows = []
    for size, (verb, gets) in itertools.product((100_000, 500_000, 1_000_000), LARGE_VERBS.items()):
        plan: Plan = {"value_bytes": size, "keys": max(lab.keys * 200 // size, 1), "gets": gets}
        heading = {"KB": f"{size // 1000:,}", "Requests": verb}
        rows += [heading | row for row in _compare(lab, plan, [1])]
    return rows


def connections(lab: Lab) -> list[Row]:
    """10,000 connections, all busy."""
    return _compare(lab, {"connections": 10_000}, [1], Setup(connections=11_000))


def two_workers(lab: Lab) -> list[Row]:
    """Two workers (Valkey keeps one). With only two cores, the generator shares them."""
    return _compare(lab, {}, lab.depths, Setup(workers=2))


def epoll(lab: Lab) -> list[Row]:
    """Leasehold with `--io epoll`, as in most containers."""
    return _compare(lab, {}, lab.depths, Setup(leasehold_flags=("--io", "epoll")))


def lease_cost(lab: Lab) -> list[Row]:
    """Server CPU time to miss a new key and then store it, with and without a lease."""
    ways = {
        "get, set": ("text", ()),
        "get, set with --guard off": ("text", ("--guard", "off")),
        "mg with a lease, fill": ("leased", ()),
    }
    rows = []
    for depth in lab.depths:
        keys = min(lab.keys, 50_000 * depth)
        plan: Plan = {"order": "sequence", "keys": keys, "gets": 100, "fill": 1, "depth": depth}
        costs: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(lab.rounds):
            for way, (dialect, flags) in ways.items():
                with lab.programs.start("leasehold", Setup(leasehold_flags=flags)) as server:
                    run = server.run({**plan, "dialect": dialect})
                if run.misses != keys or run.refused:
                    raise BenchError(f"{way}: not every key was missed and stored once: {run}")
                costs[way].append(run.server_cpu_seconds / keys)
        for way, own in costs.items():
            ratio = statistics.median(a / b for a, b in zip(own, costs["get, set"]))
            nanoseconds = f"{statistics.median(own) * 1e9:,.0f}"
            row = {"Depth": str(depth), "Commands": way, "CPU ns per key": nanoseconds}
            rows.append(row | {"× get, set": f"{ratio:.2f}"})
    return rows


def guard_cost(lab: Lab) -> list[Row]:
    """Reads that all hit, at depth 32, with the guard off and observing."""
    plan: Plan = {"keys": lab.keys, "gets": 100, "depth": 32}
    without = Setup(leasehold_flags=("--guard", "off"))
    with lab.programs.start("leasehold", without) as off:
        with lab.programs.start("leasehold", Setup()) as observing:
            off.store_all(plan)
            observing.store_all(plan)
            tallies = lab.take_turns([(off, plan), (observing, plan)])
    return [
        {
            "Guard": mode,
            "Ops per CPU-second": f"{median(own, lambda run: run.per_cpu_second):,.0f}",
            "× off": f"{speed_ratio(own, tallies[0]):.2f}",
        }
        for mode, own in zip(("off", "observe"), tallies)
    ]


def ten_million(lab: Lab) -> list[Row]:
    """Ten times the keys, at depth 32, and the slowest reply while they were first stored."""
    rows = []
    few, many = {"keys": lab.keys, "depth": 32}, {"keys": 10 * lab.keys, "depth": 32}
    setup = Setup(megabytes=4096)
    # Not memcached: Debian's takes half a minute to accept this many.
    for name in lab.chosen(("leasehold", "valkey", "floor")):
        with lab.programs.start(name, setup) as small, lab.programs.start(name, setup) as large:
            small.store_all(few)
            growth = large.store_all(many)
            before, after = lab.take_turns([(small, few), (large, many)])
            expect_no_misses(large, before + after)
            rows.append(
                {
                    "Server": large.label,
                    "Ops per CPU-second": f"{median(after, lambda run: run.per_cpu_second):,.0f}",
                    "× with a tenth of the keys": f"{speed_ratio(after, before):.2f}",
                    "Growing: p99.9 µs": f"{growth.p999:,.0f}",
                    "Growing: longest µs": f"{growth.longest:,.0f}",
                }
            )
    return rows

"""What Valkey's own load generator reports. It checks replies only for errors."""

import csv
import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .lab import Lab, Row
from .servers import LEASEHOLD_RESP, Server, Setup


@dataclass(frozen=True)
class Report:
    per_second: float
    p50_ms: float
    p99_ms: float
    per_cpu_second: float  # The driver's figure: the generator is often the slower side.


def _program_beside(server: str) -> Path:
    path = Path(server)
    return path.with_name("redis-benchmark" if "redis" in path.name else "valkey-benchmark")


def _measure(lab: Lab, server: Server, command: str, depth: int) -> Report:
    # Redis's program takes no duration. This many last about as long as a turn.
    requests = max(round(lab.seconds * 100_000 * min(depth, 10)), 1000)
    flags = ["-h", "127.0.0.1", "-p", server.port, "-t", command, "-P", depth, "-n", requests]
    before = server.cpu_seconds()
    output = server.run_client([_program_beside(lab.programs.valkey), *flags, "--csv"])
    spent = server.cpu_seconds() - before
    (line,) = csv.DictReader(output.splitlines())
    rate, p50, p99 = (float(line[name]) for name in ("rps", "p50_latency_ms", "p99_latency_ms"))
    return Report(rate, p50, p99, requests / spent)


def _figures(own: Sequence[Report], peer: Sequence[Report], peer_name: str) -> Row:
    median, rounds = statistics.median, list(zip(own, peer))
    row = {"Requests/s": f"{median(run.per_second for run in own):,.0f}"}
    if peer:
        row[f"× {peer_name}"] = f"{median(a.per_second / b.per_second for a, b in rounds):.2f}"
    row["p50 ms"] = f"{median(run.p50_ms for run in own):.3f}"
    row["p99 ms"] = f"{median(run.p99_ms for run in own):.3f}"
    row["Ops per CPU-second"] = f"{median(run.per_cpu_second for run in own):,.0f}"
    if peer:
        ratio = median(a.per_cpu_second / b.per_cpu_second for a, b in rounds)
        row[f"× {peer_name}, by CPU"] = f"{ratio:.2f}"
    return row


def valkey_benchmark(lab: Lab) -> list[Row]:
    """valkey-benchmark's SET and GET, with its defaults: one key, 3 bytes, 50 connections."""
    rows = []
    peer_name = lab.programs.label("valkey").split()[0] if lab.chosen(["valkey"]) else ""
    with lab.start(Setup(), (LEASEHOLD_RESP, "valkey")) as servers:
        # SET comes first, so that every GET is a hit.
        for depth, command in itertools.product(lab.depths, ("SET", "GET")):
            reports: dict[str, list[Report]] = {server.name: [] for server in servers}
            for _, entrant in lab.turns(len(servers)):
                server = servers[entrant]
                reports[server.name].append(_measure(lab, server, command, depth))
            for server in servers:
                row = {"Pipeline": str(depth), "Command": command, "Server": server.label}
                figures = _figures(reports[server.name], reports.get("valkey", []), peer_name)
                rows.append(row | figures)
    return rows

"""Checks the predicted miss ratios against real servers of each size. No time is measured."""

import itertools
import socket
import statistics
import tempfile
from dataclasses import dataclass

from .lab import Lab, Row
from .memory import LOOK_ASIDE, read_trace
from .servers import Plan, Setup

MEGABYTES = (4, 8, 16)
FACTORS = (0.5, 2, 4)


@dataclass(frozen=True)
class Run:
    miss_ratio: float
    predictions: dict[float, float]  # By the factor of memory.


def _stats(port: int, group: str = "") -> dict[str, str]:
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(f"stats {group}\r\n".encode())
        lines = itertools.takewhile(lambda line: line.startswith("STAT "), connection.makefile("r"))
        return {name: value for _, name, value in (line.split(maxsplit=2) for line in lines)}


def _replay(lab: Lab, megabytes: int, keys: str) -> Run:
    plan: Plan = {"order": "trace", "trace": keys, "value_bytes": 273, **LOOK_ASIDE}
    with lab.programs.start("leasehold", Setup(megabytes=megabytes)) as server:
        server.run({**plan, "connections": 1, "depth": 32})
        counts, memory = _stats(server.port), _stats(server.port, "memory")
    # What is predicted is the server's own count. The generator's leaves out a key's repeated
    # misses within one pipeline.
    hits, misses = int(counts["get_hits"]), int(counts["get_misses"])
    predictions = {float(name.split(":")[0]): float(ratio) for name, ratio in memory.items()}
    return Run(misses / (hits + misses), predictions)


def _compare(megabytes: int, factor: float, runs: dict[int, list[Run]]) -> Row:
    other = int(megabytes * factor)
    real = statistics.median(run.miss_ratio for run in runs[other])
    row = {"-m": str(megabytes), "Predicted for -m": str(other), "Real": f"{real:.2%}"}
    if not all(run.predictions for run in runs[megabytes]):
        return row | {"Predicted": "none"}
    predicted = [run.predictions[factor] for run in runs[megabytes]]
    return row | {
        "Predicted": f"{statistics.median(predicted):.2%}",
        "Worst error, points": f"{100 * max(abs(ratio - real) for ratio in predicted):.2f}",
    }


def prediction(lab: Lab) -> list[Row]:
    """Miss ratios on a trace: as one server predicts for other sizes, and as run at those sizes."""
    assert lab.trace
    sizes = {int(megabytes * factor) for megabytes in MEGABYTES for factor in (1, *FACTORS)}
    with tempfile.NamedTemporaryFile() as keys:
        keys.write(read_trace(lab.trace))
        keys.flush()
        # Each start keys the hash anew, and so samples other keys.
        runs = {size: [_replay(lab, size, keys.name) for _ in range(lab.rounds)] for size in sizes}
    return [_compare(megabytes, factor, runs) for megabytes in MEGABYTES for factor in FACTORS]

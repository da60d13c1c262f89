"""Checks the predicted miss ratios against real servers of each size. No time is measured."""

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


def _predictions(port: int) -> dict[float, float]:
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(b"stats memory\r\n")
        predictions = {}
        for line in connection.makefile("r"):
            if not line.startswith("STAT "):
                break
            _, name, ratio = line.split()
            predictions[float(name.split(":")[0])] = float(ratio)
        return predictions


def _replay(lab: Lab, megabytes: int, keys: str) -> Run:
    plan: Plan = {"order": "trace", "trace": keys, "value_bytes": 273, **LOOK_ASIDE}
    with lab.programs.start("leasehold", Setup(megabytes=megabytes)) as server:
        tally = server.run({**plan, "connections": 1, "depth": 32})
        return Run(tally.miss_ratio, _predictions(server.port))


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

"""Scenarios that call the cache directly, with no sockets."""

import statistics
import subprocess
from typing import NamedTuple

from .lab import Lab, Row
from .servers import BenchError


class Workload(NamedTuple):
    """The arguments of leasehold-bench-threads, in order."""

    threads: int
    keys: int
    get_percent: int
    policy_prefixes: int = 0


def _rate(lab: Lab, workload: Workload) -> float:
    program = lab.programs.build / "leasehold-bench-threads"
    command = [str(word) for word in (program, *workload, lab.seconds)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(done.stderr.strip())
    return float(done.stdout)


def _compare(lab: Lab, first: Workload, second: Workload) -> tuple[float, float, float]:
    """The median rate of each, taking turns, and the median ratio of the second to the first."""
    rounds = [
        {workload: _rate(lab, workload) for workload in (first, second)[:: -1 if number % 2 else 1]}
        for number in range(lab.rounds)
    ]
    return (
        statistics.median(rates[first] for rates in rounds),
        statistics.median(rates[second] for rates in rounds),
        statistics.median(rates[second] / rates[first] for rates in rounds),
    )


def threads(lab: Lab) -> list[Row]:
    """Requests a second from two threads against one, with no sockets. 90% are gets."""
    rows = []
    for name, keys in (("Uniform", lab.keys), ("One hot key", 1)):
        one, two, ratio = _compare(lab, Workload(1, keys, 90), Workload(2, keys, 90))
        rates = {"One thread": f"{one:,.0f}", "Two threads": f"{two:,.0f}"}
        rows.append({"Keys": name, **rates, "× one": f"{ratio:.2f}"})
    return rows


def policy_cost(lab: Lab) -> list[Row]:
    """Sets a second with no policy prefix and with 1,000, from one thread with no sockets."""
    none, many, ratio = _compare(lab, Workload(1, lab.keys, 0), Workload(1, lab.keys, 0, 1000))
    return [{"None": f"{none:,.0f}", "1,000 prefixes": f"{many:,.0f}", "× none": f"{ratio:.2f}"}]

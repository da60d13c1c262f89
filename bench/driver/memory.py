"""Scenarios about what memory is spent on. The first line of each docstring heads its table."""

import lzma
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .lab import CACHES, Lab, Row, latencies, mebibytes, median
from .servers import BenchError, Plan, Server, Setup, Tally

LOOK_ASIDE: Plan = {"gets": 100, "fill": 1}


def _leased(server: Server, plan: Plan) -> Plan:
    """Leasehold reads with leases. The peers read plainly, which costs them least."""
    return {**plan, "dialect": "leased"} if server.name in ("leasehold", "baseline") else plan


@dataclass(frozen=True)
class Replay:
    label: str
    megabytes: int
    resident: int
    tally: Tally


def _replay(lab: Lab, name: str, megabytes: int, keys: str) -> Replay:
    plan: Plan = {"order": "trace", "trace": keys, "value_bytes": 273, **LOOK_ASIDE}
    with lab.programs.start(name, Setup(megabytes=megabytes)) as server:
        tally = server.run(_leased(server, {**plan, "connections": 1, "depth": 32}))
        return Replay(server.label, megabytes, server.resident_bytes(), tally)


def read_trace(path: Path) -> bytes:
    content = path.read_bytes()
    try:
        return lzma.decompress(content) if content.startswith(b"\xfd7zXZ") else content
    except lzma.LZMAError as error:
        raise BenchError(f"{path}: {error}") from error


def trace(lab: Lab) -> list[Row]:
    """Look-aside reads of a trace with 273-byte values: the same -m, then the same memory."""
    assert lab.trace
    with tempfile.NamedTemporaryFile() as keys:
        keys.write(read_trace(lab.trace))
        keys.flush()
        replays = [_replay(lab, n, 8, keys.name) for n in lab.chosen(("memcached", "leasehold"))]
        if len(replays) == 2:
            # -m takes whole MiB, so round in memcached's favour.
            theirs, ours = replays
            spare = (theirs.resident - ours.resident) // 2**20
            if spare != 0:
                name = "leasehold" if spare > 0 else "memcached"
                replays.append(_replay(lab, name, 8 + abs(spare), keys.name))
        replays += [_replay(lab, name, 8, keys.name) for name in lab.chosen(("baseline",))]
    return [
        {
            "Server": replay.label,
            "-m": str(replay.megabytes),
            "Resident MiB": mebibytes(replay.resident),
            "Misses": f"{replay.tally.misses:,}",
            "Miss ratio": f"{replay.tally.miss_ratio:.4f}",
            "× first row": f"{replay.tally.misses / replays[0].tally.misses:.3f}",
        }
        for replay in replays
    ]


def churn(lab: Lab) -> list[Row]:
    """Memory after every key is deleted and refilled five times, with values of 50 to 150 bytes."""
    rows = []
    items: Plan = {"keys": lab.keys, "value_spread": 50, "depth": 32}
    for name in lab.chosen():
        with lab.programs.start(name, Setup()) as server:
            server.store_all(items)
            before = server.resident_bytes()
            refill = _leased(server, {**items, **LOOK_ASIDE})
            # A third of the keys are absent at any time. The last pass brings them all back.
            mixed: Plan = {**refill, "order": "uniform", "gets": 67, "deletes": 33, "seconds": 1}
            refills = 0
            while refills < 5 * lab.keys:
                refills += server.run({**mixed, "seed": refills + 2}).misses
            server.run({**refill, "order": "sequence"})
            after = server.resident_bytes()
            row = {"Server": server.label, "MiB before": mebibytes(before)}
            rows.append(row | {"MiB after": mebibytes(after), "×": f"{after / before:.2f}"})
    return rows


def shift(lab: Lab) -> list[Row]:
    """Miss ratio once 64 MiB full of 100-byte values is asked only for 40 MB of 4 KB values."""
    rows = []
    large: Plan = {"first_key": lab.keys, "keys": 10_000, "value_bytes": 4000, **LOOK_ASIDE}
    for name in lab.chosen():
        with lab.programs.start(name, Setup(megabytes=64, evicting=True)) as server:
            server.store_all({"keys": lab.keys})
            row = {"Server": server.label}
            for second in range(1, 7):
                run = server.run({**large, "rate": 30_000, "seconds": 1, "seed": second})
                row[f"Second {second}"] = f"{run.miss_ratio:.3f}"
            rows.append(row | {"Resident MiB": mebibytes(server.resident_bytes())})
    return rows


def evicting(lab: Lab) -> list[Row]:
    """Latency at a fixed 50,000 requests a second, half of them writes, into a full 64 MiB."""
    plan: Plan = {"keys": 100 * lab.keys, "gets": 50, "rate": 50_000}
    with lab.start(Setup(megabytes=64, evicting=True), (*CACHES, "floor")) as servers:
        for server in servers:
            server.store_all({"keys": lab.keys})
        tallies = lab.take_turns([(server, plan) for server in servers])
    return [
        {"Server": server.label}
        | latencies(own)
        | {"Longest µs": f"{median(own, lambda run: run.longest):,.0f}"}
        for server, own in zip(servers, tallies)
    ]

"""The method that the scenarios share: servers take turns, and each figure is a median."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .servers import LEASEHOLD_RESP, BenchError, Plan, Programs, Server, Setup, Tally

Row = dict[str, str]
CACHES = ("leasehold", "baseline", "valkey", "memcached")
SERVERS = ("leasehold", LEASEHOLD_RESP, "baseline", "valkey", "memcached", "floor")


@dataclass(frozen=True)
class Lab:
    """What the command line chose."""

    programs: Programs
    servers: Sequence[str]
    seconds: float
    rounds: int
    keys: int
    depths: Sequence[int]
    trace: Path | None

    def chosen(self, names: Iterable[str] = CACHES) -> list[str]:
        return [name for name in names if name in self.servers]

    @contextmanager
    def start(self, setup: Setup, names: Iterable[str] = CACHES) -> Iterator[list[Server]]:
        with ExitStack() as running:
            yield [
                running.enter_context(self.programs.start(name, setup))
                for name in self.chosen(names)
            ]

    def turns(self, entrants: int) -> Iterator[tuple[int, int]]:
        """The round and the entrant of each turn. Odd rounds run in reverse order."""
        for number in range(self.rounds):
            for entrant in range(entrants)[:: -1 if number % 2 else 1]:
                yield number, entrant

    def take_turns(self, entrants: Sequence[tuple[Server, Plan]]) -> list[list[Tally]]:
        """Each entrant's tallies, round by round."""
        tallies: list[list[Tally]] = [[] for _ in entrants]
        for number, entrant in self.turns(len(entrants)):
            server, plan = entrants[entrant]
            tallies[entrant].append(
                server.run({"seconds": self.seconds, "seed": number + 1, **plan})
            )
        return tallies

    def race(self, servers: Sequence[Server], plan: Plan, depths: Iterable[int]) -> list[Row]:
        """A row for each depth and server. The servers must hold all of the plan's keys."""
        rows = []
        for depth in depths:
            tallies = self.take_turns([(server, {**plan, "depth": depth}) for server in servers])
            by_name = {server.name: own for server, own in zip(servers, tallies)}
            for server, own in zip(servers, tallies):
                expect_no_misses(server, own)
                row = {"Depth": str(depth), "Server": server.label}
                row["Ops per CPU-second"] = f"{median(own, lambda run: run.per_cpu_second):,.0f}"
                for peer in ("valkey", "baseline"):
                    if peer in by_name:
                        title = f"× {self.programs.label(peer).split()[0]}"
                        row[title] = f"{speed_ratio(own, by_name[peer]):.2f}"
                row["Ops/s"] = f"{median(own, lambda run: run.per_second):,.0f}"
                rows.append(row | latencies(own))
        return rows


def expect_no_misses(server: Server, tallies: Sequence[Tally]) -> None:
    if misses := sum(run.misses for run in tallies):
        raise BenchError(f"{server.label} missed {misses} reads of keys that it had stored")


def median(tallies: Sequence[Tally], figure: Callable[[Tally], float]) -> float:
    return statistics.median(map(figure, tallies))


def speed_ratio(own: Sequence[Tally], other: Sequence[Tally]) -> float:
    """The median of the rounds' ratios, so that a slow minute affects both sides alike."""
    return statistics.median(a.per_cpu_second / b.per_cpu_second for a, b in zip(own, other))


def latencies(tallies: Sequence[Tally]) -> Row:
    return {
        "p50 µs": f"{median(tallies, lambda run: run.p50):,.0f}",
        "p99 µs": f"{median(tallies, lambda run: run.p99):,.0f}",
        "p99.9 µs": f"{median(tallies, lambda run: run.p999):,.0f}",
    }


def mebibytes(count: int) -> str:
    return f"{count / 2**20:,.1f}"


def markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns] + [[row.get(column, "") for column in columns] for row in rows]
    widths = [max(3, *map(len, cells)) for cells in zip(*lines)]
    textual = [any(cell[:1].isalpha() for cell in cells) for cells in zip(*lines[1:])]
    lines.insert(1, ["-" * (w - 1) + ("-" if text else ":") for w, text in zip(widths, textual)])

    def padded(line: list[str]) -> list[str]:
        return [c.ljust(w) if text else c.rjust(w) for c, w, text in zip(line, widths, textual)]

    return "\n".join(f"| {' | '.join(padded(line))} |" for line in lines)

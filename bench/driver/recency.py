"""Hit rates where recent writes matter. No time is measured, so Python is the client."""

import itertools
import random
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .lab import Lab, Row
from .servers import BenchError, Setup

MEGABYTES = 64
CACHE_SIZES = 4  # How many times over each workload writes the cache.


class Step(NamedTuple):
    # A `load` is a look-aside read: a miss is followed by a set. A `get` is only a read.
    verb: Literal["set", "add", "delete", "get", "load"]
    key: str


# Each takes the number of its values that -m would hold if they cost nothing else.
Steps = Callable[[int, random.Random], Iterator[Step]]


def read_once(delay: Callable[[int], int]) -> Steps:
    def steps(capacity: int, _: random.Random) -> Iterator[Step]:
        for number in range(CACHE_SIZES * capacity):
            yield Step("set", f"session:{number}")
            if number >= delay(capacity):
                yield Step("get", f"session:{number - delay(capacity)}")

    return steps


def feed(capacity: int, dice: random.Random) -> Iterator[Step]:
    for read in range(max(4 * CACHE_SIZES * capacity, 20_000)):
        yield Step("load", f"post:{read // 4 - int(dice.expovariate(4 / capacity))}")


def rewritten(*verbs: Literal["set", "add", "delete"]) -> Steps:
    """Every tenth write is of a key written earlier, which is read 100 writes later."""

    def steps(capacity: int, dice: random.Random) -> Iterator[Step]:
        due: dict[int, str] = {}
        for number in range(CACHE_SIZES * capacity):
            yield Step("set", f"cart:{number}")
            if number % 10 == 0:
                due[number + 100] = key = f"cart:{max(number - dice.randrange(capacity), 0)}"
                yield from (Step(verb, key) for verb in verbs)
            if number in due:
                yield Step("get", due.pop(number))

    return steps


def sessions_beside_zipf(capacity: int, dice: random.Random) -> Iterator[Step]:
    """Sessions read after 12% of the cache, and two look-aside reads for each, of Zipf 0.9."""
    rows = range(4 * capacity)
    weights = list(itertools.accumulate((row + 1) ** -0.9 for row in rows))
    for step in read_once(lambda capacity: capacity * 12 // 100)(capacity, dice):
        yield step
        yield Step("load", f"row:{dice.choices(rows, cum_weights=weights)[0]}")


@dataclass(frozen=True)
class Workload:
    title: str
    value_bytes: int
    steps: Steps


WORKLOADS = (
    Workload("Read once, 12% of the cache later", 1000, read_once(lambda n: n * 12 // 100)),
    Workload("Read once, 40% of the cache later", 1000, read_once(lambda n: n * 40 // 100)),
    Workload("Sessions beside a Zipf look-aside", 1000, sessions_beside_zipf),
    Workload("A feed", 1000, feed),
    Workload("A feed of 500 KB values", 500_000, feed),
    Workload("Overwritten, read 100 writes later", 1000, rewritten("set")),
    Workload("Deleted and added, read 100 writes later", 1000, rewritten("delete", "add")),
    Workload("1 MB values, read one write later", 1_000_000, read_once(lambda _: 1)),
    Workload("1 MB values, read four writes later", 1_000_000, read_once(lambda _: 4)),
)


class Player:
    """Sends steps over one connection, a few at a time, and counts what the reads find."""

    def __init__(self, connection: socket.socket, value_bytes: int) -> None:
        self.connection = connection
        self.replies = connection.makefile("rb")
        self.body = b"%d\r\n%s\r\n" % (value_bytes, b"v" * value_bytes)
        self.batch_size = max(32_000 // value_bytes, 1)
        self.reads = self.hits = 0

    def play(self, steps: Iterator[Step]) -> None:
        while batch := list(itertools.islice(steps, self.batch_size)):
            for _ in range(1000):
                if not (batch := self._exchange(batch)):
                    break
            else:
                raise BenchError("the server is out of memory")

    def _spell(self, step: Step) -> bytes:
        if step.verb in ("set", "add"):
            return f"{step.verb} {step.key} 0 0 ".encode() + self.body
        return f"{'delete' if step.verb == 'delete' else 'get'} {step.key}\r\n".encode()

    def _exchange(self, batch: list[Step]) -> list[Step]:
        """Returns what must follow: fills, and the writes that a small memcached put off."""
        self.connection.sendall(b"".join(map(self._spell, batch)))
        following = []
        for step in batch:
            reply = self.replies.readline()
            self.reads += step.verb in ("get", "load")
            if reply.startswith(b"VALUE "):
                self.hits += 1
                self.replies.read(int(reply.split()[3]) + len(b"\r\nEND\r\n"))
            elif reply.startswith(b"SERVER_ERROR out of memory"):
                following.append(step)
            elif reply not in (b"END\r\n", b"STORED\r\n", b"DELETED\r\n", b"NOT_FOUND\r\n"):
                raise BenchError(f"{step}: {reply!r}")
            elif step.verb == "load":
                following.append(Step("set", step.key))
        return following


def _hit_rate(port: int, workload: Workload) -> float:
    capacity = (MEGABYTES << 20) // workload.value_bytes
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        player = Player(connection, workload.value_bytes)
        # Of the workload's own size, since memcached is slow to move memory between sizes.
        dead = (f"old:{number}" for number in range(capacity))
        player.play(step for key in dead for step in (Step("set", key), Step("get", key)))
        player.reads = player.hits = 0
        player.play(workload.steps(capacity, random.Random(1)))
        return player.hits / player.reads


def recency(lab: Lab) -> list[Row]:
    """Hit rates in 64 MiB and four threads, starting full of items that were each read once."""
    rows = []
    for workload in WORKLOADS:
        row = {"Workload": workload.title}
        for name in lab.chosen(("leasehold", "baseline", "memcached")):
            with lab.programs.start(name, Setup(megabytes=MEGABYTES, workers=4)) as server:
                row[server.label] = f"{_hit_rate(server.port, workload):.1%}"
        rows.append(row)
    return rows

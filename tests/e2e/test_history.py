"""The promise, checked on what real threads saw over sockets while the server was being killed.

A key's value is its version in a pretend database. No read may return a version older than one
whose invalidation was acknowledged before the read began, unless the answer is marked stale.
"""

import bisect
import functools
import itertools
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from harness import eventually

KEYS = [f"row:{number}" for number in range(4)]
LIVES = 3


class Event(NamedTuple):
    moment: int  # Just before a read was sent, or just after an acknowledgement arrived.
    key: str
    version: int


def outdated_reads(reads, invalidations):
    moments = {key: [] for key in KEYS}
    newest = {key: [0] for key in KEYS}
    for moment, key, version in sorted(invalidations):
        moments[key].append(moment)
        newest[key].append(max(newest[key][-1], version))
    return [
        read
        for read in reads
        if read.version < newest[read.key][bisect.bisect(moments[read.key], read.moment)]
    ]


class Link:
    """A connection that comes back after a failure, which it reports as ConnectionError."""

    def __init__(self, server):
        self.server = server
        self.connection = None

    def ask(self, *lines):
        try:
            self.connection = self.connection or self.server.connect()
            self.connection.send(*lines)
        except ConnectionError:
            self.close()
            raise
        return self.line().split()

    def line(self):
        try:
            line = self.connection.reader.readline()
            if not line.endswith(b"\r\n"):
                raise ConnectionResetError
        except ConnectionError:
            self.close()
            raise
        return line[:-2].decode()

    def close(self):
        if self.connection:
            self.connection.close()
        self.connection = None


# A way to read returns (the current value or None, a fill command or None). The command lacks only
# its value's length, and a token makes it safe to send on any connection.


def read_ours(link, key, dice):
    status, *flags = link.ask(f"mg {key} v {dice.choice(['w0', 'w50', 'w50', 'w0 a500'])}")
    return meta_answer(link, key, status, flags)


def read_memcached(link, key, _):
    status, *flags = link.ask(f"mg {key} v c N2")
    return meta_answer(link, key, status, flags)


def meta_answer(link, key, status, flags):
    assert status in ("VA", "EN")
    value = link.line() if status == "VA" else None
    tokens = [flag[1:] for flag in flags if flag.startswith("c")]
    fill = f"ms {key} {{}} C{tokens[0]}" if "W" in flags else None
    return None if "X" in flags else value, fill


def read_mcrouter(link, key, _):
    status, _, token, *_ = link.ask(f"lease-get {key}")
    value = link.line()
    assert link.line() == "END"
    if status == "VALUE":
        return value, None
    assert status == "LVALUE"
    return None, f"lease-set {key} {token} 0 0 {{}}" if token != "1" else None


def read_plain(link, key, dice):
    if link.ask(f"get {key}") == ["END"]:
        return None, f"{dice.choice(['set', 'add'])} {key} 0 0 {{}}"
    value = link.line()
    assert link.line() == "END"
    return value, None


def invalidation(key, dice):
    common = [[f"delete {key}"], [f"md {key}"], [f"md {key} I"]]
    rare = [["flush_all"], [f"md {key[:-1]} g"], [f"set {key} 0 -1 1", "0"]]
    return dice.choice(common * 5 + rare)


class History:
    def __init__(self, server):
        self.server = server
        self.clock = itertools.count()
        self.database = dict.fromkeys(KEYS, 0)
        self.commit = threading.Lock()
        self.reads = []
        self.invalidations = []
        self.late_fills = []
        self.over = threading.Event()

    def write(self, link, key, dice):
        with self.commit:
            version = self.database[key] = self.database[key] + 1
        status = self.insist(link, invalidation(key, dice))
        assert status in ("DELETED", "NOT_FOUND", "HD", "NF", "OK", "STORED")
        self.invalidations.append(Event(next(self.clock), key, version))
        time.sleep(dice.uniform(0, 0.008))

    def read(self, way, link, key, dice):
        began = next(self.clock)
        value, fill = way(link, key, dice)
        if value:
            self.reads.append(Event(began, key, int(value)))
        if not fill:
            return time.sleep(0.0005)
        version = self.database[key]
        time.sleep(dice.choice([0, 0, 0.002, 0.02]))
        if self.database[key] != version:
            self.late_fills.append(key)
        lines = [fill.format(len(str(version))), version]
        # The guard does not protect a fill made after a reconnect. A token outlives a connection.
        status = link.ask(*lines)[0] if way is read_plain else self.insist(link, lines)
        assert status in ("STORED", "NOT_STORED", "HD", "EX", "NF")

    def insist(self, link, lines):
        def attempt():
            try:
                return link.ask(*lines)[0]
            except ConnectionError:
                return None

        return eventually(attempt, "the server to come back")

    def repeat(self, step, seed):
        link, dice = Link(self.server), random.Random(seed)
        try:
            while not self.over.is_set():
                try:
                    step(link, dice.choice(KEYS), dice)
                except ConnectionError:
                    time.sleep(0.005)
        finally:
            self.over.set()
            link.close()

    def await_progress(self):
        """Each life of the server lasts until it has seen enough, however slow the machine is."""
        needs = [(self.reads, 300), (self.invalidations, 100), (self.late_fills, 20)]
        goals = [(events, len(events) + more) for events, more in needs]
        eventually(
            lambda: self.over.is_set() or all(len(events) >= goal for events, goal in goals),
            "reads, invalidations and late fills",
            timeout=50,
        )


def record(start_server, ways, *flags):
    server = start_server("-t", 3, "--lease-pace", "2ms", "--guard-wait", "20ms", *flags)
    history = History(server)
    readers = [functools.partial(history.read, way) for way in ways * (8 // len(ways))]
    steps = [history.write, history.write, *readers]
    with ThreadPoolExecutor(len(steps)) as pool:
        threads = [pool.submit(history.repeat, step, seed) for seed, step in enumerate(steps)]
        try:
            for _ in range(LIVES - 1):
                history.await_progress()
                assert server.stop(signal.SIGKILL) == -signal.SIGKILL, server.log()
                server.start()
            history.await_progress()
        finally:
            history.over.set()
    for thread in threads:
        thread.result()
    return outdated_reads(history.reads, history.invalidations)


@pytest.mark.parametrize("way", [read_ours, read_memcached, read_mcrouter])
def test_leases_keep_the_promise(start_server, way):
    assert record(start_server, [way], "--guard", "off") == []


def test_the_exclusive_guard_keeps_it_for_plain_clients(start_server):
    assert record(start_server, [read_plain], "--guard", "exclusive") == []


def test_it_holds_when_all_kinds_of_reader_share_keys(start_server, io):
    ways = [read_ours, read_memcached, read_mcrouter, read_plain]
    assert record(start_server, ways, "--guard", "exclusive", "--io", io) == []


def test_plain_look_aside_breaks_it(start_server):
    assert record(start_server, [read_plain], "--guard", "off") != []


def test_only_a_read_that_began_after_the_acknowledgement_is_outdated():
    first, second = KEYS[:2]
    acknowledged = [Event(10, first, 2), Event(20, first, 1)]
    allowed = [Event(9, first, 0), Event(11, first, 2), Event(21, first, 3), Event(21, second, 0)]
    outdated = [Event(11, first, 1), Event(21, first, 1)]
    assert outdated_reads(allowed + outdated, acknowledged) == outdated

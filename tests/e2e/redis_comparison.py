"""Sends commands to Valkey and to another server, and requires the same replies.

Replies must agree in type and in every byte, except where `comparable` says otherwise.
"""

import collections
import contextlib
import re
import socket
import time

from redis_dice import DATABASES, FAR, words
from resp import RedisConnection, encode

Reply = collections.namedtuple("Reply", "kind content")
QUEUED = Reply("+", b"QUEUED")
MILLISECONDS_A_UNIT = {b"TTL": 1000, b"PTTL": 1, b"EXPIRETIME": 1000, b"PEXPIRETIME": 1}
OWN_FIGURES = (b"CLIENT ID", b"COMMAND COUNT", b"MEMORY USAGE", b"LATENCY HISTOGRAM")
DELETE_UNLESS = "return redis.call('GET', KEYS[1]) == ARGV[1] and 0 or redis.call('DEL', KEYS[1])"


class Difference(AssertionError):
    """The servers disagreed."""


class ExactConnection(RedisConnection):
    """Keeps each reply's marker, so that `$-1`, `*-1` and `_` all differ."""

    def reply(self):
        line = self.reader.readline()
        if not line:
            return Reply("closed", b"")
        assert line.endswith(b"\r\n"), line
        kind, text = chr(line[0]), line[1:-2]
        if kind in "$=" and text != b"-1":
            body = self.reader.read(int(text) + 2)
            assert body.endswith(b"\r\n"), body
            return Reply(kind, body[:-2])
        if kind in "*~%" and text != b"-1":
            return Reply(kind, [self.reply() for _ in range(int(text) * (2 if kind == "%" else 1))])
        return Reply(kind + "null", b"") if kind in "$*" else Reply(kind, text)


def without_delex(command):
    """Valkey has no DELEX, so it is sent what means the same."""
    if command[0].upper() != b"DELEX":
        return command
    _, key, *condition = command
    if not condition:
        return words("DEL", key)
    if condition[0].upper() == b"IFEQ":
        return words("DELIFEQ", key, condition[1])
    return words("EVAL", DELETE_UNLESS, 1, key, condition[1])


def comparable(command, reply):
    """The reply without what is a server's own: its name, its figures and its order of keys."""
    kind, content = reply
    verb, name = command[0].upper(), b" ".join(command[:2]).upper()
    if kind == "-":
        return reply
    if verb == b"RANDOMKEY" or name in OWN_FIGURES:
        return kind
    if verb == b"KEYS":
        return kind, sorted(content)
    if verb == b"SCAN":
        return kind, [part.kind for part in content]
    if verb == b"TIME":
        return kind, [(part.kind, part.content.isdigit()) for part in content]
    if verb == b"HELLO":
        own = (b"server", b"version", b"id", b"modules")
        fields = zip(content[::2], content[1::2])
        return kind, [(field, it.kind if field.content in own else it) for field, it in fields]
    if verb == b"INFO":
        return kind, re.findall(rb"^txt:|\bdb\d+:keys=\d+,expires=\d+|\brole:\w+", content)
    if name in (b"CLIENT INFO", b"CLIENT LIST"):
        fields = re.findall(rb" ((?:name|db|resp|lib-name|lib-ver)=\S*)", content)
        return kind, content.startswith(b"txt:"), name == b"CLIENT INFO" and sorted(fields)
    if name == b"COMMAND LIST":
        return kind, {part.kind for part in content}
    if name == b"COMMAND INFO" and len(command) == 2:
        return kind
    if name == b"COMMAND INFO":
        # The name, the arity and the keys' positions.
        return kind, [(it.kind, it.content[:2], it.content[3:6]) for it in content]
    return reply


class Pair:
    """A connection to each server. `rewrites` change a command on its way to each."""

    def __init__(self, ports, rewrites, history):
        self.connections = [ExactConnection(port) for port in ports]
        self.rewrites = rewrites
        self.history = history
        self.queued = []

    def exchange(self, commands, spell=lambda command: encode(*command)):
        """Sends the commands together, compares the replies, and returns Valkey's."""
        spelt = [spell(command) for command in commands]
        started = time.monotonic()
        for connection, rewrite in zip(self.connections, self.rewrites):
            changed = zip(map(rewrite, commands), commands, spelt)
            requests = (same if new == old else encode(*new) for new, old, same in changed)
            connection.socket.sendall(b"".join(requests))
        theirs, ours = ([side.reply() for _ in commands] for side in self.connections)
        self.history.slowest = max(self.history.slowest, time.monotonic() - started)
        for command, request, expected, answer in zip(commands, spelt, theirs, ours):
            self.history.lines.append(f"{request!r:.200} -> {expected!r:.100}")
            self._judge(command, expected, answer)
        return theirs

    def _judge(self, command, expected, answer):
        verb = command[0].upper()
        if expected == answer == QUEUED:
            self.queued.append(command)
            return
        queued = self.queued
        if verb == b"EXEC" or (verb in (b"DISCARD", b"RESET") and expected.kind == "+"):
            self.queued = []
        if expected.kind != "-":
            self.history.succeeded.add(verb)
        if verb == b"EXEC" and expected.kind == answer.kind == "*":
            self.require(len(expected.content) == len(answer.content), command, expected, answer)
            for step in zip(queued, expected.content, answer.content):
                self._judge(*step)
        elif verb in MILLISECONDS_A_UNIT and expected.kind == answer.kind == ":":
            gap = abs(int(expected.content) - int(answer.content))
            self.require(
                gap <= self._leeway(verb, int(expected.content)), command, expected, answer
            )
        else:
            self.require(expected.kind == answer.kind, command, expected, answer)
            expected, answer = comparable(command, expected), comparable(command, answer)
            self.require(expected == answer, command, expected, answer)

    def _leeway(self, verb, number):
        """The servers read their clocks apart twice: to set a deadline, and to report it."""
        unit = MILLISECONDS_A_UNIT[verb]
        if number < 0 or (verb.endswith(b"TIME") and number * unit >= FAR * 1000):
            return 0
        return 1 + (2000 * self.history.slowest + 20) // unit

    def require(self, agreed, command, expected, answer):
        if not agreed:
            lines = [f"{command!r:.400}", f"Valkey: {expected!r:.400}", f"Ours: {answer!r:.400}"]
            raise Difference(
                "\n".join([*lines, f"Seed {self.history.seed}, after:", *self.history.lines])
            )

    def compare_scans(self, options):
        """Whole scans must find the same keys."""
        if self.exchange([words("SCAN", 0, *options)])[0].kind != "-":
            theirs, ours = (sorted(set(scan(side, options))) for side in self.connections)
            self.require(theirs == ours, words("SCAN", "...", *options), theirs, ours)

    def compare_contents(self):
        for database in DATABASES:
            _, keys, _ = self.exchange([words("SELECT", database), words("KEYS", "*"), [b"DBSIZE"]])
            for key in keys.content:
                self.exchange([[b"GET", key.content], [b"PEXPIRETIME", key.content]])
            drawn = self.connections[1]("RANDOMKEY")
            self.require(drawn in keys.content or not keys.content, [b"RANDOMKEY"], keys, drawn)

    def close(self):
        for connection in self.connections:
            connection.close()


class History:
    """What the pairs of one run share."""

    def __init__(self, seed):
        self.seed = seed
        self.lines = collections.deque(maxlen=30)
        self.succeeded = set()  # Verbs.
        self.slowest = 0  # Seconds from an exchange's first request to its last reply.


def scan(connection, options):
    cursor, found = b"0", []
    for _ in range(100_000):
        (_, cursor), (_, page) = connection(*words("SCAN", cursor, *options)).content
        found += page
        if cursor == b"0":
            return found
    raise AssertionError("the scan does not end")


def all_replies(port, stream):
    """What a server answers to a connection that sends these bytes and no more."""
    received = b""
    with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
        connection.sendall(stream)
        with contextlib.suppress(OSError):  # The server may have closed already.
            connection.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError):
            while part := connection.recv(65_536):
                received += part
    return received

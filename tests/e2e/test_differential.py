"""Sends the same random commands to us and to Debian's memcached, and compares every answer.

The commands avoid only the differences in docs/compatibility.md, which test_differences.py pins.
LEASEHOLD_SEEDS=N tries more seeds.
"""

import base64
import os
import random
import re
import struct

import packets as op
import pytest

SEEDS = range(int(os.environ.get("LEASEHOLD_SEEDS", 2)))
STEPS = 1200
KEYS = ["a", "b", "c", "user:7", "\xe9\x01", "k" * 180]
SOMETIMES_BASE64 = KEYS[3:5]
VALUES = ["", "0", "7", "99", str(2**63 - 1), str(2**64), "x", "1x", "-1"]
EXPTIMES = [0, 0, 0, 1000, 3000, 2_592_000]
PAST = 2_592_001
UNKNOWN_CAS = 2**63 - 5
ARITHMETIC_OPCODES = [bytes([code]) for code in (op.INCR, op.DECR, op.INCRQ, op.DECRQ)]
MALFORMED = [
    *("bogus", "GET a", "gat x a", "incr a x", "decr a -1", "touch a x"),
    *("flush_all x", "verbosity x", "stats bogus", "mg a m", "mg a v v", "mg a Tx"),
    *("mg a b", "ma a MX", "mg a O" + "x" * 32, "delete " + "k" * 251, "mg " + "k" * 251),
    *("incr a +1", "ma a m", "ma a Dx", "get a " + "k" * 251, "slabs automove 1"),
]


class Side:
    """One server. Its CAS values are its own, so answers name them by order of appearance."""

    def __init__(self, service):
        self.text, self.binary = service.connect(), service.connect()
        self.seen = {}

    def name_cas(self, key, cas):
        seen = self.seen.setdefault(key, [0])
        if cas not in seen:
            seen.append(cas)
        return seen.index(cas)

    def cas(self, key, age):
        known = self.seen.get(key, [0])[1:]
        return known[-age] if age <= len(known) else UNKNOWN_CAS

    def say(self, key, request):
        self.text.send(request, "mn")
        lines = list(iter(self.text.line, "MN"))
        return [self.comparable(key, line) for line in lines]

    def comparable(self, key, line):
        words = line.split(" ")
        if words[0] == "VALUE" and len(words) == 5:
            words[4] = self.name_cas(words[1], int(words[4]))
        elif words[0] in ("VA", "HD"):
            for index, word in enumerate(words):
                if re.fullmatch(r"c\d+", word):
                    words[index] = ("c", self.name_cas(key, int(word[1:])))
                elif re.fullmatch(r"t\d+", word):
                    words[index] = ("t", round(int(word[1:]), -3))
        return words

    def exchange(self, key, request):
        responses = op.exchange(self.binary, request)
        return [response._replace(cas=self.name_cas(key, response.cas)) for response in responses]


class Dice(random.Random):
    """Makes one step's command. Both sides roll the same numbers, and differ only in CAS values."""

    def __init__(self, seed, side):
        super().__init__(seed)
        self.key = self.choice(KEYS)
        self.cas = side.cas(self.key, self.choice([1, 1, 1, 2]))
        self.value = self.choice(VALUES)
        if self.random() < 0.1:
            self.value = "".join(self.choices("ab\r\n", k=50)) * self.choice([1, 30, 900])
        self.flags = self.choice([0, 1, 2**32 - 1])
        self.exptime = self.choice(EXPTIMES)
        self.delta = self.choice([0, 1, 5, 1000, 2**64 - 1])

    def some(self, *words):
        chosen = [word for word in words if self.random() < 0.3]
        self.shuffle(chosen)
        return chosen

    def maybe_past(self):
        return self.choice([self.exptime] * 10 + [-1, PAST])

    def text(self):
        key, quiet = self.key, self.choice(["", "", "", " noreply"])
        keys = " ".join(self.choices(KEYS, k=self.randint(1, 4)))
        store = f"{key} {self.flags} {self.maybe_past()} {len(self.value)}"
        verb = self.choice(["set", "set", "add", "replace", "append", "prepend"])
        if self.random() < 0.05:
            return self.choice([*MALFORMED, "flush_all", "flush_all 0 noreply"])
        return self.choice(
            [
                *[f"{verb} {store}{quiet}\r\n{self.value}"] * 3,
                f"cas {store} {self.cas}{quiet}\r\n{self.value}",
                f"get {keys}",
                f"gets {key}",
                f"{self.choice(['gat', 'gats'])} {self.exptime} {keys}",
                f"{self.choice(['incr', 'decr'])} {key} {self.delta}{quiet}",
                f"touch {key} {self.maybe_past()}{quiet}",
                f"delete {key}{self.choice(['', ' 0'])}{quiet}",
            ]
        )

    def meta(self, leases=False):
        key, echo = self.key, ["k", "O17", "Pproxy", "Lpath"]
        if key in SOMETIMES_BASE64:
            key, echo = self.choice([key, base64.b64encode(key.encode("latin-1")).decode()]), [
                "O17"
            ]
        compare, lifetime = f"C{self.cas}", f"T{self.exptime}"
        get = self.some(lifetime, "v", "v", "c", "f", "s", "t", "u", "q")
        store = self.some(compare, f"T{self.maybe_past()}", f"F{self.flags}", "c", "q")
        mode = "M" + self.choice("SSSEAPR")
        count = self.some(compare, f"D{self.delta}", "J5", "M" + self.choice("ID+-"))
        count += [*self.some(self.choice(["N2000", "q"])), *self.some("v", "t", "c")]
        delete = self.some(compare, "q")
        if leases:
            get, mode = [*self.some("N3000", "R2000"), *get, "c"], "MS"
            delete += self.choice([[], ["I"], ["I", "T1000"]])
        verb, length, flags = self.choice(
            [
                *[("mg", [], get)] * 3,
                *[("ms", [str(len(self.value))], [*store, mode])] * 2,
                *[("ma", [], count)] * (not leases),
                ("md", [], delete),
            ]
        )
        flags = dict.fromkeys([*flags, *self.some(*echo), *["b"] * (key != self.key)])
        return " ".join([verb, key, *length, *flags]) + (f"\r\n{self.value}" if length else "")

    def binary(self):
        key, value = self.key.encode("latin-1"), self.value.encode()
        cas = self.choice([0, 0, self.cas])
        exptime = struct.pack(">I", self.exptime)
        store = struct.pack(">II", self.flags, self.choice([self.exptime] * 10 + [PAST]))
        count = struct.pack(">QQ", self.delta, 5) + self.choice([exptime, b"\xff" * 4])
        if self.random() < 0.01:
            return op.packet(self.choice([op.FLUSH, op.FLUSHQ, 0x60]))
        opcodes, *parts = self.choice(
            [
                *[([op.GET, op.GETQ, op.GETK, op.GETKQ], b"", b"", 0)] * 2,
                ([op.TOUCH, op.GAT, op.GATQ, op.GATK, op.GATKQ], exptime, b"", 0),
                ([op.SET, op.SETQ], store, value, cas),
                ([op.ADD, op.ADDQ, op.REPLACE, op.REPLACEQ], store, value, cas),
                ([op.APPEND, op.APPENDQ, op.PREPEND, op.PREPENDQ], b"", value, cas),
                ([op.INCR, op.INCRQ, op.DECR, op.DECRQ], count, b"", cas),
                ([op.DELETE, op.DELETEQ], b"", b"", cas),
            ]
        )
        return op.packet(self.choice(opcodes), key, *parts, opaque=self.getrandbits(32))


def take_step(side, protocols, seed):
    dice = Dice(seed, side)
    protocol = dice.choice(protocols)
    if protocol == "binary":
        request = dice.binary()
        return dice, request, side.exchange(dice.key, request)
    request = dice.text() if protocol == "text" else dice.meta(leases=protocol == "meta-leases")
    return dice, request, side.say(dice.key, request)


def drop_if_incomparable(key, theirs, ours):
    """memcached pads a number that got shorter with spaces, and we do not. From 2**63, 1.6.18 looks
    for a minus sign past the number's end, so it refuses one now and then."""
    for side in (theirs, ours):
        side.text.send(f"mg {key} v u", "mn")
    mine, lines = (list(iter(side.text.line, "MN")) for side in (ours, theirs))
    assert mine[-1].rstrip(" ") == lines[-1].rstrip(" ")
    if lines[-1].endswith(" ") or (re.fullmatch(r"\d+", lines[-1]) and int(lines[-1]) >= 2**63):
        assert ours.text.ask(f"delete {key}") == theirs.text.ask(f"delete {key}")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("protocols", ["text", "meta", "meta-leases", "binary", "text+meta+binary"])
def test_random_commands_get_memcacheds_answers(start_server, memcached, protocols, seed):
    theirs, ours = Side(memcached), Side(start_server())
    history = {key: [] for key in KEYS}
    for step in range(STEPS):
        roll = f"{protocols} {seed} {step}"
        dice, request, expected = take_step(theirs, protocols.split("+"), roll)
        _, _, answer = take_step(ours, protocols.split("+"), roll)
        history[dice.key].append(f"{request!r:.260} -> {expected!r:.260}")
        assert answer == expected, "\n".join([f"step {step}, after:", *history[dice.key][-8:]])
        if request[:3] in ("inc", "dec", "ma ") or request[1:2] in ARITHMETIC_OPCODES:
            drop_if_incomparable("a" if request in MALFORMED else dice.key, theirs, ours)

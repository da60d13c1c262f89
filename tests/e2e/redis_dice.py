"""Random Redis commands, right and wrong, whose answers do not depend on timing.

They avoid only the cases in docs/redis.md. A command is a list of bytes.
"""

import random
import re

from resp import encode

# Absolute deadlines lie after this second (in 2100), and relative ones well before it.
FAR = 4_102_444_800
DATABASES = [0, 1, 15]
MOST, LEAST = 2**63 - 1, -(2**63)

COMMON_KEYS = ["a", "b", "user:7"]
ODD_KEYS = ["", "A", "ab", "a b", "a]", "-", "^", "*", "\\", "\0", "a\0b", "\r\n", "\xe9\xff"]
LONG_KEYS = ["k" * length for length in (250, 251, 255, 256, 4096)]
INTEGERS = [0, 1, -1, 2, 7, -7, 99, 2**31, 2**32, MOST, MOST - 1, LEAST, LEAST + 1]
NOT_INTEGERS = [MOST + 1, LEAST - 1, 2**64, "", " 1", "1 ", "+1", "01", "-0", "-", "1.0", "1e3"]
NOT_INTEGERS += ["0x10", "x", "1x", "1\0", "9" * 30]
FLOATS = ["1.5", "-1.5", "0.1", ".5", "5.", "3.0e3", "1E-5", "-0.0", "1e-20", "1e30", "0x1p3"]
FLOATS += ["1e308", "1e4932", "-1e4932", "1e5000", "1e-5000", "inf", "-inf", "Infinity", "nan"]
FLOATS += ["1e", ".", "1,5", "\t1", "0." + "3" * 40, "17179869184.25"]
TEXTS = ["", "v", "v", "V", "two words", "\0", "\r\n", "$1\r\nx\r\n", "\xff\xfe", "\"'\\"]
SIZES = [20, 44, 45, 255, 256, 1000, 4096, 16_384, 32_768, 65_536, 110_000]
GLOB_PARTS = [*"***??ab:7k-^]\\[A\0\xe9", "user", "[ab]", "[^a]", "[a-c]", "[z-a]", "[]", "[^]"]
GLOB_PARTS += ["[a-]", "[\\]]", "\\*", "\\\\", "[\xe0-\xff]", "[*-a]"]
CLIENT_NAMES = ["", "app", "app-2", "two words", "line\n", "\xe9"]
ESCAPES = {ord(byte): b"\\" + letter.encode() for byte, letter in zip('\n\r\t\b\a"\\', 'nrtba"\\')}

# What each of the expiry commands and options counts in: (milliseconds a unit, absolute).
EXPIRY_OPTIONS = {"EX": (1000, False), "PX": (1, False), "EXAT": (1000, True), "PXAT": (1, True)}
EXPIRY_COMMANDS = {"EXPIRE": "EX", "PEXPIRE": "PX", "EXPIREAT": "EXAT", "PEXPIREAT": "PXAT"}
REFUSED_IN_MULTI = (b"SCAN", b"KEYS", b"RANDOMKEY", b"HELLO", b"AUTH")
# Only stars, or what may be a range from an ASCII byte to a higher one.
DIFFERING_PATTERN = re.compile(r"^\*\*+$|[\0-\x7f]-[\x80-\xff]|[\x80-\xff]-[\0-\x7f]")
ESCAPED_LAST_QUOTE = re.compile(rb"\\[\"']\r?\n")


def words(*parts):
    return [part if isinstance(part, bytes) else str(part).encode("latin-1") for part in parts]


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        # Relative deadlines are 1,000 s apart and used once, so that GT and LT never judge a race.
        self._lifetimes = (1000 * (n * 618_034 % 999_983) for n in range(1, 999_983))

    def chance(self, probability):
        return self.random() < probability

    def cased(self, word):
        mixed = "".join(self.choice([letter, letter.lower()]) for letter in word)
        return self.choice([word, word, word.lower(), mixed])

    def key(self):
        return self.choice(self.choices([COMMON_KEYS, ODD_KEYS, LONG_KEYS], [14, 5, 1])[0])

    def keys(self):
        return [self.key() for _ in range(self.choice([1, 1, 2, 3, 5, 40]))]

    def integer(self, usual=INTEGERS):
        return self.choice(NOT_INTEGERS if self.chance(0.1) else usual)

    def value(self):
        if self.chance(0.08):
            return self.randbytes(self.choice(SIZES))
        return self.choice(self.choices([TEXTS, INTEGERS, NOT_INTEGERS, FLOATS], [4, 5, 1, 1])[0])

    def expiry(self, option):
        unit, absolute = EXPIRY_OPTIONS[option]
        if self.chance(0.2):
            overflowing = [] if option == "PXAT" else [MOST, MOST // unit + (option == "EXAT")]
            past = [1, 10**9] if absolute else []
            return self.integer([0, -1, -1000, LEAST, LEAST // 1000, *overflowing, *past])
        if absolute:
            return (FAR * 1000 + self.choice([0, 499, 500, 1000, 1001, 10**13])) // unit
        return next(self._lifetimes) * 1000 // unit

    def expiry_option(self):
        option = self.choice(list(EXPIRY_OPTIONS))
        return [option, self.expiry(option)]

    def options(self, *offered):
        """A few of the options, in any order. They may repeat or conflict."""
        chosen = self.choices(offered, k=self.choice([0, 0, 1, 1, 1, 2, 2, 3]))
        return [word for name, *rest in chosen for word in (self.cased(name), *rest)]

    def pattern(self):
        pattern = "".join(self.choices(GLOB_PARTS, k=self.choice([0, 1, 1, 2, 2, 2, 3, 3, 5])))
        return self.pattern() if DIFFERING_PATTERN.search(pattern) else pattern

    def scan_options(self):
        kind = self.cased(self.choice(["STRING"] * 4 + ["HASH", "ZSET", "BOGUS"]))
        count = self.integer([1, 2, 10, 1000, 0, -1])
        return self.options(
            *[["MATCH", self.pattern()], ["COUNT", count], ["TYPE", kind]] * 5, ["NOVALUES"]
        )

    def write(self):
        key, value = self.key(), self.value()
        verb = self.choice(["SET"] * 7 + "SETNX GETSET APPEND SETEX PSETEX SETRANGE MSET".split())
        if verb == "SET":
            expiries = [self.expiry_option() for _ in range(3)]
            flags = [["NX"], ["XX"], ["GET"], ["KEEPTTL"], ["IFEQ", self.choice(["v", value])]]
            return [verb, key, value, *self.options(*flags, *expiries)]
        if verb in ("SETEX", "PSETEX"):
            return [verb, key, self.expiry("EX" if verb == "SETEX" else "PX"), value]
        if verb == "SETRANGE":
            return [
                verb,
                key,
                self.integer([0, 0, 1, 2, 5, 300, 70_000, -1, 2**29 + 1, MOST]),
                value,
            ]
        if verb == "MSET":
            pairs = [word for key in self.keys() for word in (key, self.value())]
            return [self.choice(["MSET", "MSETNX"]), *pairs]
        return [verb, key, value]

    def read(self):
        verb = self.choice("GET GET GET STRLEN TYPE MGET EXISTS TOUCH GETRANGE SUBSTR".split())
        if verb in ("GETRANGE", "SUBSTR"):
            ends = [*range(-4, 5), 100, -100, 70_000, MOST, LEAST]
            return [verb, self.key(), self.integer(ends), self.integer(ends)]
        return [verb, *(self.keys() if verb in ("MGET", "EXISTS", "TOUCH") else [self.key()])]

    def arithmetic(self):
        verb = self.choice(["INCR", "DECR", "INCRBY", "DECRBY", "INCRBYFLOAT"])
        if verb == "INCRBYFLOAT":
            return [verb, self.key(), self.integer(FLOATS + INTEGERS)]
        return [verb, self.key(), *[self.integer()] * verb.endswith("BY")]

    def lifetime(self):
        key, verb = self.key(), self.choice(list(EXPIRY_COMMANDS))
        conditions = self.options(["NX"], ["XX"], ["GT"], ["GT"], ["LT"], ["LT"])
        getex = self.options(["PERSIST"], self.expiry_option(), self.expiry_option())
        return self.choice(
            [
                *[[verb, key, self.expiry(EXPIRY_COMMANDS[verb]), *conditions]] * 5,
                *[[verb, key] for verb in ("TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME", "PERSIST")],
                *[["GETEX", key, *getex]] * 2,
            ]
        )

    def removal(self):
        key, value = self.key(), self.choice(["v", 1, self.value()])
        return self.choice(
            [
                [self.choice(["DEL", "UNLINK"]), *self.keys()],
                ["GETDEL", key],
                ["DELIFEQ", key, value],
                ["DELEX", key, *self.choice([[], ["IFEQ", value], ["ifne", value]])],
                ["RENAME", key, self.key()],
                ["RENAMENX", key, self.key()],
            ]
        )

    def keyspace(self):
        if self.chance(0.08):
            return [self.choice(["FLUSHDB", "FLUSHALL"]), *self.options(["SYNC"], ["ASYNC"])]
        return self.choice(
            [
                *[["SELECT", self.integer([*DATABASES * 3, 16, -1, 2**31, MOST])]] * 2,
                *[["KEYS", self.pattern()]] * 2,
                ["SCAN", self.choice([0, 0, 0, "x", "1.5", 2**64]), *self.scan_options()],
                ["DBSIZE"],
                ["RANDOMKEY"],
            ]
        )

    def connection(self):
        name = self.choice(CLIENT_NAMES)
        login = ["AUTH", self.choice(["default", "nobody"]), "secret"]
        version = self.integer([2, 2, 3, 3, 1, 4])
        attribute = self.cased(self.choice(["LIB-NAME", "LIB-VER", "BOGUS"]))
        return self.choice(
            [
                *(["PING"], ["PING", self.value()], ["ECHO", self.value()]),
                *(["HELLO"], ["HELLO", version, *self.options(login, ["SETNAME", name])]),
                *(login, ["AUTH", "secret"], ["RESET"], ["UNWATCH"]),
                [self.choice(["READONLY", "READWRITE"])],
                ["CLIENT", self.cased("CAPA"), "redirect"],
                ["CLIENT", self.cased(self.choice(["ID", "GETNAME", "INFO", "LIST"]))],
                ["CLIENT", self.cased("SETNAME"), name],
                ["CLIENT", self.cased("SETINFO"), attribute, name],
            ]
        )

    def server(self):
        other = self.about_a_key()
        while other[0] == "DELEX":
            other = self.about_a_key()
        setting = self.choice(
            ["databases", "DATABASES", "databas?s", "appendonly", "save", "bogus"]
        )
        return self.choice(
            [
                *(["TIME"], ["ROLE"], ["INFO"], ["INFO", self.cased("KEYSPACE")]),
                ["COMMAND", self.cased(self.choice(["COUNT", "LIST"]))],
                ["COMMAND", self.cased("INFO"), self.cased(other[0]), "bogus"],
                ["COMMAND", self.cased("GETKEYS"), *self.choice([other] * 6 + [["PING"], ["x"]])],
                ["CONFIG", self.cased("GET"), setting],
                ["CONFIG", self.cased("RESETSTAT")],
                ["SLOWLOG", self.cased(self.choice(["GET", "LEN", "RESET"]))],
                ["LATENCY", self.cased(self.choice(["LATEST", "HISTOGRAM"]))],
                [self.choice(["CLIENT", "COMMAND", "CONFIG", "MEMORY", "FUNCTION"]), "bogus"],
                [
                    "MEMORY",
                    self.cased("USAGE"),
                    self.key(),
                    *self.options(["SAMPLES", self.integer()]),
                ],
                ["FUNCTION", self.cased("FLUSH"), *self.options(["SYNC"], ["ASYNC"])],
                [self.choice(["BOGUS", "GETT", ""]), self.key()],
            ]
        )

    def about_a_key(self):
        kinds = [self.write, self.read, self.arithmetic, self.lifetime, self.removal]
        return self.choices(kinds, [6, 4, 3, 5, 2])[0]()

    def command(self):
        kinds = [self.about_a_key, self.keyspace, self.connection, self.server]
        verb, *rest = self.choices(kinds, [20, 3, 1.5, 1.5])[0]()
        if self.chance(0.06) and verb != "DELEX":
            shorter = rest[: self.randint(verb == "COMMAND", len(rest))]
            rest = self.choice([shorter, [*rest, self.choice(["bogus", "", "KEEPTTL", "PERSIST"])]])
        return words(self.cased(verb), *rest)

    def transaction(self):
        body = [self.command() for _ in range(self.choice([0, 1, 2, 3, 5, 12]))]
        body = [each for each in body if each[0].upper() not in (*REFUSED_IN_MULTI, b"INFO")]
        if self.chance(0.1):
            misfit = self.choice(
                [["MULTI"], ["DISCARD"], ["EXEC"], ["EXEC", "x"], ["DISCARD", "x"]]
            )
            body.insert(self.randint(0, len(body)), words(*misfit))
        end = self.choice(["EXEC"] * 8 + ["DISCARD"])
        return [words(self.cased("MULTI")), *body, words(self.cased(end))]

    def login_step(self):
        """For a server whose logins are default:secret and ana:hers."""
        password = self.choice(["secret", "hers", "wrong", ""])
        login = ["AUTH", self.choice(["default", "ana", "nobody"]), password]
        hello = ["HELLO", self.choice([2, 3, 4]), *self.options(login, ["SETNAME", "app"])][:10]
        others = ["RESET", "HELLO", "PING", "GET a", "GET", "SELECT 1", "CLIENT GETNAME", "AUTH"]
        others += ["BOGUS", "CLIENT bogus"]
        return words(
            *self.choice(
                [login, ["AUTH", password], hello, *map(str.split, self.sample(others, 3))]
            )
        )

    def quoted(self, word):
        """One of the word's spellings in an inline command."""
        printable = all(32 <= byte < 127 for byte in word)
        if word.isalnum() and self.chance(0.6):
            return word
        if printable and b"\\" not in word and self.chance(0.5):
            return b"'%s'" % word.replace(b"'", b"\\'")
        plain = {
            byte: bytes([byte]) for byte in word if byte not in (0, 0xFF) and self.chance(0.7)
        } | ESCAPES
        return b'"%s"' % b"".join(plain.get(byte, b"\\x%02x" % byte) for byte in word)

    def spelling(self, command):
        """The command's bytes: usually an array, sometimes an inline line."""
        if self.chance(0.85) or sum(map(len, command)) > 2000:
            return encode(*command)
        line = self.choice([b" ", b" ", b"  ", b"\t"]).join(map(self.quoted, command))
        return self.choice([b"", b" ", b"\r\n"]) + line + self.choice([b"\r\n", b"\n", b" \r\n"])

    def damaged_stream(self):
        """A few requests, with a byte of their framing or text changed."""
        commands = [words("SET", "a", "it's"), words("ECHO", "two words"), words("GET", "a")]
        spellings = [encode, lambda *command: b" ".join(map(self.quoted, command)) + b"\r\n"]
        stream = b"".join(self.choice(spellings)(*command) for command in commands)
        at = self.randrange(len(stream))
        patch = self.choice(["", *"*$\r\n-+019 \"'\\:x", "\r\n", "9" * 11]).encode()
        stream = stream[:at] + patch + stream[at + self.randint(0, 1) :]
        return self.damaged_stream() if ESCAPED_LAST_QUOTE.search(stream) else stream

"""Random columns of every type, and random values for them, as SQL."""

from dataclasses import dataclass
from typing import Callable

from mysqld import IS_MARIADB

INTEGERS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
ALPHABETS = {
    "utf8mb4": "aZ é€中😀",
    "utf8mb3": "aZ é€中",
    "latin1": "aZ é€œ",
    "ascii": "aZ ~\\",
    "cp1251": "aZ яЖ€",
    "gbk": "aZ 中文",
    "ucs2": "aZ é中",
    "utf16": "aZ é😀",
    "utf32": "aZ é😀",
}


@dataclass
class Column:
    type: str
    value: Callable[[], str]


def quoted(text):
    return "'" + text.replace("\\", "\\\\") + "'"


def near_the_ends(dice, low, high):
    return dice.choice([low, high, max(low, -1), max(low, 0), dice.randint(low, high)])


def integer(dice):
    name, bits = dice.choice(list(INTEGERS.items()))
    sign = dice.choice(["", "", " unsigned", f"({dice.randint(1, 25)}) zerofill"])
    low, high = (0, 2**bits - 1) if sign else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    return Column(name + sign, lambda: str(near_the_ends(dice, low, high)))


def decimal(dice):
    digits = dice.choice([1, 2, 9, 10, 18, 65, dice.randint(1, 65)])
    scale = dice.choice([0, min(digits, 30), dice.randint(0, min(digits, 30))])
    zerofill = dice.choice(["", "", " zerofill"])

    def value():
        text = str(dice.randrange(10 ** dice.randint(0, digits))).zfill(digits)
        sign = "" if zerofill else dice.choice(["", "-"])
        return f"'{sign}0{text[: digits - scale]}.{text[digits - scale :]}'"

    return Column(f"decimal({digits}, {scale}){zerofill}", value)


def temporal(dice):
    name = dice.choice(["date", "time", "datetime", "timestamp", "year"])
    scale = dice.randint(0, 6)

    def clock(hours):
        fraction = dice.choice(["0", "000001", f"{dice.randrange(10**6):06}"])[:scale] or "0"
        return f"{hours}:{dice.randrange(60)}:{dice.randrange(60)}.{fraction}"

    def date(first, last):
        return f"{dice.randint(first, last):04}-{dice.randint(1, 12)}-{dice.randint(1, 28)}"

    values = {
        "year": lambda: dice.choice(["0000", "1901", "2155", "2024"]),
        "date": lambda: dice.choice(["0000-00-00", "2024-00-00", date(1, 9999)]),
        "time": lambda: dice.choice(["", "-"]) + clock(dice.choice([0, 837, dice.randrange(838)])),
        "datetime": lambda: dice.choice(["0000-00-00", f"{date(1, 9999)} {clock(23)}"]),
        "timestamp": lambda: dice.choice(["0000-00-00", f"{date(1971, 2037)} {clock(7)}"]),
    }
    precision = "" if name in ("date", "year") else f"({scale})"
    return Column(name + precision, lambda: quoted(values[name]()))


def words(dice, charset, longest):
    return "".join(dice.choices(ALPHABETS[charset], k=dice.randint(0, min(longest, 20))))


def text(dice):
    charset = dice.choice(list(ALPHABETS))
    size = dice.choice([1, 63, 64, 85, 86, 255])
    sized = [f"char({size})", f"varchar({size})", f"varchar({size + 256})"]
    name = dice.choice(2 * sized + ["tinytext", "text", "mediumtext", "longtext"])
    return Column(f"{name} character set {charset}", lambda: quoted(words(dice, charset, size)))


def binary(dice):
    size = dice.choice([1, 4, 16, 100])
    sized = [f"binary({size})", f"varbinary({size})", "varbinary(256)"]
    name = dice.choice(2 * sized + ["tinyblob", "blob", "mediumblob", "longblob"])
    return Column(
        name, lambda: f"x'{bytes(dice.choices(b'ab 9' + bytes([0, 0, 255]), k=size // 2)).hex()}'"
    )


def bits(dice):
    size = dice.choice([1, 7, 8, 9, 63, 64])
    return Column(f"bit({size})", lambda: f"b'{dice.getrandbits(size):b}'")


def labelled(dice):
    charset = dice.choice(["utf8mb4", "latin1", "utf16"])
    name, count = dice.choice([("enum", 3), ("enum", 300), ("set", 3), ("set", 17), ("set", 64)])
    labels = [f"é {number}" for number in range(count)]

    def value():
        return quoted(",".join(dice.sample(labels, 1 if name == "enum" else dice.randint(0, 3))))

    return Column(f"{name}({', '.join(map(quoted, labels))}) character set {charset}", value)


def address(dice):
    def groups():
        return [dice.choice([0, 0, 1, 0xFFFF, dice.getrandbits(16)]) for _ in range(8)]

    def uuid():
        version, variant = dice.choice("1467"), dice.choice("89ab")
        rest = [f"{dice.getrandbits(size):0{size // 4}x}" for size in (48, 12, 52)]
        return f"{rest[0]}{version}{rest[1]}{variant}{rest[2]}00"

    name, value = dice.choice(
        [
            ("uuid", uuid),
            ("inet4", lambda: ".".join(str(group % 256) for group in groups()[:4])),
            ("inet6", lambda: ":".join(f"{group:x}" for group in groups())),
            ("inet6", lambda: dice.choice(["::", "::1", "::ffff:1.2.3.0", "::1.2.3.4"])),
        ]
    )
    return Column(name, lambda: quoted(value()))


def neighbour(dice, has_vectors):
    """Any column, also of the types that cannot be part of a key."""
    others = [
        Column("float", lambda: str(dice.random())),
        Column("double", lambda: str(dice.random())),
        Column("json", lambda: f"json_array({dice.random()}, repeat('x', {dice.randrange(400)}))"),
        Column("geometry", lambda: f"st_geomfromtext('point({dice.random()} 1)')"),
    ]
    if IS_MARIADB:
        for name in ("text", "varchar(254)", "varbinary(255)"):
            others.append(Column(f"{name} compressed", lambda: "repeat('x', 200)"))
    if has_vectors:
        others.append(Column("vector(2)", lambda: "string_to_vector('[1, 2]')"))
    return dice.choice(others) if dice.random() < 0.25 else dice.choice(KEY_KINDS)(dice)


KEY_KINDS = [integer, decimal, temporal, temporal, text, text, binary, bits, labelled]
KEY_KINDS += [address] * IS_MARIADB

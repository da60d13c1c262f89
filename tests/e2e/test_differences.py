"""Each difference from Debian's memcached that docs/compatibility.md lists, shown on both servers.

In a conversation `|` ends a line, `#` stands for any number, and {cas} is the first CAS answered.
"""

import re

import pytest
from harness import eventually

BAD_LINE = "CLIENT_ERROR bad command line format"
LONG_KEY = "k" * 251

# Name: what is sent, a part at a time; memcached's answers; ours.
DIFFERENCES = {
    "classic commands see no placeholder": (
        ["mg k N30", "get k", "add k 0 0 1|v"],
        "HD W|VALUE k 0 0||END|NOT_STORED",
        "HD W|END|STORED",
    ),
    "classic commands see no stale value": (
        ["ms k 1|v", "md k I", "get k"],
        "HD|HD|VALUE k 0 1|v|END",
        "HD|HD|END",
    ),
    "a late fill never replaces a current value": (
        ["ms k 3 c|one", "ms k 3|two", "ms k 3 C{cas} I|old", "mg k v"],
        "HD c#|HD|HD|VA 3 X W|old",
        "HD c#|HD|EX|VA 3|two",
    ),
    "a failed set leaves no old value": (
        ["set k 0 0 1|v", "set k 0 0 1|vvvget k"],
        "STORED|CLIENT_ERROR bad data chunk|VALUE k 0 1|v|END",
        "STORED|CLIENT_ERROR bad data chunk|END",
    ),
    "the body of a malformed store is skipped": (
        ["set k x 0 7|version"],
        f"{BAD_LINE}|VERSION #.#.#",
        BAD_LINE,
    ),
    "keys before an overlong one are answered": (
        ["set k 0 0 1|v", f"get k {LONG_KEY}"],
        f"STORED|{BAD_LINE}",
        f"STORED|VALUE k 0 1|v|{BAD_LINE}",
    ),
    "numbers are not padded": (
        ["set k 0 0 2|10", "decr k 1", "get k"],
        "STORED|9|VALUE k 0 2|9 |END",
        "STORED|9|VALUE k 0 1|9|END",
    ),
    "numbers have no plus sign": (
        ["incr k +1"],
        "NOT_FOUND",
        "CLIENT_ERROR invalid numeric delta argument",
    ),
    "t is the TTL after the whole command": (
        ["ms k 1|v", "mg k t T100"],
        "HD|HD t-1",
        "HD|HD t#",
    ),
    "k follows the request's spelling": (
        ["ms k 1|v", "mg aw== b k"],
        "HD|HD kk",
        "HD|HD kaw== b",
    ),
    "q hides a created counter": (["ma k N0 q"], "HD", ""),
    "md and ma name the bad flag": (
        ["md k !"],
        "CLIENT_ERROR invalid or duplicate flag",
        "CLIENT_ERROR invalid flag",
    ),
    "delete ignores its time": (
        ["delete k 5"],
        f"{BAD_LINE}.  Usage: delete <key> [noreply]",
        "NOT_FOUND",
    ),
    "there are no slabs to tune": (["slabs automove 1"], "OK", "ERROR"),
}


def answers(service, parts):
    lines = []
    with service.connect() as connection:
        for part in parts:
            cas = re.search(r" c(\d+)", "|".join(lines))
            connection.send(*part.format(cas=cas and cas[1]).split("|"), "mn")
            lines += iter(connection.line, "MN")
    return "|".join(lines)


@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(start_server, memcached, name):
    parts, theirs, ours = DIFFERENCES[name]
    for service, expected in ((memcached, theirs), (start_server(), ours)):
        pattern = r"\d+".join(map(re.escape, expected.split("#")))
        assert re.fullmatch(pattern, answers(service, parts)), service.command[0]


def test_a_winner_who_dies_is_replaced(start_server, memcached):
    ours = start_server("--lease-lifetime", "50ms")
    for service in (memcached, ours):
        assert answers(service, ["ms k 1|v", "md k I", "mg k"]) == "HD|HD|HD X W"
    eventually(lambda: answers(ours, ["mg k"]) == "HD X W")
    assert answers(memcached, ["mg k"]) == "HD Z X"


def test_cas_values_do_not_repeat_after_a_restart(start_server, memcached):
    for service, repeats in ((memcached, True), (start_server(), False)):
        before = answers(service, ["ms k 1 c|v"])
        service.kill()
        service.start()
        assert (answers(service, ["ms k 1 c|v"]) == before) == repeats

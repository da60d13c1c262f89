"""Each difference from Debian's memcached that docs/compatibility.md lists, shown on both servers.

In a conversation `|` ends a line, `#` stands for any number, and {cas} is the first CAS answered.
"""

import re

import pytest
from harness import eventually

NOT_A_NUMBER = "CLIENT_ERROR cannot increment or decrement non-numeric value"
BAD_LINE = "CLIENT_ERROR bad command line format"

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
    "appending to a stale value leaves it stale": (
        ["ms k 1|v", "md k I", "ms k 1 MA|w", "mg k v"],
        "HD|HD|HD|VA 2|vw",
        "HD|HD|HD|VA 2 X W|vw",
    ),
    "a failed write voids a token": (
        ["mg k c N30", "ma k", "ms k 1 C{cas}|v"],
        f"HD c# W|{NOT_A_NUMBER}|HD",
        f"HD c# W|{NOT_A_NUMBER}|EX",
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
    "a number after the length is refused": (
        ["set k 0 0 1 1|v"],
        "STORED",
        BAD_LINE,
    ),
    "numbers are not padded": (
        ["set k 0 0 2|10", "decr k 1", "get k"],
        "STORED|9|VALUE k 0 2|9 |END",
        "STORED|9|VALUE k 0 1|9|END",
    ),
    "ma T holds when the number grows": (
        ["ms k 1|9", "ma k T100", "mg k t"],
        "HD|HD|HD t-1",
        "HD|HD|HD t#",
    ),
    "k follows the request's spelling": (
        ["ms k 1|v", "mg aw== b k"],
        "HD|HD kk",
        "HD|HD kaw== b",
    ),
    "too few words are a client error, as in 1.6.45": (
        ["", "get", "mg", "incr k", "set k 0 0"],
        "|".join(["ERROR"] * 5),
        "|".join([BAD_LINE] * 5),
    ),
    "md names the fault in a flag, as in 1.6.45": (
        ["md k q q"],
        "CLIENT_ERROR invalid or duplicate flag",
        "CLIENT_ERROR duplicate flag",
    ),
    "q hides a counter that N creates, as in 1.6.45": (
        ["ma k N0 q", "get k"],
        "HD|VALUE k 0 1|0|END",
        "VALUE k 0 1|0|END",
    ),
    "delete ignores its time": (
        ["delete k 5"],
        f"{BAD_LINE}.  Usage: delete <key> [noreply]",
        "NOT_FOUND",
    ),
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

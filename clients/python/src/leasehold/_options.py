"""Checks the caller's numbers, and spells them as the server takes them."""

import math
from typing import NamedTuple

from ._types import Command

DEFAULT_TTL = 300.0
DEFAULT_WAIT = 1.0
DEFAULT_MAX_UNDELIVERED = 100_000

_LONGEST_SECONDS = (2**32 - 1) // 1000
# Hands a fill to the parked readers, and stores nothing.
_PAST = (b"PXAT", 1)


def check_seconds(name: str, seconds: float) -> float:
    if not isinstance(seconds, (int, float)) or not 0 <= seconds <= _LONGEST_SECONDS:
        raise ValueError(f"{name} must be from 0 to {_LONGEST_SECONDS} seconds, not {seconds!r}")
    return seconds


def check_count(name: str, count: int) -> int:
    if not isinstance(count, int) or not 0 <= count < 2**64:
        raise ValueError(f"{name} must be an integer from 0 to 2**64 - 1, not {count!r}")
    return int(count)


def milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)


def expiry(ttl: float) -> Command:
    if not isinstance(ttl, (int, float)) or math.isnan(ttl):
        raise ValueError(f"ttl must be a number of seconds, not {ttl!r}")
    if ttl == math.inf:
        return ()
    return (b"PX", milliseconds(ttl)) if ttl > 0 else _PAST


class ReadOptions(NamedTuple):
    """All but `wait` are words to append to a command."""

    expiry: Command
    wait: float
    stale: Command
    refresh: Command


def read_options(
    ttl: float, wait: float, accept_stale: float | None = None, refresh_within: float | None = None
) -> ReadOptions:
    return ReadOptions(
        expiry(ttl),
        check_seconds("wait", wait),
        _duration(b"STALE", "accept_stale", accept_stale),
        _duration(b"REFRESH", "refresh_within", refresh_within),
    )


def _duration(word: bytes, name: str, seconds: float | None) -> Command:
    if not seconds:
        return ()
    return (word, milliseconds(check_seconds(name, seconds)))

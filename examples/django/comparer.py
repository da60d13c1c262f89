"""Tells `leasehold probe` whether the values that Django has cached are current.

    DJANGO_SETTINGS_MODULE=shop.settings leasehold probe --all --check ':1:user:{id}' \\
        --comparer 'python3 comparer.py shop.caching.load'

The argument names a function of yours. Given a key without Django's prefix and version, such as
"user:7", it returns what the application would cache now, or NotImplemented for a key that it does
not know. Values are unpickled, so trust the cache as far as the application does.

Models, dataclasses and objects without an __eq__ are compared by every attribute of the cached one,
so your function must annotate and prefetch as the application does.

This is for PyMemcacheCache. With another backend, replace `decode`.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any, BinaryIO

import django
from django.core.cache import cache
from django.core.exceptions import ObjectDoesNotExist
from django.db import models, reset_queries
from django.utils.module_loading import import_string
from pymemcache.serde import pickle_serde

BOOKKEEPING = {"_state", "_django_version"}


def decode(key: str, value: bytes, flags: int) -> Any:
    return pickle_serde.deserialize(key, value, flags)


class Incomparable(Exception):
    """The cached value has a part that the current one cannot supply."""


def parts(cached: Any, current: Any) -> list[tuple[Any, Any]] | None:
    """The pairs that must all agree, or None if the two differ already."""
    sequences = (list, tuple, models.QuerySet)
    if isinstance(cached, sequences) and isinstance(current, sequences):
        return list(zip(cached, current)) if len(cached) == len(current) else None
    if isinstance(cached, (dict, set, frozenset)) and isinstance(current, (dict, set, frozenset)):
        keys = {key: key for key in current}
        if keys.keys() != set(cached):
            return None
        pairs = [(key, keys[key]) for key in cached]
        if isinstance(cached, dict) and isinstance(current, dict):
            pairs += [(value, current[key]) for key, value in cached.items()]
        return pairs
    # To Django, two models with one primary key are equal, so neither they nor what holds them
    # can be left to ==.
    has_own_equality = type(cached).__eq__ is not object.__eq__
    if has_own_equality and not isinstance(cached, models.Model) and not is_dataclass(cached):
        return [] if cached == current else None
    return attributes(cached, current) if type(cached) is type(current) else None


def attributes(cached: Any, current: Any) -> list[tuple[Any, Any]]:
    """All that the cached object holds. The current one loads relations and properties to match."""
    try:
        own = {name: value for name, value in vars(cached).items() if name not in BOOKKEEPING}
        if isinstance(cached, models.Model):
            own |= cached._state.fields_cache
        return [(value, getattr(current, name)) for name, value in own.items()]
    except (AttributeError, TypeError) as error:
        raise Incomparable from error


def agree(cached: Any, current: Any) -> bool:
    # Objects may refer back to each other, and the current ones may be loaded anew each time.
    pending, seen = [(cached, current)], {}
    while pending:
        one, other = pair = pending.pop()
        identity = (id(one), other.pk if isinstance(other, models.Model) else id(other))
        if one is other or identity in seen:
            continue
        if (inner := parts(one, other)) is None:
            return False
        seen[identity] = pair  # Which keeps the ids from being reused.
        pending += inner
    return True


def questions(stream: BinaryIO) -> Iterator[tuple[bytes, bytes, int]]:
    while header := stream.readline():
        flags, *sizes = map(int, header.split())
        key, value, _source = (stream.read(max(size, 0)) for size in sizes)
        yield key, value, flags


def judge(load: Callable[[str], Any], key: str, value: bytes, flags: int) -> str:
    namespace = cache.make_key("")
    try:
        current = load(key[len(namespace) :]) if key.startswith(namespace) else NotImplemented
        if current is NotImplemented:
            return "unknown"
        cached = decode(key, value, flags)
        # pymemcache gives None for a pickle that it cannot load, as of a class that has moved.
        if cached is None and not value.endswith(b"N."):
            return "unchecked"
        return "same" if agree(cached, current) else "different"
    except Incomparable:
        return "unchecked"
    except ObjectDoesNotExist:
        return "different"


def main(function: str) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # A print() in the application is no answer.
    sys.path.insert(0, os.getcwd())
    django.setup()
    load = import_string(function)
    for key, value, flags in questions(sys.stdin.buffer):
        print(judge(load, key.decode(errors="replace"), value, flags), file=answers, flush=True)
        reset_queries()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])

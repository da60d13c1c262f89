"""Tells `leasehold probe` whether the values that Django has cached are current.

    DJANGO_SETTINGS_MODULE=shop.settings leasehold probe --all --check ':1:user:{id}' \\
        --comparer 'python3 comparer.py shop.caching.load'

The argument names a function of yours. Given a key without Django's prefix and version, such as
"user:7", it returns what the application would cache now, or NotImplemented for a key that it does
not know. Values are unpickled, so trust the cache as far as the application does.

This is for PyMemcacheCache. With another backend, replace `decode`.
"""

import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import django
from django.core.exceptions import ObjectDoesNotExist
from django.db import models, reset_queries
from django.utils.module_loading import import_string
from pymemcache.serde import pickle_serde


def decode(key: str, value: bytes, flags: int) -> Any:
    return pickle_serde.deserialize(key, value, flags)


def contents(value: Any, seen: tuple[int, ...] = ()) -> Any:
    """Something that compares by content. To Django, two models with one primary key are equal."""
    if id(value) in seen:
        return None
    seen = (*seen, id(value))
    if isinstance(value, models.Model):
        deferred = value.get_deferred_fields()
        names = [field.attname for field in value._meta.concrete_fields]
        own = {name: getattr(value, name) for name in names if name not in deferred}
        related = value._state.fields_cache | getattr(value, "_prefetched_objects_cache", {})
        return value._meta.label, own, contents(related, seen)
    if isinstance(value, dict):
        return {key: contents(each, seen) for key, each in value.items()}
    if isinstance(value, (list, tuple, models.QuerySet)):
        return [contents(each, seen) for each in value]
    return value


def questions(stream: BinaryIO) -> Iterator[tuple[bytes, bytes, int]]:
    while header := stream.readline():
        flags, *sizes = map(int, header.split())
        key, value, _source = (stream.read(max(size, 0)) for size in sizes)
        yield key, value, flags


def judge(load: Callable[[str], Any], key: str, value: bytes, flags: int) -> str:
    try:
        current = load(key.split(":", 2)[-1])
    except ObjectDoesNotExist:
        return "different"
    if current is NotImplemented:
        return "unknown"
    cached = decode(key, value, flags)
    # pymemcache gives None for a pickle that it cannot load, as of a class that has been moved.
    if cached is None and value[-2:] != b"N.":
        return "unchecked"
    return "same" if contents(cached) == contents(current) else "different"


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

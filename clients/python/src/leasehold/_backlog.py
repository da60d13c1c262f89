"""The invalidations that one server has missed."""

import itertools
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from typing import NamedTuple

from ._options import check_count, check_seconds, milliseconds
from ._types import Command

_MAX_LOCKS = 10_000


class Invalidation(NamedTuple):
    key: bytes
    is_prefix: bool = False
    version: int | None = None
    embargo: float = 0

    def command(self) -> Command:
        words: list[bytes | int] = [b"PREFIX"] if self.is_prefix else []
        if self.version is not None:
            words += [b"VERSION", self.version]
        if self.embargo > 0:
            words += [b"EMBARGO", milliseconds(self.embargo)]
        return (b"LEASE.INVALIDATE", self.key, *words) if words else (b"DEL", self.key)

    def merged(self, other: "Invalidation | None") -> "Invalidation":
        if other is None:
            return self
        versions = [each.version for each in (self, other) if each.version is not None]
        return self._replace(
            version=max(versions, default=None), embargo=max(self.embargo, other.embargo)
        )


def invalidations(
    keys: Iterable[bytes], version: int | None, embargo: float | None, is_prefix: bool = False
) -> list[Invalidation]:
    version = None if version is None else check_count("version", version)
    embargo = check_seconds("embargo", embargo or 0)
    return [Invalidation(key, is_prefix, version, embargo) for key in keys]


class _Entry(NamedTuple):
    invalidation: Invalidation
    kept_at: float

    def due(self, now: float) -> Invalidation:
        """With what is left of its embargo."""
        left = max(0.0, self.invalidation.embargo - (now - self.kept_at))
        return self.invalidation._replace(embargo=left)


class Backlog:
    """Thread-safe; does no I/O. An entry stays until its replay is acknowledged, so whoever finds
    `entries` empty is not reading past one."""

    def __init__(self, capacity: int) -> None:
        self.entries: dict[tuple[bytes, bool], _Entry] = {}
        self.overflowed = False
        self._capacity = capacity
        self._locks: dict[bytes, None] = {}  # Keys created with `add`, oldest first.
        self._replay: Future[bool] | None = None
        self._mutex = threading.Lock()

    def for_child(self) -> "Backlog":
        child = Backlog(self._capacity)
        child.entries = self.entries.copy()
        child.overflowed = self.overflowed
        child._locks = self._locks.copy()
        return child

    def note_lock(self, key: bytes) -> None:
        """Deleting a lock late could take it from its next owner, so it is never kept."""
        with self._mutex:
            self._locks.pop(key, None)
            self._locks[key] = None
            if len(self._locks) > _MAX_LOCKS:
                del self._locks[next(iter(self._locks))]

    def forget_lock(self, key: bytes) -> None:
        with self._mutex:
            self._locks.pop(key, None)

    def is_lock(self, invalidation: Invalidation) -> bool:
        return not invalidation.is_prefix and invalidation.key in self._locks

    def keep(self, undelivered: Iterable[Invalidation]) -> None:
        if not self._capacity:
            return
        now = time.monotonic()
        with self._mutex:
            for invalidation in itertools.filterfalse(self.is_lock, undelivered):
                name = (invalidation.key, invalidation.is_prefix)
                if earlier := self.entries.get(name):
                    self.entries[name] = _Entry(invalidation.merged(earlier.due(now)), now)
                elif len(self.entries) < self._capacity:
                    self.entries[name] = _Entry(invalidation, now)
                else:
                    self.overflowed = True

    def begin_replay(self, limit: int) -> list[_Entry] | Future[bool]:
        """Entries to send before calling `end_replay`; or, while another caller sends some, a
        future that says whether they arrived. Two at once could undo a write made in between."""
        with self._mutex:
            if self._replay:
                return self._replay
            self._replay = Future()
            return list(itertools.islice(self.entries.values(), limit))

    def end_replay(self, answered: list[_Entry], failed: bool) -> None:
        with self._mutex:
            for entry in answered:
                name = (entry.invalidation.key, entry.invalidation.is_prefix)
                if self.entries[name] is entry:
                    del self.entries[name]
            replay, self._replay = self._replay, None
        assert replay
        replay.set_result(not failed)

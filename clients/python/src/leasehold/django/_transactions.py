"""Repeats a transaction's invalidations when it commits.

Until then, other connections still read the old rows, and may cache them again.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from django.db import connections

from .._backlog import Invalidation
from .._fleet import Fleet
from .._runtimes import complete


class _Repeats:
    """One transaction's commit hook."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.keys: dict[Fleet, dict[bytes, Invalidation]] = {}
        self.prefixes: dict[Fleet, dict[bytes, Invalidation]] = {}

    def is_open(self) -> bool:
        # Django drops its hooks at a commit or a rollback, and tells nobody of the latter.
        return any(hook is self for _, hook, _ in self.connection.run_on_commit)

    def __call__(self) -> None:
        for fleet in self.keys.keys() | self.prefixes.keys():
            due = [*self.keys.pop(fleet, {}).values(), *self.prefixes.pop(fleet, {}).values()]
            complete(fleet.repeat(due))


# A context variable, so that it follows async_to_sync(), and costs a hit next to nothing.
_current: ContextVar[tuple[_Repeats, ...]] = ContextVar("leasehold.repeats", default=())


def _open_transactions() -> tuple[_Repeats, ...]:
    known = _current.get()
    if known and not all(repeats.is_open() for repeats in known):
        known = tuple(repeats for repeats in known if repeats.is_open())
        _current.set(known)
    return known


def _repeats_of(connection: Any) -> _Repeats:
    for repeats in _open_transactions():
        if repeats.connection is connection:
            return repeats
    repeats = _Repeats(connection)
    # Not on_commit(). This hook must outlive a savepoint, and run before the application's, which
    # may read or write these keys, or raise and so cancel the hooks after them.
    connection.run_on_commit.insert(0, (set(), repeats, False))
    _current.set((*_current.get(), repeats))
    return repeats


def repeat_on_commit(fleet: Fleet, invalidations: Sequence[Invalidation]) -> None:
    for connection in connections.all(initialized_only=True):
        blocks = connection.atomic_blocks
        # The transaction around a TestCase never commits.
        if connection.in_atomic_block and not (blocks and blocks[0]._from_testcase):
            repeats = _repeats_of(connection)
            for each in invalidations:
                due = (repeats.prefixes if each.is_prefix else repeats.keys).setdefault(fleet, {})
                due[each.key] = each.merged(due.get(each.key))


def note_written(fleet: Fleet, keys: Sequence[bytes]) -> None:
    """The transaction has replaced these keys' values, so a repeat would lose its own write."""
    for repeats in _open_transactions():
        if due := repeats.keys.get(fleet):
            for key in keys:
                due.pop(key, None)


def is_uncommitted(fleet: Fleet, key: bytes) -> bool:
    """Whether an open transaction of the caller's has invalidated the key."""
    for repeats in _open_transactions():
        if key in repeats.keys.get(fleet, ()):
            return True
        if key.startswith(tuple(repeats.prefixes.get(fleet, ()))):
            return True
    return False

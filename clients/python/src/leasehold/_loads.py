"""What a running loader can learn, and what it can say about its result."""

import contextlib
from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ._options import check_count

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Load:
    """The server refuses a fill whose version is below `floor`. A `fallback` is not cached, and
    does not know the floor."""

    key: Any
    floor: int | None
    fallback: bool


@dataclass(frozen=True)
class Versioned(Generic[T]):
    """A loader's value, with the version of the source that it was read from."""

    value: T
    version: int

    def __post_init__(self) -> None:
        check_count("version", self.version)


@dataclass
class _Running:
    loads: dict[Hashable, Load]
    places: set[Hashable]


# The loaders of this thread or task, innermost last.
_running: ContextVar[tuple[_Running, ...]] = ContextVar("leasehold.loads", default=())


def current_load(key: Hashable = None) -> Load:
    """Describes the load that the calling loader was asked for. A batch's loader names a key."""
    stack = _running.get()
    if not stack or not stack[-1].loads:
        raise LookupError("current_load() is for use inside a loader")
    loads = stack[-1].loads
    if key is not None:
        return loads[key]
    if len(loads) > 1:
        raise LookupError("this loader was given several keys: pass one to current_load()")
    return next(iter(loads.values()))


def is_inside_loader() -> bool:
    return any(running.places for running in _running.get())


def is_loading(place: Hashable) -> bool:
    return any(place in running.places for running in _running.get())


@contextlib.contextmanager
def loading(loads: dict[Hashable, Load]) -> Iterator[None]:
    """Marks a loader as running. `loads` goes by place: a server's name and a stored key."""
    running = _Running({load.key: load for load in loads.values()}, set(loads))
    token = _running.set((*_running.get(), running))
    try:
        yield
    finally:
        # A task that the loader started has a copy of the context, and may outlive it.
        running.loads.clear()
        running.places.clear()
        _running.reset(token)

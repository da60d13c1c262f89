"""Small types that every layer shares."""

import enum
from collections.abc import Coroutine
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")

Command = tuple[bytes | int, ...]
# Work that is written once, for threads and for asyncio. See _runtimes.py.
Step = Coroutine[Any, Any, T]


class Origin(str, enum.Enum):
    """Where the answer to a read-through call came from."""

    HIT = "hit"
    LOADED = "loaded"
    WAITED = "waited"
    STALE = "stale"
    FALLBACK = "fallback"

    def __str__(self) -> str:
        return self.value


class Serializer(Protocol):
    """The modules `pickle` and `json` both qualify."""

    def dumps(self, value: Any, /) -> bytes | str | int:
        ...

    def loads(self, data: bytes, /) -> Any:
        ...


class Undelivered(NamedTuple):
    """What one server has missed. Once `overflowed`, read-through calls bypass it."""

    size: int
    overflowed: bool

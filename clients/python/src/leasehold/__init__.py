"""Read-through caching with leases: no stale sets, and one load for a herd of misses."""

from ._async_cache import AsyncCache
from ._cache import Cache
from ._decorator import AsyncCached, Cached
from ._errors import Error, Unavailable, Unsupported
from ._loads import Load, Versioned, current_load
from ._types import Origin, Serializer, Undelivered

__all__ = [
    "AsyncCache",
    "AsyncCached",
    "Cache",
    "Cached",
    "Error",
    "Load",
    "Origin",
    "Serializer",
    "Unavailable",
    "Undelivered",
    "Unsupported",
    "Versioned",
    "current_load",
]

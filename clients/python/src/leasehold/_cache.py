"""The cache for threads."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, ParamSpec, TypeVar

import redis

from ._base_cache import BaseCache, K, Key
from ._decorator import Cached, decorate
from ._loads import Versioned
from ._runtimes import Threads, complete

P = ParamSpec("P")
T = TypeVar("T")


class Cache(BaseCache):
    """A read-through cache over one or more Leasehold servers. Make one for each process, and
    share it between threads. It survives a fork."""

    _redis = redis
    _make_runtime = Threads

    def get_or_load(
        self,
        key: Key,
        loader: Callable[[], Versioned[T] | T],
        *,
        ttl: float | None = None,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> T:
        """The cached value, or what `loader` returns, which is cached unless the key was
        invalidated meanwhile. A dead server costs a load, and no error."""
        options = self._read_options(ttl, wait, accept_stale, refresh_within)
        fleet, runtime = self._state.get()
        codec = self._codec
        value: T
        value, origin = complete(fleet.read(runtime, codec, key, codec.key(key), loader, options))
        if self.on_origin:
            self.on_origin(key, origin)
        return value

    def get_or_load_many(
        self,
        keys: Iterable[K],
        loader: Callable[[list[K]], Mapping[K, Any]],
        *,
        ttl: float | None = None,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> dict[K, Any]:
        """A value for each key. `loader` may run more than once, each time with other keys. One
        that it leaves out is cached as None."""
        options = self._read_options(ttl, wait, accept_stale, refresh_within)
        return complete(self._read_many(keys, loader, options))

    def cached(
        self,
        *,
        name: str | None = None,
        key: Callable[..., Key] | None = None,
        ttl: float | None = None,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> Callable[[Callable[P, Versioned[T] | T]], Cached[P, T]]:
        """Makes a function the loader of a key for each set of arguments. The key is `name`, by
        default the function's, and the arguments; or whatever `key` returns for them."""
        self._read_options(ttl, wait, accept_stale, refresh_within)  # Checks them now.
        options = dict(ttl=ttl, wait=wait, accept_stale=accept_stale, refresh_within=refresh_within)
        read = partial(self.get_or_load, **options)
        return partial(decorate, name=name, key=key, read=read, invalidate=self.invalidate)

    def invalidate(
        self, key: Key, *, version: int | None = None, embargo: float | None = None
    ) -> None:
        """Call it after the commit. If it fails it raises, and is replayed before this process next
        uses that server."""
        complete(self._invalidate([key], version, embargo))

    def invalidate_many(
        self, keys: Iterable[Key], *, version: int | None = None, embargo: float | None = None
    ) -> None:
        complete(self._invalidate(keys, version, embargo))

    def invalidate_prefix(
        self, prefix: Key, *, version: int | None = None, embargo: float | None = None
    ) -> None:
        complete(self._invalidate_prefix(prefix, version, embargo))

    def get(self, key: Key, default: Any = None) -> Any:
        """A plain read, with no lease."""
        return complete(self._get(key, default))

    def set(self, key: Key, value: Any, *, ttl: float | None = None) -> None:
        """A plain write. If it fails it raises, and is replayed as an invalidation."""
        complete(self._set(key, value, ttl))

    def close(self) -> None:
        """Closes the connections that the cache opened, and not those of a client it was given."""
        complete(self._close())

    def __enter__(self) -> "Cache":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""The cache for asyncio."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

import redis.asyncio

from ._base_cache import BaseCache, K, Key
from ._decorator import AsyncCached, decorate
from ._loads import Versioned
from ._runtimes import Tasks

P = ParamSpec("P")
T = TypeVar("T")


class AsyncCache(BaseCache):
    """Cache, for one event loop: its methods are awaited, and its loaders return awaitables."""

    _redis = redis.asyncio
    _make_runtime = Tasks

    async def get_or_load(
        self,
        key: Key,
        loader: Callable[[], Awaitable[Versioned[T] | T]],
        *,
        ttl: float | None = None,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> T:
        options = self._read_options(ttl, wait, accept_stale, refresh_within)
        fleet, runtime = self._state.get()
        codec = self._codec
        value: T
        value, origin = await fleet.read(runtime, codec, key, codec.key(key), loader, options)
        if self.on_origin:
            self.on_origin(key, origin)
        return value

    async def get_or_load_many(
        self,
        keys: Iterable[K],
        loader: Callable[[list[K]], Awaitable[Mapping[K, Any]]],
        *,
        ttl: float | None = None,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> dict[K, Any]:
        options = self._read_options(ttl, wait, accept_stale, refresh_within)
        return await self._read_many(keys, loader, options)

    def cached(
        self,
        *,
        name: str | None = None,
        key: Callable[..., Key] | None = None,
        ttl: float | None = None,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> Callable[[Callable[P, Awaitable[Versioned[T] | T]]], AsyncCached[P, T]]:
        self._read_options(ttl, wait, accept_stale, refresh_within)  # Checks them now.
        options = dict(ttl=ttl, wait=wait, accept_stale=accept_stale, refresh_within=refresh_within)
        read = partial(self.get_or_load, **options)
        return partial(decorate, name=name, key=key, read=read, invalidate=self.invalidate)

    async def invalidate(
        self, key: Key, *, version: int | None = None, embargo: float | None = None
    ) -> None:
        await self._invalidate([key], version, embargo)

    async def invalidate_many(
        self, keys: Iterable[Key], *, version: int | None = None, embargo: float | None = None
    ) -> None:
        await self._invalidate(keys, version, embargo)

    async def invalidate_prefix(
        self, prefix: Key, *, version: int | None = None, embargo: float | None = None
    ) -> None:
        await self._invalidate_prefix(prefix, version, embargo)

    async def get(self, key: Key, default: Any = None) -> Any:
        return await self._get(key, default)

    async def set(self, key: Key, value: Any, *, ttl: float | None = None) -> None:
        await self._set(key, value, ttl)

    async def aclose(self) -> None:
        """Closes the connections that the cache opened, and not those of a client it was given."""
        await cast(Tasks, self._state.get()[1]).drain()
        await self._close()

    async def __aenter__(self) -> "AsyncCache":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

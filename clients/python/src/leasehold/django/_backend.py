"""RedisCache, with leases behind get_or_set()."""

import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

from asgiref.sync import iscoroutinefunction, sync_to_async
from django.core.cache.backends.base import DEFAULT_TIMEOUT
from django.core.cache.backends.redis import RedisCache
from django.core.exceptions import ImproperlyConfigured
from django.dispatch import Signal

from .. import _options
from .._backlog import invalidations
from .._fleet import Fleet
from .._read import Read, ReadCall
from .._runtimes import Runtime, Threads, Workers, complete
from .._types import Origin, Step, Undelivered
from . import _transactions
from ._client import LeaseholdCacheClient

# Sent for each key that a read-through call answers, with `cache`, `key` and `origin`.
cache_answered = Signal()

_THREADS = Threads()
_WORKERS = Workers()


class LeaseholdCache(RedisCache):  # type: ignore[misc]
    """Takes RedisCache's options, and `wait`, `max_undelivered` and `sharded`.

    As everywhere in Django, `version` is part of the key. A version of the source is a `floor`.
    """

    def __init__(self, server: Any, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        options = dict(params.get("OPTIONS", {}))
        if not isinstance(is_sharded := options.pop("sharded", False), bool):
            raise ImproperlyConfigured("In the cache's OPTIONS, sharded must be True or False.")
        if not is_sharded and len(self._servers) > 1:
            raise ImproperlyConfigured(
                "To Django, several LOCATIONs are a primary and its replicas, which Leasehold does "
                'not have. Give one, or spread the keys over all with "OPTIONS": {"sharded": True}.'
            )
        try:
            self._wait = options.setdefault("wait", _options.DEFAULT_WAIT)
            _options.check_seconds("wait", self._wait)
            bound = options.setdefault("max_undelivered", _options.DEFAULT_MAX_UNDELIVERED)
            _options.check_count("max_undelivered", bound)
        except ValueError as error:
            raise ImproperlyConfigured(f"In the cache's OPTIONS, {error}.") from None
        self._class = LeaseholdCacheClient
        self._options = options

    def get_or_set(
        self,
        key: Any,
        default: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        *,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> Any:
        """A callable `default` runs under a lease. Any other is added as RedisCache adds it."""
        options = self._read_options(timeout, wait, accept_stale, refresh_within)
        if callable(default):
            value, origin = complete(self._read(_THREADS, key, version, default, options))
        else:
            value, origin = self._get_or_add(key, default, timeout, version)
        self._announce(key, origin)
        return value

    async def aget_or_set(
        self,
        key: Any,
        default: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        *,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> Any:
        """`default` may be a coroutine function. Other callables run in sync_to_async()."""
        options = self._read_options(timeout, wait, accept_stale, refresh_within)
        if callable(default):
            value, origin = await self._read(_WORKERS, key, version, _awaitable(default), options)
        else:
            value, origin = await sync_to_async(self._get_or_add)(key, default, timeout, version)
        await self._aannounce(key, origin)
        return value

    def get_or_set_many(
        self,
        keys: Iterable[Any],
        loader: Callable[[list[Any]], Any],
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        *,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> dict[Any, Any]:
        """A value for each key. `loader` takes a list of keys and returns a mapping, and may run
        more than once. A key that it leaves out is cached as None."""
        options = self._read_options(timeout, wait, accept_stale, refresh_within)
        answers = complete(self._read_many(_THREADS, keys, version, loader, options))
        for key, (_, origin) in answers.items():
            self._announce(key, origin)
        return {key: value for key, (value, _) in answers.items()}

    async def aget_or_set_many(
        self,
        keys: Iterable[Any],
        loader: Callable[[list[Any]], Any],
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        *,
        wait: float | None = None,
        accept_stale: float | None = None,
        refresh_within: float | None = None,
    ) -> dict[Any, Any]:
        options = self._read_options(timeout, wait, accept_stale, refresh_within)
        answers = await self._read_many(_WORKERS, keys, version, _awaitable(loader), options)
        for key, (_, origin) in answers.items():
            await self._aannounce(key, origin)
        return {key: value for key, (value, _) in answers.items()}

    def invalidate(
        self,
        key: Any,
        version: int | None = None,
        *,
        floor: int | None = None,
        embargo: float | None = None,
    ) -> None:
        """delete(), which also refuses fills below `floor`, or begun within `embargo` seconds."""
        self.invalidate_many([key], version, floor=floor, embargo=embargo)

    def invalidate_many(
        self,
        keys: Iterable[Any],
        version: int | None = None,
        *,
        floor: int | None = None,
        embargo: float | None = None,
    ) -> None:
        self._invalidate(self._keys(keys, version).values(), floor, embargo, is_prefix=False)

    def invalidate_prefix(
        self,
        prefix: str,
        version: int | None = None,
        *,
        floor: int | None = None,
        embargo: float | None = None,
    ) -> None:
        """Invalidates every key that begins with `prefix`, under KEY_PREFIX and the version."""
        stored = self._client.codec.key(self.make_key(prefix, version))
        if self._client.codec.key(self.make_key(f"{prefix}x", version)) != stored + b"x":
            raise ImproperlyConfigured(
                "invalidate_prefix() needs a KEY_FUNCTION whose result ends with the key."
            )
        self._invalidate([stored], floor, embargo, is_prefix=True)

    async def ainvalidate(self, key: Any, version: int | None = None, **limits: Any) -> None:
        await sync_to_async(self.invalidate)(key, version, **limits)

    async def ainvalidate_many(
        self, keys: Iterable[Any], version: int | None = None, **limits: Any
    ) -> None:
        await sync_to_async(self.invalidate_many)(keys, version, **limits)

    async def ainvalidate_prefix(
        self, prefix: str, version: int | None = None, **limits: Any
    ) -> None:
        await sync_to_async(self.invalidate_prefix)(prefix, version, **limits)

    def undelivered(self) -> dict[str, Undelivered]:
        """The invalidations that each server, by name, has yet to get from this process."""
        return self._fleet().undelivered()

    def recovered(self, server: str | None = None) -> None:
        """Ends the bypass of one server, or all. Empty it first: it may hold old values."""
        self._fleet().recovered(server)

    @property
    def _client(self) -> LeaseholdCacheClient:
        client: LeaseholdCacheClient = self._cache
        return client

    def _fleet(self) -> Fleet:
        return self._client.fleets.get()

    def _key(self, key: Any, version: int | None) -> bytes:
        return self._client.codec.key(self.make_and_validate_key(key, version=version))

    def _keys(self, keys: Iterable[Any], version: int | None) -> dict[Any, bytes]:
        if isinstance(keys, (str, bytes)):
            raise TypeError("expected several keys, not one string")
        return {key: self._key(key, version) for key in keys}

    def _read_options(
        self, timeout: Any, wait: float | None, stale: float | None, refresh: float | None
    ) -> _options.ReadOptions:
        seconds = self.get_backend_timeout(timeout)
        ttl = math.inf if seconds is None else seconds
        return _options.read_options(ttl, self._wait if wait is None else wait, stale, refresh)

    def _read(
        self,
        runtime: Runtime,
        name: Any,
        version: int | None,
        loader: Callable[[], Any],
        options: _options.ReadOptions,
    ) -> Step[tuple[Any, Origin]]:
        fleet, key = self._fleet(), self._key(name, version)
        if _transactions.is_uncommitted(fleet, key):
            return self._bypass(runtime, name, key, loader, options)
        return fleet.read(runtime, self._client.codec, name, key, loader, options)

    def _read_many(
        self,
        runtime: Runtime,
        names: Iterable[Any],
        version: int | None,
        loader: Callable[[list[Any]], Any],
        options: _options.ReadOptions,
    ) -> Step[dict[Any, tuple[Any, Origin]]]:
        fleet, keys = self._fleet(), self._keys(names, version)
        uncommitted = {key for key in keys.values() if _transactions.is_uncommitted(fleet, key)}
        return fleet.read_many(runtime, self._client.codec, keys, loader, options, uncommitted)

    async def _bypass(
        self,
        runtime: Runtime,
        name: Any,
        key: bytes,
        loader: Callable[[], Any],
        options: _options.ReadOptions,
    ) -> tuple[Any, Origin]:
        read = Read(name, key, self._fleet().server_for(key), abandoned=True)
        await ReadCall(runtime, self._client.codec, [read], loader, options, is_batch=False).run()
        return read.value, Origin.FALLBACK

    def _get_or_add(
        self, name: Any, value: Any, timeout: Any, version: int | None
    ) -> tuple[Any, Origin]:
        key = self.make_and_validate_key(name, version=version)
        return self._client.get_or_add(key, value, self.get_backend_timeout(timeout))

    def _invalidate(
        self, keys: Iterable[bytes], floor: int | None, embargo: float | None, is_prefix: bool
    ) -> None:
        due = invalidations(keys, floor, embargo, is_prefix)
        _transactions.repeat_on_commit(self._fleet(), due)
        complete(self._fleet().invalidate(due))

    def _announce(self, key: Any, origin: Origin) -> None:
        if cache_answered.receivers:
            cache_answered.send(type(self), cache=self, key=key, origin=origin)

    async def _aannounce(self, key: Any, origin: Origin) -> None:
        if not cache_answered.receivers:
            return
        if hasattr(cache_answered, "asend"):  # Since Django 5.0.
            await cache_answered.asend(type(self), cache=self, key=key, origin=origin)
        else:
            await sync_to_async(self._announce)(key, origin)


def _awaitable(loader: Callable[..., Any]) -> Callable[..., Step[Any]]:
    async def load(*arguments: Any) -> Any:
        if iscoroutinefunction(loader):
            return await loader(*arguments)
        result = await sync_to_async(loader)(*arguments)
        return await result if inspect.isawaitable(result) else result

    return load

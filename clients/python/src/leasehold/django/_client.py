"""Django's plain reads and writes, with sharding and the care of undelivered ones."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import redis
from django.core.cache.backends.redis import RedisCacheClient

from .. import _pools
from .._backlog import Invalidation
from .._codec import Codec
from .._errors import is_outage
from .._runtimes import complete
from .._server import Server
from .._types import Origin
from . import _transactions
from ._shared import shared_fleet

_MISSING = object()


class DjangoCodec(Codec):
    def key(self, key: Any) -> bytes:
        return bytes(self._encoder.encode(key))

    def decode(self, data: bytes) -> Any:
        # With decode_responses, the stock backend gives its serializer text.
        return self._serializer.loads(self._encoder.decode(data))


class LeaseholdCacheClient(RedisCacheClient):  # type: ignore[misc]
    """Each command is still the stock client's own, on this object's own pools: the server's
    guard tells callers apart by their connections."""

    def __init__(self, servers: list[str], wait: float, max_undelivered: int, **options: Any):
        options["socket_timeout"] = options.get("socket_timeout") or _pools.DEFAULT_TIMEOUT
        super().__init__(servers, **options)
        self.fleets = shared_fleet(
            servers, self._pool_class, self._pool_options, wait, max_undelivered
        )
        self.codec = DjangoCodec(self.fleets.get().servers[0].encoder, self._serializer)
        self._only: Server | None = None

    def get_client(self, key: Any = None, *, write: bool = False) -> Any:
        client = self if key is None else self._on(self._server_for(key))
        return super(LeaseholdCacheClient, client).get_client(key, write=write)

    def add(self, key: Any, value: Any, timeout: int | None) -> bool:
        added = None
        try:
            added = bool(super().add(key, value, timeout))
        finally:
            if added is not False:  # One that failed may yet have arrived.
                self._server_for(key).backlog.note_lock(self.codec.key(key))
        return added

    def get_or_add(self, key: Any, value: Any, timeout: int | None) -> tuple[Any, Origin]:
        """A lease cannot vouch for a value that was computed before it. And a refused fill would
        leave no counter for the incr() that follows `get_or_set(key, 0)`."""
        server = self._server_for(key)
        try:
            with server.unless_failing():
                if (found := self.get(key, _MISSING)) is not _MISSING:
                    return found, Origin.HIT
                if not super().add(key, value, timeout):
                    return self.get(key, value), Origin.HIT
                _transactions.note_written(self.fleets.get(), [self.codec.key(key)])
                return self.get(key, value), Origin.LOADED
        except redis.RedisError as error:
            if not is_outage(error) and not isinstance(error, redis.ResponseError):
                raise
            server.report(server.explain(error))
            return value, Origin.FALLBACK

    def set(self, key: Any, value: Any, timeout: int | None) -> None:
        with self._replacing([key], is_delete=timeout == 0), self._kept_on_failure([key]):
            super().set(key, value, timeout)

    def touch(self, key: Any, timeout: int | None) -> bool:
        if timeout != 0:
            return bool(super().touch(key, timeout))
        with self._replacing([key], is_delete=True), self._kept_on_failure([key]):
            return bool(super().touch(key, timeout))

    def delete(self, key: Any) -> bool:
        with self._replacing([key], is_delete=True), self._kept_on_failure([key]):
            return bool(super().delete(key))

    def get_many(self, keys: Iterable[Any]) -> dict[Any, Any]:
        found = {}
        for server, share in self.fleets.get().spread(keys, self.codec.key).items():
            found.update(RedisCacheClient.get_many(self._on(server), share))
        return found

    def set_many(self, data: dict[Any, Any], timeout: int | None) -> None:
        def write(client: Any, keys: list[Any]) -> None:
            RedisCacheClient.set_many(client, {key: data[key] for key in keys}, timeout)

        with self._replacing(data, is_delete=timeout == 0):
            self._write_each(self.fleets.get().spread(data, self.codec.key), write)

    def delete_many(self, keys: list[Any]) -> None:
        with self._replacing(keys, is_delete=True):
            shares = self.fleets.get().spread(keys, self.codec.key)
            self._write_each(shares, RedisCacheClient.delete_many)

    def clear(self) -> bool:
        shares: dict[Server, list[Any]] = {server: [] for server in self.fleets.get().servers}
        self._write_each(shares, lambda client, _: RedisCacheClient.clear(client))
        return True

    def _get_connection_pool(self, write: bool) -> _pools.Pool:
        server = self._server_for(None)
        if server.backlog.entries:
            complete(server.replay())
        return super()._get_connection_pool(write)

    def _get_connection_pool_index(self, write: bool) -> int:
        return self.fleets.get().servers.index(self._only) if self._only else 0

    def _server_for(self, key: Any) -> Server:
        fleet = self.fleets.get()
        if key is None:
            return self._only or fleet.servers[0]
        return fleet.server_for(self.codec.key(key))

    def _on(self, server: Server) -> "LeaseholdCacheClient":
        """A client that sends the stock commands to this server."""
        if len(self._servers) == 1:
            return self
        client = copy.copy(self)
        client._only = server
        return client

    def _write_each(
        self, shares: dict[Server, list[Any]], write: Callable[[Any, list[Any]], object]
    ) -> None:
        """Serves every server that is up, and then raises the first failure."""
        failures = []
        try:
            for server, keys in list(shares.items()):
                try:
                    with self._kept_on_failure(shares.pop(server), server):
                        write(self._on(server), keys)
                except redis.RedisError as error:
                    failures.append(error)
        finally:
            for server, keys in shares.items():
                server.backlog.keep(self._invalidations(keys))
        if failures:
            raise failures[0]

    @contextlib.contextmanager
    def _kept_on_failure(self, keys: list[Any], server: Server | None = None) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            server = server or self._server_for(keys[0])
            server.backlog.keep(self._invalidations(keys))
            server.note_failure(error)
            raise

    @contextlib.contextmanager
    def _replacing(self, keys: Iterable[Any], is_delete: bool) -> Iterator[None]:
        """Tells the caller's open transactions of a delete, or of a write that succeeded."""
        if is_delete:
            _transactions.repeat_on_commit(self.fleets.get(), self._invalidations(keys))
        yield
        if not is_delete:
            _transactions.note_written(self.fleets.get(), [self.codec.key(key) for key in keys])

    def _invalidations(self, keys: Iterable[Any]) -> list[Invalidation]:
        return [Invalidation(self.codec.key(key)) for key in keys]

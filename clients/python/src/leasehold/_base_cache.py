"""What Cache and AsyncCache have in common."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from . import _options, _pools
from ._backlog import Backlog, invalidations
from ._codec import Codec
from ._errors import ErrorLog, logger
from ._fleet import Fleet
from ._process import PerProcess
from ._runtimes import Runtime
from ._server import Server
from ._types import Origin, Serializer, Step, Undelivered

Key = str | bytes
K = TypeVar("K", bound=Key)


class BaseCache:
    _redis: Any  # The module: redis, or redis.asyncio.
    _make_runtime: type[Runtime]

    def __init__(
        self,
        servers: Any,
        *,
        ttl: float = _options.DEFAULT_TTL,
        wait: float = _options.DEFAULT_WAIT,
        max_undelivered: int = _options.DEFAULT_MAX_UNDELIVERED,
        serializer: Serializer = pickle,
        on_origin: Callable[[Any, Origin], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        """`servers` is a URL, a redis-py client or pool, or a list of these. Times are seconds.
        Nothing connects until it is needed."""
        self.on_origin = on_origin
        self.on_error = on_error
        self._ttl = ttl
        self._defaults = _options.read_options(ttl, wait)
        _options.check_count("max_undelivered", max_undelivered)
        if not (hasattr(serializer, "dumps") and hasattr(serializer, "loads")):
            raise TypeError(f"serializer must have dumps() and loads(), unlike {serializer!r}")
        given = servers if isinstance(servers, (list, tuple)) else [servers]
        self._pools = [self._pool_of(server) for server in given]
        self._is_lent = [not isinstance(server, str) for server in given]
        backlogs = [Backlog(max_undelivered) for _ in given]
        self._state = PerProcess(self._start(backlogs, is_child=False), self._start_child)
        self._codec = Codec(self._pools[0].get_encoder(), serializer)

    def undelivered(self) -> dict[str, Undelivered]:
        """The invalidations that each server, by name, has yet to get from this process."""
        return self._fleet().undelivered()

    def recovered(self, server: str | None = None) -> None:
        """Ends the bypass of one server, or all. Empty it first: it may hold old values."""
        self._fleet().recovered(server)

    def _pool_of(self, server: Any) -> _pools.Pool:
        if isinstance(server, str):
            return _pools.from_url(self._redis.BlockingConnectionPool, server)
        pool = getattr(server, "connection_pool", server)
        if not isinstance(pool, self._redis.ConnectionPool):
            raise TypeError(
                f"{type(self).__name__} takes a URL, a {self._redis.__name__}.Redis or its pool, "
                f"not a {type(server).__module__}.{type(server).__name__}"
            )
        return pool

    def _start(self, backlogs: Sequence[Backlog], is_child: bool) -> tuple[Fleet, Runtime]:
        runtime = self._make_runtime()
        servers = []
        for pool, is_lent, backlog in zip(self._pools, self._is_lent, backlogs):
            report, may_borrow = partial(self._report, ErrorLog()), is_lent and not is_child
            servers.append(Server(pool, runtime, backlog, self._defaults.wait, report, may_borrow))
        return Fleet(servers), runtime

    def _start_child(self, parent: tuple[Fleet, Runtime]) -> tuple[Fleet, Runtime]:
        return self._start([each.backlog.for_child() for each in parent[0].servers], is_child=True)

    def _fleet(self) -> Fleet:
        return self._state.get()[0]

    def _report(self, log: ErrorLog, error: Exception) -> None:
        try:
            (self.on_error or log)(error)
        except Exception:
            logger.exception("on_error failed, when told of: %s", error)

    def _read_options(
        self, ttl: float | None, wait: float | None, stale: float | None, refresh: float | None
    ) -> _options.ReadOptions:
        if ttl is None and wait is None and stale is None and refresh is None:
            return self._defaults
        return _options.read_options(
            self._ttl if ttl is None else ttl,
            self._defaults.wait if wait is None else wait,
            stale,
            refresh,
        )

    async def _read_many(
        self, keys: Iterable[K], loader: Callable[[list[K]], Any], options: _options.ReadOptions
    ) -> dict[K, Any]:
        fleet, runtime = self._state.get()
        answers = await fleet.read_many(runtime, self._codec, self._keys(keys), loader, options)
        if self.on_origin:
            for key, (_, origin) in answers.items():
                self.on_origin(key, origin)
        return {key: value for key, (value, _) in answers.items()}

    async def _get(self, key: Key, default: Any) -> Any:
        data = await self._fleet().get(self._codec.key(key))
        return default if data is None else self._codec.decode(data)

    def _set(self, key: Key, value: Any, ttl: float | None) -> Step[None]:
        expiry = _options.expiry(self._ttl if ttl is None else ttl)
        return self._fleet().set(self._codec.key(key), self._codec.encode(value), expiry)

    def _invalidate(
        self, keys: Iterable[Key], version: int | None, embargo: float | None
    ) -> Step[None]:
        return self._fleet().invalidate(invalidations(self._keys(keys).values(), version, embargo))

    def _invalidate_prefix(
        self, prefix: Key, version: int | None, embargo: float | None
    ) -> Step[None]:
        if not (stored := self._codec.key(prefix)):
            raise ValueError("the prefix is empty")
        return self._fleet().invalidate(invalidations([stored], version, embargo, is_prefix=True))

    async def _close(self) -> None:
        for server in self._fleet().servers:
            await server.close()

    def _keys(self, keys: Iterable[K]) -> dict[K, bytes]:
        if isinstance(keys, (str, bytes)):
            raise TypeError("expected several keys, not one string")
        return {key: self._codec.key(key) for key in keys}

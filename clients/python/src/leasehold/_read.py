"""One read-through call: ask, load what was leased, wait for the rest, and fall back."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import redis

from ._codec import Codec
from ._errors import Error, Unsupported, is_outage
from ._loads import Load, Versioned, is_loading, loading
from ._options import ReadOptions
from ._runtimes import Runtime
from ._server import Server
from ._types import Command, Origin

_SHORTEST_POLL = 0.001
_LONGEST_POLL = 0.01
# A server remembers a bounded number of leases, and would forget other callers' for a batch's.
_MAX_LEASES = 1000


@dataclass(slots=True)
class Read:
    """One key's progress. It is answered once it has an origin."""

    name: Any  # The key as the caller spelled it.
    key: bytes
    server: Server
    origin: Origin | None = None
    data: bytes | None = None
    value: Any = None
    was_loaded: bool = False  # By this caller, who gets `value` itself and not a decoded copy.
    token: bytes | None = None
    floor: int | None = None
    is_refresh: bool = False  # `data` is current, though there is a token.
    waited: bool = False
    abandoned: bool = False  # The cache is of no more use: fall back.

    def is_open(self) -> bool:
        return self.origin is None and not self.abandoned


async def release_late(server: Server, keys: Sequence[bytes], replies: list[Any]) -> None:
    """Releases the tokens in replies whose caller has left."""
    granted = [(k, r[2]) for k, r in zip(keys, replies) if isinstance(r, list) and r[2]]
    await server.release(granted)


def _by_server(reads: Iterable[Read]) -> dict[Server, list[Read]]:
    groups: dict[Server, list[Read]] = {}
    for read in reads:
        groups.setdefault(read.server, []).append(read)
    return groups


def _in_parts(reads: list[Read]) -> list[list[Read]]:
    return [reads[start : start + _MAX_LEASES] for start in range(0, len(reads), _MAX_LEASES)]


class ReadCall:
    """Answers `reads`, and leaves no lease behind however it ends.

    A batch's loader takes a list of names and returns a mapping. Any other takes nothing.
    """

    def __init__(
        self,
        runtime: Runtime,
        codec: Codec,
        reads: list[Read],
        loader: Callable[..., Any],
        options: ReadOptions,
        is_batch: bool,
    ) -> None:
        self._runtime = runtime
        self._codec = codec
        self._reads = reads
        self._loader = loader
        self._options = options
        self._is_batch = is_batch
        self._deadline = 0.0  # Set once there is nothing to do but wait.
        self._may_park = True

    async def run(self, first: list[Any] | Exception | None = None) -> None:
        """`first` is the outcome of asking for a single key, if the caller has done that."""
        try:
            if first is None:
                await self._ask_and_load(self._open(), self._options.refresh)
            elif isinstance(first, Exception):
                self._abandon(self._reads[0].server, first)
            else:
                self._take(self._reads, first)
                await self._load_leased(self._reads)
            self._deadline = time.monotonic() + self._options.wait
            if self._is_batch:
                await self._resolve(has_loaded=any(read.was_loaded for read in self._reads))
            else:
                await self._resolve_in_groups()
        except GeneratorExit:  # Its event loop is gone, so nothing can be sent.
            raise
        except BaseException:
            await self._release(self._reads)
            raise
        await self._fall_back()
        for read in self._reads:
            if not read.was_loaded:
                assert read.data is not None
                read.value = self._codec.decode(read.data)

    def _open(self) -> list[Read]:
        return [read for read in self._reads if read.is_open()]

    def _time_left(self) -> float:
        return self._deadline - time.monotonic()

    def _request(self, read: Read, extra: Command = ()) -> Command:
        return (b"LEASE.GET", read.key, *self._options.stale, *extra)

    async def _ask_and_load(self, reads: list[Read], extra: Command = ()) -> bool:
        """Whether there was anything to load."""
        has_loaded = False
        for part in _in_parts(reads):
            await self._ask([read for read in part if read.is_open() and not read.token], extra)
            has_loaded |= await self._load_leased(part)
        return has_loaded

    async def _ask(self, reads: list[Read], extra: Command) -> None:
        for server, group in _by_server(reads).items():
            step = server.ask([self._request(read, extra) for read in group])
            undo = partial(release_late, server, [read.key for read in group])
            try:
                replies = await self._runtime.finish(server.workers, step, undo)
            except (redis.RedisError, OSError) as error:
                self._abandon(server, error)
            else:
                self._take(group, replies)

    async def _park(self, read: Read) -> bool:
        """Whether the wait ended in anything but another Wait."""
        server = read.server
        step = server.park(self._request(read), max(0, self._time_left()))
        undo = partial(release_late, server, [read.key])
        try:
            self._take([read], await self._runtime.finish(server.workers, step, undo))
        except (redis.RedisError, OSError) as error:
            if not is_outage(error):
                raise
            # The server may only be out of connections. Polling finds out.
            server.report(server.explain(error))
            self._may_park = False
        return read.token is not None or not read.is_open()

    def _take(self, reads: list[Read], replies: list[Any]) -> None:
        for read, reply in zip(reads, replies):
            if isinstance(reply, Exception):
                error = read.server.explain(reply)
                if isinstance(error, Unsupported):
                    raise error
                read.server.report(error)
                read.abandoned = True
                continue
            answer, read.data, read.token, floor = reply
            if read.token is not None:
                read.floor = None if floor is None else int(floor)
                read.is_refresh = answer == b"hit"
            elif answer == b"wait":
                read.waited = True
                read.abandoned = is_loading((read.server.name, read.key))
            elif answer == b"stale":
                read.origin = Origin.STALE
            else:
                read.origin = Origin.WAITED if read.waited else Origin.HIT

    def _abandon(self, server: Server, error: Exception) -> None:
        if not is_outage(error):
            raise error
        server.report(server.explain(error))
        for read in self._reads:
            read.abandoned |= read.server is server

    async def _resolve_in_groups(self) -> None:
        (read,) = self._reads

        async def lead() -> bytes | None:
            await self._resolve()
            return read.data if read.origin in (Origin.LOADED, Origin.WAITED) else None

        while read.is_open() and self._time_left() > 0:
            shared = await read.server.groups.share(self._runtime, read.key, self._deadline, lead)
            if shared is not None:
                read.data, read.origin = shared, Origin.WAITED

    async def _resolve(self, has_loaded: bool = False) -> None:
        pause = _SHORTEST_POLL
        # If its own load used up the wait it asks once more, as the others' may have ended too.
        while (waiting := self._open()) and (self._time_left() > 0 or has_loaded):
            # A connection can park only its last request, so a batch waits for one key at a time.
            if self._time_left() > 0 and not (self._may_park and await self._park(waiting[0])):
                await self._runtime.sleep(max(0, min(pause, self._time_left())))
                pause = min(2 * pause, _LONGEST_POLL)
            has_loaded = await self._ask_and_load(waiting)

    async def _load_leased(self, reads: list[Read]) -> bool:
        leased = [read for read in reads if read.token is not None]
        if not leased:
            return False
        try:
            results = await self._load(leased)
            encoded = [self._codec.encode(value) for value, _ in results]
        except Exception as error:
            if not all(read.is_refresh for read in leased):
                raise
            await self._release(leased)
            failure = Error(f"an early refresh failed, and the cached value was used: {error!r}")
            failure.__cause__ = error
            leased[0].server.report(failure)
            for read in leased:
                read.origin = Origin.HIT
            return True

        fills: dict[bytes, Command] = {}
        for read, (value, version), data in zip(leased, results, encoded):
            assert read.token is not None
            is_below_floor = version is not None and version < (read.floor or 0)
            read.origin = Origin.STALE if is_below_floor else Origin.LOADED
            read.value, read.data, read.was_loaded = value, data, True
            fills[read.key] = (b"LEASE.SET", read.key, read.token, data, *self._options.expiry)
            if version is not None:
                fills[read.key] += (b"VERSION", version)
        for server, group in _by_server(leased).items():
            await self._fill(server, group, [fills[read.key] for read in group])
        return True

    async def _fill(self, server: Server, reads: list[Read], fills: list[Command]) -> None:
        try:
            replies = await self._runtime.finish(server.workers, server.send(fills))
        except (redis.RedisError, OSError) as error:
            server.report(server.explain(error))
            replies = [None] * len(reads)  # A release would only spend another time-out.
        for read, reply in zip(reads, replies):
            server.backlog.forget_lock(read.key)
            if isinstance(reply, Exception):
                server.report(server.explain(reply))
            else:
                read.token = None
        await self._release(reads)

    async def _release(self, reads: list[Read]) -> None:
        cancellation = None
        for server, group in _by_server(read for read in reads if read.token).items():
            leases = [(read.key, read.token) for read in group if read.token]
            for read in group:
                read.token = None
            try:
                await self._runtime.finish(server.workers, server.release(leases))
            except asyncio.CancelledError as error:  # A cancel scope repeats it at every await.
                cancellation = error
        if cancellation:
            raise cancellation

    async def _fall_back(self) -> None:
        for part in _in_parts([read for read in self._reads if read.origin is None]):
            for read, (value, _) in zip(part, await self._load(part)):
                read.value, read.origin, read.was_loaded = value, Origin.FALLBACK, True

    async def _load(self, reads: list[Read]) -> list[tuple[Any, int | None]]:
        """Each key's value and version."""
        with loading({(r.server.name, r.key): Load(r.name, r.floor, not r.token) for r in reads}):
            if self._is_batch:
                names = [read.name for read in reads]
                values = _in_order(await self._runtime.call(self._loader, names.copy()), names)
            else:
                values = [await self._runtime.call(self._loader)]
        return [
            (v.value, int(v.version)) if isinstance(v, Versioned) else (v, None) for v in values
        ]


def _in_order(loaded: object, names: list[Any]) -> list[Any]:
    if not isinstance(loaded, Mapping):
        raise TypeError(f"a batch's loader must return a mapping, not {type(loaded).__name__}")
    # Otherwise a loader that answers by row id, and not by key, would cache None for every row.
    if strangers := loaded.keys() - names:
        raise ValueError(f"the loader returned a key that it was not given: {strangers.pop()!r}")
    return [loaded.get(name) for name in names]

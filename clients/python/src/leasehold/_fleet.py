"""The operations that every front end offers, over all of its servers."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import redis

from ._backlog import Invalidation
from ._codec import Codec
from ._errors import Unsupported
from ._loads import is_inside_loader
from ._options import ReadOptions
from ._read import Read, ReadCall, release_late
from ._ring import Ring
from ._runtimes import Runtime, Workers
from ._server import Server
from ._types import Command, Origin, Undelivered

T = TypeVar("T")


class Fleet:
    """Thread-safe, within one process."""

    def __init__(self, servers: Sequence[Server]) -> None:
        names = [server.name for server in servers]
        if not names or len(set(names)) < len(names):
            raise ValueError(f"expected one or more distinct servers, not {names}")
        self.servers = servers
        self._ring = Ring(names) if len(names) > 1 else None

    def server_for(self, key: bytes) -> Server:
        return self.servers[self._ring.index_of(key) if self._ring else 0]

    def spread(self, items: Iterable[T], key_of: Callable[[T], bytes]) -> dict[Server, list[T]]:
        shares: dict[Server, list[T]] = {}
        for item in items:
            shares.setdefault(self.server_for(key_of(item)), []).append(item)
        return shares

    async def read(
        self,
        runtime: Runtime,
        codec: Codec,
        name: Any,
        key: bytes,
        loader: Callable[[], Any],
        options: ReadOptions,
    ) -> tuple[Any, Origin]:
        """Asks before it builds a ReadCall, which a hit does not need."""
        server = self.server_for(key) if self._ring else self.servers[0]
        if options.stale:
            options = _fresh_inside_loader(options)
        step = server.ask([(b"LEASE.GET", key) + options.stale + options.refresh])
        first: list[Any] | Exception
        try:
            if isinstance(runtime, Workers):  # The others ask in place, which is leaner.
                step = runtime.finish(server.workers, step, partial(release_late, server, [key]))
            first = await step
        except (redis.RedisError, OSError) as error:
            first = error
        else:
            reply = first[0]
            if type(reply) is list and reply[0] == b"hit" and reply[2] is None:
                return codec.decode(reply[1]), Origin.HIT
        read = Read(name, key, server)
        await ReadCall(runtime, codec, [read], loader, options, is_batch=False).run(first)
        assert read.origin
        return read.value, read.origin

    async def read_many(
        self,
        runtime: Runtime,
        codec: Codec,
        keys: dict[Any, bytes],
        loader: Callable[..., Any],
        options: ReadOptions,
        bypass: Container[bytes] = (),
    ) -> dict[Any, tuple[Any, Origin]]:
        """`keys` maps each name to its stored key. Those to `bypass` are loaded and not cached."""
        reads = {
            key: Read(name, key, self.server_for(key), abandoned=key in bypass)
            for name, key in keys.items()
        }
        options = _fresh_inside_loader(options)
        await ReadCall(runtime, codec, list(reads.values()), loader, options, is_batch=True).run()
        answers = {key: (read.value, read.origin) for key, read in reads.items() if read.origin}
        return {name: answers[key] for name, key in keys.items()}

    async def get(self, key: bytes) -> bytes | None:
        server = self.server_for(key)
        data: bytes | None = _checked(server, (await server.send([(b"GET", key)]))[0])
        return data

    async def set(self, key: bytes, data: bytes, expiry: Command) -> None:
        server = self.server_for(key)
        try:
            _checked(server, (await server.send([(b"SET", key, data, *expiry)]))[0])
        except BaseException:
            server.backlog.keep([Invalidation(key)])
            raise

    async def invalidate(self, invalidations: Sequence[Invalidation]) -> None:
        """Serves every server that is up, keeps the rest, and then raises a failure."""
        for _, error in await self._deliver(self._shares(invalidations)):
            raise error

    async def repeat(self, invalidations: Sequence[Invalidation]) -> None:
        """Likewise, but spares locks, and only reports a failure."""
        shares = {
            server: [each for each in share if not server.backlog.is_lock(each)]
            for server, share in self._shares(invalidations).items()
        }
        for server, error in await self._deliver(shares):
            server.report(server.explain(error))

    def undelivered(self) -> dict[str, Undelivered]:
        return {
            server.name: Undelivered(len(server.backlog.entries), server.backlog.overflowed)
            for server in self.servers
        }

    def recovered(self, name: str | None) -> None:
        chosen = [server for server in self.servers if name in (None, server.name)]
        if not chosen:
            raise ValueError(f"expected one of {[server.name for server in self.servers]}")
        for server in chosen:
            server.backlog.overflowed = False

    def _shares(self, invalidations: Sequence[Invalidation]) -> dict[Server, list[Invalidation]]:
        shares = self.spread((i for i in invalidations if not i.is_prefix), lambda i: i.key)
        if prefixes := [each for each in invalidations if each.is_prefix]:
            return {server: shares.get(server, []) + prefixes for server in self.servers}
        return shares

    async def _deliver(
        self, shares: dict[Server, list[Invalidation]]
    ) -> list[tuple[Server, Exception]]:
        """The failures, with those of a whole server first."""
        failures: list[tuple[Server, Exception]] = []
        try:
            for server, share in list(shares.items()):
                try:
                    replies = await server.send([each.command() for each in share])
                except (redis.RedisError, OSError) as error:
                    failures.insert(0, (server, error))
                    server.backlog.keep(shares.pop(server))
                    continue
                del shares[server]
                # One that the server refused would be refused again, so it is not kept.
                refusals = (reply for reply in replies if isinstance(reply, Exception))
                failures += [(server, _refusal(server, reply)) for reply in refusals]
        finally:
            for server, share in shares.items():
                server.backlog.keep(share)
        return failures


def _fresh_inside_loader(options: ReadOptions) -> ReadOptions:
    """What a loader derived from a stale copy would be stored as fresh."""
    return options._replace(stale=()) if is_inside_loader() else options


def _refusal(server: Server, reply: Exception) -> Exception:
    explained = server.explain(reply)
    return explained if isinstance(explained, Unsupported) else reply


def _checked(server: Server, reply: Any) -> Any:
    if isinstance(reply, Exception):
        raise _refusal(server, reply)
    return reply

"""One server, as one process knows it: its connections, its health and what it has missed."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import redis

from . import _pools
from ._backlog import Backlog
from ._errors import Error, Unavailable, Unsupported, is_outage
from ._groups import Groups
from ._links import AsyncLink, BlockingLink, Link, NoConnection
from ._options import milliseconds
from ._runtimes import Runtime, Tasks
from ._types import Command

_MAX_PARKED = 32
_MAX_PIPELINE = 256
_RETRY_PAUSE = 0.1
# Threads beyond those that may be parked, so that a fill always finds one.
_SPARE_WORKERS = 16


def _go_ahead() -> None:
    """For a caller that tries a server whatever others have found."""


class Server:
    """Thread-safe. `runtime` suits `pool`, for threads or asyncio. `report` never raises."""

    def __init__(
        self,
        pool: _pools.Pool,
        runtime: Runtime,
        backlog: Backlog,
        longest_park: float,
        report: Callable[[Exception], None],
        may_borrow: bool,
    ) -> None:
        self.name = _pools.name_of(pool)
        self.encoder = pool.get_encoder()
        self.backlog = backlog
        self.groups = Groups()
        self.workers = ThreadPoolExecutor(_MAX_PARKED + _SPARE_WORKERS, "leasehold")
        self.report = report
        self._runtime = runtime
        self._longest_park = longest_park

        link: Callable[..., Link]
        link = AsyncLink if isinstance(runtime, Tasks) else BlockingLink
        timeout, patience = _pools.timeout_of(pool), _pools.patience_of(pool)
        self._borrows = may_borrow and _pools.is_fit(pool)
        usual = pool if self._borrows else _pools.fit_copy(pool, timeout)
        self._link = link(usual, _pools.size_of(pool), patience)
        self._waiting = link(_pools.fit_copy(pool, 2 * longest_park + timeout), _MAX_PARKED, 0)
        # For a turn, then connecting, sending and the reply.
        self._longest_exchange = patience + 3 * timeout

        self._mutex = threading.Lock()
        self._outage: str | None = None
        self._retry_at = 0.0  # Infinite while one caller finds out for the others.

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        """Sends the commands, after what the server has missed. Error replies are returned."""
        if self.backlog.entries:
            await self.replay()
        replies = []
        for start in range(0, len(commands), _MAX_PIPELINE):
            replies += await self._exchange(commands[start : start + _MAX_PIPELINE])
        return replies

    async def ask(self, commands: Sequence[Command]) -> list[Any]:
        """Likewise, for a caller that can do without: it is kept from a server that is failing."""
        backlog = self.backlog
        if not (self._outage or backlog.entries or backlog.overflowed or commands[_MAX_PIPELINE:]):
            try:
                return await self._link.exchange(commands, self._check_healthy)
            except Exception as error:
                self.note_failure(error)
                raise
        with self.unless_failing():
            return await self.send(commands)

    @contextlib.contextmanager
    def unless_failing(self) -> Iterator[None]:
        """Raises Unavailable, unless the server is sound or this caller is to try it again."""
        self._check_complete()
        is_probe = self._claim_probe()
        try:
            with self._watched():
                yield
        finally:
            if is_probe and self._retry_at == math.inf:
                self._retry_at = 0

    async def park(self, command: Command, seconds: float) -> list[Any]:
        """Asks with WAIT on a waiting connection. Returns no reply if none is free."""
        self._check_complete()
        self._check_healthy()
        await self.replay()
        wait = milliseconds(min(seconds, self._longest_park))
        try:
            return await self._waiting.exchange([(*command, b"WAIT", wait)], _go_ahead)
        except NoConnection:
            return []
        except redis.TimeoutError as error:
            self.note_failure(error)
            raise

    async def release(self, leases: Sequence[tuple[bytes, bytes]]) -> None:
        """Gives back each key's token. After a failure, which is reported, they lapse."""
        try:
            if leases:
                await self.send([(b"LEASE.RELEASE", *lease, b"NOW") for lease in leases])
        except (redis.RedisError, OSError) as error:
            self.report(self.explain(error))

    async def replay(self) -> None:
        while self.backlog.entries:
            part = self.backlog.begin_replay(_MAX_PIPELINE)
            if isinstance(part, Future):
                await self._runtime.wait(part, self._longest_exchange)
                if not (part.done() and part.result()):
                    raise Unavailable(
                        f"{self.name}: its missed invalidations are still undelivered"
                    )
                continue
            replies = []
            failed = False
            try:
                now = time.monotonic()
                if part:
                    replies = await self._exchange([e.due(now).command() for e in part])
            except Exception:  # After a cancellation, the next caller carries on.
                failed = True
                raise
            finally:
                self.backlog.end_replay(part[: len(replies)], failed)
            for reply in replies:
                if isinstance(reply, Exception):
                    self.report(Error(f"{self.name} refused a replayed invalidation: {reply}"))

    def note_failure(self, error: BaseException) -> None:
        if is_outage(error) and not isinstance(error, Unavailable):
            with self._mutex:
                self._outage = f"{self.name}: {error}"
                self._retry_at = time.monotonic() + _RETRY_PAUSE

    def explain(self, error: Exception) -> Error:
        """The failure or error reply as one of our own, naming this server."""
        if isinstance(error, Error) and not isinstance(error, NoConnection):
            return error
        explained: Error
        if str(error).lower().startswith("unknown command"):
            explained = Unsupported(
                f"{self.name} has no lease commands: use the --redis-port of a leasehold-server, "
                "or a plain Redis client or backend for this server"
            )
        else:
            explained = (Unavailable if is_outage(error) else Error)(f"{self.name}: {error}")
        explained.__cause__ = error
        return explained

    async def close(self) -> None:
        await self._waiting.close()
        if not self._borrows:
            await self._link.close()

    async def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        with self._watched():
            return await self._link.exchange(commands, _go_ahead)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not is_outage(error):
                self._outage = None  # It answered, if only to refuse the login.
            self.note_failure(error)
            raise
        self._outage = None

    def _check_healthy(self) -> None:
        if outage := self._outage:
            raise Unavailable(outage)

    def _check_complete(self) -> None:
        if self.backlog.overflowed:
            raise Unavailable(
                f"{self.name} missed more invalidations than could be kept, and is bypassed: "
                "empty it, and then call recovered()"
            )

    def _claim_probe(self) -> bool:
        """Whether this caller is the one to try a failed server again. Raises for the others."""
        with self._mutex:
            if (outage := self._outage) is None:
                return False
            if time.monotonic() < self._retry_at:
                raise Unavailable(outage)
            self._retry_at = math.inf
            return True

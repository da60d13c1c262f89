"""Sends pipelines over a pool's connections. This is all the socket I/O in the package."""

import abc
import asyncio
import queue
from collections.abc import Callable, Sequence
from typing import Any

import redis

from ._errors import Unavailable
from ._pools import Pool
from ._types import Command

# Older releases require a command's name to hand out a connection, and newer ones warn of it.
_ANY_COMMAND = () if tuple(map(int, redis.__version__.split(".")[:2])) >= (5, 3) else ("PING",)


class NoConnection(Unavailable):
    """Every connection stayed busy, which says nothing about the server."""

    def __init__(self) -> None:
        super().__init__("every pooled connection is busy")


class Link(abc.ABC):
    """Uses at most `size` connections at once, and waits up to `patience` for a turn.

    Callers queue here and not in the pool, so that those behind a failure can leave before they
    each spend a time-out on it.
    """

    def __init__(self, pool: Pool, size: int | None, patience: float) -> None:
        self._pool = pool
        self._size = size
        self._patience = patience

    @abc.abstractmethod
    async def exchange(self, commands: Sequence[Command], queued: Callable[[], None]) -> list[Any]:
        """The replies, in which an error is a ResponseError. `queued` is called after any wait for
        a turn, and may raise. An interrupted exchange closes its connection."""

    @abc.abstractmethod
    async def close(self) -> None:
        """Closes the pool's connections."""


class BlockingLink(Link):
    def __init__(self, pool: Pool, size: int | None, patience: float) -> None:
        super().__init__(pool, size, patience)
        self._turns: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(size or 0):
            self._turns.put(None)

    async def exchange(self, commands: Sequence[Command], queued: Callable[[], None]) -> list[Any]:
        if self._size is None:
            return self._exchange(commands)
        try:
            self._turns.get(timeout=self._patience)
        except queue.Empty:
            raise NoConnection from None
        try:
            queued()
            return self._exchange(commands)
        finally:
            self._turns.put(None)

    def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        connection = self._pool.get_connection(*_ANY_COMMAND)
        try:
            connection.send_packed_command(_pack(connection, commands))
            replies = []
            for _ in commands:
                try:
                    replies.append(connection.read_response())
                except redis.ResponseError as error:
                    replies.append(error)
            return replies
        except BaseException:
            connection.disconnect()
            raise
        finally:
            self._pool.release(connection)

    async def close(self) -> None:
        self._pool.disconnect()


class AsyncLink(Link):
    def __init__(self, pool: Pool, size: int | None, patience: float) -> None:
        super().__init__(pool, size, patience)
        self._turns = asyncio.Semaphore(size or 0)

    async def exchange(self, commands: Sequence[Command], queued: Callable[[], None]) -> list[Any]:
        if self._size is None:
            return await self._exchange(commands)
        if not self._turns.locked():
            await self._turns.acquire()
        elif not self._patience:
            raise NoConnection
        else:
            await self._wait_for_turn()
        try:
            queued()
            return await self._exchange(commands)
        finally:
            self._turns.release()

    async def _wait_for_turn(self) -> None:
        # Not wait_for(), which before Python 3.12 can lose a turn or swallow a cancellation.
        turn = asyncio.ensure_future(self._turns.acquire())
        try:
            if not (await asyncio.wait([turn], timeout=self._patience))[0]:
                raise NoConnection
        except BaseException:
            if not turn.cancel() and not turn.cancelled():
                self._turns.release()
            raise

    async def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        connection = await self._pool.get_connection(*_ANY_COMMAND)
        try:
            await connection.send_packed_command(_pack(connection, commands))
            replies = []
            for _ in commands:
                try:
                    replies.append(await connection.read_response())
                except redis.ResponseError as error:
                    replies.append(error)
            return replies
        except BaseException:
            await connection.disconnect()
            raise
        finally:
            await self._pool.release(connection)

    async def close(self) -> None:
        await self._pool.disconnect()


def _pack(connection: Any, commands: Sequence[Command]) -> Any:
    if len(commands) == 1:
        return connection.pack_command(*commands[0])
    return connection.pack_commands(commands)

"""Sends pipelines over a pool's connections. This is all the socket I/O in the package."""

import abc
import asyncio
import collections
import math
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
        """The replies, in which an error is a ResponseError. `queued` is called once the caller
        has its turn, and may raise. An interrupted exchange closes its connection."""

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
        if self._size:
            try:
                self._turns.get(True, self._patience)
            except queue.Empty:
                raise NoConnection from None
        try:
            queued()
            connection = self._pool.get_connection(*_ANY_COMMAND)
            try:
                connection.send_packed_command(_pack(commands))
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
        finally:
            if self._size:
                self._turns.put(None)

    async def close(self) -> None:
        self._pool.disconnect()


class AsyncLink(Link):
    def __init__(self, pool: Pool, size: int | None, patience: float) -> None:
        super().__init__(pool, size, patience)
        self._free = size or math.inf
        # Oldest first. Each is told whether it got a turn, or ran out of patience.
        self._queue: collections.deque[asyncio.Future[bool]] = collections.deque()

    async def exchange(self, commands: Sequence[Command], queued: Callable[[], None]) -> list[Any]:
        if self._free:
            self._free -= 1
        else:
            await self._wait_for_turn()
        try:
            queued()
            connection = await self._pool.get_connection(*_ANY_COMMAND)
            try:
                await connection.send_packed_command(_pack(commands))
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
        finally:
            self._pass_turn()

    async def close(self) -> None:
        await self._pool.disconnect()

    async def _wait_for_turn(self) -> None:
        if not self._patience:
            raise NoConnection
        loop = asyncio.get_running_loop()
        turn = loop.create_future()
        self._queue.append(turn)
        timer = loop.call_later(self._patience, _give_up, turn)
        try:
            if not await turn:
                raise NoConnection
        except asyncio.CancelledError:
            if not turn.cancelled() and turn.result():
                self._pass_turn()
            raise
        finally:
            timer.cancel()

    def _pass_turn(self) -> None:
        while self._queue:
            if not (turn := self._queue.popleft()).done():
                turn.set_result(True)
                return
        self._free += 1


def _give_up(turn: asyncio.Future[bool]) -> None:
    if not turn.done():
        turn.set_result(False)


def _pack(commands: Sequence[Any]) -> list[bytes]:
    """redis-py's packer takes any type. Doing without that pays for a hit's longer reply."""
    if len(commands) == 1 and len(commands[0]) == 2:
        name, key = commands[0]
        return [b"*2\r\n$%d\r\n%b\r\n$%d\r\n%b\r\n" % (len(name), name, len(key), key)]
    parts = []
    for command in commands:
        parts.append(b"*%d\r\n" % len(command))
        for word in command:
            data = b"%d" % word if isinstance(word, int) else word
            parts.append(b"$%d\r\n%b\r\n" % (len(data), data))
    return [b"".join(parts)]

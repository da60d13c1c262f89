"""The three ways in which a call waits.

The lease logic is written once, as coroutines. With threads, nothing that they await ever
suspends, so `complete` runs them with no event loop.
"""

import asyncio
import concurrent.futures
import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from ._types import Step

T = TypeVar("T")
Undo = Callable[[T], Step[None]]


class _Stopped(Exception):
    """Carries a loader's StopIteration, which a coroutine would turn into a RuntimeError."""


def complete(step: Step[T]) -> T:
    try:
        step.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    except _Stopped as stopped:
        raise stopped.args[0] from None
    raise AssertionError("a blocking step was suspended")


class Threads:
    """Blocks the calling thread."""

    async def call(self, loader: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return loader(*arguments)
        except StopIteration as stop:
            raise _Stopped(stop) from stop

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait(self, future: Future[Any], seconds: float) -> None:
        with contextlib.suppress(concurrent.futures.TimeoutError):
            future.exception(seconds)

    def finish(self, workers: Executor, step: Step[T], undo: Undo[T] | None = None) -> Step[T]:
        """Does a server's I/O. If the caller leaves, a thread's step is interrupted, which closes
        its connection. Any other goes on, and has its result passed to `undo`."""
        return step


class _OnLoop(Threads):
    async def call(self, loader: Callable[..., Any], *arguments: Any) -> Any:
        return await loader(*arguments)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, future: Future[Any], seconds: float | None) -> None:
        loop = asyncio.get_running_loop()
        woken = loop.create_future()

        def wake() -> None:
            if not woken.done():
                woken.set_result(None)

        def wake_from_any_thread(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(wake)

        future.add_done_callback(wake_from_any_thread)
        if seconds is not None:
            timer = loop.call_later(seconds, wake)
            woken.add_done_callback(lambda _: timer.cancel())
        await woken


class Tasks(_OnLoop):
    """Awaits asyncio connections, on one event loop."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    async def finish(self, workers: Executor, step: Step[T], undo: Undo[T] | None = None) -> T:
        task = self._start(step)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            self._start(self._see_out(task, undo))
            raise

    async def drain(self) -> None:
        """Waits for the steps whose callers left."""
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _start(self, step: Step[T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(step)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _see_out(self, task: "asyncio.Task[T]", undo: Undo[T] | None) -> None:
        with contextlib.suppress(Exception):  # Nobody is left to tell.
            result = await task
            if undo:
                await undo(result)


class Workers(_OnLoop):
    """Awaits blocking connections, which a server's own threads drive. Nothing is tied to an event
    loop, so loops may come and go."""

    async def finish(self, workers: Executor, step: Step[T], undo: Undo[T] | None = None) -> T:
        future = workers.submit(complete, step)

        def see_out(_: object) -> None:
            if undo and not future.exception():
                undoing = undo(future.result())
                try:
                    workers.submit(lambda: complete(undoing))
                except RuntimeError:  # The process is exiting.
                    undoing.close()

        try:
            await self.wait(future, None)
        except BaseException:
            future.add_done_callback(see_out)
            raise
        return future.result()


Runtime = Threads

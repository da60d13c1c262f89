"""Lets the callers who wait for one key share a connection."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from ._runtimes import Runtime
from ._types import Step

_MAX_UNDER_WAY = 4
# A group sets off this much later for each one under way, so that a burst gathers in one.
_SPACING = 0.005


@dataclass
class _Key:
    gathering: Future[bytes | None] | None = None
    under_way: int = 0
    last_start: float = 0
    one_finished: Future[None] = field(default_factory=Future)


class Groups:
    """Thread-safe, across event loops too.

    A group closes before its leader sends anything, so no member is given the answer to a request
    that was sent before it arrived.
    """

    def __init__(self) -> None:
        self._keys: dict[bytes, _Key] = {}
        self._mutex = threading.Lock()

    async def share(
        self, runtime: Runtime, key: bytes, deadline: float, lead: Callable[[], Step[bytes | None]]
    ) -> bytes | None:
        """Runs `lead` for a new group, or joins the one that is gathering. A member gets what its
        leader's `lead` returned in time; everyone else gets None."""
        with self._mutex:
            state = self._keys.setdefault(key, _Key())
            joined = state.gathering
            group = state.gathering = joined or Future()
        if joined:
            await runtime.wait(group, deadline - time.monotonic())
            return group.result() if group.done() else None

        shared = None
        try:
            if await self._set_off(runtime, state, deadline):
                shared = await lead()
        finally:
            self._finish(key, state, group)
            group.set_result(shared)
        return None

    async def _set_off(self, runtime: Runtime, state: _Key, deadline: float) -> bool:
        while (now := time.monotonic()) < deadline:
            with self._mutex:
                start = state.last_start + _SPACING * state.under_way
                if state.under_way == _MAX_UNDER_WAY:
                    start = deadline
                elif start <= now:
                    state.gathering = None
                    state.under_way += 1
                    state.last_start = now
                    return True
                one_finished = state.one_finished
            await runtime.wait(one_finished, min(start, deadline) - now)
        return False

    def _finish(self, key: bytes, state: _Key, group: Future[bytes | None]) -> None:
        with self._mutex:
            if state.gathering is group:
                state.gathering = None
            else:
                state.under_way -= 1
            if not state.under_way and not state.gathering:
                del self._keys[key]
            one_finished, state.one_finished = state.one_finished, Future()
        one_finished.set_result(None)

"""Keeps a forked child away from its parent's sockets, locks and threads."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerProcess(Generic[T]):
    """A value that each child makes anew from its parent's, at first use.

    It goes by the process id, since servers that fork in C may not run Python's fork hooks.
    """

    def __init__(self, value: T, for_child: Callable[[T], T]) -> None:
        self._by_pid = {os.getpid(): value}
        self._for_child = for_child
        # Never collected: closing an asyncio socket would take it off the parent's selector too.
        self._lineage = [value]

    def get(self) -> T:
        pid = os.getpid()
        value = self._by_pid.get(pid)
        if value is None:
            # Any lock could have been held at the fork. If threads race, all take the first value.
            value = self._by_pid.setdefault(pid, self._for_child(self._lineage[-1]))
            self._by_pid = {pid: value}
            self._lineage.append(value)
        return value

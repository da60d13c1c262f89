"""What all backend objects of a process share. Django makes one for each thread or request."""

from collections.abc import Callable
from typing import Any

from .. import _pools
from .._backlog import Backlog
from .._errors import log_error
from .._fleet import Fleet
from .._process import PerProcess
from .._runtimes import Threads
from .._server import Server

# Both only grow, to the number of distinct settings. Neither has a lock that a fork could strand.
_fleets: list[tuple[Any, PerProcess[Fleet]]] = []
_backlogs: dict[str, PerProcess[Backlog]] = {}


def shared_fleet(
    settings: Any, open_pools: Callable[[], list[_pools.Pool]], wait: float, max_undelivered: int
) -> PerProcess[Fleet]:
    """The one fleet for settings that compare equal. A server has one backlog in all fleets."""

    def start(_: object = None) -> Fleet:
        return Fleet([server(pool) for pool in open_pools()])

    def server(pool: _pools.Pool) -> Server:
        fresh = PerProcess(Backlog(max_undelivered), Backlog.for_child)
        backlog = _backlogs.setdefault(_pools.name_of(pool), fresh).get()
        return Server(pool, Threads(), backlog, wait, log_error)

    # If threads race to add one, all take the first.
    while not (found := [fleet for known, fleet in _fleets if known == settings]):
        _fleets.append((settings, PerProcess(start(), start)))
    return found[0]

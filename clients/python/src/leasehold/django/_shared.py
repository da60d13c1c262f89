"""What all backend objects of a process share. Django makes one for each thread or request."""

from functools import partial
from typing import Any

from django.dispatch import Signal

from .. import _pools
from .._backlog import Backlog
from .._errors import ErrorLog, logger
from .._fleet import Fleet
from .._process import PerProcess
from .._runtimes import Threads
from .._server import Server

# Sent with `error` for each failure that a call survives. The log leaves out repeats.
cache_failed = Signal()

# Both only grow, to the number of distinct settings. Neither has a lock that a fork could strand.
_fleets: list[tuple[Any, PerProcess[Fleet]]] = []
_backlogs: dict[str, PerProcess[Backlog]] = {}


def shared_fleet(
    urls: list[str], pool_class: Any, options: dict[str, Any], wait: float, max_undelivered: int
) -> PerProcess[Fleet]:
    """The one fleet for settings that compare equal. A server has one backlog in all fleets."""

    def start(_: object = None) -> Fleet:
        return Fleet([server(_pools.from_url(pool_class, url, **options)) for url in urls])

    def server(pool: _pools.Pool) -> Server:
        fresh = PerProcess(Backlog(max_undelivered), Backlog.for_child)
        backlog = _backlogs.setdefault(_pools.name_of(pool), fresh).get()
        return Server(pool, Threads(), backlog, wait, partial(_report, ErrorLog()), False)

    settings = (urls, pool_class, options, wait)
    # If threads race to add one, all take the first.
    while not (found := [fleet for known, fleet in _fleets if known == settings]):
        _fleets.append((settings, PerProcess(start(), start)))
    return found[0]


def _report(log: ErrorLog, error: Exception) -> None:
    log(error)
    try:
        cache_failed.send(None, error=error)
    except Exception:
        logger.exception("A receiver of cache_failed failed, when told of: %s", error)

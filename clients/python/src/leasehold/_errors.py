"""The package's exceptions, and how it reads redis-py's."""

import logging
import time

import redis

logger = logging.getLogger("leasehold")

_LOG_PAUSE = 10


class Error(redis.RedisError):
    """The base of this package's exceptions."""


class Unavailable(Error, redis.ConnectionError):
    """A server is down, silent or bypassed, or no connection to it came free."""


class Unsupported(Error):
    """A server has no lease commands."""


def is_outage(error: BaseException) -> bool:
    # To redis-py a refused login is a ConnectionError, but that server is alive.
    outages = (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse, OSError)
    return isinstance(error, outages) and not isinstance(error, redis.AuthenticationError)


class ErrorLog:
    """Logs one server's failures, each class at most once in a pause. Threads may race, which costs
    a line too many or a count too low, but needs no lock that a fork could strand."""

    def __init__(self) -> None:
        self._quiet: dict[type, tuple[float, int]] = {}  # Until when, and how many were left out.

    def __call__(self, error: Exception) -> None:
        kind, now = type(error), time.monotonic()
        until, left_out = self._quiet.get(kind, (now, 0))
        if now < until:
            self._quiet[kind] = until, left_out + 1
        else:
            self._quiet[kind] = now + _LOG_PAUSE, 0
            more = f" (and {left_out} more since the last such line)" if left_out else ""
            logger.warning("%s: %s%s", kind.__name__, error, more)

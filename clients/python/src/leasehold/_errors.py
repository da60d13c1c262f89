"""The package's exceptions, and how it reads redis-py's."""

import logging

import redis

logger = logging.getLogger("leasehold")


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


def log_error(error: Exception) -> None:
    logger.warning("%s: %s", type(error).__name__, error)

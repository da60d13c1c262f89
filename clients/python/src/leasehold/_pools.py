"""Reads the settings of a redis-py pool, for threads or asyncio, and copies them."""

from typing import Any

import redis
import redis.asyncio

Pool = Any

DEFAULT_TIMEOUT = 1.0
_OWN_SIZE = 64
_LONGEST_POOL_WAIT = 20.0
_UNBOUNDED = 2**20


def from_url(pool_class: Any, url: str, **settings: Any) -> Pool:
    """A pool for all of a process's callers to share. It has yet to connect."""
    try:
        return pool_class.from_url(url, **settings | {"max_connections": _OWN_SIZE})
    except ValueError:
        pass  # Its message may quote a password.
    raise ValueError(
        "a server's URL must be like redis://user:password@host:port/0, or rediss:// or unix://, "
        "with valid options and with any of /?# in its password percent-encoded"
    )


def name_of(pool: Pool) -> str:
    """`host:port` or a socket's path, then `/database` unless that is 0. Never a password."""
    settings = pool.connection_kwargs
    name = (
        settings.get("path") or f"{settings.get('host', 'localhost')}:{settings.get('port', 6379)}"
    )
    database = int(settings.get("db") or 0)
    return f"{name}/{database}" if database else name


def timeout_of(pool: Pool) -> float:
    return float(pool.connection_kwargs.get("socket_timeout") or DEFAULT_TIMEOUT)


def size_of(pool: Pool) -> int | None:
    return int(pool.max_connections) if pool.max_connections < _UNBOUNDED else None


def patience_of(pool: Pool) -> float:
    """How long a caller may wait for one of its connections."""
    seconds = getattr(pool, "timeout", timeout_of(pool))
    return _LONGEST_POOL_WAIT if seconds is None else float(seconds)


def is_fit(pool: Pool) -> bool:
    """Whether its connections give up on a silent server, at the first try, and return bytes."""
    settings = pool.connection_kwargs
    unfit = ("retry_on_timeout", "retry_on_error", "decode_responses")
    return bool(
        settings.get("socket_timeout")
        and not getattr(settings.get("retry"), "_retries", 0)
        and not any(settings.get(name) for name in unfit)
        and getattr(pool, "cache", None) is None
    )


def fit_copy(pool: Pool, timeout: float) -> Pool:
    """An empty, unbounded pool of fit connections, with the same address, login and TLS."""
    dropped: tuple[str, ...] = ("retry", "decode_responses", "cache")
    if str(pool.connection_kwargs.get("protocol")) == "3":
        # RESP3 adds nothing here, and its settings for maintenance notices belong to their pool.
        dropped += ("protocol", "parser_class", "maint", "orig_")
    settings = {k: v for k, v in pool.connection_kwargs.items() if not k.startswith(dropped)}
    settings["socket_timeout"] = timeout
    # In redis-py 4.3, the class for Unix sockets lacks this setting.
    if "path" not in settings and not settings.get("socket_connect_timeout"):
        settings["socket_connect_timeout"] = timeout_of(pool)
    module = redis.asyncio if isinstance(pool, redis.asyncio.ConnectionPool) else redis
    return module.ConnectionPool(connection_class=pool.connection_class, **settings)

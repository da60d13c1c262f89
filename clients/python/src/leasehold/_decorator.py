"""Wraps a function in a read-through call, under a key that every process spells alike."""

import datetime
import decimal
import enum
import functools
import hashlib
import inspect
import uuid
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar

from ._types import Step

P = ParamSpec("P")
T = TypeVar("T", covariant=True)

_LONGEST_ARGUMENTS = 160
_LITERALS = (type(None), bool, int, float, str, bytes)
_PRINTABLE = (decimal.Decimal, uuid.UUID, datetime.date, datetime.time, datetime.timedelta)


class Cached(Protocol[P, T]):
    """A function under `Cache.cached`."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        ...

    def key(self, *args: P.args, **kwargs: P.kwargs) -> str | bytes:
        ...

    def invalidate(self, *args: P.args, **kwargs: P.kwargs) -> None:
        ...


class AsyncCached(Protocol[P, T]):
    """A function under `AsyncCache.cached`."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Step[T]:
        ...

    def key(self, *args: P.args, **kwargs: P.kwargs) -> str | bytes:
        ...

    def invalidate(self, *args: P.args, **kwargs: P.kwargs) -> Step[None]:
        ...


def decorate(
    function: Callable[..., Any],
    name: str | None,
    key: Callable[..., str | bytes] | None,
    read: Callable[[str | bytes, Callable[[], Any]], Any],
    invalidate: Callable[[str | bytes], Any],
) -> Any:
    is_async = inspect.iscoroutinefunction(invalidate)
    if inspect.iscoroutinefunction(function) and not is_async:
        raise TypeError(f"{function.__qualname__} is a coroutine function: use AsyncCache")
    if name and key:
        raise ValueError("give name= or key=, not both")
    key_of = key or _key_maker(function, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        return read(key_of(*args, **kwargs), functools.partial(function, *args, **kwargs))

    async def async_call(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    wrapper: Any = functools.wraps(function)(async_call if is_async else call)
    wrapper.key = key_of
    wrapper.invalidate = lambda *args, **kwargs: invalidate(key_of(*args, **kwargs))
    return wrapper


def _key_maker(function: Callable[..., Any], name: str | None) -> Callable[..., str]:
    if not name:
        name = f"{function.__module__}.{function.__qualname__}"
        if "<" in name or function.__module__ in ("__main__", "__mp_main__"):
            raise ValueError(f"{name} does not name one function everywhere: give name= or key=")
    signature = inspect.signature(function)

    def key_of(*args: Any, **kwargs: Any) -> str:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        spelled = ",".join(map(_spell, bound.arguments.values()))
        if len(spelled) > _LONGEST_ARGUMENTS:
            spelled = "#" + hashlib.sha256(spelled.encode()).hexdigest()
        return f"{name}:{spelled}"

    return key_of


def _spell(value: Any) -> str:
    """Not repr(), which may hold an address, leave out a field, or depend on the hash seed."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}({_spell(value.value)})"
    if type(value) in _LITERALS:
        return ascii(value)
    if isinstance(value, str):
        return ascii(str.__str__(value))
    if isinstance(value, _PRINTABLE):
        return f"{type(value).__name__}({value})"
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(_spell, value))}]"
    if isinstance(value, (set, frozenset)):
        return f"set({','.join(sorted(map(_spell, value)))})"
    if isinstance(value, dict):
        return f"{{{','.join(sorted(f'{_spell(k)}:{_spell(v)}' for k, v in value.items()))}}}"
    raise TypeError(f"a {type(value).__name__} cannot be part of a key: give cached() a key=")

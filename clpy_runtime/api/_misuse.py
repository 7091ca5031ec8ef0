"""Name the parameter that was given the wrong kind of Python value.

C's types rule these mistakes out, so the entry points don't look for them. Only when a call has
tripped over one are its arguments compared with its annotations, which costs valid calls nothing.
"""

import inspect
import numbers
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any

from clpy_runtime.api._errors import CLError
from clpy_runtime.core.constants import CL_INVALID_VALUE

_NOUNS = {NoneType: "None", int: "an integer", bool: "True or False", str: "a string"}


class ArgumentError(CLError, TypeError):
    pass


def blame(
    function: Callable[..., Any], args: Sequence[object], kwargs: Mapping[str, object]
) -> ArgumentError | None:
    try:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
    except TypeError:
        return None  # Python's own message about a missing argument is clear.
    annotations = typing.get_type_hints(function)
    for name, value in given.items():
        if not _fits(value, wanted := annotations[name]):
            is_one = _fits([value], wanted)
            found = "a single value; put it in a list" if is_one else _shown(value)
            reason = f"{name} must be {_described(wanted)}, and is {found}"
            if getattr(value, "ndim", 0) and name.endswith("size") and _fits(1, wanted):
                reason += f"; did you mean its .{'shape' if 'work' in name else 'nbytes'}?"
            return ArgumentError(CL_INVALID_VALUE, reason)
    return None


def _is_union(kind: Any) -> bool:
    return typing.get_origin(kind) in (typing.Union, UnionType)


def _fits(value: Any, kind: Any) -> bool:
    origin = typing.get_origin(kind) or kind
    if _is_union(kind):
        return any(_fits(value, each) for each in typing.get_args(kind))
    if origin is Sequence:
        is_list = isinstance(value, Iterable) and getattr(value, "ndim", 1) == 1
        is_list &= not isinstance(value, str | bytes)
        return is_list and all(_fits(each, *typing.get_args(kind)) for each in value)
    if kind in (int, bool):
        return isinstance(value, numbers.Integral) or (
            kind is bool and not hasattr(value, "__len__")
        )
    if kind is Any or not isinstance(origin, type):
        return True
    return isinstance(value, tuple if issubclass(origin, tuple) else origin)


def _described(kind: Any) -> str:
    origin = typing.get_origin(kind) or kind
    if _is_union(kind):
        return " or ".join(map(_described, typing.get_args(kind)))
    if origin is Sequence:
        (item,) = typing.get_args(kind)
        return "a list" if item is Any else f"a list in which each is {_described(item)}"
    return "a function" if origin is Callable else _NOUNS.get(kind) or _with_article(origin)


def _shown(value: object) -> str:
    if isinstance(value, list | tuple) and value:
        kinds = dict.fromkeys(type(each).__name__ for each in value)
        return f"{_with_article(type(value))} of {' and '.join(kinds)}"
    if value is None:
        return "None"
    return "an array" if getattr(value, "ndim", 0) else _with_article(type(value))


def _with_article(kind: type) -> str:
    return f"{'an' if kind.__name__[0] in 'aeioAEIO' else 'a'} {kind.__name__}"

"""Which errors each entry point can return, and why, read from the source of the API's package.

There is no second list to fall out of date. Starting from an entry point, this follows its calls
to the functions beside it, carries constant arguments along, and notes every `CLError(...)`.
"""

import ast
import dis
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any, NamedTuple, Protocol

from clpy_runtime.core.errors import CLError


class EntryPoint(Protocol):
    @property
    def function(self) -> Callable[..., Any]: ...
    @property
    def queries(self) -> Mapping[int, Any]: ...


class PossibleError(NamedTuple):
    code: int
    reason: str  # with "…" for each value that only a real call knows


_UNKNOWN = "…"


@functools.cache
def possible_errors(entry: EntryPoint) -> tuple[PossibleError, ...]:
    """Any call may also return CL_OUT_OF_HOST_MEMORY, which is not listed."""
    functions = [entry.function]
    for query in entry.queries.values():
        getter: Any = query.getter
        loads = (i.argval for i in dis.get_instructions(getter) if i.opname == "LOAD_GLOBAL")
        named = map(getter.__globals__.get, loads)
        functions += filter(_is_ours, named if getter.__name__ == "<lambda>" else [getter])
    return tuple(dict.fromkeys(error for each in functions for error in _follow(each, {})))


def _is_ours(value: object) -> bool:
    value = getattr(value, "__wrapped__", value)
    return isinstance(value, FunctionType) and value.__module__.startswith("clpy_runtime.api.")


@functools.cache
def _steps(function: Any) -> list[ast.Assign | ast.Call]:
    """The function's assignments and calls, in the order in which they finish."""
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    nodes = (node for statement in definition.body for node in ast.walk(statement))
    steps = [node for node in nodes if isinstance(node, ast.Assign | ast.Call)]
    return sorted(steps, key=lambda node: (node.end_lineno, node.end_col_offset))


def _follow(function: Any, arguments: dict[str, object]) -> Iterator[PossibleError]:
    known = (
        function.__globals__ | dict.fromkeys(function.__code__.co_varnames, _UNKNOWN) | arguments
    )
    for step in _steps(function):
        if isinstance(step, ast.Assign):
            _assign(step.targets[0], _value(step.value, known), known)
            continue
        callee = _value(step.func, known)
        values = [_value(argument, known) for argument in step.args]
        if callee is CLError:
            yield PossibleError(*values[:2])
        elif _is_ours(callee):
            parameters = inspect.signature(callee).parameters
            defaults = {name: p.default for name, p in parameters.items() if p.default == ""}
            yield from _follow(
                inspect.unwrap(callee), defaults | dict(zip(parameters, values, strict=False))
            )


def _assign(target: ast.expr, value: object, known: dict[str, Any]) -> None:
    if isinstance(target, ast.Name):
        known[target.id] = value
    elif isinstance(target, ast.Tuple) and isinstance(value, tuple):
        for part, item in zip(target.elts, value, strict=False):
            _assign(part, item, known)


def _value(node: ast.expr, known: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name):
            return known.get(name, _UNKNOWN)
        case ast.FormattedValue(value=inner):
            return _value(inner, known)
        case ast.JoinedStr(values=parts):
            return "".join(str(_value(part, known)) for part in parts)
        case ast.BoolOp(op=ast.Or(), values=[first, second]):
            return _value(first, known) or _value(second, known)
        case ast.Subscript(value=table, slice=key):
            container, index = _value(table, known), _value(key, known)
            if isinstance(container, dict | tuple) and index != _UNKNOWN:
                return container[index]
    return _UNKNOWN

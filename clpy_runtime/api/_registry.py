"""The list of entry points, and the little that happens around every call."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, ParamSpec, TypeVar

from clpy_runtime.api._errors import CLError
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context, ContextObject, report_error

P = ParamSpec("P")
R = TypeVar("R")


class Query(NamedTuple):
    """One row of an info table: the C type of the answer, and how to get it from the object."""

    ctype: str
    getter: Callable[..., Any]


class EntryPoint:
    """One function of the API.

    Every call goes through `call`, which starts as `function`. A tracer puts its own wrapper there,
    and so costs nothing until it does.
    """

    __slots__ = ("call", "function", "name", "public", "queries", "since", "spec")

    def __init__(
        self, function: Callable[..., Any], since: str, spec: str, queries: Mapping[int, Query]
    ) -> None:
        self.name = function.__name__
        self.function = self.call = self.public = function
        self.since = since  # the version of OpenCL that added it
        self.spec = spec  # its section of the API specification
        self.queries = queries

    def report(self, error: CLError, *arguments: object) -> None:
        """Tell the log, and the context of the first argument that has one."""
        for hook in FAILURE_HOOKS:
            hook(self, error)
        error.function = self.name
        owners = (a.context if isinstance(a, ContextObject) else a for a in arguments)
        report_error(next((c for c in owners if isinstance(c, Context)), None), str(error))


ENTRY_POINTS: dict[str, EntryPoint] = {}
FAILURE_HOOKS: list[Callable[[EntryPoint, CLError], None]] = []  # the checker's and the tracer's


def entry_point(
    *, since: str, spec: str, queries: Mapping[int, Query] | None = None
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    def register(function: Callable[P, R]) -> Callable[P, R]:
        entry = ENTRY_POINTS[function.__name__] = EntryPoint(function, since, spec, queries or {})

        @functools.wraps(function)
        def reporting(*args: P.args, **kwargs: P.kwargs) -> R:
            try:
                result: R = entry.call(*args, **kwargs)
            except CLError as error:
                entry.report(error, *args, *kwargs.values())
                raise
            except MemoryError as cause:
                shortage = CLError(CL_OUT_OF_HOST_MEMORY, "the runtime ran out of memory")
                entry.report(shortage, *args, *kwargs.values())
                raise shortage from cause
            return result

        entry.public = reporting
        return reporting

    return register

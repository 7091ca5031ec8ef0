"""The list of entry points, and the little that happens around every call."""

import functools
import importlib
import struct
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple, ParamSpec, TypeVar

from clpy_runtime.api._errors import CLError
from clpy_runtime.core.constants import CL_OUT_OF_HOST_MEMORY
from clpy_runtime.core.context import Context, ContextObject, report_error
from clpy_runtime.core.observers import CHANGE_HOOKS, OBSERVERS, Call

P = ParamSpec("P")
R = TypeVar("R")


class Query(NamedTuple):
    """One row of an info table: the C type of the answer, and how to get it from the object."""

    ctype: str
    getter: Callable[..., Any]


class EntryPoint:
    """One function of the API.

    Every call goes through `call`. That is `function` itself, unless observers have to be told.
    """

    __slots__ = ("call", "function", "name", "public", "queries", "since", "spec")

    def __init__(
        self, function: Callable[..., Any], since: str, spec: str, queries: Mapping[int, Query]
    ) -> None:
        self.name = function.__name__
        self.function = self.public = function
        self.since = since  # the version of OpenCL, or the extension, that added it
        self.spec = spec  # its section of the API specification
        self.queries = queries
        self.route()

    def route(self) -> None:
        self.call: Callable[..., Any] = self._observed if OBSERVERS else self.function

    def _observed(self, *args: object, **kwargs: object) -> Any:
        code, observers = self.function.__code__, OBSERVERS.copy()
        names = code.co_varnames[: code.co_argcount]
        call = Call(self.name, self.spec, dict(zip(names, args, strict=False)) | kwargs)
        for observer in observers:
            observer.calling(call)
        try:
            call.result = self.function(*args, **kwargs)
        except BaseException as error:
            call.error = error
            if isinstance(error, CLError):
                error.function = self.name
            raise
        finally:
            for observer in observers:
                observer.returned(call)
        return call.result

    def report(self, error: CLError, *arguments: object) -> None:
        """Tell the log, and the context of the first argument that has one."""
        _forget_locals(error)
        if not error.function:  # observers haven't heard of it: it arose outside `call`
            error.function = self.name
            call = Call(self.name, self.spec, None)
            call.error = error
            for observer in OBSERVERS.copy():
                observer.returned(call)
        owners = (a.context if isinstance(a, ContextObject) else a for a in arguments)
        report_error(next((c for c in owners if isinstance(c, Context)), None), str(error))


def _forget_locals(error: CLError) -> None:
    """Or a program that keeps the error would keep a command's record, and so its buffers."""
    replaced = error.__context__ if error.__suppress_context__ else None
    own = error.__traceback__ and error.__traceback__.tb_next  # the first frame is still running
    for traceback in (own, own and replaced and replaced.__traceback__):
        while traceback:
            traceback.tb_frame.clear()
            traceback = traceback.tb_next


ENTRY_POINTS: dict[str, EntryPoint] = {}  # It is complete only after `load_extensions`.


def load_extensions() -> ModuleType:
    return importlib.import_module("clpy_runtime.api._on_demand")


def entry_named(name: str) -> EntryPoint | None:
    if name not in ENTRY_POINTS:
        load_extensions()
    return ENTRY_POINTS.get(name)


def _route_calls() -> None:
    for entry in ENTRY_POINTS.values():
        entry.route()


CHANGE_HOOKS.append(_route_calls)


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
            except (TypeError, ValueError, AttributeError, struct.error):
                from clpy_runtime.api._misuse import blame  # It is slow to import.

                if not (mistake := blame(function, args, kwargs)):
                    raise
                entry.report(mistake, *args, *kwargs.values())
                raise mistake from None
            return result

        entry.public = reporting
        return reporting

    return register

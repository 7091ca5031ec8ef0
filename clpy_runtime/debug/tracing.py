"""`clpy trace`: print each call as it returns, with its arguments put back into words."""

import os
import reprlib
import struct
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TextIO

from clpy_runtime.core import constants
from clpy_runtime.core.address import Address
from clpy_runtime.core.commands import After, Command, Execution
from clpy_runtime.core.errors import CLError
from clpy_runtime.core.kernel import SCALAR_CODES, Kernel
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import CLObject
from clpy_runtime.core.observers import Call, Observer
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.debug.timeline import JOURNAL_VARIABLE, Recorder

_ENUMERANTS = frozenset(
    {"param_name", "buffer_create_type", "image_type", "addressing_mode", "filter_mode"}
    | {"properties", "sema_props", "image_format"}
)
_STATUSES = ("CL_COMPLETE", "CL_RUNNING", "CL_SUBMITTED", "CL_QUEUED")
_FLAG_PREFIXES = {
    "flags": "CL_MEM_",
    "map_flags": "CL_MAP_",
    "migration_flags": "CL_MIGRATE_",
    "device_type": "CL_DEVICE_TYPE_",
    "properties": "CL_QUEUE_",
}
_ANSWERED_LIKE = {  # a query, and a parameter that takes the same kind of value
    "CL_DEVICE_TYPE": "device_type",
    "CL_MEM_FLAGS": "flags",
    "CL_QUEUE_PROPERTIES": "properties",
    "CL_EVENT_COMMAND_EXECUTION_STATUS": "execution_status",
    **dict.fromkeys(
        ("CL_MEM_TYPE", "CL_EVENT_COMMAND_TYPE", "CL_MEM_ALLOC_TYPE_INTEL"), "image_type"
    ),
}
_MOST_ITEMS = 8
_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 60


def start_from_environment() -> None:
    target = os.environ["CLPY_TRACE"]
    output = sys.stderr
    if target not in ("1", "on"):
        try:  # it stays open for as long as calls may come
            output = open(target, "a", encoding="utf-8", errors="replace")  # noqa: SIM115
        except OSError as error:
            print(f"clpy: tracing to standard error instead: {error}", file=sys.stderr)
    journal = os.environ.get(JOURNAL_VARIABLE)
    Tracer(output, Recorder(journal) if journal else None).start()


class _Before(NamedTuple):
    """A call may change its arguments, or destroy them."""

    words: str
    references: dict[CLObject, int]
    time: int


class Tracer(Observer):
    def __init__(self, output: TextIO, recorder: Recorder | None = None) -> None:
        self._output = output
        self._recorder = recorder
        self._before: dict[Call, _Before] = {}

    def calling(self, call: Call) -> None:
        arguments = call.arguments or {}
        objects = (each for each in arguments.values() if isinstance(each, CLObject))
        words = ", ".join(_arguments(call.name, arguments))
        references = {each: each.references for each in objects}
        self._before[call] = _Before(words, references, time.perf_counter_ns())

    def returned(self, call: Call) -> None:
        outcome = _outcome(call)
        if call.arguments is None:
            self._write(f"{call.name}(...) {outcome}")
            return
        words, references, started = self._before.pop(call)
        changes = [_change(each, before) for each, before in references.items()]
        self._write(" ".join([f"{call.name}({words})", outcome, *filter(None, changes)]))
        if self._recorder:
            self._recorder.returned(call, started, f"{words} {outcome}")

    def submitted(
        self, queue: CommandQueue, command: Command, after: After, execution: Execution
    ) -> None:
        if self._recorder:
            self._recorder.submitted(queue, command, after, execution)

    def member_started(self, queue: CommandQueue, launch: Launch, execution: Execution) -> None:
        if launch.setup.info.is_block:  # The first launch is there already, as the whole family.
            self.submitted(queue, launch, (), execution)

    def _write(self, line: str) -> None:
        self._output.write(line + "\n")
        self._output.flush()


def _outcome(call: Call) -> str:
    if isinstance(call.error, CLError):
        return f"= {name_of(call.error.code)}: {call.error.reason}"
    return "was interrupted" if call.error else f"= {_result(call.result, call.arguments or {})}"


def _change(each: CLObject, before: int) -> str:
    if each.references == before:
        return ""
    fate = "" if each.references else ", still in use" if each.alive else ", gone"
    return f"[{_value(each)}: references {before} -> {each.references}{fate}]"


def _result(result: object, arguments: Mapping[str, Any]) -> str:
    query = name_of(arguments["param_name"]) if _is_query(arguments) else ""
    if isinstance(result, int) and query in _ANSWERED_LIKE:
        return _argument(_ANSWERED_LIKE[query], result)
    if result is None and not query:
        return "CL_SUCCESS"
    return repr(result) if isinstance(result, CLObject) else _value(result)


def _is_query(arguments: Mapping[str, Any]) -> bool:
    return "param_name" in arguments and "param_value" not in arguments


def _arguments(function: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    for name, value in arguments.items():
        if name == "arg_value" and isinstance(value, bytes):
            text = _kernel_argument(arguments.get("kernel"), arguments.get("arg_index"), value)
        elif name == "flags" and "Migrate" in function:
            text = _argument("migration_flags", value)
        else:
            text = _argument(name, value)
        yield f"{name}={text}"


def _argument(name: str, value: object) -> str:
    if isinstance(value, int) and name in _FLAG_PREFIXES:
        return _flags(value, _FLAG_PREFIXES[name])
    if isinstance(value, int) and name in ("execution_status", "command_exec_callback_type"):
        return _STATUSES[value] if 0 <= value < len(_STATUSES) else str(value)
    return _value(value, name_of if name in _ENUMERANTS else str)


def _flags(value: int, prefix: str) -> str:
    every = reversed(vars(constants).items())  # An extension's flags of the same values come later.
    named = {v: k for k, v in every if k.startswith(prefix) and v > 0}
    if value in named and value.bit_count() > 2:  # CL_DEVICE_TYPE_ALL
        return named[value]
    bits = [1 << index for index in range(64) if value >> index & 1]
    return "|".join(named.get(bit, hex(bit)) for bit in bits) or "0"


def _kernel_argument(kernel: object, index: Any, data: bytes) -> str:
    arg = kernel.args.get(index) if isinstance(kernel, Kernel) else None
    if not arg or arg.element not in SCALAR_CODES or len(data) != arg.size:
        return _value(data)
    numbers = struct.unpack_from(f"={arg.components}{SCALAR_CODES[arg.element]}", data)
    text = ", ".join(f"{each:.7g}" if isinstance(each, float) else str(each) for each in numbers)
    return f"({arg.type_name})({text})"


def _value(value: Any, number: Callable[[int], str] = str) -> str:
    match value:
        case None:
            return "NULL"
        case Kernel():
            return f"Kernel#{value.number}:{value.name}"
        case CLObject():
            return f"{type(value).__name__}#{value.number}"
        case Address():
            return hex(value)
        case int():
            return number(value)
        case list() | tuple():
            items = [_value(each, number) for each in value[:_MOST_ITEMS]]
            return f"[{', '.join(items + ['...'] * (len(value) > _MOST_ITEMS))}]"
    if getattr(value, "ndim", 0) and hasattr(value, "dtype"):
        return f"{value.dtype}{list(value.shape)}"
    return "<callback>" if callable(value) else _brief.repr(value)

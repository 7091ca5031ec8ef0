"""Device-side enqueue: commands, their events, and ranges. See `contract/outbox.py`.

The functions that take a block have no table: each front end checks them, and calls these.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from clpy_runtime.compiler.contract import outbox
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I1, I32, I64, PTR, Access, Const, Value
from clpy_runtime.compiler.language.builtins.form import Form, Instance, Table, WholeLowering
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.builtins.own_memory import Object, call_library, copy_out, poke
from clpy_runtime.compiler.language.builtins.pipes import is_valid
from clpy_runtime.compiler.language.library import PREFIX

# These have the values that SPIR-V from clang expects.
_CODES = {
    "SUCCESS": 0,
    "ENQUEUE_FAILURE": -101,
    "INVALID_QUEUE": -102,
    "INVALID_NDRANGE": -160,
    "INVALID_EVENT_WAIT_LIST": -57,
    "DEVICE_QUEUE_FULL": -161,
    "INVALID_ARG_SIZE": -51,
    "EVENT_ALLOCATION_FAILURE": -100,
    "OUT_OF_RESOURCES": -5,
}
_FLAGS = ("NO_WAIT", "WAIT_KERNEL", "WAIT_WORK_GROUP")
_STATUSES = ("COMPLETE", "RUNNING", "SUBMITTED", "QUEUED")
MACROS = {
    **{f"CLK_{name}": f"({code})" for name, code in _CODES.items()},
    **{f"CLK_ENQUEUE_FLAGS_{name}": str(number) for number, name in enumerate(_FLAGS)},
    **{f"CL_{name}": str(number) for number, name in enumerate(_STATUSES)},
    "CLK_PROFILING_COMMAND_EXEC_TIME": "1",
    "CLK_NULL_QUEUE": "((queue_t)0)",
    "CLK_NULL_EVENT": "((clk_event_t)0)",
}

_WORD = I64.size
_ZERO, _ONE = Const(I64, 0), Const(I64, 1)
_EVENT_ACCESS = Access("generic", _WORD)
_Refuse = Callable[[Value, str], None]  # If the condition holds, the command fails with that code.


class Events(NamedTuple):
    """What a command waits for, and where to put its own event. The pointers may be null."""

    waits: Value  # how many
    wait_list: Value
    returned: Value


class Block(NamedTuple):
    kernel: str  # its name; see `outbox.describe_block`
    captured: Object
    range: Parts
    local_sizes: Sequence[Value]


def enqueue(b: Builder, queue: Value, events: Events | None, block: Block | None) -> Value:
    """Enqueue a block, or else a marker. Gives CLK_SUCCESS or an error.

    A command never starts before the launch that enqueued it has ended, which meets every flag.
    """
    with b.block((I32,)) as whole:

        def refuse(condition: Value, name: str) -> None:
            with b.when(condition):
                explains = b.op("ne", _setting(b, "explains"), 0)
                code = Const(I32, _CODES[name])
                b.break_(whole, (b.select(explains, code, _CODES["ENQUEUE_FAILURE"]),))

        refuse(b.not_(is_valid(b, queue)), "INVALID_QUEUE")
        words = _block_words(b, block, refuse) if block else []
        count = _check_wait_list(b, events, refuse) if events else _ZERO
        if not block:
            refuse(b.op("eq", count, 0), "INVALID_EVENT_WAIT_LIST")

        captured = block.captured.size if block else 0
        fixed = outbox.MESSAGE.size + len(words) * _WORD + captured + -captured % _WORD
        size = b.op("add", b.op("mul", count, _WORD), fixed)
        message = _call(b, "outbox_add", size, Const(I32, False))
        refuse(b.op("eq", message, 0), "DEVICE_QUEUE_FULL")
        _put(b, b.op("add", message, 2 * _WORD), [_ZERO, count])
        if events:
            _put_events(b, message, events, count, refuse)
        rest = b.op("add", b.op("add", message, outbox.MESSAGE.size), b.op("mul", count, _WORD))
        _put(b, rest, words)
        if block:
            copy_out(b, b.op("add", rest, len(words) * _WORD), block.captured)
        poke(b, message, Const(I64, outbox.block_id(block.kernel) if block else outbox.MARKER))
        b.break_(whole, (Const(I32, _CODES["SUCCESS"]),))
    return whole.results[0]


def _call(b: Builder, name: str, *args: Value) -> Value:
    return call_library(b, name, I64, b.work_item("outbox"), *args)


def _ask(b: Builder, name: str, *args: Value) -> Value:
    return call_library(b, name, I1, b.work_item("outbox"), *args)


def _setting(b: Builder, field: str) -> Value:
    offset = outbox.Outbox._fields.index(field) * _WORD
    return call_library(b, "peek_i64", I64, b.op("add", b.work_item("outbox"), offset))


def _put(b: Builder, address: Value, words: Parts) -> None:
    for index, word in enumerate(words):
        poke(b, b.op("add", address, index * _WORD), word)


def _block_words(b: Builder, block: Block, refuse: _Refuse) -> Parts:
    range = _completed(b, block.range)
    refuse(b.op("ult", 2, b.op("sub", range[0], 1)), "INVALID_NDRANGE")
    items: Value = _ONE
    group_items: Value = _ONE
    for offset, size, local in zip(range[1:4], range[4:7], range[7:], strict=True):
        holds = _ask(b, "range_is_valid", offset, size, local, items, group_items)
        refuse(b.not_(holds), "INVALID_NDRANGE")
        items, group_items = b.op("mul", items, size), b.op("mul", group_items, local)
    sizes = [b.resize(each, I64) for each in block.local_sizes]
    total: Value = _ZERO
    for size in sizes:
        refuse(b.op("eq", size, 0), "INVALID_ARG_SIZE")
        total = b.op("uadd_sat", total, size)
        refuse(b.op("ult", _setting(b, "most_local_bytes"), total), "OUT_OF_RESOURCES")
    return [*range, *sizes]


def _listed(b: Builder, events: Events, index: Value) -> Value:
    return b.load(b.offset(events.wait_list, index, _WORD), I64, _EVENT_ACCESS)[0]


def _check_wait_list(b: Builder, events: Events, refuse: _Refuse) -> Value:
    count, is_null = b.resize(events.waits, I64), b.op("eq", events.wait_list, Const(PTR, 0))
    refuse(b.op("xor", b.op("eq", count, 0), is_null), "INVALID_EVENT_WAIT_LIST")
    with b.count(_ZERO, count) as index:
        refuse(b.not_(is_valid_event(b, _listed(b, events, index))), "INVALID_EVENT_WAIT_LIST")
    return count


def _put_events(b: Builder, message: Value, events: Events, count: Value, refuse: _Refuse) -> None:
    """The list is read first, since the new event may be stored over one of its entries."""
    first = b.op("add", message, outbox.MESSAGE.size)
    with b.count(_ZERO, count) as index:
        poke(b, b.op("add", first, b.op("mul", index, _WORD)), _listed(b, events, index))
    with b.when(b.op("ne", events.returned, Const(PTR, 0))):
        event = _call(b, "event_create", Const(I32, False))
        refuse(b.op("eq", event, 0), "EVENT_ALLOCATION_FAILURE")
        poke(b, b.op("add", message, 2 * _WORD), event)
        b.store(events.returned, [event], _EVENT_ACCESS)


# Ranges


def build_range(offset: Parts, size: Parts, local_size: Parts) -> Parts:
    """An `ndrange_t`. What is empty, or beyond its dimensions, is 0."""
    padded = ([*each, *[_ZERO] * 3][:3] for each in (offset, size, local_size))
    return [Const(I64, len(size)), *(part for each in padded for part in each)]


def _completed(b: Builder, range: Parts) -> Parts:
    """The same range in all three dimensions, and with a local size."""
    dimensions = b.op("and", range[0], 0xFFFF_FFFF)  # In SPIR-V the rest of the word is padding.
    offsets, sizes, locals = [], [], []
    items: Value = _ONE
    for axis in (0, 1, 2):
        exists = b.op("ult", axis, dimensions)
        offsets.append(b.select(exists, range[1 + axis], 0))
        sizes.append(b.select(exists, range[4 + axis], 1))
        asked = b.select(exists, range[7 + axis], 1)
        locals.append(call_library(b, "range_local_size", I64, sizes[-1], asked, items))
        items = b.op("mul", items, locals[-1])
    return [dimensions, *offsets, *sizes, *locals]


def sub_group_size(b: Builder) -> Value:
    """That of every block."""
    return b.resize(_setting(b, "sub_group_size"), I32)


def preferred_multiple(b: Builder) -> Value:
    return b.resize(_setting(b, "preferred_multiple"), I32)


def sub_group_count(b: Builder, range: Parts) -> Value:
    x, y, z = _completed(b, range)[7:]
    items, size = b.resize(b.op("mul", b.op("mul", x, y), z), I32), sub_group_size(b)
    return b.op("udiv", b.op("add", items, b.op("sub", size, 1)), size)


def _range(dimensions: int, b: Builder, g: Instance, *args: Parts) -> Parts:
    if dimensions > 1:
        args = tuple(b.load(arg[0], I64, g.access(n), dimensions) for n, arg in enumerate(args))
    offset, size, local_size = args if len(args) == 3 else ((), *args, ())[:3]
    return build_range(offset, size, local_size)


# Events


def default_queue(b: Builder) -> Value:
    return _setting(b, "default_queue")


def create_user_event(b: Builder) -> Value:
    return _call(b, "event_create", Const(I32, True))


def is_valid_event(b: Builder, event: Value) -> Value:
    return _ask(b, "event_is_valid", event)


def retain_event(b: Builder, event: Value) -> None:
    _ask(b, "event_add_references", event, _ONE)


def release_event(b: Builder, event: Value) -> None:
    with b.when(_ask(b, "event_add_references", event, Const(I64, -1))):
        _note(b, outbox.RELEASED, event, _ZERO)


def set_user_event_status(b: Builder, event: Value, status: Value) -> None:
    with b.when(_ask(b, "event_mark_set", event)):
        _note(b, outbox.SET_STATUS, event, b.resize(status, I64, signed=True))


def capture_times(b: Builder, event: Value, name: Value, target: Value) -> None:
    """If the command has yet to end, the runtime stores the times again when it does."""
    has_ended = _ask(b, "event_has_ended", event)
    times = [_call(b, "event_time", event, Const(I32, which)) for which in (0, 1)]
    b.store(target, times, Access("global", _WORD))
    with b.when(b.not_(has_ended)):
        _note(b, outbox.CAPTURE_TIMES, event, b.cast("bitcast", target, I64))


def _note(b: Builder, kind: int, event: Value, value: Value) -> None:
    b.call(f"{PREFIX}outbox_note", (b.work_item("outbox"), Const(I64, kind), event, value))


def _marker(b: Builder, queue: Value, *events: Value) -> Value:
    return enqueue(b, queue, Events(*events), None)


def _forms(signatures: str, lower: WholeLowering) -> list[Form]:
    return [Form(each, lower, since=(2, 0)) for each in signatures.split(";")]


def _scalar(signature: str, function: Callable[..., Value | None]) -> list[Form]:
    def lower(b: Builder, g: Instance, *args: Parts) -> Parts:
        result = function(b, *[arg[0] for arg in args])
        return [result] if result else []

    return _forms(signature, lower)


def _range_forms(dimensions: int) -> list[Form]:
    sizes = "size_t" if dimensions == 1 else "generic const size_t*"
    signatures = (f"ndrange_t({', '.join([sizes] * count)})" for count in (1, 2, 3))
    return _forms(";".join(signatures), partial(_range, dimensions))


TABLE: Table = {
    **{f"ndrange_{dimensions}D": _range_forms(dimensions) for dimensions in (1, 2, 3)},
    "get_default_queue": _scalar("queue_t()", default_queue),
    "enqueue_marker": _scalar(
        "int(queue_t, uint, generic const clk_event_t*, generic clk_event_t*)", _marker
    ),
    "create_user_event": _scalar("clk_event_t()", create_user_event),
    "is_valid_event": _scalar("bool(clk_event_t)", is_valid_event),
    "retain_event": _scalar("void(clk_event_t)", retain_event),
    "release_event": _scalar("void(clk_event_t)", release_event),
    "set_user_event_status": _scalar("void(clk_event_t, int)", set_user_event_status),
    "capture_event_profiling_info": _scalar("void(clk_event_t, int, global void*)", capture_times),
}

"""The pipe functions. `library/pipes.cl` explains the ring that they work on.

Most take a pipe of any type, so they have no table: each front end checks them, and calls these.
A `scope` is "work_item", "sub_group" or "work_group".
"""

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, I64, Const, Value
from clpy_runtime.compiler.language.builtins import collectives
from clpy_runtime.compiler.language.builtins.form import Form, Table
from clpy_runtime.compiler.language.builtins.own_memory import (
    Object,
    call_library,
    copy_in,
    copy_out,
)
from clpy_runtime.compiler.language.builtins.work_item import local_linear_id
from clpy_runtime.compiler.language.library import PREFIX

MACROS = {"CLK_NULL_RESERVE_ID": "((reserve_id_t)0)"}


def transfer(b: Builder, pipe: Value, packet: Object, *, reads: bool) -> Value:
    """Read or write the next packet. Gives 0, or -1 if the pipe is empty or full."""
    fits = b.op("ule", packet.size, call_library(b, "pipe_packet_size", I32, pipe))
    reservation = reserve(b, "work_item", pipe, b.resize(fits, I32), reads=reads)
    status = transfer_reserved(b, pipe, reservation, Const(I32, 0), packet, reads=reads)
    commit(b, "work_item", pipe, reservation)
    return status


def transfer_reserved(
    b: Builder, pipe: Value, reservation: Value, index: Value, packet: Object, *, reads: bool
) -> Value:
    size = Const(I32, packet.size)
    address = call_library(b, "pipe_packet", I64, pipe, reservation, index, size)
    with b.when(b.op("ne", address, 0)):
        if reads:
            copy_in(b, packet, address)
        else:
            copy_out(b, address, packet)
    return b.cast("sext", b.op("eq", address, 0), I32)


def reserve(b: Builder, scope: str, pipe: Value, count: Value, *, reads: bool) -> Value:
    """In a group, the first work-item reserves for all."""
    if scope == "work_item":
        return call_library(b, "pipe_reserve", I64, pipe, Const(I32, reads), count)
    with b.block((I64,)) as own:
        with b.when(_is_first(b, scope)):
            b.break_(own, (reserve(b, "work_item", pipe, count, reads=reads),))
        b.break_(own, (Const(I64, 0),))
    is_whole = scope == "work_group"
    combine = collectives.work_group_combine if is_whole else collectives.combine_sub_group
    return combine(b, "reduce", "or", own.results[0])


def commit(b: Builder, scope: str, pipe: Value, reservation: Value) -> None:
    """In a group, the first work-item commits once all have finished with the packets."""
    if scope == "work_item":
        b.call(f"{PREFIX}pipe_commit", (pipe, reservation))
        return
    if scope == "work_group":  # It orders no memory of the program's, so it has no flags.
        b.effect("barrier", (Const(I32, 0),))
    else:
        collectives.meet(b)
    with b.when(_is_first(b, scope)):
        commit(b, "work_item", pipe, reservation)


def _is_first(b: Builder, scope: str) -> Value:
    number = local_linear_id(b) if scope == "work_group" else b.work_item("sub_group_local_id")
    return b.op("eq", number, 0)


def packet_count(b: Builder, pipe: Value) -> Value:
    return call_library(b, "pipe_count", I32, pipe)


def capacity(b: Builder, pipe: Value) -> Value:
    return call_library(b, "pipe_capacity", I32, pipe)


def is_valid(b: Builder, handle: Value) -> Value:
    """Our null handles are 0. Those in SPIR-V from clang may have all bits set instead."""
    return b.op("ult", 1, b.op("add", handle, 1))


TABLE: Table = {
    "is_valid_reserve_id": [
        Form("bool(reserve_id_t)", lambda b, g, handle: [is_valid(b, *handle)], since=(2, 0))
    ],
}

"""Pipes. A pipe's type doesn't say what it carries, so each instruction gives a packet's size."""

from functools import partial

from clpy_runtime.compiler.frontends.spirv.binary import Instruction, MalformedError
from clpy_runtime.compiler.frontends.spirv.context import Context, Table
from clpy_runtime.compiler.frontends.spirv.groups import scope_of
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.frontends.spirv.pointers import sized_object
from clpy_runtime.compiler.ir.nodes import Value
from clpy_runtime.compiler.language.builtins import pipes
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import RESERVE_ID, UINT, Pipe

_ACCESS = {"Read": "read_only", "Write": "write_only"}


def _pipe(cx: Context, id: int, verb: str = "") -> Value:
    type, parts = cx.value(id)
    if not isinstance(type, Pipe) or _ACCESS.get(verb, type.access) != type.access:
        needed = f"{_ACCESS[verb]} pipe" if verb else "pipe"
        raise MalformedError(f"%{id} must be a {needed}, but has the type '{type}'")
    return parts[0]


def _transfer(verb: str, cx: Context, inst: Instruction) -> Parts:
    pipe, packet = _pipe(cx, inst.word(0), verb), sized_object(cx, *inst.words(3, 1))
    return [pipes.transfer(cx.b, pipe, packet, reads=verb == "Read")]


def _transfer_reserved(verb: str, cx: Context, inst: Instruction) -> Parts:
    pipe, packet = _pipe(cx, inst.word(0), verb), sized_object(cx, *inst.words(3, 3))
    reservation = cx.handle(inst.word(1), RESERVE_ID)
    (index,) = cx.integer(inst.word(2), UINT).parts
    return [pipes.transfer_reserved(cx.b, pipe, reservation, index, packet, reads=verb == "Read")]


def _scope_and_operands(cx: Context, inst: Instruction) -> tuple[str, list[int]]:
    if inst.name.startswith("Group"):
        return scope_of(cx, inst), inst.words(2, 1)
    return "work_item", inst.words(2)


def _reserve(verb: str, cx: Context, inst: Instruction) -> Parts:
    scope, (pipe, packets) = _scope_and_operands(cx, inst)
    (count,) = cx.integer(packets, UINT).parts
    return [pipes.reserve(cx.b, scope, _pipe(cx, pipe, verb), count, reads=verb == "Read")]


def _commit(verb: str, cx: Context, inst: Instruction) -> Parts:
    scope, (pipe, reservation) = _scope_and_operands(cx, inst)
    pipes.commit(cx.b, scope, _pipe(cx, pipe, verb), cx.handle(reservation, RESERVE_ID))
    return ()


TABLE: Table = {
    **{
        name.format(verb): partial(handler, verb)
        for verb in _ACCESS
        for name, handler in {
            "{}Pipe": _transfer,
            "Reserved{}Pipe": _transfer_reserved,
            "Reserve{}PipePackets": _reserve,
            "GroupReserve{}PipePackets": _reserve,
            "Commit{}Pipe": _commit,
            "GroupCommit{}Pipe": _commit,
        }.items()
    },
    "IsValidReserveId": lambda cx, inst: call(cx, "is_valid_reserve_id", cx.value(inst.word(0))),
    "GetNumPipePackets": lambda cx, inst: [pipes.packet_count(cx.b, _pipe(cx, inst.word(0)))],
    "GetMaxPipePackets": lambda cx, inst: [pipes.capacity(cx.b, _pipe(cx, inst.word(0)))],
}

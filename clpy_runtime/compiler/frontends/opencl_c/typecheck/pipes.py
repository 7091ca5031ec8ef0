"""Check calls to the pipe functions, whose signatures follow from the type of the pipe."""

import re
from collections.abc import Sequence

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import builtin_calls, conversions
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import Access
from clpy_runtime.compiler.language.builtins import pipes
from clpy_runtime.compiler.language.builtins.overload import Overload, Parts
from clpy_runtime.compiler.language.builtins.own_memory import Object
from clpy_runtime.compiler.language.ctype import INT, RESERVE_ID, UINT, VOID, Pipe, Pointer

_QUERIES = {"get_pipe_num_packets": pipes.packet_count, "get_pipe_max_packets": pipes.capacity}
_NAME = re.compile(r"(?:(?:(work_group|sub_group)_)?(reserve|commit)_)?(read|write)_pipe")


def is_function(name: str) -> bool:
    return name in _QUERIES or bool(_NAME.fullmatch(name))


def check(cx: Context, at: Token, args: list[Expression]) -> Expression:
    if not (args and isinstance(pipe := args[0].type, Pipe)):
        raise SourceError(at, f"the first argument of '{at.value}' must be a pipe")
    overload = _overload(at, pipe, args)
    if len(args) != len(overload.params):
        count = len(overload.params)
        raise SourceError(at, f"'{at.value}' takes {count} argument(s), not {len(args)}")
    return builtin_calls.call_overload(cx, at, at.value, overload, args)


def _overload(at: Token, pipe: Pipe, args: list[Expression]) -> Overload:
    if not (words := _NAME.fullmatch(at.value)):
        query = _QUERIES[at.value]
        return Overload((pipe,), UINT, lambda b, given: [query(b, *given[0])])
    scope, action, direction = words[1] or "work_item", words[2], words[3]
    if pipe.access != f"{direction}_only":
        raise SourceError(at, f"'{at.value}' needs a {direction}_only pipe, not a '{pipe}'")
    reads = direction == "read"

    def reserve(b: Builder, given: Sequence[Parts]) -> Parts:
        return [pipes.reserve(b, scope, given[0][0], given[1][0], reads=reads)]

    def commit(b: Builder, given: Sequence[Parts]) -> Parts:
        pipes.commit(b, scope, given[0][0], given[1][0])
        return ()

    if action == "reserve":
        return Overload((pipe, UINT), RESERVE_ID, reserve)
    if action == "commit":
        return Overload((pipe, RESERVE_ID), VOID, commit)
    return _transfer(at, pipe, args, reads=reads)


def _transfer(at: Token, pipe: Pipe, args: list[Expression], *, reads: bool) -> Overload:
    if len(args) not in (2, 4):
        raise SourceError(at, f"'{at.value}' takes 2 or 4 arguments, not {len(args)}")
    pointer = args[-1].type
    if not (
        isinstance(pointer, Pointer) and conversions.same_type(pointer.target.type, pipe.packet)
    ):
        message = f"'{at.value}' needs a pointer to '{pipe.packet}', not '{pointer}'"
        raise SourceError(args[-1].at, message)
    target = pointer.target
    if reads and (target.const or target.space == "constant"):
        raise SourceError(args[-1].at, f"'{at.value}' cannot store a packet through '{pointer}'")
    access = Access(target.space, target.align, target.volatile)

    def lower(b: Builder, given: Sequence[Parts]) -> Parts:
        ring, *reserved, place = (each[0] for each in given)
        packet = Object(place, access, pipe.packet.size)
        if not reserved:
            return [pipes.transfer(b, ring, packet, reads=reads)]
        reservation, index = reserved
        return [pipes.transfer_reserved(b, ring, reservation, index, packet, reads=reads)]

    return Overload((pipe, *(RESERVE_ID, UINT)[: len(args) - 2], pointer), INT, lower)

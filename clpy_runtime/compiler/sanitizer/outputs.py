"""Which of its buffers a kernel writes, and which bytes the host may expect to be defined."""

import re
from collections.abc import Iterator, Sequence

from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo
from clpy_runtime.compiler.ir.match import access_size
from clpy_runtime.compiler.ir.nodes import Op
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import Array, CType, Record, Vector
from clpy_runtime.compiler.sanitizer.flow import Flow
from clpy_runtime.compiler.sanitizer.instrument import Survey, indexed_size
from clpy_runtime.compiler.sanitizer.records import (
    FIRST_ARGUMENT,
    IF_COMPUTED,
    IF_COPIED,
    IF_UNWRITTEN,
    Output,
)

_ALWAYS = IF_COMPUTED | IF_COPIED | IF_UNWRITTEN
_UNKNOWN_LAYOUT = bytes([IF_COMPUTED])
_LARGEST_LAYOUT = 1 << 16
_FILLER = re.compile(r"_*(pad|padding|reserved|unused|dummy|spare|filler|align)(_\w*|\d*)", re.I)
_BUILT_IN_POINTER = re.compile(r"([a-z]+)(\d*)\*")


def find_outputs(
    survey: Survey, kernel: KernelInfo, flow: Flow, types: Sequence[CType]
) -> list[Output]:
    """`types` are those of the kernel's parameters, or none if the source is not at hand."""
    outputs = []
    for index, arg in enumerate(kernel.args):
        own = flow.writes_through(FIRST_ARGUMENT + index)
        if arg.kind == "buffer" and FIRST_ARGUMENT + index in flow.granules:
            pointer = types[index] if types else None
            type = pointer.target.type if isinstance(pointer, ctype.Pointer) else _named_type(arg)
            is_list = not own or any(map(flow.depends_on_data, own))
            layout = _layout(type, own, is_list=is_list)
            first = min((each.location for each in own if each.location), default=None)
            outputs.append(Output(index, layout, survey.spot(first)))
    return outputs


def _named_type(arg: ArgInfo) -> CType:
    match = _BUILT_IN_POINTER.fullmatch(arg.type_name)
    if not match or match[1] not in ctype.SCALARS:
        return ctype.VOID
    return ctype.vector(ctype.SCALARS[match[1]], int(match[2] or 1))


def _layout(type: CType, writes: Sequence[Op], *, is_list: bool) -> bytes:
    """A list is filled at places that depend on data, and so nobody expects it to be full."""
    is_recast = any(
        indexed_size(each.args[0]) not in (0, type.size, access_size(each)) for each in writes
    )
    if not 0 < type.size <= _LARGEST_LAYOUT or (is_recast and not isinstance(type, Record)):
        return _UNKNOWN_LAYOUT
    layout = bytearray(_UNKNOWN_LAYOUT * type.size)
    for start, size, matters in _pieces(type, 0, _ALWAYS & ~(IF_UNWRITTEN * is_list)):
        layout[start : start + size] = bytes([matters]) * size
    return bytes(layout)


def _pieces(type: CType, start: int, matters: int) -> Iterator[tuple[int, int, int]]:
    """Programs leave the end of an array unused, and a part of a union or a vector."""
    if isinstance(type, Array):
        if type.length:
            yield from _pieces(type.element, start, matters)
    elif isinstance(type, Record):
        members = [each for each in type.members or () if not _FILLER.fullmatch(each.name or "")]
        if type.keyword == "union":
            yield start, min(type.size, 1), matters
        else:
            for member in members:
                yield from _pieces(member.type.type, start + member.offset, matters)
    elif isinstance(type, Vector):
        yield start, type.element.size * type.length, matters & ~IF_UNWRITTEN
        yield start, type.element.size, matters
    else:
        yield start, type.size, matters

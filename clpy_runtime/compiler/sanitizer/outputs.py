"""Which of its buffers a kernel writes, and which of their bytes the host may expect to be defined.

Pointers and indices are followed through the whole kernel at once, with no regard for order. That
can only make more buffers seem written, and fewer bytes expected.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_

from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo
from clpy_runtime.compiler.ir.match import access_size
from clpy_runtime.compiler.ir.nodes import PTR, Construct, Function, Jump, Loop, Op, Value, walk
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import Array, CType, Record, Vector
from clpy_runtime.compiler.sanitizer.instrument import Survey, action_of, indexed_size
from clpy_runtime.compiler.sanitizer.records import (
    IF_COMPUTED,
    IF_COPIED,
    IF_UNWRITTEN,
    Output,
)

# Where a value may come from, as a set of bits. Those of the kernel's arguments follow these.
_DATA, _ANY_POINTER, _FIRST_ARGUMENT = 1, 2, 4

_ALWAYS = IF_COMPUTED | IF_COPIED | IF_UNWRITTEN
_UNKNOWN_LAYOUT = bytes([IF_COMPUTED])
_LARGEST_LAYOUT = 1 << 16
_FILLER = re.compile(r"_*(pad|padding|reserved|unused|dummy|spare|filler|align)(_\w*|\d*)", re.I)
_BUILT_IN_POINTER = re.compile(r"([a-z]+)(\d*)\*")


def find_outputs(
    survey: Survey, kernel: KernelInfo, flow: "Flow", types: Sequence[CType]
) -> list[Output]:
    """`types` are those of the kernel's parameters, or none if the source is not at hand."""
    outputs = []
    for index, arg in enumerate(kernel.args):
        own = flow.writes_through(_FIRST_ARGUMENT << index)
        if arg.kind == "buffer" and (own or flow.writes_through(_ANY_POINTER)):
            pointer = types[index] if types else None
            type = pointer.target.type if isinstance(pointer, ctype.Pointer) else _named_type(arg)
            is_list = not own or any(flow.sources[each.args[0]] & _DATA for each in own)
            layout = _layout(type, own, is_list=is_list)
            first = min((each.location for each in own if each.location), default=None)
            outputs.append(Output(index, layout, survey.spot(first)))
    return outputs


class Flow:
    def __init__(self, kernel: KernelInfo, functions: Mapping[str, Function]) -> None:
        self._functions = functions
        self._writes: list[Op] = []
        self._reads: list[Op] = []
        self._edges: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self.sources: defaultdict[Hashable, int] = defaultdict(int)
        opaque: list[Value] = []
        for function in functions.values():
            pointers = PrivatePointers(function)
            for op in walk([function.body]):
                opaque += self._connect(op, pointers)
        for value in opaque:
            self.spread(value, _ANY_POINTER if value.type is PTR else _DATA)
        params = iter(functions[kernel.name].params)
        for index, arg in enumerate(kernel.args):
            param, *_ = (next(params) for _ in range(arg.components))
            if arg.kind == "buffer":
                self.spread(param, _FIRST_ARGUMENT << index)

    def reads_of_inputs(self) -> set[Op]:
        """Those that only reach arguments through which nothing is written."""
        written = reduce(or_, (self.sources[each.args[0]] for each in self._writes), 0)
        sources = ((each, self.sources[each.args[0]] & ~_DATA) for each in self._reads)
        return {each for each, own in sources if own and not own & (written | _ANY_POINTER)}

    def writes_through(self, source: int) -> list[Op]:
        return [each for each in self._writes if self.sources[each.args[0]] & source]

    def spread(self, start: Hashable, source: int) -> None:
        pending = [start]
        while pending:
            node = pending.pop()
            is_number = isinstance(node, Value) and node.type is not PTR
            if not self.sources[node] & source and (source == _DATA or not is_number):
                self.sources[node] |= source
                pending += self._edges[node]

    def _connect(self, op: Op, pointers: PrivatePointers) -> Sequence[Value]:
        """Returns the values whose sources can't be seen."""
        if isinstance(op, Jump | Loop):
            self._pair(op.args, op.receivers if isinstance(op, Jump) else op.params)
        elif op.opcode == "call" and (callee := self._functions.get(op.attr)):
            self._pair(op.args, callee.params)
            self._pair(callee.body.results, op.results)
        elif op.opcode in ("load", "store", "atomic"):
            return self._access(op, pointers)
        elif not isinstance(op, Construct):
            for arg in op.args:
                self._edges[arg] += op.results
            if op.opcode in ("bitcast", "call"):
                return [each for each in op.results if each.type is PTR]
        return ()

    def _access(self, op: Op, pointers: PrivatePointers) -> Sequence[Value]:
        place = pointers.places.get(op.args[0])
        if not place:
            if op.attr.space in ("global", "generic"):
                (self._reads if action_of(op) == "read" else self._writes).append(op)
            # A kernel's struct argument is no more data than its scalars are.
            is_uniform = op.attr.space == "constant" and op.attr.align == 1
            return [each for each in op.results if each.type is PTR or not is_uniform]
        contents = "contents", place.slot
        for stored in op.args[1:]:
            self._edges[stored].append(contents)
        self._edges[contents] += op.results
        is_hidden = place.slot in pointers.escaped or place.slot.size != access_size(op)
        return [each for each in op.results if each.type is PTR and is_hidden]

    def _pair(self, givers: Sequence[Value], takers: Sequence[Value]) -> None:
        for giver, taker in zip(givers, takers, strict=True):
            self._edges[giver].append(taker)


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

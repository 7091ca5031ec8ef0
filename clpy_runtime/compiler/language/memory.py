"""Read, write, copy and clear objects. The IR has no memcpy: aggregates move piece by piece."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import (
    I8,
    I64,
    INT_TYPES,
    Access,
    Const,
    Slot,
    Space,
    Type,
    Value,
)
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import BOOL, Array, CType, Record

MOST_LEAVES = 64  # an object with more scalars than this is moved by a loop


class Address(NamedTuple):
    pointer: Value
    access: Access
    components: tuple[int, ...] | None = None  # of the vector there, if only those are meant

    def moved(self, b: Builder, index: Value | int, scale: int = 1) -> Address:
        step = index * scale if isinstance(index, int) else scale
        align = min(self.access.align, step & -step) if step else self.access.align
        access = Access(self.access.space, align, self.access.volatile)
        return Address(b.offset(self.pointer, index, scale), access)


def address_of(slot: Slot, *, volatile: bool = False) -> Address:
    return Address(slot, Access(slot.space, slot.align, volatile))


def pointed_to(pointer: Value, space: Space, align: int) -> Address:
    return Address(pointer, Access(space, align))


def load(b: Builder, address: Address, type: CType) -> Parts:
    if type is BOOL:
        return (b.op("ne", b.load(address.pointer, I8, address.access)[0], 0),)
    parts = type.parts
    if address.components is None:
        return b.load(address.pointer, parts[0], address.access, len(parts))
    loaded: dict[int, Value] = {}
    for run in _runs(address.components):
        start = address.moved(b, run[0], parts[0].size)
        loaded.update(
            zip(run, b.load(start.pointer, parts[0], start.access, len(run)), strict=True)
        )
    return [loaded[index] for index in address.components]


def store(b: Builder, address: Address, type: CType, parts: Parts) -> None:
    if type is BOOL:
        parts = (b.cast("zext", parts[0], I8),)
    if address.components is None:
        b.store(address.pointer, parts, address.access)
        return
    by_index = dict(zip(address.components, parts, strict=True))
    for run in _runs(address.components):
        start = address.moved(b, run[0], parts[0].type.size)
        b.store(start.pointer, [by_index[index] for index in run], start.access)


def _runs(indices: tuple[int, ...]) -> Iterator[list[int]]:
    for _, run in groupby(enumerate(sorted(set(indices))), key=lambda pair: pair[1] - pair[0]):
        yield [index for _, index in run]


def copy(b: Builder, target: Address, source: Address, type: CType) -> None:
    def move(leaf: Type, count: int, index: Value | int, scale: int) -> None:
        read = source.moved(b, index, scale)
        values = b.load(read.pointer, leaf, read.access, count)
        written = target.moved(b, index, scale)
        b.store(written.pointer, values, written.access)

    _for_each_piece(b, type, move)


def clear(b: Builder, target: Address, type: CType) -> None:
    def zero(leaf: Type, count: int, index: Value | int, scale: int) -> None:
        written = target.moved(b, index, scale)
        b.store(written.pointer, [Const(leaf, 0)] * count, written.access)

    _for_each_piece(b, type, zero)


def _for_each_piece(
    b: Builder, type: CType, action: Callable[[Type, int, Value | int, int], None]
) -> None:
    """Call `action(scalar type, how many, index, scale)` so as to cover the object."""
    leaves = list(islice(_leaves(type, 0), MOST_LEAVES + 1))
    if len(leaves) <= MOST_LEAVES:
        for offset, leaf, count in leaves:
            action(leaf, count, offset, 1)
        return
    innermost = type
    while isinstance(innermost, Array):
        innermost = innermost.element
    word = _in_memory(innermost.parts[0]) if innermost.parts else _word(type)
    with b.count(Const(I64, 0), type.size // word.size) as index:
        action(word, 1, index, word.size)


def _leaves(type: CType, offset: int) -> Iterator[tuple[int, Type, int]]:
    if not type.size:
        return
    if isinstance(type, Array):
        for start in range(offset, offset + type.size, type.element.size):
            yield from _leaves(type.element, start)
    elif isinstance(type, Record) and type.keyword == "struct":
        for member in type.members or ():
            yield from _leaves(member.type.type, offset + member.offset)
    elif isinstance(type, Record):
        word = _word(type)
        for start in range(offset, offset + type.size, word.size):
            yield start, word, 1
    else:
        yield offset, _in_memory(type.parts[0]), len(type.parts)


def _word(type: CType) -> Type:
    return INT_TYPES[8 * min(type.align, type.size & -type.size, 4)]


def _in_memory(type: Type) -> Type:
    return I8 if type.bits == 1 else type

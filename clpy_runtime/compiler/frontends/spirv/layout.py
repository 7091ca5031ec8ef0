"""How a value of any type lies in memory, and in the IR.

In SPIR-V a struct or an array can be a value, like a number. It becomes all the scalars that it
holds, in order. SPIR-V's integers have no sign, so each gets OpenCL C's unsigned type.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from clpy_runtime.compiler.frontends.spirv.binary import MalformedError, require
from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.language import memory
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import BOOL, SAMPLER, Array, CType, Opaque, Record, Vector
from clpy_runtime.compiler.language.memory import Address

LARGEST_VALUE = 1 << 16  # in bytes; larger objects stay in memory, and are copied there


class Operand(NamedTuple):
    type: CType
    parts: Parts


@dataclass(frozen=True)
class SampledImage(CType):
    image: Opaque

    @property
    def parts(self) -> tuple[ir.Type, ...]:
        return self.image.parts + SAMPLER.parts

    def __str__(self) -> str:
        return f"sampled {self.image}"


def member_count(type: CType) -> int:
    if isinstance(type, Record):
        return len(type.members or ())
    return type.length or 0 if isinstance(type, Array | Vector) else 0


def member(type: CType, index: int) -> tuple[CType, int]:
    """The type of one member, element or component, and its offset in bytes."""
    if 0 <= index < member_count(type):
        if isinstance(type, Array | Vector):
            return type.element, index * type.element.size
        if isinstance(type, Record) and type.members:
            return type.members[index].type.type, type.members[index].offset
    raise MalformedError(f"'{type}' has no member {index}")


def part_types(type: CType) -> tuple[ir.Type, ...]:
    return type.parts or tuple(part for _, piece in pieces(type) for part in piece.parts)


def part_range(type: CType, index: int) -> tuple[CType, int]:
    """The type of one member, and where its scalars start among those of the whole."""
    inner, _ = member(type, index)
    if isinstance(type, Record):
        return inner, sum(len(part_types(member(type, each)[0])) for each in range(index))
    return inner, index * len(part_types(inner))


def pieces(type: CType, start: int = 0) -> Iterator[tuple[int, CType]]:
    """The offset and type of each piece that one load or store can move."""
    size = type.size
    require(size <= LARGEST_VALUE, f"a value of {size} bytes is too large to hold outside memory")
    if isinstance(type, SampledImage):
        yield from ((start, type.image), (start + type.image.size, SAMPLER))
    elif type.parts and not (isinstance(type, Vector) and type.element is BOOL):
        yield start, type
    elif size:
        for index in range(member_count(type)):
            inner, offset = member(type, index)
            yield from pieces(inner, start + offset)


def zeros(type: CType) -> Parts:
    return [ir.Const(part, 0) for part in part_types(type)]


def load(b: Builder, address: Address, type: CType) -> Parts:
    return [
        part
        for offset, piece in pieces(type)
        for part in memory.load(b, address.moved(b, offset), piece)
    ]


def store(b: Builder, address: Address, value: Operand) -> None:
    parts = iter(value.parts)
    for offset, piece in pieces(value.type):
        memory.store(b, address.moved(b, offset), piece, [next(parts) for _ in piece.parts])


def new_variable(b: Builder, name: str, type: CType, align: int = 1) -> Address:
    slot = ir.Slot(name, type.size, max(type.align, align), "private", b.location)
    return memory.address_of(b.declare(slot))

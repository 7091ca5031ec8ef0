"""The types of OpenCL C, and how their values map to the IR's scalars."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.ir.nodes import Space

VECTOR_LENGTHS = (2, 3, 4, 8, 16)


class CType:
    """A type without its qualifiers. `str` spells it as a diagnostic should."""

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def align(self) -> int:
        return max(self.size, 1)

    @property
    def parts(self) -> tuple[ir.Type, ...]:
        """The IR values that stand for one value of this type. Aggregates stay in memory."""
        return ()


class Qualified(NamedTuple):
    """The type of an object: of a variable, or of what a pointer points to."""

    type: CType
    space: Space = "private"
    const: bool = False
    volatile: bool = False
    restrict: bool = False
    aligned: int = 0  # what an attribute makes of the type's alignment

    @property
    def align(self) -> int:
        return self.aligned or self.type.align

    def __str__(self) -> str:
        words = ["const"] * self.const + ["volatile"] * self.volatile
        if self.space != "private":
            words.append(f"__{self.space}")
        is_pointer = isinstance(self.type, Pointer)
        return " ".join([str(self.type), *words] if is_pointer else [*words, str(self.type)])


@dataclass(frozen=True, eq=False)
class Scalar(CType):
    name: str
    ir_type: ir.Type
    signed: bool = False

    @cached_property
    def is_float(self) -> bool:
        return self.ir_type.is_float

    @cached_property
    def bits(self) -> int:
        return self.ir_type.bits

    @cached_property
    def size(self) -> int:
        return self.ir_type.size

    @cached_property
    def parts(self) -> tuple[ir.Type, ...]:
        return (self.ir_type,)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Vector(CType):
    element: Scalar
    length: int

    @cached_property
    def size(self) -> int:
        return self.element.size << (self.length - 1).bit_length()  # padded to a power of 2

    @cached_property
    def parts(self) -> tuple[ir.Type, ...]:
        return self.element.parts * self.length

    def __str__(self) -> str:
        return f"{self.element}{self.length}"


@dataclass(frozen=True)
class Pointer(CType):
    target: Qualified

    @property
    def parts(self) -> tuple[ir.Type, ...]:
        return (ir.PTR,)

    def __str__(self) -> str:
        return f"{self.target} *"


@dataclass(frozen=True)
class Array(CType):
    element: CType
    length: int | None

    @property
    def size(self) -> int:
        return self.element.size * (self.length or 0)

    @property
    def align(self) -> int:
        return self.element.align

    def __str__(self) -> str:
        base, bracket, inner = str(self.element).partition("[")
        return f"{base}[{'' if self.length is None else self.length}]{bracket}{inner}"


class Member(NamedTuple):
    name: str | None  # None for an anonymous struct or union
    type: Qualified
    offset: int


@dataclass(eq=False)
class Record(CType):
    """A struct or union. `members` is None until its definition has been seen."""

    keyword: str
    tag: str | None
    members: list[Member] | None = field(default=None, repr=False)
    byte_size: int = 0
    alignment: int = 1

    @property
    def size(self) -> int:
        return self.byte_size

    @property
    def align(self) -> int:
        return self.alignment

    def __str__(self) -> str:
        return f"{self.keyword} {self.tag or '(unnamed)'}"


@dataclass(frozen=True)
class Opaque(CType):
    """A type that only built-in functions can look into. An image points to its descriptor."""

    name: str
    ir_type: ir.Type
    access: str = ""  # an image's "read_only", "write_only" or "read_write"

    @property
    def parts(self) -> tuple[ir.Type, ...]:
        return (self.ir_type,)

    def __str__(self) -> str:
        return f"__{self.access} {self.name}" if self.access else self.name


@dataclass(frozen=True)
class Pipe(Opaque):
    """Its value is the address of the pipe's memory, as an integer."""

    packet: CType = field(kw_only=True)


class NDRange(CType):
    """The number of dimensions, then three offsets, three global sizes and three local sizes."""

    @property
    def parts(self) -> tuple[ir.Type, ...]:
        return (ir.I64,) * 10

    @property
    def align(self) -> int:
        return ir.I64.size

    def __str__(self) -> str:
        return "ndrange_t"


@dataclass(frozen=True)
class Atomic(CType):
    element: Scalar

    @property
    def parts(self) -> tuple[ir.Type, ...]:
        return self.element.parts

    def __str__(self) -> str:
        return f"atomic_{self.element}"


class Void(CType):
    def __str__(self) -> str:
        return "void"


VOID = Void()
BOOL = Scalar("bool", ir.I1)
CHAR, UCHAR = Scalar("char", ir.I8, signed=True), Scalar("uchar", ir.I8)
SHORT, USHORT = Scalar("short", ir.I16, signed=True), Scalar("ushort", ir.I16)
INT, UINT = Scalar("int", ir.I32, signed=True), Scalar("uint", ir.I32)
LONG, ULONG = Scalar("long", ir.I64, signed=True), Scalar("ulong", ir.I64)
HALF, FLOAT, DOUBLE = Scalar("half", ir.F16), Scalar("float", ir.F32), Scalar("double", ir.F64)
SIZE_T = ULONG

INTEGERS = (CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG)
FLOATS = (HALF, FLOAT, DOUBLE)
SCALARS = {scalar.name: scalar for scalar in INTEGERS + FLOATS}

SAMPLER = Opaque("sampler_t", ir.I32)
EVENT = Opaque("event_t", ir.I64)
RESERVE_ID = Opaque("reserve_id_t", ir.I64)
QUEUE = Opaque("queue_t", ir.I64)
DEVICE_EVENT = Opaque("clk_event_t", ir.I64)
NDRANGE = NDRange()
HANDLES = (RESERVE_ID, QUEUE, DEVICE_EVENT)  # They can be copied and compared, and 0 is invalid.
IMAGE_NAMES = (
    "image1d_t",
    "image1d_buffer_t",
    "image1d_array_t",
    "image2d_t",
    "image2d_array_t",
    "image2d_depth_t",
    "image2d_array_depth_t",
    "image3d_t",
)


def image(name: str, access: str) -> Opaque:
    return Opaque(name, ir.PTR, access)


def pipe(packet: CType, access: str = "read_only") -> Pipe:
    return Pipe(f"pipe {packet}", ir.I64, access, packet=packet)


def integer(bits: int, *, signed: bool) -> Scalar:
    return next(each for each in INTEGERS if each.bits == bits and each.signed == signed)


def vector(element: Scalar, length: int) -> Scalar | Vector:
    return element if length == 1 else Vector(element, length)


def element_of(type: Scalar | Vector) -> Scalar:
    return type.element if isinstance(type, Vector) else type

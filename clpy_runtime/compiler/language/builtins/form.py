"""The notation of the tables: one `Form` stands for a signature over all its types and widths.

In a signature such as "T(T, S)", `T` is the generic type, say `float4`, and the others follow it:

    S   its element            float       I, U   integers of its size   int4, uint4
    R   a comparison of two    int4        W      integers twice as wide long4
    intN and the like: the named element at the length of `T`

A pointer is "SPACES QUALIFIERS TYPE*", with an overload for each space in that set. An image is
"ACCESS TYPE". Any other type is spelled as in OpenCL C.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import F16, F32, Access, Space, Value
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.overload import Overload, Parts
from clpy_runtime.compiler.language.ctype import CType, Pointer, Qualified, Scalar

Version = tuple[int, int]

ALL_LENGTHS = (1, *ctype.VECTOR_LENGTHS)
NUMBERS = ctype.INTEGERS + ctype.FLOATS
SPACES: dict[str, tuple[Space, ...]] = {
    "global": ("global",),
    "local": ("local",),
    "private": ("private",),
    "generic": ("generic",),
    "shared": ("global", "local", "generic"),
    "writable": ("global", "local", "private", "generic"),
    "readable": ("global", "local", "private", "constant", "generic"),
}
_FIXED_TYPES: dict[str, CType] = {
    "void": ctype.VOID,
    "bool": ctype.BOOL,
    "size_t": ctype.SIZE_T,
    "sampler_t": ctype.SAMPLER,
    "event_t": ctype.EVENT,
    **{str(each): each for each in (*ctype.HANDLES, ctype.NDRANGE)},
}
_ARITHMETIC_OPCODES = {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    **{each: (each, each, each) for each in ("and", "or", "xor")},
    "min": ("umin", "smin", "fmin"),
    "max": ("umax", "smax", "fmax"),
}
_VECTOR_NAME = re.compile(r"([a-z]+)(N|\d*)")


class Instance(NamedTuple):
    """What the generic types of a form stand for, in one of its overloads."""

    element: Scalar
    length: int
    params: tuple[CType, ...]
    result: CType

    def access(self, index: int, align: int = 0, operation: str = "") -> Access:
        """An access through the pointer that is parameter `index`."""
        pointer = self.params[index]
        assert isinstance(pointer, Pointer)
        target = pointer.target
        return Access(target.space, align or target.type.align, operation=operation)


# Both take a Builder, an Instance and the arguments: whole, or one component of each.
WholeLowering = Callable[..., Parts]
ComponentLowering = Callable[..., Value]


class Form(NamedTuple):
    signature: str
    lower: WholeLowering
    elements: Sequence[Scalar] = (ctype.INT,)
    lengths: Sequence[int] = (1,)
    since: Version = (1, 0)

    def overloads(self, version: Version) -> Iterator[Overload]:
        if version < self.since:
            return
        result_name, *param_names = re.findall(r"\w[\w *]*", self.signature)
        for element, length in itertools.product(self.elements, self.lengths):
            (result,) = _choices(result_name, element, length, version)
            choices = [_choices(name, element, length, version) for name in param_names]
            for params in itertools.product(*choices):
                instance = Instance(element, length, params, result)
                yield Overload(params, result, partial(self._lower, instance))

    def _lower(self, instance: Instance, b: Builder, args: Sequence[Parts]) -> Parts:
        return self.lower(b, instance, *args)


Table = dict[str, list[Form]]


def componentwise(
    signatures: str, lower: ComponentLowering, elements: Sequence[Scalar], since: Version = (1, 0)
) -> list[Form]:
    """Forms, separated by ";", that treat each component alike. Scalar arguments serve them all."""

    def lower_each(b: Builder, g: Instance, *args: Parts) -> Parts:
        return [lower(b, g, *[arg[i % len(arg)] for arg in args]) for i in range(g.length)]

    return [Form(each, lower_each, elements, ALL_LENGTHS, since) for each in signatures.split(";")]


def instruction(opcode: str) -> ComponentLowering:
    return lambda b, g, *operands: b.op(opcode, *operands)


def arithmetic_opcode(operation: str, type: Scalar) -> str:
    """The IR's opcode for an operation that a built-in has in its name, such as "min"."""
    unsigned, signed, floating = _ARITHMETIC_OPCODES[operation]
    return floating if type.is_float else signed if type.signed else unsigned


def widen_half(b: Builder, value: Value) -> Value:
    return b.cast("fconvert", value, F32) if value.type is F16 else value


def half_in_float(lower: ComponentLowering) -> ComponentLowering:
    """Make halves go through `lower` as floats, so that only the result is rounded to half."""

    def lower_widened(b: Builder, g: Instance, *operands: Value) -> Value:
        result = lower(b, g, *[widen_half(b, each) for each in operands])
        return b.cast("fconvert", result, g.element.ir_type) if result.type.is_float else result

    return lower_widened


def _choices(name: str, element: Scalar, length: int, version: Version) -> list[CType]:
    if not name.endswith("*"):
        return [_type(name, element, length)]
    spaces, *qualifiers, target_name = name[:-1].split()
    target = _type(target_name, element, length)
    return [
        Pointer(Qualified(target, space, "const" in qualifiers, "volatile" in qualifiers))
        for space in SPACES[spaces]
        if space != "generic" or version >= (2, 0)
    ]


def _type(name: str, element: Scalar, length: int) -> CType:
    match name:
        case "T":
            return ctype.vector(element, length)
        case "S":
            return element
        case "R" if length == 1:
            return ctype.INT
        case "I" | "U" | "R":
            return ctype.vector(ctype.integer(element.bits, signed=name != "U"), length)
        case "W":
            return ctype.vector(ctype.integer(2 * element.bits, signed=element.signed), length)
        case "atomic_T":
            return ctype.Atomic(element)
    if name in _FIXED_TYPES:
        return _FIXED_TYPES[name]
    if vector := _VECTOR_NAME.fullmatch(name):
        scalar, count = vector.groups()
        return ctype.vector(ctype.SCALARS[scalar], length if count == "N" else int(count or 1))
    access, image = name.split()
    return ctype.image(image, access)

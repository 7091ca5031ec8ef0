"""Conversions between the types of values."""

from collections.abc import Sequence
from typing import Any

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.evaluate import evaluate
from clpy_runtime.compiler.ir.nodes import I1, I64, INT_TYPES, PTR, Const, Type, Value
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import BOOL, VOID, CType, Scalar, Vector


class FoldingBuilder(Builder):
    """Computes at once any operation whose operands are constants."""

    def pure(self, opcode: str, args: Sequence[Value], type: Type, attr: Any = None) -> Value:
        if args and isinstance(args[0], Const):
            constants = [each for each in args if isinstance(each, Const)]
            if len(constants) == len(args):
                if opcode == "offset":
                    return Const(PTR, constants[0].bits + constants[1].bits * attr)
                if folded := evaluate(opcode, constants, type):
                    return folded
        return super().pure(opcode, args, type, attr)


def zeros(type: CType) -> list[Value]:
    return [Const(part, 0) for part in type.parts]


def convert(b: Builder, parts: Parts, source: CType, target: CType) -> Parts:
    if target is VOID:
        return ()
    if not isinstance(target, Vector):
        return (_convert_scalar(b, parts[0], source, target),)
    if isinstance(source, Vector):
        return [_convert_scalar(b, each, source.element, target.element) for each in parts]
    if source is BOOL and not target.element.is_float:  # true is all ones in a vector
        return [b.cast("sext", parts[0], target.element.ir_type)] * target.length
    return [_convert_scalar(b, parts[0], source, target.element)] * target.length


def _convert_scalar(b: Builder, value: Value, source: CType, target: CType) -> Value:
    (type,) = target.parts
    if value.type is type:
        return value
    signed = isinstance(source, Scalar) and source.signed
    if type is I1:
        return b.op("fne" if value.type.is_float else "ne", value, Const(value.type, 0))
    if type is PTR:
        return b.cast("bitcast", b.resize(value, I64, signed=signed), PTR)
    if value.type is PTR:
        return b.resize(b.cast("bitcast", value, I64), type)
    if type.is_float:
        opcode = "fconvert" if value.type.is_float else "sitofp" if signed else "uitofp"
        return b.cast(opcode, b.resize(value, INT_TYPES[32]) if source is BOOL else value, type)
    if value.type.is_float:
        return b.cast(
            "fptosi" if isinstance(target, Scalar) and target.signed else "fptoui", value, type
        )
    return b.resize(value, type, signed=signed)


def reinterpret(b: Builder, parts: Parts, target: CType) -> Parts:
    """The same bytes as another type. Padding, such as that of a 3-vector, reads as 0."""
    padding = (1 << (len(parts) - 1).bit_length()) - len(parts)
    parts = [*parts, *[Const(parts[0].type, 0)] * padding]
    old, new, count = parts[0].type, target.parts[0], len(target.parts)
    if old.bits != new.bits:
        words = [b.cast("bitcast", each, INT_TYPES[old.bits]) for each in parts]
        parts = [
            _extract(b, words, index * new.bits, INT_TYPES[new.bits]) for index in range(count)
        ]
    return [b.cast("bitcast", each, new) for each in parts[:count]]


def _extract(b: Builder, words: list[Value], start: int, type: Type) -> Value:
    """The integer that begins at bit `start` of the little-endian `words`."""
    width = words[0].type.bits
    first, shift = divmod(start, width)
    result = b.resize(b.op("lshr", words[first], shift) if shift else words[first], type)
    for index in range(1, type.bits // width):
        result = b.op(
            "or", result, b.op("shl", b.resize(words[first + index], type), index * width)
        )
    return result

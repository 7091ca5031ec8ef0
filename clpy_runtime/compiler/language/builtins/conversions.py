"""The `convert_` functions. The IR rounds one way only; the other modes are built on that."""

from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import F16, F32, I32, INT_TYPES, Type, Value, const
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.constants import FLOAT_FORMATS
from clpy_runtime.compiler.language.builtins.form import (
    ALL_LENGTHS,
    NUMBERS,
    Form,
    Instance,
    Table,
    widen_half,
)
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import Scalar

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
_TO_WHOLE_NUMBER = {"_rte": "rint", "_rtp": "ceil", "_rtn": "floor"}
_TO_NEAREST = ("", "_rte")


def limits(type: Scalar) -> tuple[int, int]:
    lowest = -(1 << type.bits - 1) if type.signed else 0
    return lowest, lowest + (1 << type.bits) - 1


def as_integer(b: Builder, value: Value) -> Value:
    return b.cast("bitcast", value, INT_TYPES[value.type.bits])


def convert(
    b: Builder, x: Value, source: Scalar, target: Scalar, rounding: str = "", saturate: bool = False
) -> Value:
    """One component. `rounding` is one of `ROUNDINGS`."""
    if source.is_float and target.is_float:
        return round_float(b, x, target.ir_type, rounding)
    if target.is_float:
        return _integer_to_float(b, x, source, target.ir_type, rounding)
    if source.is_float:
        x = widen_half(b, x)
        if rounding in _TO_WHOLE_NUMBER:
            x = b.op(_TO_WHOLE_NUMBER[rounding], x)
        return _saturate_float(b, x, target) if saturate else _truncate(b, x, target)
    if saturate:
        (source_low, source_high), (low, high) = limits(source), limits(target)
        if source_low < low:
            x = b.op("smax", x, low)
        if source_high > high:
            x = b.op("smin" if source.signed else "umin", x, high)
    return b.resize(x, target.ir_type, signed=source.signed)


def round_float(b: Builder, x: Value, type: Type, rounding: str) -> Value:
    nearest = b.cast("fconvert", x, type)
    if rounding in _TO_NEAREST or type.bits >= x.type.bits:
        return nearest
    back = b.cast("fconvert", nearest, x.type)
    return _redirect(b, nearest, rounding, b.op("flt", back, x), b.op("flt", x, back))


def _redirect(b: Builder, nearest: Value, rounding: str, too_low: Value, too_high: Value) -> Value:
    """Move to the next float where `nearest` lies on the wrong side of the exact number.

    Floats of one sign are ordered like their bit patterns, infinity included.
    """
    bits = as_integer(b, nearest)
    negative = b.op("slt", bits, 0)
    if rounding == "_rtz":
        too_large = b.select(negative, too_low, too_high)
        moved = b.op("add", bits, b.cast("sext", too_large, bits.type))
    else:
        upwards = b.op("or", b.cast("sext", negative, bits.type), 1)
        wrong, opcode = (too_low, "add") if rounding == "_rtp" else (too_high, "sub")
        moved = b.select(wrong, b.op(opcode, bits, upwards), bits)
    return b.cast("bitcast", moved, nearest.type)


def _integer_to_float(b: Builder, x: Value, source: Scalar, type: Type, rounding: str) -> Value:
    if type is F16:  # an integer that a float can't hold is far beyond the largest half
        return round_float(b, _integer_to_float(b, x, source, F32, ""), F16, rounding)
    if source.bits < 32:  # CPUs convert signed 32-bit integers best
        return b.cast("sitofp", b.resize(x, I32, signed=source.signed), type)
    nearest = b.cast("sitofp" if source.signed else "uitofp", x, type)
    if rounding in _TO_NEAREST or source.bits <= FLOAT_FORMATS[type].digits:
        return nearest
    fits = b.op("flt", nearest, limits(source)[1] + 1)
    back = _truncate(b, b.select(fits, nearest, 0), source)
    less = "slt" if source.signed else "ult"
    too_low = b.op("and", fits, b.op(less, back, x))
    too_high = b.op("or", b.not_(fits), b.op(less, x, back))
    return _redirect(b, nearest, rounding, too_low, too_high)


def _truncate(b: Builder, x: Value, target: Scalar) -> Value:
    if target.bits < 32:
        return b.resize(b.cast("fptosi", x, I32), target.ir_type)
    return b.cast("fptosi" if target.signed else "fptoui", x, target.ir_type)


def _saturate_float(b: Builder, x: Value, target: Scalar) -> Value:
    low, high = limits(target)
    if target.signed:  # NaN gives 0; for an unsigned type, the next line sees to that
        x = b.select(b.op("feq", x, x), x, 0)
    x = b.select(b.op("flt", low, x), x, low)
    if target.bits <= FLOAT_FORMATS[x.type].digits:
        return _truncate(b, b.select(b.op("flt", x, high), x, high), target)
    # `high` itself is no float, but the power of two after it is.
    return b.select(b.op("flt", x, high + 1), _truncate(b, x, target), const(target.ir_type, high))


def _lower(rounding: str, saturate: bool, b: Builder, g: Instance, x: Parts) -> Parts:
    assert isinstance(g.result, Scalar | ctype.Vector)
    target = ctype.element_of(g.result)
    return [convert(b, each, g.element, target, rounding, saturate) for each in x]


TABLE: Table = {
    f"convert_{target.name}{length if length > 1 else ''}{saturation}{rounding}": [
        Form(f"{target.name}N(T)", partial(_lower, rounding, bool(saturation)), NUMBERS, (length,))
    ]
    for target in NUMBERS
    for saturation in (("",) if target.is_float else ("", "_sat"))
    for rounding in ROUNDINGS
    for length in ALL_LENGTHS
}

"""The math functions. Most call `NAME_f32` or `NAME_f64` in the library; halves go as floats."""

from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import F16, F64, I32, Access, Const, Slot, Type, Value, const
from clpy_runtime.compiler.language import library
from clpy_runtime.compiler.language.builtins.common import floats
from clpy_runtime.compiler.language.builtins.constants import FLOAT_FORMATS
from clpy_runtime.compiler.language.builtins.conversions import as_integer
from clpy_runtime.compiler.language.builtins.form import (
    ALL_LENGTHS,
    ComponentLowering,
    Form,
    Instance,
    Table,
    componentwise,
    half_in_float,
    instruction,
    widen_half,
)
from clpy_runtime.compiler.language.builtins.overload import LIBRARY_PREFIX, Parts
from clpy_runtime.compiler.language.ctype import DOUBLE, FLOAT, FLOATS, HALF

_IN_LIBRARY = {
    "T(T)": """
        acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi erf erfc
        exp exp2 exp10 expm1 lgamma log log2 log10 log1p logb round sin sinh sinpi
        tan tanh tanpi tgamma""",
    "T(T, T)": "atan2 atan2pi fdim fmod hypot maxmag minmag powr remainder",
    "T(T, intN)": "rootn",
    "T(T, intN); T(T, int)": "ldexp",
}
_WITH_SECOND_RESULT = {
    "T(T, writable T*)": "fract modf sincos",
    "T(T, writable intN*)": "frexp lgamma_r",
    "T(T, T, writable intN*)": "remquo",
}
_WITH_ROUGH_FORMS = {"T(T)": "cos exp exp2 exp10 log log2 log10 sin tan", "T(T, T)": "powr"}
_MOST_MULTIPLIED_OUT = 8  # seven roundings stay well within the 16 ulp that pow may be off


def _call(name: str, b: Builder, *operands: Value, result: Type | None = None) -> Value:
    type = operands[0].type
    return b.call(f"{LIBRARY_PREFIX}{name}_f{type.bits}", operands, (result or type,))[0]


def _in_library(name: str) -> ComponentLowering:
    return lambda b, g, *operands: _call(name, b, *operands)


def _native(name: str, b: Builder, g: Instance, *operands: Value) -> Value:
    native = f"native_{name}"
    return _call(native if library.defines(f"{native}_f32") else name, b, *operands)


def _with_second_result(name: str, b: Builder, g: Instance, *args: Parts) -> Parts:
    *inputs, (pointer,) = args
    firsts, seconds = [], []
    for components in zip(*inputs, strict=True):
        operands = [widen_half(b, each) for each in components]
        type = operands[0].type if name in ("fract", "modf", "sincos") else I32
        slot = b.declare(Slot(name, type.size, type.size))
        first = _call(name, b, *operands, slot)
        (second,) = b.load(slot, type, Access("private", type.size))
        if name == "fract" and g.element is HALF:  # rounding must not reach 1
            below_one = 1 - FLOAT_FORMATS[F16].epsilon / 2
            first = b.select(b.op("flt", below_one, first), below_one, first)
        firsts.append(b.cast("fconvert", first, g.element.ir_type))
        seconds.append(b.cast("fconvert", second, g.element.ir_type) if type.is_float else second)
    b.store(pointer, seconds, g.access(len(inputs)))
    return firsts


def _power(name: str, b: Builder, g: Instance, x: Value, exponent: Value) -> Value:
    """A small whole exponent that is written as a constant becomes a few multiplications."""
    if isinstance(exponent, Const):
        count = exponent.real if exponent.type.is_float else exponent.signed
        if count in range(1, _MOST_MULTIPLIED_OUT + 1):
            power = x
            for bit in f"{int(count):b}"[1:]:
                power = b.op("fmul", power, power)
                if bit == "1":
                    power = b.op("fmul", power, x)
            return power
    return _call(name, b, x, exponent)


def _rsqrt(b: Builder, g: Instance, x: Value) -> Value:
    return b.op("fdiv", 1, b.op("sqrt", x))


def _half_fma(b: Builder, g: Instance, *operands: Value) -> Value:
    # In floats the sum would round twice. A double keeps every digit that can matter.
    x, y, z = (b.cast("fconvert", each, F64) for each in operands)
    return b.cast("fconvert", b.op("fmuladd", x, y, z), F16)


def _half_nextafter(b: Builder, g: Instance, x: Value, target: Value) -> Value:
    bits = as_integer(b, x)
    outwards = b.op("xor", b.op("flt", x, target), b.op("flt", x, 0))
    moved = b.cast("bitcast", b.op("add", bits, b.select(outwards, const(bits.type, 1), -1)), F16)
    moved = b.select(b.op("feq", x, 0), b.op("copysign", Const(F16, 1), target), moved)
    moved = b.select(b.op("feq", x, x), moved, x)
    stays = b.op("or", b.op("feq", x, target), b.op("fne", target, target))
    return b.select(stays, target, moved)


def _half_nan(b: Builder, g: Instance, code: Value) -> Value:
    return b.cast("bitcast", b.op("or", b.op("and", code, 0x01FF), 0x7E00), F16)


def _nan(b: Builder, g: Instance, code: Value) -> Value:
    return _call("nan", b, code, result=g.element.ir_type)


def _by_name(names_by_signature: dict[str, str]) -> list[tuple[str, str]]:
    return [(name, each) for each, names in names_by_signature.items() for name in names.split()]


_ROUGH_INSTRUCTIONS: dict[str, tuple[str, ComponentLowering]] = {
    "divide": ("T(T, T)", instruction("fdiv")),
    "recip": ("T(T)", lambda b, g, x: b.op("fdiv", 1, x)),
    "sqrt": ("T(T)", instruction("sqrt")),
    "rsqrt": ("T(T)", _rsqrt),
}

TABLE: Table = {
    **{name: floats(each, _in_library(name)) for name, each in _by_name(_IN_LIBRARY)},
    **{
        name: [Form(each, partial(_with_second_result, name), FLOATS, ALL_LENGTHS)]
        for name, each in _by_name(_WITH_SECOND_RESULT)
    },
    **{
        f"{prefix}_{name}": componentwise(signature, lower, (FLOAT,))
        for prefix in ("native", "half")
        for name, (signature, lower) in _ROUGH_INSTRUCTIONS.items()
    },
    **{
        f"{prefix}_{name}": componentwise(signature, lower, (FLOAT,))
        for name, signature in _by_name(_WITH_ROUGH_FORMS)
        # Unlike a native_ function, a half_ one must get every edge case right.
        for prefix, lower in (("native", partial(_native, name)), ("half", _in_library(name)))
    },
    **{name: floats("T(T)", instruction(name)) for name in ("ceil", "floor", "rint", "sqrt")},
    **{name: floats("T(T, T); T(T, S)", instruction(name)) for name in ("fmin", "fmax")},
    "trunc": floats("T(T)", instruction("ftrunc")),
    "rsqrt": floats("T(T)", _rsqrt),
    "mad": floats("T(T, T, T)", instruction("fmuladd")),
    "fabs": componentwise("T(T)", instruction("fabs"), FLOATS),
    "copysign": componentwise("T(T, T)", instruction("copysign"), FLOATS),
    "pow": floats("T(T, T)", partial(_power, "pow")),
    "pown": floats("T(T, intN)", partial(_power, "pown")),
    "ilogb": componentwise(
        "intN(T)", half_in_float(lambda b, g, x: _call("ilogb", b, x, result=I32)), FLOATS
    ),
    **{
        name: componentwise(signature, half, (HALF,))
        + componentwise(signature, others, (FLOAT, DOUBLE))
        for name, signature, half, others in (
            ("fma", "T(T, T, T)", _half_fma, instruction("fma")),
            ("nextafter", "T(T, T)", _half_nextafter, _in_library("nextafter")),
            ("nan", "T(U)", _half_nan, _nan),
        )
    },
}

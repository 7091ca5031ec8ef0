"""The common functions: clamping, blending and angles, on floating-point numbers."""

import math

from clpy_runtime.compiler.ir.builder import Builder, Operand
from clpy_runtime.compiler.ir.nodes import Value, const
from clpy_runtime.compiler.language.builtins.form import (
    ComponentLowering,
    Form,
    Instance,
    Table,
    componentwise,
    half_in_float,
)
from clpy_runtime.compiler.language.ctype import FLOATS


def floats(signatures: str, lower: ComponentLowering) -> list[Form]:
    return componentwise(signatures, half_in_float(lower), FLOATS)


def _clamp(b: Builder, g: Instance, x: Value, low: Operand, high: Operand) -> Value:
    return b.op("fmin", b.op("fmax", x, low), high)


def _mix(b: Builder, g: Instance, x: Value, y: Value, weight: Value) -> Value:
    return b.op("fmuladd", b.op("fsub", y, x), weight, x)


def _step(b: Builder, g: Instance, edge: Value, x: Value) -> Value:
    return b.select(b.op("flt", x, edge), const(x.type, 0), 1)


def _smoothstep(b: Builder, g: Instance, start: Value, end: Value, x: Value) -> Value:
    t = _clamp(b, g, b.op("fdiv", b.op("fsub", x, start), b.op("fsub", end, start)), 0, 1)
    return b.op("fmul", b.op("fmul", t, t), b.op("fmuladd", t, -2, 3))


def _sign(b: Builder, g: Instance, x: Value) -> Value:
    number = b.select(b.op("feq", x, x), x, 0)
    return b.op("copysign", b.select(b.op("feq", number, 0), const(x.type, 0), 1), number)


TABLE: Table = {
    # Unlike fmin and fmax, these needn't ignore a NaN, and so each is one instruction.
    "min": floats("T(T, T); T(T, S)", lambda b, g, x, y: b.select(b.op("flt", y, x), y, x)),
    "max": floats("T(T, T); T(T, S)", lambda b, g, x, y: b.select(b.op("flt", x, y), y, x)),
    "clamp": floats("T(T, T, T); T(T, S, S)", _clamp),
    "mix": floats("T(T, T, T); T(T, T, S)", _mix),
    "step": floats("T(T, T); T(S, T)", _step),
    "smoothstep": floats("T(T, T, T); T(S, S, T)", _smoothstep),
    "sign": floats("T(T)", _sign),
    "degrees": floats("T(T)", lambda b, g, x: b.op("fmul", x, 180 / math.pi)),
    "radians": floats("T(T)", lambda b, g, x: b.op("fmul", x, math.pi / 180)),
}

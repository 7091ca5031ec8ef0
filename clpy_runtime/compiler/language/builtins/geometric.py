"""The geometric functions, on vectors of up to four components."""

import math
from collections.abc import Callable, Sequence

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import Value, const
from clpy_runtime.compiler.language.builtins.constants import FLOAT_FORMATS
from clpy_runtime.compiler.language.builtins.form import Form, Instance, Table, widen_half
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import FLOAT, FLOATS, Scalar


def _forms(
    signature: str,
    lower: Callable[..., Parts],
    elements: Sequence[Scalar] = FLOATS,
    lengths: Sequence[int] = (1, 2, 3, 4),
) -> list[Form]:
    def lower_widened(b: Builder, g: Instance, *args: Parts) -> Parts:
        result = lower(b, *[[widen_half(b, each) for each in arg] for arg in args])
        return [b.cast("fconvert", each, g.element.ir_type) for each in result]

    return [Form(signature, lower_widened, elements, lengths)]


def _dot(b: Builder, p: Parts, q: Parts) -> Value:
    total = b.op("fmul", p[0], q[0])
    for x, y in zip(p[1:], q[1:], strict=True):
        total = b.op("fmuladd", x, y, total)
    return total


def _cross(b: Builder, p: Parts, q: Parts) -> Parts:
    # Not fused, so that the cross product of a vector with itself is exactly 0.
    xyz = [
        b.op("fsub", b.op("fmul", p[i], q[j]), b.op("fmul", p[j], q[i]))
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    return [*xyz, const(p[0].type, 0)][: len(p)]


def _scaled(b: Builder, p: Parts, factor: Value) -> Parts:
    return [b.op("fmul", each, factor) for each in p]


def _difference(b: Builder, p: Parts, q: Parts) -> Parts:
    return [b.op("fsub", x, y) for x, y in zip(p, q, strict=True)]


def _rescued(b: Builder, square: Value, usual: Parts, rescue: Callable[[Value], Parts]) -> Parts:
    """`usual`, unless the sum of squares overflowed or lost digits to underflow, which is rare.

    Then `rescue` gets a power of two that brings the vector into range.
    """
    format = FLOAT_FORMATS[square.type]
    small = b.op("flt", square, format.smallest_normal / format.epsilon)
    branch = b.if_(b.op("or", small, b.op("feq", square, math.inf)), [each.type for each in usual])
    with b.inside(branch, 0):
        up = const(square.type, 2.0 ** (format.max_exponent // 2 + format.digits))
        b.break_(branch, rescue(b.select(small, up, 2.0 ** -(format.max_exponent // 2 + 1))))
    with b.inside(branch, 1):
        b.break_(branch, usual)
    return branch.results


def _fast_length(b: Builder, p: Parts) -> Parts:
    return [b.op("fabs", p[0]) if len(p) == 1 else b.op("sqrt", _dot(b, p, p))]


def _length(b: Builder, p: Parts) -> Parts:
    if len(p) == 1:
        return _fast_length(b, p)
    square = _dot(b, p, p)

    def rescue(scale: Value) -> Parts:
        return [b.op("fdiv", _fast_length(b, _scaled(b, p, scale))[0], scale)]

    return _rescued(b, square, [b.op("sqrt", square)], rescue)


def _over_root(b: Builder, p: Parts, square: Value) -> Parts:
    return _scaled(b, p, b.op("fdiv", 1, b.op("sqrt", square)))


def _nonzero_square(b: Builder, p: Parts) -> Value:
    """The squared length, but 1 for a null vector, which normalises to itself."""
    square = _dot(b, p, p)
    return b.select(b.op("feq", square, 0), 1, square)


def _normalize(b: Builder, p: Parts) -> Parts:
    square = _dot(b, p, p)

    def direction_of_infinities(x: Value) -> Value:
        infinite = b.op("feq", b.op("fabs", x), math.inf)
        return b.op("copysign", b.select(infinite, const(x.type, 1), 0), x)

    def rescue(scale: Value) -> Parts:
        q = _scaled(b, p, scale)
        infinite = b.op("feq", _dot(b, q, q), math.inf)
        q = [b.select(infinite, direction_of_infinities(each), each) for each in q]
        return [*q, _nonzero_square(b, q)]

    *vector, safe_square = _rescued(b, square, [*p, square], rescue)
    return _over_root(b, vector, safe_square)


TABLE: Table = {
    "dot": _forms("S(T, T)", lambda b, p, q: [_dot(b, p, q)]),
    "cross": _forms("T(T, T)", _cross, lengths=(3, 4)),
    "length": _forms("S(T)", _length),
    "distance": _forms("S(T, T)", lambda b, p, q: _length(b, _difference(b, p, q))),
    "normalize": _forms("T(T)", _normalize),
    "fast_length": _forms("S(T)", _fast_length, (FLOAT,)),
    "fast_distance": _forms(
        "S(T, T)", lambda b, p, q: _fast_length(b, _difference(b, p, q)), (FLOAT,)
    ),
    "fast_normalize": _forms(
        "T(T)", lambda b, p: _over_root(b, p, _nonzero_square(b, p)), (FLOAT,)
    ),
}

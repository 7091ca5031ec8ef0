"""Functions that test components, and those that choose among them."""

import math
from collections.abc import Callable
from functools import partial, reduce

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, Const, Value
from clpy_runtime.compiler.language.builtins.constants import FLOAT_FORMATS
from clpy_runtime.compiler.language.builtins.conversions import as_integer
from clpy_runtime.compiler.language.builtins.form import (
    ALL_LENGTHS,
    NUMBERS,
    Form,
    Instance,
    Table,
    componentwise,
)
from clpy_runtime.compiler.language.builtins.integer import merge_bits
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import FLOATS, INTEGERS

_SIGNED = [each for each in INTEGERS if each.signed]
_SHUFFLE_LENGTHS = (2, 4, 8, 16)


def _test(signature: str, holds: Callable[..., Value]) -> list[Form]:
    def lower(b: Builder, g: Instance, *operands: Value) -> Value:
        # True is 1 in a scalar, and all ones in a vector.
        return b.resize(holds(b, *operands), g.result.parts[0], signed=g.length > 1)

    return componentwise(signature, lower, FLOATS)


def _is_finite(b: Builder, x: Value) -> Value:
    return b.op("flt", b.op("fabs", x), math.inf)


def _is_normal(b: Builder, x: Value) -> Value:
    large_enough = b.op("fle", FLOAT_FORMATS[x.type].smallest_normal, b.op("fabs", x))
    return b.op("and", large_enough, _is_finite(b, x))


def _is_ordered(b: Builder, x: Value, y: Value) -> Value:
    return b.op("and", b.op("feq", x, x), b.op("feq", y, y))


def _top_bits(opcode: str, b: Builder, g: Instance, x: Parts) -> Parts:
    return [b.resize(b.op("slt", reduce(partial(b.op, opcode), x), 0), I32)]


def _select(b: Builder, g: Instance, if_false: Value, if_true: Value, condition: Value) -> Value:
    # A scalar is true if it isn't 0, and a vector's component if its top bit is set.
    return b.select(b.op("ne" if g.length == 1 else "slt", condition, 0), if_true, if_false)


def _bitselect(b: Builder, g: Instance, *operands: Value) -> Value:
    merged = merge_bits(b, *(as_integer(b, each) for each in operands))
    return b.cast("bitcast", merged, g.element.ir_type)


def _pick(b: Builder, choices: Parts, index: Value) -> Value:
    """Each bit of the index halves the choices. If it is constant, no instruction is left."""
    if isinstance(index, Const):
        return choices[index.bits % len(choices)]
    while half := len(choices) // 2:
        upper = b.op("ne", b.op("and", index, half), 0)
        choices = [b.select(upper, choices[half + i], choices[i]) for i in range(half)]
    return choices[0]


def _shuffle(b: Builder, g: Instance, *args: Parts) -> Parts:
    *sources, mask = args
    choices = [component for source in sources for component in source]
    return [_pick(b, choices, index) for index in mask]


def _shuffles(source_count: int) -> list[Form]:
    return [
        Form(
            f"T({f'{element}{length}, ' * source_count}U)",
            _shuffle,
            (element,),
            _SHUFFLE_LENGTHS,
            since=(1, 1),
        )
        for element in NUMBERS
        for length in _SHUFFLE_LENGTHS
    ]


TABLE: Table = {
    "isequal": _test("R(T, T)", lambda b, x, y: b.op("feq", x, y)),
    "isnotequal": _test("R(T, T)", lambda b, x, y: b.op("fne", x, y)),
    "isless": _test("R(T, T)", lambda b, x, y: b.op("flt", x, y)),
    "islessequal": _test("R(T, T)", lambda b, x, y: b.op("fle", x, y)),
    "isgreater": _test("R(T, T)", lambda b, x, y: b.op("flt", y, x)),
    "isgreaterequal": _test("R(T, T)", lambda b, x, y: b.op("fle", y, x)),
    "islessgreater": _test(
        "R(T, T)", lambda b, x, y: b.op("or", b.op("flt", x, y), b.op("flt", y, x))
    ),
    "isordered": _test("R(T, T)", _is_ordered),
    "isunordered": _test("R(T, T)", lambda b, x, y: b.not_(_is_ordered(b, x, y))),
    "isfinite": _test("R(T)", _is_finite),
    "isinf": _test("R(T)", lambda b, x: b.op("feq", b.op("fabs", x), math.inf)),
    "isnan": _test("R(T)", lambda b, x: b.op("fne", x, x)),
    "isnormal": _test("R(T)", _is_normal),
    "signbit": _test("R(T)", lambda b, x: b.op("slt", as_integer(b, x), 0)),
    "any": [Form("int(T)", partial(_top_bits, "or"), _SIGNED, ALL_LENGTHS)],
    "all": [Form("int(T)", partial(_top_bits, "and"), _SIGNED, ALL_LENGTHS)],
    "select": componentwise("T(T, T, I); T(T, T, U)", _select, NUMBERS),
    "bitselect": componentwise("T(T, T, T)", _bitselect, NUMBERS),
    "shuffle": _shuffles(1),
    "shuffle2": _shuffles(2),
}

"""Built-ins with one right answer, for every type, against Python's own arithmetic."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from conformance.harness.rules import case
from conformance.kernels.elementwise import (
    COUNT,
    FLOATS,
    INTEGERS,
    evaluate,
    integer_samples,
    length_for,
    supported,
)


def saturated(value, limits):
    return min(max(value, limits.min), limits.max)


def unsigned(value, limits):
    return value % (1 << limits.bits)


def rotated(t, x, y):
    doubled = unsigned(x, t) * ((1 << t.bits) + 1)
    return doubled >> t.bits - y % t.bits


# call: what it gives, and the same in Python. `t` holds the limits of the type.
INTEGER_FUNCTIONS = {
    "abs(x)": ("the magnitude, as an unsigned number", lambda t, x, y, z: abs(x)),
    "abs_diff(x, y)": ("the distance, with no overflow", lambda t, x, y, z: abs(x - y)),
    "add_sat(x, y)": ("the sum, saturated", lambda t, x, y, z: saturated(x + y, t)),
    "sub_sat(x, y)": ("the difference, saturated", lambda t, x, y, z: saturated(x - y, t)),
    "hadd(x, y)": ("the mean, rounded down", lambda t, x, y, z: (x + y) >> 1),
    "rhadd(x, y)": ("the mean, rounded up", lambda t, x, y, z: (x + y + 1) >> 1),
    "min(x, y)": ("the lesser", lambda t, x, y, z: min(x, y)),
    "max(x, y)": ("the greater", lambda t, x, y, z: max(x, y)),
    "clamp(x, min(y, z), max(y, z))": ("the middle one", lambda t, *all: sorted(all)[1]),
    "clz(x)": ("the leading zeros", lambda t, x, y, z: t.bits - unsigned(x, t).bit_length()),
    "popcount(x)": ("the number of ones", lambda t, x, y, z: unsigned(x, t).bit_count()),
    "mul_hi(x, y)": ("the product's upper half", lambda t, x, y, z: x * y >> t.bits),
    "mad_hi(x, y, z)": ("mul_hi(x, y) + z", lambda t, x, y, z: (x * y >> t.bits) + z),
    "mad_sat(x, y, z)": ("x * y + z, saturated", lambda t, x, y, z: saturated(x * y + z, t)),
    "rotate(x, y)": ("x rotated left by y bits", lambda t, x, y, z: rotated(t, x, y)),
    "bitselect(x, y, z)": ("y's bits where z is 1, else x's", lambda t, x, y, z: x & ~z | y & z),
}


@pytest.mark.parametrize(
    ("call", "model"),
    [
        case("6.15.3", f"{call} gives {words}.", call, model, id=call)
        for call, (words, model) in INTEGER_FUNCTIONS.items()
    ],
)
def test_integer_function(lab, call, model):
    inputs = {name: [integer_samples(t, n) for n in range(3)] for name, t in INTEGERS.items()}
    jobs = [
        (f"as_{name}#({call})", inputs[name], dtype, length_for(call, name))
        for name, dtype in INTEGERS.items()
    ]
    for name, result in zip(INTEGERS, evaluate(lab, jobs), strict=True):
        limits = np.iinfo(result.dtype)
        for got, *given in zip(result.tolist(), *(a.tolist() for a in inputs[name]), strict=True):
            assert unsigned(got - model(limits, *given), limits) == 0, (name, given, got)


RELATIONS = {
    "isequal(x, y)": operator.eq,
    "isnotequal(x, y)": operator.ne,
    "isgreater(x, y)": operator.gt,
    "isgreaterequal(x, y)": operator.ge,
    "isless(x, y)": operator.lt,
    "islessequal(x, y)": operator.le,
    "islessgreater(x, y)": lambda x, y: (x < y) | (x > y),
    "isordered(x, y)": lambda x, y: ~np.isnan(x) & ~np.isnan(y),
    "isunordered(x, y)": lambda x, y: np.isnan(x) | np.isnan(y),
    "isfinite(x)": lambda x, y: np.isfinite(x),
    "isinf(x)": lambda x, y: np.isinf(x),
    "isnan(x)": lambda x, y: np.isnan(x),
    "isnormal(x)": lambda x, y: np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).smallest_normal),
    "signbit(x)": lambda x, y: np.signbit(x),
}


@pytest.mark.parametrize(
    "call",
    [
        case(
            "6.15.6", f"{call} is 1 where it holds for scalars, and -1 for vectors.", call, id=call
        )
        for call in RELATIONS
    ],
)
def test_relation(lab, call):
    special = [0.0, -0.0, 1.5, -2, np.inf, -np.inf, np.nan]
    x, y = (axis.ravel()[1:] for axis in np.meshgrid(special, special))
    jobs = [
        (f"convert_int#({call})", [x.astype(t), y.astype(t)], np.int32, length_for(call, name))
        for name, t in supported(FLOATS).items()
    ]
    for (_, inputs, _, length), result in zip(jobs, evaluate(lab, jobs), strict=True):
        expected = RELATIONS[call](*inputs) * (1 if length == 1 else -1)
        assert result.tolist() == expected.tolist(), inputs[0].dtype


ROUNDINGS = {"_rte": round, "_rtz": math.trunc, "_rtp": math.ceil, "_rtn": math.floor}


def converted(value, dtype, rounding):
    """`value` as `dtype`, saturated if that is an integer type."""
    if dtype.kind != "f":
        return saturated(ROUNDINGS[rounding or "_rtz"](value), np.iinfo(dtype))
    limits, exact = np.finfo(dtype), Fraction(value)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    step = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    return float(ROUNDINGS[rounding or "_rte"](exact / step) * step)


def conversion_samples(source, target):
    if source.kind != "f":
        values = integer_samples(source, 0)
        return values >> max(0, 8 * source.itemsize - 15) if target == np.float16 else values
    sizes = np.geomspace(0.01, 6e4 if np.float16 in (source, target) else 1e20, COUNT - 8)
    return np.array(
        [0.5, 1.5, 2.5, -0.5, -1.5, 127.5, 255.5, 0, *sizes * (-1) ** np.arange(40)], source
    )


@pytest.mark.parametrize(
    ("target", "rounding"),
    [
        case(
            "6.4.3",
            f"convert_{name}{'_sat' * (name in INTEGERS)}{rounding} rounds as its name says.",
            *(name, rounding),
            id=name + rounding,
        )
        for name in INTEGERS | FLOATS
        for rounding in ("", *ROUNDINGS)
    ],
)
def test_conversion(lab, target, rounding):
    types = supported(INTEGERS | FLOATS)
    if target not in types:
        pytest.skip(f"the device lacks {target}")
    # Between integers there is nothing to round, so once is enough.
    sources = supported(FLOATS) if target in INTEGERS and rounding else types
    call = f"convert_{target}#{'_sat' * (target in INTEGERS)}{rounding}(x)"
    dtype = types[target]
    jobs = [
        (call, [conversion_samples(source, dtype)], dtype, length_for(call, name))
        for name, source in sources.items()
    ]
    for (_, [given], _, _), result in zip(jobs, evaluate(lab, jobs), strict=True):
        expected = [converted(value, dtype, rounding) for value in given.tolist()]
        assert result.tolist() == expected, given.dtype

"""Every conversion in every mode, against exact comparisons of Python's numbers."""

import math

import numpy as np
import pytest

from tests.builtins.running import DTYPES, FLOATS, INTEGERS, check, samples
from tests.running import run

TO_INTEGER = {"": math.trunc, "_rtz": math.trunc, "_rte": round}
TO_INTEGER |= {"_rtp": math.ceil, "_rtn": math.floor}


def values_near_limits(name):
    """Ties and limits of every other type, with their neighbours, and some random bits."""
    dtype = np.dtype(DTYPES[name])
    marks = [2**power for power in (0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63, 64)]
    marks += [65504, 65520, 2**63 + 2**39, 2**62 + 2**38]
    (random,) = samples(name, 1)
    if dtype.kind == "f":
        marks += [0.5, 1.5, 2.5, 126.5, 255.5, 2**-24, 2**-25, 2**-150, 1 + 2**-11, 1 + 2**-24]
        near = np.array([*map(float, marks), math.inf]).astype(dtype)
        near = np.hstack([near, np.nextafter(near, 0), np.nextafter(near, np.inf)])
        return np.hstack([near, -near, random[:200]])
    info = np.iinfo(dtype)
    near = [sign * mark + step for mark in marks for sign in (1, -1) for step in (-1, 0, 1, 3)]
    near = np.array([each for each in near if info.min <= each <= info.max], dtype)
    return np.hstack([near, random[:200]])


def to_float(number, dtype, rounding):
    type = np.dtype(dtype).type
    guess = type(
        np.longdouble(number) if isinstance(number, int) and dtype != "f2" else float(number)
    )
    if rounding == "_rtz":
        rounding = "_rtp" if number < 0 else "_rtn"
    if rounding == "_rtp" and float(guess) < number:
        return np.nextafter(guess, type(np.inf))
    if rounding == "_rtn" and float(guess) > number:
        return np.nextafter(guess, type(-np.inf))
    return guess


def to_integer(number, dtype, rounding):
    info = np.iinfo(dtype)
    return 0 if number != number else TO_INTEGER[rounding](min(max(number, info.min), info.max))


def converted(function, values, name, rounding):
    dtype = DTYPES[name]
    return np.array([function(each, dtype, rounding) for each in values.tolist()], dtype)


@pytest.mark.parametrize("source", DTYPES)
def test_to_floats(source):
    x = values_near_limits(source)
    expected = {
        f"convert_{target}{rounding}(x)": converted(to_float, x, target, rounding)
        for target in FLOATS
        for rounding in TO_INTEGER
    }
    check(expected, x=x)


@pytest.mark.parametrize("source", DTYPES)
def test_to_integers_with_saturation(source):
    x = values_near_limits(source)
    expected = {
        f"convert_{target}_sat{rounding}(x)": converted(to_integer, x, target, rounding)
        for target in INTEGERS
        for rounding in (TO_INTEGER if source in FLOATS else [""])
    }
    check(expected, x=x)


def test_without_saturation_integers_wrap_and_floats_round():
    (x,) = samples("int", 1)
    y = np.linspace(0, 126, len(x), dtype="f4")
    expected = {f"convert_{target}4(x)": x.astype(DTYPES[target]) for target in INTEGERS}
    expected |= {f"convert_{each}4_rtp(y)": np.ceil(y).astype(DTYPES[each]) for each in INTEGERS}
    check(expected, 4, x=x, y=y)


@pytest.mark.parametrize("source", ["float", "double"])
def test_storing_halves_in_each_mode(source):
    x = values_near_limits(source)
    stores = "".join(
        f"vstore_half{rounding}(x[i], {row} * get_global_size(0) + i, out);"
        for row, rounding in enumerate(TO_INTEGER)
    )
    out = np.zeros((len(TO_INTEGER), len(x)), "f2")
    kernel = f"kernel void k(global {source} *x, global half *out)"
    run(f"{kernel} {{ int i = get_global_id(0); {stores} }}", x.shape, x, out)
    np.testing.assert_array_equal(
        out, [converted(to_float, x, "half", each) for each in TO_INTEGER]
    )

"""Relational, common and geometric functions, and the math that is not the library's own."""

from fractions import Fraction

import numpy as np
import pytest

from tests.builtins.running import COUNT, DTYPES, FLOATS, check, evaluate, samples


def uniform(name, how_many, low=-4, high=4):
    return np.random.default_rng(3).uniform(low, high, (how_many, COUNT)).astype(DTYPES[name])


@pytest.mark.parametrize("length", [1, 2])
@pytest.mark.parametrize("name", FLOATS)
def test_relations_give_one_for_scalars_and_all_ones_for_vectors(name, length):
    x, y = samples(name, 2)
    unordered = np.isnan(x) | np.isnan(y)
    truths = {
        "isequal(x, y)": x == y,
        "isnotequal(x, y)": x != y,
        "isless(x, y)": x < y,
        "islessequal(x, y)": x <= y,
        "isgreater(x, y)": x > y,
        "isgreaterequal(x, y)": x >= y,
        "islessgreater(x, y)": (x != y) & ~unordered,
        "isordered(x, y)": ~unordered,
        "isunordered(x, y)": unordered,
        "isfinite(x)": np.isfinite(x),
        "isinf(x)": np.isinf(x),
        "isnan(x)": np.isnan(x),
        "isnormal(x)": np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).smallest_normal),
        "signbit(x)": np.signbit(x),
    }
    true = np.int32(1) if length == 1 else np.array(-1, f"i{x.itemsize}")
    check({text: truth * true for text, truth in truths.items()}, length, x=x, y=y)


@pytest.mark.parametrize("name", FLOATS)
def test_exact_functions_on_special_values(name):
    x, y = samples(name, 2)
    expected = {
        "fabs(x)": abs(x),
        "floor(x)": np.floor(x),
        "ceil(x)": np.ceil(x),
        "trunc(x)": np.trunc(x),
        "rint(x)": np.rint(x),
        "sqrt(x)": np.sqrt(x),
        "copysign(x, y)": np.copysign(x, y),
        "fabs(fmin(x, y))": abs(np.fmin(x, y)),
        "fabs(fmax(x, y))": abs(np.fmax(x, y)),
        "nextafter(x, y)": np.where(x == y, y, np.nextafter(x, y)),
        "sign(x)": np.where(x == 0, x, np.nan_to_num(np.sign(x))),
        "step(x, y)": (~(y < x)).astype(x.dtype),
        "pow(x, 2)": x * x,
        f"nan(abs(signbit(({name}2)x)).x)": np.full_like(x, np.nan),
    }
    check(expected, x=x, y=y)


@pytest.mark.parametrize("name", FLOATS)
def test_common_functions_with_scalar_arguments(name):
    x, y, t = inputs = uniform(name, 3, 0.25, 1)
    wide_x, wide_y, wide_t = inputs.astype(np.longdouble)
    u = np.clip((wide_x - 0.5) / 0.25, 0, 1)
    exact = {
        "min(x, y)": np.minimum(x, y),
        f"max(x, ({name})0.5)": np.maximum(x, 0.5),
        f"clamp(x, ({name})0.5, ({name})0.75)": np.clip(x, 0.5, 0.75),
        "mix(x, y, t)": wide_x + (wide_y - wide_x) * wide_t,
        f"smoothstep(({name})0.5, ({name})0.75, x)": u * u * (3 - 2 * u),
        "degrees(x)": np.degrees(wide_x),
        "radians(x)": np.radians(wide_x),
        "rsqrt(x)": 1 / np.sqrt(wide_x),
        "mad(x, y, t)": wide_x * wide_y + wide_t,
        "pown(x, (int3)7)": wide_x**7,
    }
    check({text: each.astype(x.dtype) for text, each in exact.items()}, 3, ulps=4, x=x, y=y, t=t)


def test_half_fma_rounds_once():
    x, y, z = uniform("half", 3)
    x[0], y[0], z[0] = 1.5, 683 * 2, 2**-24  # the product is a tie, which only z breaks
    exact = [float(Fraction(p * q) + Fraction(r)) for p, q, r in np.array([x, y, z]).T.tolist()]
    check({"fma(x, y, z)": np.array(exact).astype("f2")}, x=x, y=y, z=z)


@pytest.mark.parametrize("name", FLOATS)
def test_second_results_reach_the_pointer(name):
    (x,) = uniform(name, 1)
    x[0] = -np.finfo(x.dtype).smallest_normal
    below_one = np.nextafter(x.dtype.type(1), x.dtype.type(0))
    expected = {
        "fract(x, &y)": np.minimum(x - np.floor(x), below_one),
        "y": np.floor(x),
        "frexp(x, &n)": np.frexp(x)[0],
        "n": np.frexp(x)[1],
    }
    check(expected, 2, x=x, y=x.copy(), n=np.zeros(COUNT, "i4"))


@pytest.mark.parametrize("name", FLOATS)
def test_length_and_direction_at_every_scale(name):
    info = np.finfo(DTYPES[name])
    exponents = np.linspace(info.minexp - 5, info.maxexp - 4, COUNT // 3).astype(int)
    p = np.ldexp(uniform(name, 1).reshape(-1, 3), exponents[:, None])
    unit = np.ldexp(p.astype("f8"), -exponents[:, None])
    norm = np.sqrt((unit * unit).sum(axis=1, keepdims=True))
    length = np.ldexp(norm, exponents[:, None]).repeat(3).astype(p.dtype)
    expected = {
        f"({name}3)length(p)": length,
        f"({name}3)distance(p + p, p)": length,
        "normalize(p)": (unit / norm).ravel().astype(p.dtype),
    }
    check(expected, 3, ulps=4, p=p.ravel())


@pytest.mark.parametrize("name", FLOATS)
def test_normalizing_zeros_infinities_and_nan(name):
    p, direction = np.array(
        [[0, -0.0, -np.inf, -3, np.nan, 1, np.inf, np.nan], [0, -0.0, -1, -0.0, *[np.nan] * 4]],
        DTYPES[name],
    )
    check({"normalize(p)": direction}, 2, p=p)


def test_products_and_fast_forms():
    p, q = uniform("float", 2).reshape(2, -1, 4)
    p[0] = 0
    norm = np.linalg.norm(p, axis=1, keepdims=True)
    expected = {
        "(float4)dot(p, q)": (p * q).sum(axis=1).repeat(4),
        "cross(p, q)": np.pad(np.cross(p[:, :3], q[:, :3]), [(0, 0), (0, 1)]),
        "(float4)fast_length(p)": norm.repeat(4),
        "(float4)fast_distance(p, q)": np.linalg.norm(p - q, axis=1).repeat(4),
        "fast_normalize(p)": np.nan_to_num(p / norm),
        "native_divide(p, q)": p / q,
        "half_recip(q)": 1 / q,
        "native_sin(q)": np.sin(q),
        "half_exp(q)": np.exp(q),
    }
    actual = evaluate(dict.fromkeys(expected, "f4"), 4, p=p.ravel(), q=q.ravel())
    for text, values in expected.items():
        np.testing.assert_allclose(actual[text], values.ravel(), 1e-3, 1e-4, err_msg=text)

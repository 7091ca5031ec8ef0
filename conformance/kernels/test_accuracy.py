"""Math functions stay within their bounds, measured against mpmath in units in the last place."""

import re

import mpmath as mp
import numpy as np
import pytest

from conformance.harness.rules import case
from conformance.kernels.elementwise import COUNT, FLOATS, evaluate, length_for, supported

ANY, POSITIVE, UNIT, MODEST = (-6e4, 6e4), (1e-3, 6e4), (-0.999, 0.999), (-4, 4)
ROUNDED = (0.5, 0.5, 0.5)


def fmod(x, y):
    return x - y * int(x / y)


def by_magnitude(pick):
    return lambda x, y: pick(x, y, key=abs)


# call: the true function, the range of its arguments, and the bounds for half, float and double
FUNCTIONS = {
    "x / y": (lambda x, y: x / y, (0.1, 99), (1, 2.5, 0.5)),
    "acos(x)": (mp.acos, UNIT, (2, 4, 4)),
    "acosh(x)": (mp.acosh, (1.001, 6e4), (2, 4, 4)),
    "acospi(x)": (lambda x: mp.acos(x) / mp.pi, UNIT, (2, 5, 5)),
    "asin(x)": (mp.asin, UNIT, (2, 4, 4)),
    "asinh(x)": (mp.asinh, ANY, (2, 4, 4)),
    "asinpi(x)": (lambda x: mp.asin(x) / mp.pi, UNIT, (2, 5, 5)),
    "atan(x)": (mp.atan, ANY, (2, 5, 5)),
    "atan2(x, y)": (mp.atan2, MODEST, (2, 6, 6)),
    "atanh(x)": (mp.atanh, UNIT, (2, 5, 5)),
    "atanpi(x)": (lambda x: mp.atan(x) / mp.pi, ANY, (2, 5, 5)),
    "atan2pi(x, y)": (lambda x, y: mp.atan2(x, y) / mp.pi, MODEST, (2, 6, 6)),
    "cbrt(x)": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), ANY, (2, 2, 2)),
    "ceil(x)": (mp.ceil, ANY, ROUNDED),
    "copysign(x, y)": (lambda x, y: abs(x) * mp.sign(y), ANY, ROUNDED),
    "cos(x)": (mp.cos, ANY, (2, 4, 4)),
    "cosh(x)": (mp.cosh, MODEST, (2, 4, 4)),
    "cospi(x)": (mp.cospi, ANY, (2, 4, 4)),
    "erf(x)": (mp.erf, MODEST, (4, 16, 16)),
    "erfc(x)": (mp.erfc, (-4, 2.5), (4, 16, 16)),
    "exp(x)": (mp.exp, (-9, 11), (2, 3, 3)),
    "exp2(x)": (lambda x: 2**x, (-13, 15), (2, 3, 3)),
    "exp10(x)": (lambda x: 10**x, MODEST, (2, 3, 3)),
    "expm1(x)": (mp.expm1, MODEST, (2, 3, 3)),
    "fabs(x)": (abs, ANY, ROUNDED),
    "fdim(x, y)": (lambda x, y: max(x - y, 0), MODEST, ROUNDED),
    "floor(x)": (mp.floor, ANY, ROUNDED),
    "fma(x, y, z)": (lambda x, y, z: x * y + z, MODEST, ROUNDED),
    "fmax(x, y)": (max, ANY, ROUNDED),
    "fmin(x, y)": (min, ANY, ROUNDED),
    "fmod(x, y)": (fmod, ANY, ROUNDED),
    "hypot(x, y)": (mp.hypot, (-4e4, 4e4), (2, 4, 4)),
    "log(x)": (mp.log, POSITIVE, (2, 3, 3)),
    "log2(x)": (lambda x: mp.log(x, 2), POSITIVE, (2, 3, 3)),
    "log10(x)": (mp.log10, POSITIVE, (2, 3, 3)),
    "log1p(x)": (mp.log1p, (-0.99, 99), (2, 2, 2)),
    "logb(x)": (lambda x: mp.frexp(x)[1] - 1, ANY, ROUNDED),
    "maxmag(x, y)": (by_magnitude(max), ANY, ROUNDED),
    "minmag(x, y)": (by_magnitude(min), ANY, ROUNDED),
    "nextafter(nextafter(x, y), x)": (lambda x, y: x, ANY, ROUNDED),
    "pow(x, y)": (mp.power, (0.1, 4), (4, 16, 16)),
    "powr(x, y)": (mp.power, (0.1, 4), (4, 16, 16)),
    "remainder(x, y)": (lambda x, y: x - y * mp.nint(x / y), ANY, ROUNDED),
    "rint(x)": (mp.nint, ANY, ROUNDED),
    "round(x)": (lambda x: mp.sign(x) * mp.floor(abs(x) + 0.5), ANY, ROUNDED),
    "rsqrt(x)": (lambda x: 1 / mp.sqrt(x), POSITIVE, (1, 2, 2)),
    "sin(x)": (mp.sin, ANY, (2, 4, 4)),
    "sinh(x)": (mp.sinh, MODEST, (2, 4, 4)),
    "sinpi(x)": (mp.sinpi, ANY, (2, 4, 4)),
    "sqrt(x)": (mp.sqrt, POSITIVE, (1, 3, 0.5)),
    "tan(x)": (mp.tan, ANY, (2, 5, 5)),
    "tanh(x)": (mp.tanh, MODEST, (2, 5, 5)),
    "tanpi(x)": (lambda x: mp.sinpi(x) / mp.cospi(x), (-0.49, 0.49), (2, 6, 6)),
    "tgamma(x)": (mp.gamma, (0.01, 8), (4, 16, 16)),
    "trunc(x)": (int, ANY, ROUNDED),
}
COMMON = {
    "degrees(x)": (mp.degrees, MODEST, (2, 2, 2)),
    "radians(x)": (mp.radians, (1, 720), (2, 2, 2)),
    "sign(x)": (mp.sign, ANY, ROUNDED),
    "max(x, y)": (max, ANY, ROUNDED),
    "min(x, y)": (min, ANY, ROUNDED),
    "step(x, y)": (lambda edge, x: int(x >= edge), ANY, ROUNDED),
}
# These have no bound in the specification; ours asks only for the right function.
LOOSE = {
    "mad(x, y, z)": (lambda x, y, z: x * y + z, (0.1, 4), (8, 8, 8)),
    "lgamma(x)": (mp.loggamma, (3, 999), (64, 8192, 8192)),
}
REDUCED = {
    **{name: f"{name}(x)" for name in ("cos", "exp", "exp2", "exp10", "log", "log2", "log10")},
    **{name: f"{name}(x)" for name in ("rsqrt", "sin", "sqrt", "tan")},
    "powr": "powr(x, y)",
    "divide": "x / y",
}


def samples(low, high, dtype, seed):
    """Half of them spread evenly, and half crowded towards zero or the range's start."""
    random = np.random.default_rng(seed)
    values, centre = random.uniform(low, high, COUNT), max(low, 0)
    values[::2] = centre + (values[::2] - centre) * 10 ** random.uniform(
        -min(5, high), 0, COUNT // 2
    )
    return values.astype(dtype)


def worst_error(function, inputs, results):
    limits, errors = np.finfo(results.dtype), []
    with mp.workprec(200):
        for got, *given in zip(results.tolist(), *(a.tolist() for a in inputs), strict=True):
            exact = mp.mpf(function(*map(mp.mpf, given)))
            exponent = max(mp.frexp(exact)[1] - 1, limits.minexp) if exact else limits.minexp
            error = abs(got - exact) / mp.ldexp(1, exponent - limits.nmant)
            errors.append((np.inf if np.isnan(got) else float(error), given, got))
    return max(errors)


def arguments_of(call):
    return sorted(set(re.findall(r"\b[xyz]\b", call)))


@pytest.mark.parametrize(
    ("call", "function", "span", "bounds"),
    [
        case(section, sentence.format(call, *row[2]), call, *row, id=call)
        for section, sentence, table in [
            ("6.15.2", "{} is within {}, {} and {} ulp in half, float and double.", FUNCTIONS),
            ("6.15.4", "{} is within {}, {} and {} ulp in half, float and double.", COMMON),
            ("6.15.2", "{} is close to the true value.", LOOSE),
        ]
        for call, row in table.items()
    ],
)
def test_bound(lab, call, function, span, bounds):
    arity = len(arguments_of(call))
    types = supported(FLOATS)
    jobs = [
        (call, [samples(*span, dtype, n) for n in range(arity)], dtype, length_for(call, name))
        for name, dtype in types.items()
    ]
    for name, job, results in zip(types, jobs, evaluate(lab, jobs), strict=True):
        error, *where = worst_error(function, job[1], results)
        assert error <= dict(zip(FLOATS, bounds, strict=True))[name], (name, where)


@pytest.mark.parametrize(
    "name",
    [
        case("7.4", f"half_{name} is within 8192 ulp, and native_{name} is near.", name, id=name)
        for name in REDUCED
    ],
)
def test_reduced_precision(lab, name):
    function = FUNCTIONS[REDUCED[name]][0]
    variables = arguments_of(REDUCED[name])
    inputs = [samples(1.2, 1.5, np.float32, seed) for seed in range(len(variables))]
    calls = [f"{prefix}_{name}({', '.join(variables)})" for prefix in ("half", "native")]
    jobs = [(call, inputs, np.float32, length_for(call)) for call in calls]
    half, native = (worst_error(function, inputs, got)[0] for got in evaluate(lab, jobs))
    assert half <= 8192
    assert native <= 1 << 17  # the specification sets no bound

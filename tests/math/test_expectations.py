"""What programs take for granted, although the spec's bounds would allow otherwise."""

import math

import numpy as np
import pytest

from tools.accuracy.functions import FUNCTIONS, TYPES
from tools.accuracy.measure import evaluate, judge

each_type = pytest.mark.parametrize("type_name", ["float", "double"])
DECADES = np.arange(11)
WHOLE = np.arange(1, 256)


def call(name, type_name, *columns):
    columns = np.broadcast_arrays(*map(np.atleast_1d, columns))
    arrays = [np.array(column, TYPES[type_name]) for column in columns]
    return evaluate(FUNCTIONS[name], type_name, arrays)


@each_type
@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("atan", [1], math.pi / 4),
        ("acos", [[-1, 0, 1]], [math.pi, math.pi / 2, 0]),
        ("sin", [math.pi / 2], 1),
        ("cos", [[1e-10, math.pi]], [1, -1]),
        ("exp", [1], math.e),
        ("exp2", [np.arange(-149, 128)], 2.0 ** np.arange(-149, 128)),
        ("log2", [2.0 ** np.arange(-149, 128)], np.arange(-149, 128)),
        ("exp10", [DECADES], 10**DECADES),
        ("log10", [10**DECADES], DECADES),
        ("pow", [10, DECADES], 10**DECADES),
        ("pow", [-WHOLE, 3], -(WHOLE**3)),
        ("pow", [1, [1e30, -0.3, np.nan]], 1),
        ("cbrt", [WHOLE**3], WHOLE),
        ("hypot", [3 * WHOLE, 4 * WHOLE], 5 * WHOLE),
        ("tgamma", [DECADES + 1], [math.factorial(n) for n in DECADES]),
    ],
)
def test_familiar_values_are_exact(name, columns, expected, type_name):
    assert (call(name, type_name, *columns) == TYPES[type_name](expected)).all()


@each_type
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("sin", 1.5706, 1.571), ("cos", 0, 2e-4), ("tanh", 5, 25), ("erf", 3, 7)],
)
def test_bounded_functions_reach_one_and_never_pass_it(name, low, high, type_name):
    x = np.linspace(low, high, 100_001)
    assert call(name, type_name, np.append(x, math.pi / 2)).max() == 1


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_every_exponent_finds_its_digits_of_pi(name):
    # The last is all but a multiple of pi/2: some 60 bits cancel.
    x = np.append(np.ldexp(math.e / 2, np.arange(1024)), math.ldexp(6381956970095103, 797))
    found = judge(FUNCTIONS[name], "double", [x], call(name, "double", x))
    assert found.passed, found.worst_case


@pytest.mark.parametrize(
    "name", ["cos", "exp", "exp10", "exp2", "log", "log10", "log2", "powr", "sin", "tan"]
)
def test_native_forms_keep_five_digits(name):
    function = FUNCTIONS[name]._replace(name=f"native_{name}", bounds={"float": 80})
    random = np.random.default_rng(1)
    columns = [random.uniform(0.1, 10, 10_000).astype(np.float32) for _ in function.parameters]
    found = judge(function, "float", columns, evaluate(function, "float", columns))
    assert found.passed, found.worst_case

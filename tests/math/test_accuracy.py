"""A quick, seeded part of `python -m tools.accuracy`, and checks that its judge is strict."""

import zlib

import numpy as np
import pytest

from tools.accuracy import __main__ as command
from tools.accuracy.functions import FUNCTIONS
from tools.accuracy.measure import choose_arguments, evaluate, judge

CASES = [(name, type_name) for name, each in FUNCTIONS.items() for type_name in each.bounds]
WIDTHS = (2, 4, 8, 16, 32)


def bits(results):
    """Which NaN a function gives is left open."""
    return np.where(results == results, results, np.nan).tobytes()


@pytest.mark.parametrize(("name", "type_name"), CASES)
def test_is_within_its_bound_and_alike_at_other_widths(name, type_name, monkeypatch):
    function = FUNCTIONS[name]
    columns = choose_arguments(function, type_name, count=8000, seed=1)
    if function.slow:
        columns = [column[:: len(column) // 1000 + 1].copy() for column in columns]
    monkeypatch.setenv("CLPY_WIDTH", str(WIDTHS[zlib.crc32(f"{name} {type_name}".encode()) % 5]))
    results = evaluate(function, type_name, columns)
    found = judge(function, type_name, columns, results)
    assert found.passed, found.worst_case

    monkeypatch.setenv("CLPY_WIDTH", "1")
    assert bits(evaluate(function, type_name, columns)) == bits(results)


@pytest.mark.parametrize("type_name", ["float", "double"])
def test_atan_is_within_one_ulp(type_name):
    """The spec allows five, but programs compare it closely with their host's."""
    columns = [np.linspace(-4, 4, 20_001, dtype={"float": "f4", "double": "f8"}[type_name])]
    results = evaluate(FUNCTIONS["atan"], type_name, columns)
    assert judge(FUNCTIONS["atan"], type_name, columns, results).error < 1


@pytest.mark.parametrize(
    ("name", "x", "result", "error"),
    [
        ("exp2", 1, 2 + 2**-22, 2),
        ("exp2", -149, 2**-147, 3),
        ("exp2", 127, np.inf, 2**24),
        ("exp2", 200, np.inf, 0),
        ("exp2", 0, 1 + 2**-23, np.inf),
        ("exp2", 1, np.nan, np.inf),
        ("sin", -0.0, 0.0, np.inf),
        ("log", -1, 0, np.inf),
        ("round", 0.5, 0, np.inf),
    ],
)
def test_the_judge_measures_wrong_results(name, x, result, error):
    found = judge(FUNCTIONS[name], "float", [np.float32([x])], np.float32([result]))
    assert (found.error, found.passed) == (error, error <= 3)


def test_the_command_prints_a_table_and_fails_outside_a_bound(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["accuracy", "--count", "1000", "exp"])
    assert command.main() == 0
    assert "| `exp` | 0.50 (2) | 0." in capsys.readouterr().out

    monkeypatch.setitem(FUNCTIONS, "exp", FUNCTIONS["exp"]._replace(call="exp2(x)"))
    assert command.main() == 1
    assert "out of bounds: double exp(" in capsys.readouterr().err

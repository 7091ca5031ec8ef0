import pytest
from mpmath import mp, mpf

from tools import math_coefficients
from tools.remez import minimax


def test_remez_finds_chebyshevs_answer():
    # Of the quadratics, 3x/4 is nearest to x^3, and it errs by 1/4.
    coefficients, error = minimax(lambda x: x**3, lambda x: mpf(1), mpf(-1), mp.one, terms=3)
    assert [*map(float, coefficients), float(error)] == pytest.approx([0, 0.75, 0, 0.25], abs=1e-3)


def test_the_committed_coefficients_are_what_the_script_derives():
    assert math_coefficients.OUTPUT.read_text("utf-8") == math_coefficients.generate()

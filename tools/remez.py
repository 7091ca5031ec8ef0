"""The Remez exchange algorithm: the polynomial whose worst weighted error is least.

The best polynomial of n terms is the one whose error reaches its greatest size at n + 1 points,
with alternating signs. So guess the points, solve for the polynomial that errs equally at them,
move the points to that polynomial's peaks of error, and repeat until the peaks are level.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]

_SAMPLES_PER_TERM = 40
_LEVEL_ENOUGH = 1.001
_MOST_ROUNDS = 50


def minimax(
    function: Function, weight: Function, low: mpf, high: mpf, terms: int
) -> tuple[list[mpf], mpf]:
    """The coefficients, constant first, and the greatest `weight * |polynomial - function|`.

    Neither end of the interval is sampled, nor its middle, so `function` may be 0/0 there.
    """
    count = _SAMPLES_PER_TERM * terms
    middle, radius = (low + high) / 2, (high - low) / 2
    grid = [middle - radius * mp.cospi(mpf(2 * i + 1) / (2 * count)) for i in range(count)]
    samples = [(x, function(x), abs(weight(x))) for x in grid]
    reference = [(3 * i + 1) * count // (3 * terms + 3) for i in range(terms + 1)]
    for _ in range(_MOST_ROUNDS):
        coefficients, level = _level_error([samples[i] for i in reference])
        errors = [w * (_evaluate(coefficients, x) - y) for x, y, w in samples]
        worst = max(map(abs, errors))
        if worst <= _LEVEL_ENOUGH * level:
            return coefficients, worst
        reference = _alternating_peaks(errors, terms + 1)
    raise ArithmeticError("the exchange does not converge")


def _evaluate(coefficients: Sequence[mpf], x: mpf) -> mpf:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _level_error(points: Sequence[tuple[mpf, mpf, mpf]]) -> tuple[list[mpf], mpf]:
    """The polynomial whose error at `points` has one size and alternating signs, and that size."""
    rows = [
        [*(x**power for power in range(len(points) - 1)), (-1) ** i / weight]
        for i, (x, _, weight) in enumerate(points)
    ]
    *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in points])
    return coefficients, abs(level)


def _alternating_peaks(errors: Sequence[mpf], wanted: int) -> list[int]:
    def size(index: int) -> mpf:
        return abs(errors[index])

    runs = groupby(range(len(errors)), key=lambda index: errors[index] > 0)
    peaks = [max(run, key=size) for _, run in runs]
    while len(peaks) > wanted:  # only dropping an end keeps the signs alternating
        peaks.pop(0 if size(peaks[0]) < size(peaks[-1]) else -1)
    return peaks

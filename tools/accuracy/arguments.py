"""Where to look for errors: special values, random bits, and the places where methods are weak."""

from typing import Any

import numpy as np
from numpy.random import Generator

from tools.accuracy.references import INT_MAX, INT_MIN, Array

Real = type[np.floating[Any]]

_SPECIAL_INTS = (0, 1, -1, 2, -2, 3, -3, 4, 127, -149, 1024, -1075, 2**24 + 1, INT_MAX, INT_MIN)


def choose(parameters: str, real: Real, count: int, seed: int) -> list[Array]:
    """One array for each parameter: every mix of special values, and about `count` others."""
    if parameters == "x" and real is np.float16:
        return [np.arange(2**16, dtype=np.uint16).view(real)]
    random = np.random.default_rng(seed)
    ints = np.array(_SPECIAL_INTS, np.int32)
    reals = _special_values(real, with_neighbours=len(parameters) < 3)
    special = np.meshgrid(*(ints if name == "n" else reals for name in parameters))
    x = _scattered(real, count, random)
    partners = {"x": lambda *_: x, "y": _second_reals, "z": _addends, "n": _second_ints}
    columns = {"x": x}
    for name in parameters:
        columns[name] = partners[name](columns, random)
    return [
        np.concatenate([grid.ravel(), columns[name]])
        for name, grid in zip(parameters, special, strict=True)
    ]


def _special_values(real: Real, with_neighbours: bool) -> Array:
    limits = np.finfo(real)
    values = np.array([0, limits.tiny, 1, 3, limits.max, np.inf, np.nan], real)
    if with_neighbours:
        values = np.concatenate([values, np.array([0.5, 1.5, 2, 1 / limits.eps], real)])
        values = np.unique([values, np.nextafter(values, 0), np.nextafter(values, np.inf)])
    return np.concatenate([values, -values])


def _scattered(real: Real, count: int, random: Generator) -> Array:
    limits = np.finfo(real)
    share = count // 10
    lowest = limits.minexp - limits.nmant

    def powers(low: float, high: float) -> Array:
        return random.choice([-1, 1], share) * 2 ** random.uniform(low, high, share)

    def around(centres: Array) -> Array:
        return centres * (1 + powers(-limits.nmant - 4, -1))

    # The arguments for which exp, exp2 and exp10 are about to overflow or to vanish.
    edges = np.outer([limits.maxexp, limits.minexp, lowest], [np.log(2), 1, np.log10(2)]).ravel()
    families = (
        np.frombuffer(random.bytes(share * limits.bits // 8), real),
        random.uniform(-1, 1, share),
        random.uniform(-8, 8, share),
        powers(-3, 8),
        powers(-limits.nmant - 8, limits.nmant + 8),
        powers(lowest, limits.minexp + 2),
        around(random.choice([-1, 1, 0.5, 0.5**0.5, 2**0.5], share)),
        around(random.integers(-400, 400, share) / 2),
        np.rint(powers(0, limits.nmant)) * (np.pi / 2),
        random.choice(edges, share) + random.uniform(-2, 2, share),
    )
    return random.permutation(np.concatenate([each.astype(real) for each in families]))


def _exponents_in_range(x: Array, random: Generator) -> Array:
    """Each is a y for which x^y is anywhere in the type's range, or just outside."""
    limits = np.finfo(x.dtype)
    results = random.uniform(limits.minexp - limits.nmant - 2, limits.maxexp + 2, len(x))
    return results / np.log2(abs(x.astype(np.float64)))


def _mix(families: list[Array], dtype: Any, random: Generator) -> Array:
    chosen = random.integers(len(families), size=len(families[0]))
    return np.choose(chosen, [each.astype(dtype) for each in families])


def _second_reals(columns: dict[str, Array], random: Generator) -> Array:
    x = columns["x"]
    exponents = _exponents_in_range(x, random)
    alike = x * random.uniform(-2, 2, len(x))
    divisors = x / (random.integers(1, 600, len(x)) / 2)
    unrelated = random.permutation(x)
    return _mix([unrelated, exponents, np.rint(exponents), alike, divisors], x.dtype, random)


def _addends(columns: dict[str, Array], random: Generator) -> Array:
    x, y = columns["x"], columns["y"]
    return _mix([random.permutation(x), -x * y], x.dtype, random)


def _second_ints(columns: dict[str, Array], random: Generator) -> Array:
    x = columns["x"]
    exponents = np.clip(np.nan_to_num(_exponents_in_range(x, random)), INT_MIN, INT_MAX)
    reaches = (10, 3 * np.finfo(x.dtype).maxexp, INT_MAX)
    others = [random.integers(-reach, reach, len(x)) for reach in reaches]
    return _mix([exponents, *others], np.int32, random)

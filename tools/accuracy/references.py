"""The true values that NumPy has no function for, with the special cases that OpenCL C lays down.

Arguments come in a wider type than the one under test: double, or long double for a double.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp, mpf

Array = Any  # NumPy's stubs give Any for most expressions on arrays of an unknown type
Reference = Callable[..., Array]

INT_MIN, INT_MAX = -(2**31), 2**31 - 1


def _pi(like: Array) -> Any:
    return 4 * np.arctan(like.dtype.type(1))


def _is_odd(n: Array) -> Array:
    return np.abs(np.fmod(n, 2)) == 1


def _by_mpmath(function: Callable[..., mpf], wanted: Array, others: Any, *columns: Array) -> Array:
    """`function` of the rows that are `wanted`, and `others` elsewhere."""
    result = np.broadcast_to(others, wanted.shape).astype(columns[0].dtype)
    with mp.workprec(128):
        for row in np.flatnonzero(wanted):
            value = function(*(mpf(float(column[row])) for column in columns))
            fraction, exponent = mp.frexp(value)
            head = float(fraction)
            whole = result.dtype.type(head) + result.dtype.type(float(fraction - head))
            result[row] = np.ldexp(whole, exponent)
    return result


def _special(
    in_double: Callable[[float], float],
    exact: Callable[[mpf], mpf],
    x: Array,
    wanted: Array,
    others: Any,
) -> Array:
    if x.dtype != np.float64:
        return _by_mpmath(exact, wanted, others, x)
    values = np.vectorize(in_double, otypes=[float])(np.where(wanted, x, 1))
    return np.where(wanted, values, others)


def erf(x: Array) -> Array:
    return _special(math.erf, mp.erf, x, (x != 0) & (abs(x) < 7), np.copysign(np.sign(x), x))


def erfc(x: Array) -> Array:
    return _special(math.erfc, mp.erfc, x, abs(x) < 30, 1 - np.sign(x))


def _is_pole(x: Array) -> Array:
    return (x <= 0) & (x == np.rint(x))


def gamma_sign(x: Array) -> Array:
    return np.where(_is_pole(x), 0, np.where((x < 0) & _is_odd(np.floor(x)), -1, 1))


def tgamma(x: Array) -> Array:
    limit = 170 if x.dtype == np.float64 else 200
    others = np.select(
        [x == 0, x > 0, ~_is_pole(x)], [1 / x, np.inf, gamma_sign(x) / -x * 0], np.nan
    )
    return _special(math.gamma, mp.gamma, x, (abs(x) < limit) & ~_is_pole(x), others)


def lgamma(x: Array) -> Array:
    wanted = np.isfinite(x) & ~_is_pole(x)
    return _by_mpmath(lambda x: mp.loggamma(x).real, wanted, abs(x) + np.inf, x)


def fma(x: Array, y: Array, z: Array) -> Array:
    ordinary = np.isfinite(x * y + z) & (x * y != 0) & (x.dtype != np.float64)
    return _by_mpmath(lambda x, y, z: x * y + z, ordinary, x * y + z, x, y, z)


def sinpi(x: Array) -> Array:
    n = np.rint(x)
    return np.where(x == n, x * 0, np.where(_is_odd(n), -1, 1) * np.sin(_pi(x) * (x - n)))


def cospi(x: Array) -> Array:
    n = np.rint(x)
    return np.where(_is_odd(n), -1, 1) * np.sin(_pi(x) * (0.5 - abs(x - n))) + 0


def in_half_turns(function: Reference) -> Reference:
    return lambda *arguments: function(*arguments) / _pi(arguments[0])


def pow(x: Array, y: Array) -> Array:
    # Arithmetic quiets a signalling NaN, which would otherwise spoil pow(1, NaN) and pow(NaN, 0).
    return np.power(x * 1, y * 1)


def powr(x: Array, y: Array) -> Array:
    return np.where((x < 0) | np.isnan(y * np.log(x)), np.nan, np.power(abs(x), y))


def rootn(x: Array, n: Array) -> Array:
    root = np.power(abs(x), 1 / n.astype(x.dtype))
    return np.where(n & 1, np.copysign(root, x), np.where((x < 0) | (n == 0), np.nan, root))


def round(x: Array) -> Array:
    return np.where(abs(x - np.trunc(x)) >= 0.5, np.trunc(x) + np.sign(x), np.trunc(x))


def remainder(x: Array, y: Array) -> Array:
    size, rest = abs(y), np.fmod(abs(x), abs(y))
    odd = np.fmod(abs(x), 2 * size) >= size
    nearest = np.where((2 * rest > size) | ((2 * rest == size) & odd), rest - size, rest)
    return np.where(np.signbit(x), -nearest, nearest)


def low_quotient(x: Array, y: Array) -> Array:
    count = np.rint((np.fmod(abs(x), 128 * abs(y)) - remainder(abs(x), y)) / abs(y)) % 128
    return np.nan_to_num(count * np.sign(x) * np.sign(y))


def fract(x: Array) -> Array:
    """`x` has the type under test, since the result must stay below that type's 1."""
    part = np.minimum(x - np.floor(x), 1 - np.finfo(x.dtype).epsneg)
    return np.where((x == 0) | np.isinf(x), np.copysign(0, x), part)


def frexp_exponent(x: Array) -> Array:
    return np.where(np.isfinite(x), np.frexp(x)[1], 0)


def ilogb(x: Array) -> Array:
    return np.select([x == 0, np.isfinite(x)], [INT_MIN, np.frexp(x)[1] - 1], INT_MAX)


def logb(x: Array) -> Array:
    return np.select([x == 0, np.isfinite(x)], [-np.inf, np.frexp(x)[1] - 1], abs(x))


def nextafter(x: Array, y: Array) -> Array:
    return np.where(x == y, y, np.nextafter(x, y))


def fmax(x: Array, y: Array) -> Array:
    return np.where((x < y) | np.isnan(x), y, x)


def fmin(x: Array, y: Array) -> Array:
    return -fmax(-x, -y)


def maxmag(x: Array, y: Array) -> Array:
    return np.select([abs(x) > abs(y), abs(y) > abs(x)], [x, y], fmax(x, y))


def minmag(x: Array, y: Array) -> Array:
    return np.select([abs(x) < abs(y), abs(y) < abs(x)], [x, y], fmin(x, y))

"""Every math built-in, its reference, and the error that the spec's full profile allows it."""

import math
from typing import NamedTuple

import numpy as np

from tools.accuracy import references as true
from tools.accuracy.arguments import Real
from tools.accuracy.references import Reference

TYPES: dict[str, Real] = {"half": np.float16, "float": np.float32, "double": np.float64}

Bounds = dict[str, float]  # in ULPs, by type
EXACT: Bounds = dict.fromkeys(TYPES, 0)  # the correctly rounded result, and no other
UNBOUNDED: Bounds = dict.fromkeys(TYPES, math.inf)


def within(half: float, wider: float) -> Bounds:
    return {"half": half, "float": wider, "double": wider}


class Function(NamedTuple):
    name: str
    reference: Reference
    bounds: Bounds
    parameters: str = "x"  # n is an int, and the others have the type under test
    call: str = ""  # if not `name(parameters)`; it may use the variables `part` and `count`
    gives_int: bool = False
    widened: bool = True  # whether the reference takes its arguments in a wider type
    signs_zero: bool = True  # whether the spec says which zero is the result
    domain: float = math.inf  # the greatest size of an argument for which the bounds hold
    slow: bool = False  # its reference is slow, so it gets fewer arguments

    @property
    def expression(self) -> str:
        return self.call or f"{self.name}({', '.join(self.parameters)})"


_APPROXIMATE = (
    Function("acos", np.arccos, within(2, 4)),
    Function("acosh", np.arccosh, within(2, 4)),
    Function("acospi", true.in_half_turns(np.arccos), within(2, 5)),
    Function("asin", np.arcsin, within(2, 4)),
    Function("asinh", np.arcsinh, within(2, 4)),
    Function("asinpi", true.in_half_turns(np.arcsin), within(2, 5)),
    Function("atan", np.arctan, within(2, 5)),
    Function("atan2", np.arctan2, within(2, 6), "xy"),
    Function("atan2pi", true.in_half_turns(np.arctan2), within(2, 6), "xy"),
    Function("atanh", np.arctanh, within(2, 5)),
    Function("atanpi", true.in_half_turns(np.arctan), within(2, 5)),
    Function("cbrt", np.cbrt, within(2, 2)),
    Function("cos", np.cos, within(2, 4)),
    Function("cosh", np.cosh, within(2, 4)),
    Function("cospi", true.cospi, within(2, 4)),
    Function("erf", true.erf, within(4, 16), slow=True),
    Function("erfc", true.erfc, within(4, 16), slow=True),
    Function("exp", np.exp, within(2, 3)),
    Function("exp10", lambda x: 10**x, within(2, 3)),
    Function("exp2", np.exp2, within(2, 3)),
    Function("expm1", np.expm1, within(2, 3)),
    Function("fma", true.fma, within(0.5, 0.5), "xyz", slow=True),
    Function("hypot", lambda x, y: np.hypot(x * 1, y * 1), within(2, 4), "xy"),
    Function("lgamma", true.lgamma, UNBOUNDED, slow=True),
    Function("lgamma_r", true.lgamma, UNBOUNDED, call="lgamma_r(x, &count)", slow=True),
    Function("log", np.log, within(2, 3)),
    Function("log10", np.log10, within(2, 3)),
    Function("log1p", np.log1p, within(2, 2)),
    Function("log2", np.log2, within(2, 3)),
    Function("pow", true.pow, within(4, 16), "xy"),
    Function("pown", true.pow, within(4, 16), "xn"),
    Function("powr", true.powr, within(4, 16), "xy"),
    Function("rootn", true.rootn, within(4, 16), "xn"),
    Function("rsqrt", lambda x: 1 / np.sqrt(x), within(1, 2)),
    Function("sin", np.sin, within(2, 4)),
    Function("sincos", np.sin, within(2, 4), call="sincos(x, &part)"),
    Function("sincos.cos", np.cos, within(2, 4), call="sincos(x, &part), part"),
    Function("sinh", np.sinh, within(2, 4)),
    Function("sinpi", true.sinpi, within(2, 4)),
    Function("sqrt", np.sqrt, {"half": 1.5, "float": 3, "double": 0.5}),
    Function("tan", np.tan, within(2, 5)),
    Function("tanh", np.tanh, within(2, 5)),
    Function("tanpi", lambda x: true.sinpi(x) / true.cospi(x), within(2, 6)),
    Function("tgamma", true.tgamma, within(4, 16), slow=True),
)

_EXACT = (
    Function("ceil", np.ceil, EXACT),
    Function("copysign", np.copysign, EXACT, "xy", widened=False),
    Function("fabs", np.abs, EXACT),
    Function("fdim", lambda x, y: np.where(x <= y, 0, x - y), EXACT, "xy", widened=False),
    Function("floor", np.floor, EXACT),
    Function("fmax", true.fmax, EXACT, "xy", signs_zero=False),
    Function("fmin", true.fmin, EXACT, "xy", signs_zero=False),
    Function("fmod", np.fmod, EXACT, "xy"),
    Function("fract", true.fract, EXACT, call="fract(x, &part)", widened=False),
    Function("fract.floor", np.floor, EXACT, call="fract(x, &part), part"),
    Function("frexp", lambda x: np.frexp(x)[0], EXACT, call="frexp(x, &count)"),
    Function("frexp.exp", true.frexp_exponent, EXACT, "x", "frexp(x, &count), count", True),
    Function("ilogb", true.ilogb, EXACT, gives_int=True),
    Function("ldexp", np.ldexp, EXACT, "xn"),
    Function("lgamma_r.sign", true.gamma_sign, EXACT, "x", "lgamma_r(x, &count), count", True),
    Function("logb", true.logb, EXACT),
    Function("maxmag", true.maxmag, EXACT, "xy", signs_zero=False),
    Function("minmag", true.minmag, EXACT, "xy", signs_zero=False),
    Function("modf", lambda x: np.modf(x)[0], EXACT, call="modf(x, &part)"),
    Function("modf.whole", np.trunc, EXACT, call="modf(x, &part), part"),
    Function("nan", lambda n: n * np.nan, EXACT, "n", "nan((unsigned_real)n)"),
    Function("nextafter", true.nextafter, EXACT, "xy", widened=False),
    Function("remainder", true.remainder, EXACT, "xy"),
    Function("remquo", true.remainder, EXACT, "xy", "remquo(x, y, &count)"),
    Function("remquo.quo", true.low_quotient, EXACT, "xy", "remquo(x, y, &count), count", True),
    Function("rint", np.rint, EXACT),
    Function("round", true.round, EXACT),
    Function("trunc", np.trunc, EXACT),
)


def _low_precision(name: str) -> Function:
    """half_NAME, which takes and gives a float."""
    plain = {
        "divide": Function(name, np.divide, EXACT, "xy"),
        "recip": Function(name, np.reciprocal, EXACT),
        **{each.name: each for each in _APPROXIMATE},
    }[name]
    domain = 2**16 if name in ("cos", "sin", "tan") else math.inf
    return plain._replace(name=f"half_{name}", bounds={"float": 8192}, domain=domain)


_LOW_PRECISION = (
    *("cos", "divide", "exp", "exp10", "exp2", "log", "log10", "log2"),
    *("powr", "recip", "rsqrt", "sin", "sqrt", "tan"),
)

FUNCTIONS = {
    each.name: each for each in (*_APPROXIMATE, *_EXACT, *map(_low_precision, _LOW_PRECISION))
}

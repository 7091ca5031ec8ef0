"""Integer expressions that know their value in every work-item and iteration.

The values are an array of Python's integers. Its last axis is the work-items, each enclosing loop
adds an axis in front, and an axis along which nothing changes has length 1.
"""

import operator
from dataclasses import dataclass

import numpy as np

from ..scalars import CHAR, INT, LONG, SHORT, UCHAR, UINT, ULONG, USHORT, Type, common_type
from ..source import dialects


class Rejected(Exception):
    """What was drawn is undefined or racy, or doesn't fit. The generator draws again."""


def require(holds):
    if not np.all(holds):
        raise Rejected


@dataclass(frozen=True, eq=False)
class Term:
    text: str
    type: Type
    values: np.ndarray

    def __str__(self):
        return self.text

    def __add__(self, other):
        return binary(self, "+", other)

    def __sub__(self, other):
        return binary(self, "-", other)

    def __mul__(self, other):
        return binary(self, "*", other)

    def named(self, text):
        return Term(text, self.type, self.values)


def exact(numbers):
    return np.atleast_1d(numbers).astype(object)


def holds(type, values):
    return type.low <= np.min(values) and np.max(values) <= type.high


def wrapped(values, type):
    return values if holds(type, values) else (values - type.low) % (1 << type.bits) + type.low


def integer_type(bits, *, signed):
    pairs = {8: (UCHAR, CHAR), 16: (USHORT, SHORT), 32: (UINT, INT), 64: (ULONG, LONG)}
    return pairs[bits][signed]


def constant(number):
    """A literal of the first type that holds `number`."""
    for type, suffix in {INT: "", UINT: "u", LONG: "L", ULONG: "UL"}.items():
        if abs(number) <= type.high and number >= type.low:
            text = f"{number:#x}" if abs(number) > USHORT.high else str(number)
            text = f"({text}{suffix})" if number < 0 else text + suffix
            return Term(text, type, np.array([number], object))
    raise Rejected


def _term(operand):
    return constant(operand) if isinstance(operand, int) else operand


def cast(term, type):
    term = _term(term)
    if term.type == type:
        return term
    return Term(f"(({type.name}){term})", type, wrapped(term.values, type))


def _quotient(a, b):
    return np.where((a < 0) == (b < 0), abs(a) // abs(b), -(abs(a) // abs(b)))


ARITHMETIC = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"/": _quotient, "%": lambda a, b: a - b * _quotient(a, b)},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift},
}
COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
}
LOGIC = {"&&": lambda a, b: (a != 0) & (b != 0), "||": lambda a, b: (a != 0) | (b != 0)}


def binary(a, symbol, b):
    a, b = _term(a), _term(b)
    text, shifts = f"({a} {symbol} {b})", symbol in ("<<", ">>")
    type = common_type(a) if shifts else common_type(a, b)
    x, y = wrapped(a.values, type), b.values if shifts else wrapped(b.values, type)
    if test := (COMPARISONS | LOGIC).get(symbol):
        return Term(text, INT, exact(test(x, y).astype(int)))
    if shifts:
        require((y >= 0) & (y < type.bits) & (symbol == ">>" or x >= 0))
    if symbol in ("/", "%"):
        require((y != 0) & ((y != -1) | (x != type.low)))
    values = ARITHMETIC[symbol](x, y)
    require(type.wraps or holds(type, values))
    return Term(text, type, wrapped(values, type))


def unary(symbol, a):
    same = {"-": (0, "-", a), "~": (-1, "^", a), "!": (0, "==", a)}[symbol]
    return binary(*same).named(f"({symbol}{a})")


def choose(condition, a, b):
    a, b = _term(a), _term(b)
    type = common_type(a, b)
    values = np.where(condition.values != 0, a.values, b.values)
    return Term(f"({condition} ? {a} : {b})", type, wrapped(values, type))


def _saturated(t, x):
    return min(max(x, t.low), t.high)


def _bits(t, x):
    return format(x % (1 << t.bits), f"0{t.bits}b")


def _field(t, x, start, count):
    return int(_bits(t, x), 2) >> start & (1 << count) - 1


def _signed_field(t, x, start, count):
    return _field(t, x, start, count) - (_field(t, x, start + count - 1, 1) << count)


# Each takes the type of the operands, and then one value of each. `reference.h` has their twins.
BUILT_INS = {
    "abs": lambda t, x: abs(x),
    "clz": lambda t, x: (_bits(t, x) + "1").index("1"),
    "ctz": lambda t, x: (_bits(t, x)[::-1] + "1").index("1"),
    "popcount": lambda t, x: _bits(t, x).count("1"),
    "bit_reverse": lambda t, x: int(_bits(t, x)[::-1], 2),
    "abs_diff": lambda t, x, y: abs(x - y),
    "add_sat": lambda t, x, y: _saturated(t, x + y),
    "sub_sat": lambda t, x, y: _saturated(t, x - y),
    "hadd": lambda t, x, y: x + y >> 1,
    "rhadd": lambda t, x, y: x + y + 1 >> 1,
    "min": lambda t, x, y: min(x, y),
    "max": lambda t, x, y: max(x, y),
    "mul_hi": lambda t, x, y: x * y >> t.bits,
    "mul24": lambda t, x, y: x * y,
    "rotate": lambda t, x, y: int((_bits(t, x) * 2)[y % t.bits :][: t.bits], 2),
    "upsample": lambda t, x, y: x << t.bits | y,
    "clamp": lambda t, x, low, high: min(max(x, low), high),
    "mad_hi": lambda t, x, y, z: (x * y >> t.bits) + z,
    "mad_sat": lambda t, x, y, z: _saturated(t, x * y + z),
    "mad24": lambda t, x, y, z: x * y + z,
    "select": lambda t, x, y, z: y if z else x,
    "bitselect": lambda t, x, y, z: x & ~z | y & z,
    "bitfield_extract_unsigned": _field,
    "bitfield_extract_signed": _signed_field,
    "bitfield_insert": lambda t, x, y, at, n: x ^ _field(t, x ^ y << at, at, n) << at,
}


def arity(name):
    return BUILT_INS[name].__code__.co_argcount - 1


def call(name, type, *operands):
    """A built-in function of operands of `type`."""
    types, result = [type] * len(operands), type
    unsigned = integer_type(type.bits, signed=False)
    if name == "upsample":
        require(type.bits < 64)
        types[1], result = unsigned, integer_type(2 * type.bits, signed=not type.wraps)
    elif name in ("abs", "abs_diff", "bitfield_extract_unsigned"):
        result = unsigned
    elif name == "bitfield_extract_signed":
        result = integer_type(type.bits, signed=True)
    if name.startswith("bitfield"):
        types[-2:] = UINT, UINT
    operands = list(map(cast, operands, types))
    given = [each.values for each in operands]
    if name.startswith("bitfield"):
        require((given[-1] > 0) & (given[-2] + given[-1] <= type.bits))
    if name == "clamp":
        require(given[1] <= given[2])
    if name.endswith("24"):
        require(type.bits == 32 and all(abs(each).max() < 1 << 23 for each in given[:2]))
    values = np.frompyfunc(lambda *each: BUILT_INS[name](type, *each), len(given), 1)(*given)
    if name in ("mul24", "mad24", "mad_hi") or (name.startswith("abs") and not type.wraps):
        require(holds(type, values))
    return _built_in(name, name, type, result, operands, values)


def saturating_cast(term, type):
    values = np.minimum(np.maximum(term.values, exact(type.low)), exact(type.high))
    name = f"convert_{integer_type(type.bits, signed=not type.wraps).name}_sat"
    return _built_in(name, "saturated", type, type, [term], values)


def _built_in(name, twin, type, result, operands, values):
    start = f"(({result.name})exact_{twin}({type.bits}, {int(not type.wraps)}, "
    text = dialects(f"{name}(", start) + ", ".join(map(str, operands)) + dialects(")", "))")
    return Term(text, result, wrapped(values, result))

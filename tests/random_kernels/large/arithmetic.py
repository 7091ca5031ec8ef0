"""Expressions that know their range, so that a random kernel never has undefined behaviour.

With a range on every value, an index needs a mask only where it could leave its array. The rest
stay affine in the work-item id, which is what the vectoriser looks for. Floats hold whole numbers
small enough to be exact, so contraction can't change a result.
"""

from typing import NamedTuple

from ..scalars import CHAR, DOUBLE, FLOAT, INT, LONG, SHORT, UINT, ULONG, Type, common_type
from ..source import dialects


class Value(NamedTuple):
    text: str
    type: Type
    low: int
    high: int
    uniform: bool  # the same for a whole work-group, whether or not a compiler can tell

    def within(self, low, high):
        return low <= self.low and self.high <= high


def literal(number, type=None):
    type = type or (INT if INT.low < number <= INT.high else LONG if number < 0 else ULONG)
    suffix = {UINT: "u", LONG: "L", ULONG: "UL", FLOAT: ".0f", DOUBLE: ".0"}.get(type, "")
    text = f"{number}{suffix}"
    return Value(f"({text})" if number < 0 else text, type, number, number, True)


def _wrapped(low, high, type):
    period = 1 << type.bits
    shift = (low - type.low) // period * period
    return (low - shift, high - shift) if high - shift <= type.high else (type.low, type.high)


def coerce(value, type):
    """`value` as it is after an implicit conversion to `type`."""
    if not value.within(type.low, type.high):
        if type.is_float:
            value = cast(value, SHORT)
        elif value.type.is_float:
            value = cast(value, LONG)
    low, high = _wrapped(value.low, value.high, type)
    return value._replace(type=type, low=low, high=high)


def cast(value, type):
    if value.type == type:
        return value
    value = coerce(value, type)
    return value._replace(text=f"(({type.name}){value.text})")


def integral(value):
    if not value.type.is_float:
        return value
    return cast(value, INT if value.type == FLOAT else LONG)


def _unsigned(value, type):
    return cast(value, UINT if type.bits == 32 else ULONG)


def _divide(a, b):
    return abs(a) // b * (-1 if a < 0 else 1)


_MONOTONIC = {
    "+": int.__add__,
    "-": int.__sub__,
    "*": int.__mul__,
    "/": _divide,
    "<<": int.__lshift__,
    ">>": int.__rshift__,
    "min": min,
    "max": max,
}


def _result_range(operator, a, b):
    if operator in _MONOTONIC:
        ends = [_MONOTONIC[operator](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        return min(ends), max(ends)
    if operator == "%":
        return max(min(a.low, 0), 1 - b.high), min(max(a.high, 0), b.high - 1)
    if operator == "&" and max(a.low, b.low) >= 0:
        return 0, min(value.high for value in (a, b) if value.low >= 0)
    span = 1 << max(end.bit_length() for end in (a.low, a.high, b.low, b.high))
    return (0 if min(a.low, b.low) >= 0 else -span), span - 1


def binary(a, operator, b):
    """`a operator b`, with whatever casts it takes to keep it defined. Numbers become literals."""
    a, b = (literal(side) if isinstance(side, int) else side for side in (a, b))
    if operator not in ("+", "-", "*"):
        a, b = integral(a), integral(b)
    if operator in ("/", "%") and b.low <= 0:
        b = binary(binary(b, "&", 15), "+", 1)
    if operator in ("<<", ">>"):
        type = common_type(a)
        if not b.within(0, type.bits - 1):  # OpenCL C masks the count itself
            masked = f"({b.text}{dialects('', f' & {type.bits - 1}')})"
            b = b._replace(text=masked, low=0, high=type.bits - 1)
        left, right = coerce(a, type), b
    else:
        type = common_type(a, b)
        left, right = coerce(a, type), coerce(b, type)
    low, high = _result_range(operator, left, right)
    overflows = low < type.low or high > type.high or (operator == "<<" and left.low < 0)
    if overflows and type.is_float:
        return binary(cast(cast(a, CHAR), type), operator, cast(b, SHORT))
    if overflows and not type.wraps:
        return binary(_unsigned(a, type), operator, b)
    text = f"({left.text} {operator} {right.text})"
    return Value(text, type, *_wrapped(low, high, type), a.uniform and b.uniform)


def extreme(name, a, b):
    """A call of `min` or `max`."""
    type = common_type(a, b)
    a, b = cast(a, type), cast(b, type)
    text = f"{'f' * type.is_float}{name}({a.text}, {b.text})"
    return Value(text, type, *_result_range(name, a, b), a.uniform and b.uniform)


def truth(a, operator, b):
    """A comparison, `&&` or `||`."""
    if operator in ("&&", "||"):
        a, b = integral(a), integral(b)
    else:
        type = common_type(a, b)
        a, b = coerce(a, type), coerce(b, type)
    return Value(f"({a.text} {operator} {b.text})", INT, 0, 1, a.uniform and b.uniform)


def choose(condition, a, b):
    type = common_type(a, b)
    a, b = coerce(a, type), coerce(b, type)
    text = f"({integral(condition).text} ? {a.text} : {b.text})"
    uniform = condition.uniform and a.uniform and b.uniform
    return Value(text, type, min(a.low, b.low), max(a.high, b.high), uniform)

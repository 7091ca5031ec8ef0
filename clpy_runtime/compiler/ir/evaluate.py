"""Compute a pure operation on constants, exactly as the machine code would."""

import math
import operator
from collections.abc import Callable, Sequence

from clpy_runtime.compiler.ir.nodes import F64, Const, Type, const


def _quotient(a: int, b: int) -> int:
    size = abs(a) // abs(b or 1)
    return size if (a < 0) == (b < 0) else -size


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _rounded(to_integer: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(to_integer(a), a) if math.isfinite(a) else a


_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "udiv": lambda a, b: a // (b or 1),
    "urem": lambda a, b: a % (b or 1),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "umin": min,
    "umax": max,
    "popcount": int.bit_count,
    "eq": operator.eq,
    "ne": operator.ne,
    "ult": operator.lt,
    "ule": operator.le,
    "zext": int,
    "trunc": int,
    "bitcast": int,
}
_ON_SIGNED: dict[str, Callable[..., int]] = {
    "sdiv": _quotient,
    "srem": lambda a, b: a - (b or 1) * _quotient(a, b),
    "smin": min,
    "smax": max,
    "abs": abs,
    "slt": operator.lt,
    "sle": operator.le,
    "sext": int,
}
# A double has over twice the digits of a float, so rounding twice gives the right answer.
_ON_REALS: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
    "sqrt": lambda a: math.sqrt(a) if a >= 0 else math.nan,
    "floor": _rounded(math.floor),
    "ceil": _rounded(math.ceil),
    "ftrunc": _rounded(math.trunc),
    "rint": _rounded(round),
    "feq": operator.eq,
    "fne": operator.ne,
    "flt": operator.lt,
    "fle": operator.le,
    "fconvert": float,
}


def evaluate(opcode: str, args: Sequence[Const], type: Type) -> Const | None:
    """The result, or None for the few operations that are left to LLVM."""
    if on_unsigned := _ON_UNSIGNED.get(opcode):
        return Const(type, on_unsigned(*[arg.bits for arg in args]))
    if on_signed := _ON_SIGNED.get(opcode):
        return Const(type, on_signed(*[arg.signed for arg in args]))
    if on_reals := _ON_REALS.get(opcode):
        return const(type, on_reals(*[arg.real for arg in args]))
    sign = 1 << type.bits - 1
    match opcode, args:
        case "shl", (a, b):
            return Const(type, a.bits << b.bits % type.bits)
        case "lshr", (a, b):
            return Const(type, a.bits >> b.bits % type.bits)
        case "ashr", (a, b):
            return Const(type, a.signed >> b.bits % type.bits)
        case "rotl", (a, b):
            return Const(type, (a.bits << type.bits | a.bits) << b.bits % type.bits >> type.bits)
        case "clz", (a,):
            return Const(type, type.bits - a.bits.bit_length())
        case "ctz", (a,):
            return Const(type, (a.bits & -a.bits or 1 << type.bits).bit_length() - 1)
        case "bitreverse", (a,):
            return Const(type, int(f"{a.bits:0{type.bits}b}"[::-1], 2))
        case "copysign", (a, b):
            return Const(type, a.bits & ~sign | b.bits & sign)
        case "fneg", (a,):
            return Const(type, a.bits ^ sign)
        case "fabs", (a,):
            return Const(type, a.bits & ~sign)
        case "select", (condition, a, b):
            return a if condition.bits else b
        case "sitofp", (a,):
            return _integer_to_float(a.signed, type)
        case "uitofp", (a,):
            return _integer_to_float(a.bits, type)
        case (("fptosi" | "fptoui"), (a,)):
            return Const(type, int(a.real) if math.isfinite(a.real) else sign)
    return None


def _integer_to_float(number: int, type: Type) -> Const:
    excess = abs(number).bit_length() - 53
    if excess > 0 and type is not F64:  # round to odd first, so that rounding again is exact
        number = (number >> excess | bool(number & (1 << excess) - 1)) << excess
    return const(type, float(number))

"""Identities of pure operations, listed by opcode.

A rule gets the operands, with any constant one last, and returns a simpler value or None. LLVM
knows many more; these are the ones that our own analyses need to see through.
"""

from collections.abc import Callable, Sequence
from typing import Any

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.match import made_by, number, split_address, split_sum
from clpy_runtime.compiler.ir.nodes import (
    F16,
    F32,
    F64,
    FALSE,
    I1,
    I32,
    I64,
    TRUE,
    Const,
    Type,
    Value,
    const,
)

Rule = Callable[[Builder, Sequence[Value], Type, Any], Value | None]
RULES: dict[str, Rule] = {}

_INVERSES = {"eq": "ne", "ne": "eq", "slt": "sle", "sle": "slt", "ult": "ule", "ule": "ult"}


def _rule(*opcodes: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(opcodes, rule))
        return rule

    return register


@_rule("add")
def _add(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, addend = args[0], number(args[1])
    if addend == 0:
        return x
    if addend and (inner := made_by(x, "add")) and (first := number(inner.args[1])) is not None:
        total = Const(type, first + addend)
        exact = total.signed == first + addend
        return b.op("add", inner.args[0], total, attr=attr and inner.attr if exact else None)
    return None


@_rule("sub")
def _sub(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, y = args
    if x is y:
        return Const(type, 0)
    if isinstance(y, Const):
        negated = Const(type, -y.bits)
        return b.op("add", x, negated, attr=attr if negated != y else None)
    return None


@_rule("mul")
def _mul(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    return {0: args[1], 1: args[0], None: None}.get(number(args[1]))


@_rule("udiv")
def _udiv(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, y = args
    if isinstance(y, Const) and y.bits.bit_count() == 1:
        return b.op("lshr", x, y.bits.bit_length() - 1)
    return None


@_rule("urem")
def _urem(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, y = args
    if isinstance(y, Const) and y.bits.bit_count() == 1:
        return b.op("and", x, y.bits - 1)
    return None


@_rule("shl", "lshr", "rotl")
def _shift(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    count = number(args[1])
    return args[0] if count is not None and count % type.bits == 0 else None


@_rule("ashr")
def _ashr(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    """LLVM writes `(long)(int)x` as `x << 32 >> 32`, and moves arithmetic in between."""
    if type is I64 and number(args[1]) == I32.bits and (high := _high_half(b, args[0])):
        return b.cast("sext", high, I64)
    return _shift(b, args, type, attr)


def _high_half(b: Builder, value: Value, depth: int = 4) -> Value | None:
    """The upper half of an I64 whose lower half is plainly 0."""
    if isinstance(value, Const):
        high, low = divmod(value.bits, 1 << I32.bits)
        return None if low else Const(I32, high)
    op = made_by(value, "shl", "mul", "add", "sub", "or") if depth else None
    if op is None:
        return None
    x, y = op.args
    if op.opcode == "shl":
        extra = (number(y) or 0) - I32.bits
        return b.op("shl", b.cast("trunc", x, I32), extra) if 0 <= extra < I32.bits else None
    left, right = (_high_half(b, each, depth - 1) for each in op.args)
    if op.opcode == "mul":
        half, other = (left, y) if left else (right, x)
        return half and b.op("mul", half, b.cast("trunc", other, I32))
    return b.op(op.opcode, left, right) if left and right else None


def _on_truths(b: Builder, opcode: str, args: Sequence[Value], type: Type) -> Value | None:
    """C keeps truth values in ints. Logic on them is cheaper, and clearer, on the bits."""
    left, right = (made_by(arg, "zext", "sext") for arg in args)
    if left and right and left.opcode == right.opcode:
        x, y = left.args[0], right.args[0]
        if x.type is y.type is I1:
            return b.cast(left.opcode, b.op(opcode, x, y), type)
    return None


@_rule("and")
def _and(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, y = args
    if x is y or number(y) == -1:
        return x
    if type is I64 and (number(y) or 0) >> I32.bits - 1 == 1:  # LLVM's form of `(ulong)(uint)x`
        return b.cast("zext", b.op("and", *[b.cast("trunc", each, I32) for each in args]), I64)
    return y if number(y) == 0 else _on_truths(b, "and", args, type)


@_rule("or")
def _or(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, y = args
    if x is y or number(y) == 0:
        return x
    return y if number(y) == -1 else _on_truths(b, "or", args, type)


@_rule("xor")
def _xor(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, y = args
    if number(y) == 0:
        return x
    if (inner := made_by(x, "xor")) and inner.args[1] == y:
        return inner.args[0]
    if y == TRUE and (comparison := made_by(x, *_INVERSES)):
        return b.op(_INVERSES[comparison.opcode], *reversed(comparison.args))
    return None


def _truth(value: Value) -> Value | None:
    op = made_by(value, "zext", "sext")
    return op.args[0] if op and op.args[0].type is I1 else None


@_rule("ne")
def _ne(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    x, y = args
    if number(y) == 0:
        return x if x.type is I1 else _truth(x)
    return FALSE if x is y else None


@_rule("eq")
def _eq(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    differ = _ne(b, args, type, attr)
    return differ and b.not_(differ)


@_rule("slt")
def _slt(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    return _truth(args[0]) if number(args[1]) == 0 and made_by(args[0], "sext") else None


@_rule("ule")
def _ule(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    return b.op("eq", *args) if number(args[1]) == 0 else None


@_rule("select")
def _select(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    condition, x, y = args
    if isinstance(condition, Const):
        return x if condition.bits else y
    if x == y:
        return x
    if type is I1:
        if isinstance(y, Const):
            return b.op("or", b.not_(condition), x) if y.bits else b.op("and", condition, x)
        if isinstance(x, Const):
            return b.op("or", condition, y) if x.bits else b.op("and", b.not_(condition), y)
    elif type.is_int and (arms := [_as_flag(x), _as_flag(y)])[0] and arms[1]:
        return b.cast("zext", b.select(condition, arms[0], arms[1]), type)
    return None


def _as_flag(value: Value) -> Value | None:
    """The I1 that an integer of 0 or 1 stands for."""
    if isinstance(value, Const):
        return Const(I1, value.bits) if value.bits <= 1 else None
    return _truth(value) if made_by(value, "zext") else None


@_rule("trunc")
def _trunc(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    op = args[0].op
    if op is None:
        return None
    if op.opcode in ("zext", "sext", "trunc"):
        return b.resize(op.args[0], type, signed=op.opcode == "sext")
    # Index arithmetic on size_t that ends up in an int is half as wide if done in ints.
    narrows = op.opcode in ("add", "sub", "mul") and type is I32
    if narrows and any(isinstance(x, Const) or made_by(x, "zext", "sext") for x in op.args):
        return b.op(op.opcode, *[b.cast("trunc", x, type) for x in op.args])
    return None


@_rule("zext")
def _zext(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    inner = made_by(args[0], "zext")
    return b.cast("zext", inner.args[0], type) if inner else None


@_rule("sext")
def _sext(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    inner = made_by(args[0], "zext", "sext")
    return b.cast(inner.opcode, inner.args[0], type) if inner else None


@_rule("bitcast")
def _bitcast(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    inner = made_by(args[0], "bitcast")
    return inner.args[0] if inner and inner.args[0].type is type else None


@_rule("fconvert")
def _fconvert(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    """Few CPUs round a double to a half. Rounding to odd on the way keeps two steps exact."""
    (wide,) = args
    if wide.type is not F64 or type is not F16:
        return None
    nearest = b.cast("fconvert", wide, F32)
    back = b.cast("fconvert", nearest, F64)
    overshot = b.op("flt", b.op("fabs", wide), b.op("fabs", back))
    bits = b.op("sub", b.cast("bitcast", nearest, I32), b.cast("zext", overshot, I32))
    odd = b.op("or", bits, b.cast("zext", b.op("fne", back, wide), I32))
    return b.cast("fconvert", b.cast("bitcast", odd, F32), F16)


@_rule("offset")
def _offset(b: Builder, args: Sequence[Value], type: Type, attr: Any) -> Value | None:
    pointer, index = args[0], number(args[1])
    if index is None:
        rest, addend = split_sum(args[1])
        return b.offset(b.offset(pointer, rest, attr), addend, attr) if addend else None
    base, before = split_address(pointer)
    if base is not pointer or attr != 1 or index == 0:
        return b.offset(base, const(args[1].type, before + index * attr).signed)
    return None

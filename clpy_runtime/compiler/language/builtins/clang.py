"""The built-ins that clang adds to every language, where a table can give their signatures.

The functions here with public names take any pointers or integers. Type checking gives them an
`Instance` that has the types of the call's own arguments.
"""

import math
from collections.abc import Callable
from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import F16, I8, I32, I64, INT_TYPES, PTR, Access, Const, Value
from clpy_runtime.compiler.language.builtins.constants import FLOAT_FORMATS
from clpy_runtime.compiler.language.builtins.form import (
    ComponentLowering,
    Form,
    Instance,
    Table,
    instruction,
)
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import (
    DOUBLE,
    FLOAT,
    FLOATS,
    INT,
    LONG,
    UCHAR,
    UINT,
    ULONG,
    USHORT,
    CType,
    Pointer,
    Scalar,
)

_ZERO = Const(I64, 0)
_WORD = 4  # bytes


def _scalar(signature: str, lower: ComponentLowering, type: Scalar) -> list[Form]:
    def lower_whole(b: Builder, g: Instance, *args: Parts) -> Parts:
        return [b.resize(lower(b, g, *[arg[0] for arg in args]), g.result.parts[0])]

    return [Form(signature, lower_whole, (type,))]


# Bits


def _first_set(b: Builder, g: Instance, x: Value) -> Value:
    return b.select(b.op("eq", x, 0), x, b.op("add", b.op("ctz", x), 1))


def _redundant_sign_bits(b: Builder, g: Instance, x: Value) -> Value:
    return b.op("sub", b.op("clz", b.op("xor", x, b.op("ashr", x, x.type.bits - 1))), 1)


_BIT_COUNTS: dict[str, ComponentLowering] = {
    **{name: instruction(name) for name in ("clz", "ctz", "popcount")},
    "parity": lambda b, g, x: b.op("and", b.op("popcount", x), 1),
    "ffs": _first_set,
    "clrsb": _redundant_sign_bits,
}
_BIT_MOVES: dict[str, tuple[str, ComponentLowering]] = {
    "bitreverse": ("T(T)", instruction("bitreverse")),
    "rotateleft": ("T(T, T)", instruction("rotl")),
    "rotateright": ("T(T, T)", lambda b, g, x, n: b.op("rotl", x, b.op("sub", 0, n))),
}


# Overflow and carry


def with_overflow(operation: str, b: Builder, g: Instance, x: Parts, y: Parts, at: Parts) -> Parts:
    """Store the wrapped result, and say whether it differs from the exact one."""
    first, second, pointer = g.params
    assert isinstance(pointer, Pointer)
    target = pointer.target.type
    left, right = _in_128_bits(b, x[0], first), _in_128_bits(b, y[0], second)
    low = b.op(operation, left[0], right[0])
    if first.size < 8 and second.size < 8:  # The result fits in a long, or else in a ulong.
        may_be_negative = operation == "sub" or _is_signed(first) or _is_signed(second)
        high = b.op("ashr", low, 63) if may_be_negative else _ZERO
    else:
        high = _high_half(b, operation, left, right)
    wrapped = b.resize(low, target.parts[0])
    b.store(at[0], [wrapped], g.access(2))
    kept_low, kept_high = _in_128_bits(b, wrapped, target)
    return [b.op("or", b.op("ne", kept_low, low), b.op("ne", kept_high, high))]


def _is_signed(type: CType) -> bool:
    return isinstance(type, Scalar) and type.signed


def _in_128_bits(b: Builder, x: Value, type: CType) -> Parts:
    low = b.resize(x, I64, signed=_is_signed(type))
    return low, b.op("ashr", low, 63) if _is_signed(type) else _ZERO


def _high_half(b: Builder, operation: str, left: Parts, right: Parts) -> Value:
    (x, x_high), (y, y_high) = left, right
    if operation == "mul":
        crossed = b.op("add", b.op("mul", x, y_high), b.op("mul", x_high, y))
        return b.op("add", b.op("umulhi", x, y), crossed)
    carry = b.resize(_carries(b, operation, x, y), I64)
    return b.op(operation, b.op(operation, x_high, y_high), carry)


def _carries(b: Builder, operation: str, x: Value, y: Value) -> Value:
    return b.op("ult", b.not_(x) if operation == "add" else x, y)


def _with_carry(operation: str, b: Builder, g: Instance, *args: Parts) -> Parts:
    x, y, carry_in, pointer = (arg[0] for arg in args)
    partial_result = b.op(operation, x, y)
    carries = _carries(b, operation, x, y), _carries(b, operation, partial_result, carry_in)
    b.store(pointer, [b.resize(b.op("or", *carries), x.type)], g.access(3))
    return [b.op(operation, partial_result, carry_in)]


# Memory


def _each_word(
    b: Builder, g: Instance, size: Value, action: Callable[[Value, Value, int], None]
) -> None:
    """Call `action(index, count, word size)`, with words as wide as the pointers' types allow."""
    word = 1
    if isinstance(size, Const):
        pointers = [each for each in g.params if isinstance(each, Pointer)]
        word = min(size.bits & -size.bits or 1, _WORD, *[each.target.align for each in pointers])
    count = b.op("udiv", size, word)
    with b.count(_ZERO, count) as index:
        action(index, count, word)


def copy_bytes(may_overlap: bool, b: Builder, g: Instance, *args: Parts) -> Parts:
    target, source, size = (arg[0] for arg in args)

    def move(index: Value, count: Value, word: int) -> None:
        if may_overlap:
            from_end = b.op("sub", b.op("sub", count, 1), index)
            index = b.select(b.op("ult", source, target), from_end, index)
        values = b.load(b.offset(source, index, word), INT_TYPES[8 * word], g.access(1, word))
        b.store(b.offset(target, index, word), values, g.access(0, word))

    _each_word(b, g, size, move)
    return [target]


def fill_bytes(b: Builder, g: Instance, target: Parts, byte: Parts, size: Parts) -> Parts:
    repeated = b.op("mul", b.op("and", byte[0], 0xFF), 0x01010101)

    def fill(index: Value, count: Value, word: int) -> None:
        value = b.resize(repeated, INT_TYPES[8 * word])
        b.store(b.offset(target[0], index, word), [value], g.access(0, word))

    _each_word(b, g, size[0], fill)
    return target


def copy_bytes_and_advance(b: Builder, g: Instance, *args: Parts) -> Parts:
    return [b.offset(copy_bytes(False, b, g, *args)[0], args[2][0])]


def _byte(b: Builder, g: Instance, param: int, pointer: Parts, index: Value) -> Value:
    return b.resize(b.load(b.offset(pointer[0], index), I8, g.access(param, 1))[0], I32)


def compare_bytes(b: Builder, g: Instance, first: Parts, second: Parts, size: Parts) -> Parts:
    with b.block((I32,)) as whole:
        with b.count(_ZERO, size[0]) as index:
            difference = b.op("sub", _byte(b, g, 0, first, index), _byte(b, g, 1, second, index))
            with b.when(b.op("ne", difference, 0)):
                b.break_(whole, (difference,))
        b.break_(whole, (Const(I32, 0),))
    return whole.results


def compare_strings(b: Builder, g: Instance, first: Parts, second: Parts, most: Parts) -> Parts:
    with b.block((I32,)) as whole:
        with b.count(_ZERO, most[0]) as index:
            byte = _byte(b, g, 0, first, index)
            difference = b.op("sub", byte, _byte(b, g, 1, second, index))
            with b.when(b.op("or", b.op("ne", difference, 0), b.op("eq", byte, 0))):
                b.break_(whole, (difference,))
        b.break_(whole, (Const(I32, 0),))
    return whole.results


def find_byte(b: Builder, g: Instance, start: Parts, byte: Parts, size: Parts) -> Parts:
    wanted = b.op("and", byte[0], 0xFF)
    with b.block((PTR,)) as whole:
        with (
            b.count(_ZERO, size[0]) as index,
            b.when(b.op("eq", _byte(b, g, 0, start, index), wanted)),
        ):
            b.break_(whole, (b.offset(start[0], index),))
        b.break_(whole, (Const(PTR, 0),))
    return whole.results


def string_length(b: Builder, g: Instance, text: Parts) -> Parts:
    with b.loop((_ZERO,), (I64,)) as loop:
        (index,) = loop.params
        with b.when(b.op("eq", _byte(b, g, 0, text, index), 0)):
            b.break_(loop, (index,))
        b.continue_(loop, (b.op("add", index, 1),))
    return loop.results


def align(how: str, b: Builder, g: Instance, x: Parts, alignment: Parts) -> Parts:
    """A pointer moves by an offset, so that the analyses still know what it points into."""
    is_pointer = x[0].type is PTR
    number = b.cast("bitcast", x[0], I64) if is_pointer else x[0]
    low_bits = b.op("sub", b.resize(alignment[0], number.type), 1)
    excess = b.op("and", number, low_bits)
    if how == "is_aligned":
        return [b.op("eq", excess, 0)]
    step = b.op("sub", 0, excess)
    if how == "align_up":
        step = b.op("and", step, low_bits)
    return [b.offset(x[0], step) if is_pointer else b.op("add", number, step)]


def _trap(b: Builder, g: Instance) -> Parts:
    """A write to address 0 ends the kernel as any crash does, and leaves the host running."""
    b.store(Const(PTR, 0), [Const(I8, 0)], Access("global", 1, volatile=True))
    return ()


# Floats


def _classify(b: Builder, g: Instance, *args: Parts) -> Parts:
    nan, infinite, normal, subnormal, zero, x = (arg[0] for arg in args)
    size = b.op("fabs", x)
    answer = b.select(b.op("feq", size, 0), zero, subnormal)
    answer = b.select(b.op("fle", FLOAT_FORMATS[x.type].smallest_normal, size), normal, answer)
    answer = b.select(b.op("feq", size, math.inf), infinite, answer)
    return [b.select(b.op("feq", x, x), answer, nan)]


def _sign_of_infinity(b: Builder, g: Instance, x: Parts) -> Parts:
    above, below = (b.resize(b.op("feq", x[0], each), I32) for each in (math.inf, -math.inf))
    return [b.op("sub", above, below)]


def _for_floats(suffix: str, type: Scalar) -> Table:
    def load(b: Builder, g: Instance, at: Parts) -> Parts:
        return [b.cast("fconvert", b.load(at[0], F16, g.access(0))[0], type.ir_type)]

    def store(b: Builder, g: Instance, x: Parts, at: Parts) -> Parts:
        b.store(at[0], [b.cast("fconvert", x[0], F16)], g.access(1))
        return ()

    return {
        f"load_half{suffix}": [Form("T(readable const half*)", load, (type,))],
        f"store_half{suffix}": [Form("void(T, writable half*)", store, (type,))],
        f"canonicalize{suffix}": [Form("T(T)", lambda b, g, x: x, (type,))],
    }


_UNSIGNED = {"": UINT, "l": ULONG, "ll": ULONG}
_SIGNED = {"": INT, "l": LONG, "ll": LONG}
_WITHOUT_PREFIX: Table = {
    **{
        name + suffix: _scalar("int(T)", lower, type)
        for name, lower in _BIT_COUNTS.items()
        for suffix, type in (_UNSIGNED | {"s": USHORT}).items()
    },
    **{
        f"{name}{type.bits}": _scalar(signature, lower, type)
        for name, (signature, lower) in _BIT_MOVES.items()
        for type in (UCHAR, USHORT, UINT, ULONG)
    },
    **{f"{size}abs": _scalar("T(T)", instruction("abs"), type) for size, type in _SIGNED.items()},
    **{
        f"{sign}{operation}{suffix}_overflow": [
            Form("bool(T, T, writable T*)", partial(with_overflow, operation), (type,))
        ]
        for operation in ("add", "sub", "mul")
        for sign, types in (("s", _SIGNED), ("u", _UNSIGNED))
        for suffix, type in types.items()
    },
    **{
        f"{operation}c{suffix}": [
            Form("T(T, T, T, writable T*)", partial(_with_carry, operation), (type,))
        ]
        for operation in ("add", "sub")
        for suffix, type in (_UNSIGNED | {"b": UCHAR, "s": USHORT}).items()
    },
    **{
        name: forms
        for suffix, type in (("f", FLOAT), ("", DOUBLE))
        for name, forms in _for_floats(suffix, type).items()
    },
    "fpclassify": [Form("int(int, int, int, int, int, T)", _classify, FLOATS)],
    "flt_rounds": [Form("int()", lambda b, g: [Const(I32, 1)])],  # C's code for "to nearest"
    "isinf_sign": [Form("int(T)", _sign_of_infinity, FLOATS)],
    **{name: [Form("void()", _trap)] for name in ("trap", "debugtrap")},
}
TABLE: Table = {f"__builtin_{name}": forms for name, forms in _WITHOUT_PREFIX.items()}

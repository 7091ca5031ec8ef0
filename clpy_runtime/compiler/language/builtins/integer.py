"""Integer functions, with the extended bit operations and the integer dot products."""

from functools import partial, reduce

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I8, I32, INT_TYPES, Value, const
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.conversions import convert, limits
from clpy_runtime.compiler.language.builtins.form import (
    ComponentLowering,
    Form,
    Instance,
    Table,
    componentwise,
    instruction,
)
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import INT, INTEGERS, UINT

_integers = partial(componentwise, elements=INTEGERS)


def _by_sign(signed_opcode: str, unsigned_opcode: str) -> ComponentLowering:
    return lambda b, g, x, y: b.op(signed_opcode if g.element.signed else unsigned_opcode, x, y)


_min = _by_sign("smin", "umin")
_max = _by_sign("smax", "umax")
_mul_hi = _by_sign("smulhi", "umulhi")
_shift_right = _by_sign("ashr", "lshr")


def _abs(b: Builder, g: Instance, x: Value) -> Value:
    return b.op("abs", x) if g.element.signed else x


def _abs_diff(b: Builder, g: Instance, x: Value, y: Value) -> Value:
    return b.op("sub", _max(b, g, x, y), _min(b, g, x, y))


def _clamp(b: Builder, g: Instance, x: Value, low: Value, high: Value) -> Value:
    return _min(b, g, _max(b, g, x, low), high)


# x + y is both 2 (x & y) + (x ^ y) and 2 (x | y) - (x ^ y), so halving it needs no wider type.
def _hadd(b: Builder, g: Instance, x: Value, y: Value) -> Value:
    return b.op("add", b.op("and", x, y), _shift_right(b, g, b.op("xor", x, y), 1))


def _rhadd(b: Builder, g: Instance, x: Value, y: Value) -> Value:
    return b.op("sub", b.op("or", x, y), _shift_right(b, g, b.op("xor", x, y), 1))


def _mad(b: Builder, g: Instance, x: Value, y: Value, z: Value) -> Value:
    return b.op("add", b.op("mul", x, y), z)


def _mad_hi(b: Builder, g: Instance, x: Value, y: Value, z: Value) -> Value:
    return b.op("add", _mul_hi(b, g, x, y), z)


def _mad_sat(b: Builder, g: Instance, x: Value, y: Value, z: Value) -> Value:
    type = g.element
    if type.bits < 64:
        wide = ctype.integer(2 * type.bits, signed=type.signed)
        exact = _mad(b, g, *[convert(b, each, type, wide) for each in (x, y, z)])
        return convert(b, exact, wide, type, saturate=True)
    low, high = b.op("mul", x, y), _mul_hi(b, g, x, y)
    if not type.signed:
        return b.select(b.op("eq", high, 0), b.op("uadd_sat", low, z), -1)
    total = b.op("add", low, z)
    carry = b.resize(b.op("ult", total, low), total.type)
    high = b.op("add", b.op("add", high, b.op("ashr", z, 63)), carry)
    limit = b.op("xor", b.op("ashr", high, 63), limits(type)[1])
    return b.select(b.op("eq", high, b.op("ashr", total, 63)), total, limit)


def _upsample(b: Builder, g: Instance, high: Value, low: Value) -> Value:
    wide = INT_TYPES[2 * high.type.bits]
    return b.op("or", b.op("shl", b.resize(high, wide), high.type.bits), b.resize(low, wide))


def _low_bits(b: Builder, g: Instance, count: Value) -> Value:
    """A mask of `count` ones. Shifts wrap, so the full width is a case of its own."""
    type = g.element.ir_type
    mask = b.not_(b.op("shl", const(type, -1), b.resize(count, type)))
    return b.select(b.op("ult", count, type.bits), mask, -1)


def merge_bits(b: Builder, if_clear: Value, if_set: Value, mask: Value) -> Value:
    """Not by exclusive or, after which the checker could not tell that unused bits are unused."""
    return b.op("or", b.op("and", if_clear, b.not_(mask)), b.op("and", if_set, mask))


def _insert(b: Builder, g: Instance, base: Value, new: Value, offset: Value, count: Value) -> Value:
    offset = b.resize(offset, base.type)
    field = b.op("shl", _low_bits(b, g, count), offset)
    return merge_bits(b, base, b.op("shl", new, offset), field)


def _extract_unsigned(b: Builder, g: Instance, base: Value, offset: Value, count: Value) -> Value:
    return b.op("and", b.op("lshr", base, b.resize(offset, base.type)), _low_bits(b, g, count))


def _extract_signed(b: Builder, g: Instance, base: Value, offset: Value, count: Value) -> Value:
    spare = b.resize(b.op("sub", base.type.bits, count), base.type)
    field = _extract_unsigned(b, g, base, offset, count)
    return b.op("ashr", b.op("shl", field, spare), spare)


def _dot(signs: str, b: Builder, g: Instance, x: Parts, y: Parts, *accumulator: Parts) -> Parts:
    """`signs` has an "s" or a "u" for each factor: four bytes, apart or packed into a uint."""

    def widened(factor: Parts, sign: str) -> Parts:
        if len(factor) == 1:
            factor = [b.resize(b.op("lshr", factor[0], shift), I8) for shift in (0, 8, 16, 24)]
        return [b.resize(byte, I32, signed=sign == "s") for byte in factor]

    products = map(partial(b.op, "mul"), widened(x, signs[0]), widened(y, signs[1]))
    total = reduce(partial(b.op, "add"), products)
    if accumulator:
        total = b.op("uadd_sat" if signs == "uu" else "sadd_sat", total, accumulator[0][0])
    return [total]


def _dot_products() -> Table:
    table: Table = {"dot": [], "dot_acc_sat": []}
    for signs in ("uu", "ss", "us", "su"):
        result = "uint" if signs == "uu" else "int"
        apart = ", ".join("uchar4" if sign == "u" else "char4" for sign in signs)
        lower = partial(_dot, signs)
        for name, accumulator in (("dot", ""), ("dot_acc_sat", f", {result}")):
            table[name].append(Form(f"{result}({apart}{accumulator})", lower))
            packed = Form(f"{result}(uint, uint{accumulator})", lower)
            table[f"{name}_4x8packed_{signs}_{result}"] = [packed]
    return table


TABLE: Table = {
    "abs": _integers("U(T)", _abs),
    "abs_diff": _integers("U(T, T)", _abs_diff),
    "add_sat": _integers("T(T, T)", _by_sign("sadd_sat", "uadd_sat")),
    "sub_sat": _integers("T(T, T)", _by_sign("ssub_sat", "usub_sat")),
    "hadd": _integers("T(T, T)", _hadd),
    "rhadd": _integers("T(T, T)", _rhadd),
    "min": _integers("T(T, T); T(T, S)", _min),
    "max": _integers("T(T, T); T(T, S)", _max),
    "clamp": _integers("T(T, T, T); T(T, S, S)", _clamp),
    "clz": _integers("T(T)", instruction("clz")),
    "ctz": _integers("T(T)", instruction("ctz"), since=(2, 0)),
    "popcount": _integers("T(T)", instruction("popcount"), since=(1, 2)),
    "rotate": _integers("T(T, T)", instruction("rotl")),
    "mul_hi": _integers("T(T, T)", _mul_hi),
    "mad_hi": _integers("T(T, T, T)", _mad_hi),
    "mad_sat": _integers("T(T, T, T)", _mad_sat),
    "mul24": componentwise("T(T, T)", instruction("mul"), (INT, UINT)),
    "mad24": componentwise("T(T, T, T)", _mad, (INT, UINT)),
    "upsample": componentwise("W(T, U)", _upsample, [each for each in INTEGERS if each.bits < 64]),
    "bit_reverse": _integers("T(T)", instruction("bitreverse")),
    "bitfield_insert": _integers("T(T, T, uint, uint)", _insert),
    "bitfield_extract_signed": _integers("I(T, uint, uint)", _extract_signed),
    "bitfield_extract_unsigned": _integers("U(T, uint, uint)", _extract_unsigned),
    **_dot_products(),
}

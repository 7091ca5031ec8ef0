"""Arithmetic, logic, comparisons and conversions. Each works on a vector component by component."""

from collections.abc import Callable
from functools import partial, reduce

from clpy_runtime.compiler.frontends.spirv import idioms
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, choice, require
from clpy_runtime.compiler.frontends.spirv.context import (
    BOOLEAN,
    FLOAT,
    INTEGER,
    Context,
    Handler,
    Table,
    element,
)
from clpy_runtime.compiler.frontends.spirv.grammar import ROUNDING_MODES
from clpy_runtime.compiler.frontends.spirv.layout import Operand
from clpy_runtime.compiler.frontends.spirv.overloads import call, call_test
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I1, I64, PTR, Const, Value
from clpy_runtime.compiler.language import ctype, values
from clpy_runtime.compiler.language.builtins.conversions import convert
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import CType, Pointer, Scalar, Vector

Component = Callable[..., Value]  # takes a Builder, and one component of each operand


def _operands(cx: Context, inst: Instruction, kind: str, count: int) -> list[Operand]:
    first = cx.numbers(inst.word(0), kind)
    return [first, *(cx.numbers(each, kind, first.type) for each in inst.words(count - 1, 1))]


def _each(kind: str, count: int, lower: Component) -> Handler:
    def handle(cx: Context, inst: Instruction) -> Parts:
        columns = zip(*[each.parts for each in _operands(cx, inst, kind, count)], strict=True)
        return [lower(cx.b, *column) for column in columns]

    return handle


def _binary(kind: str, opcode: str) -> Handler:
    return _each(kind, 2, lambda b, x, y: b.op(opcode, x, y))


def _builtin(kind: str, count: int, name: str, lower: Callable[..., Parts] = call) -> Handler:
    return lambda cx, inst: lower(cx, name, *_operands(cx, inst, kind, count))


# Integers


def _wrap_attribute(cx: Context, inst: Instruction) -> Mark | None:
    is_wide = cx.type(inst.type_id) in (ctype.UINT, ctype.ULONG)
    return Mark.NO_SIGNED_WRAP if is_wide and cx.decoration(inst.result, "NoSignedWrap") else None


def _wrapping(opcode: str, cx: Context, inst: Instruction) -> Parts:
    attr = _wrap_attribute(cx, inst)
    return _each(INTEGER, 2, lambda b, x, y: b.op(opcode, x, y, attr=attr))(cx, inst)


def _on_bits(opcode: str, cx: Context, inst: Instruction) -> Component:
    lower = idioms.index_operation if inst.result in cx.indices else Builder.op
    return lambda b, x, y: lower(b, opcode, x, y)


def _bitwise(opcode: str, cx: Context, inst: Instruction) -> Parts:
    return _each(INTEGER, 2, _on_bits(opcode, cx, inst))(cx, inst)


def _shift(opcode: str, cx: Context, inst: Instruction) -> Parts:
    bases, counts = (cx.numbers(each, INTEGER).parts for each in inst.words(2))
    require(len(bases) == len(counts), "its operands differ in length")
    attr, count = _wrap_attribute(cx, inst), counts[0]
    if (
        opcode == "shl"
        and attr
        and isinstance(count, Const)
        and count.bits < bases[0].type.bits - 1
    ):
        return [cx.b.op("mul", x, 1 << count.bits, attr=attr) for x in bases]
    shift = _on_bits(opcode, cx, inst)
    return [shift(cx.b, x, cx.b.resize(n, x.type)) for x, n in zip(bases, counts, strict=True)]


def _signed_modulo(b: Builder, x: Value, y: Value) -> Value:
    """The remainder with the sign of the divisor."""
    rest = b.op("srem", x, y)
    differs = b.op("and", b.op("ne", rest, 0), b.op("slt", b.op("xor", rest, y), 0))
    return b.select(differs, b.op("add", rest, y), rest)


def _with_high_half(opcode: str, high: Component) -> Handler:
    """The result is a struct: the low bits, then the carry or the high bits."""
    halves = _binary(INTEGER, opcode), _each(INTEGER, 2, high)
    return lambda cx, inst: [part for half in halves for part in half(cx, inst)]


def _bit_count(cx: Context, inst: Instruction) -> Parts:
    type = element(cx.type(inst.type_id), INTEGER).ir_type
    return _each(INTEGER, 1, lambda b, x: b.resize(b.op("popcount", x), type))(cx, inst)


def _bit_field(name: str, count: int, cx: Context, inst: Instruction) -> Parts:
    place = [cx.integer(each, ctype.UINT) for each in inst.words(2, count)]
    return call(cx, name, *_operands(cx, inst, INTEGER, count), *place)


def _integer_dot(signs: str, accumulates: bool, cx: Context, inst: Instruction) -> Parts:
    x, y = _operands(cx, inst, INTEGER, 2)
    signed = signs != "uu"
    if isinstance(x.type, Vector):
        (total,) = call(cx, "dot", x, y, signs=signs)
    else:
        (total,) = call(cx, f"dot_4x8packed_{signs}_{'int' if signed else 'uint'}", x, y)
    result = element(cx.type(inst.type_id), INTEGER)
    total = cx.b.resize(total, result.ir_type, signed=signed)
    if not accumulates:
        return [total]
    before = cx.value(inst.word(2), like=result)
    return [cx.b.op("sadd_sat" if signed else "uadd_sat", total, *before.parts)]


# Floating point


def _add_floats(opcode: str, cx: Context, inst: Instruction) -> Parts:
    """Where the module allows it, the addition of a product rounds only once."""
    may_fuse = cx.may_contract and not any(
        cx.decoration(each, "NoContraction") for each in (inst.result, *inst.words(2))
    )

    def add(b: Builder, x: Value, y: Value) -> Value:
        signed = partial(b.op, "fneg") if opcode == "fsub" else lambda value: value
        if may_fuse and x.op and x.op.opcode == "fmul":
            return b.op("fmuladd", *x.op.args, signed(y))
        if may_fuse and y.op and y.op.opcode == "fmul":
            return b.op("fmuladd", signed(y.op.args[0]), y.op.args[1], x)
        return b.op(opcode, x, y)

    return _each(FLOAT, 2, add)(cx, inst)


def _float_modulo(cx: Context, inst: Instruction) -> Parts:
    """The remainder with the sign of the divisor."""
    b, (dividend, divisor) = cx.b, _operands(cx, inst, FLOAT, 2)
    results = []
    for rest, y in zip(call(cx, "fmod", dividend, divisor), divisor.parts, strict=True):
        turned = b.op("copysign", rest, y)
        results.append(b.select(b.op("feq", rest, turned), turned, b.op("fadd", rest, y)))
    return results


def _scale(cx: Context, inst: Instruction) -> Parts:
    vector = cx.numbers(inst.word(0), FLOAT)
    (factor,) = cx.value(inst.word(1), like=element(vector.type, FLOAT)).parts
    return [cx.b.op("fmul", each, factor) for each in vector.parts]


def _dot(cx: Context, inst: Instruction) -> Parts:
    """OpenCL C's `dot` takes at most four components."""
    x, y = _operands(cx, inst, FLOAT, 2)
    type = ctype.vector(element(x.type, FLOAT), min(len(x.parts), 4))
    sums = [
        call(cx, "dot", *[Operand(type, each.parts[start : start + 4]) for each in (x, y)])[0]
        for start in range(0, len(x.parts), 4)
    ]
    return [reduce(partial(cx.b.op, "fadd"), sums)]


def _negated(handle: Handler) -> Handler:
    return lambda cx, inst: [cx.b.not_(each) for each in handle(cx, inst)]


def _orderings(prefix: str, kind: str, less: str, at_most: str) -> Table:
    return {
        f"{prefix}LessThan": _binary(kind, less),
        f"{prefix}LessThanEqual": _binary(kind, at_most),
        f"{prefix}GreaterThan": _each(kind, 2, lambda b, x, y: b.op(less, y, x)),
        f"{prefix}GreaterThanEqual": _each(kind, 2, lambda b, x, y: b.op(at_most, y, x)),
    }


_ORDERED: Table = {
    "FOrdEqual": _binary(FLOAT, "feq"),
    "FOrdNotEqual": _builtin(FLOAT, 2, "islessgreater", call_test),
    **_orderings("FOrd", FLOAT, "flt", "fle"),
}
# A comparison that holds for a NaN is the negation of its opposite that doesn't.
_OPPOSITES = {
    "Equal": "NotEqual",
    "LessThan": "GreaterThanEqual",
    "LessThanEqual": "GreaterThan",
    "GreaterThan": "LessThanEqual",
    "GreaterThanEqual": "LessThan",
}


# Booleans


def _across(opcode: str, cx: Context, inst: Instruction) -> Parts:
    return [reduce(partial(cx.b.op, opcode), cx.numbers(inst.word(0), BOOLEAN).parts)]


def _select(cx: Context, inst: Instruction) -> Parts:
    conditions = cx.numbers(inst.word(0), BOOLEAN).parts
    xs, ys = (cx.value(each, like=cx.type(inst.type_id)).parts for each in inst.words(2, 1))
    if len(conditions) == 1:
        conditions = [conditions[0]] * len(xs)
    require(len(conditions) == len(xs), "its operands differ in length")
    return [cx.b.select(*each) for each in zip(conditions, xs, ys, strict=True)]


# Conversions


def _number_type(type: CType, letter: str, what: str) -> Scalar:
    """`letter` is "F", "S" or "U", as in the instruction's name."""
    if letter == "F":
        return element(type, FLOAT, what)
    return ctype.integer(element(type, INTEGER, what).bits, signed=letter == "S")


def _convert(letters: str, cx: Context, inst: Instruction) -> Parts:
    value = cx.value(inst.word(0))
    source = _number_type(value.type, letters[0], "the operand")
    target = _number_type(cx.type(inst.type_id), letters[1], "the result")
    mode = cx.decoration(inst.result, "FPRoundingMode")
    rounding = choice(ROUNDING_MODES, mode.word(0), "the rounding mode") if mode else ""
    saturate = inst.name.startswith("Sat") or cx.decoration(inst.result, "SaturatedConversion")
    return [convert(cx.b, x, source, target, rounding, bool(saturate)) for x in value.parts]


def _bitcast(cx: Context, inst: Instruction) -> Parts:
    value, target = cx.value(inst.word(0)), cx.type(inst.type_id)
    if target in ctype.HANDLES and value.type == target:  # A module may declare a type twice.
        return value.parts
    types = (value.type, target)
    plain = all(isinstance(t, Scalar | Vector | Pointer) and I1 not in t.parts for t in types)
    sizes = {sum(part.bits for part in each.parts) for each in types}
    require(plain and len(sizes) == 1, f"'{value.type}' can't be read as '{target}'")
    return values.reinterpret(cx.b, value.parts, target)


def _null_of_clang(type: CType) -> int:
    """clang has handles for pointers, and writes their null as a number. Ours is always 0."""
    return 0 if type is ctype.QUEUE else -1


def _pointer_to_integer(cx: Context, inst: Instruction) -> Parts:
    type, parts = cx.value(inst.word(0))
    if type in ctype.HANDLES:
        address = cx.b.select(cx.b.op("eq", parts[0], 0), _null_of_clang(type), parts[0])
    else:
        address = cx.b.cast("bitcast", cx.pointer(inst.word(0))[0], I64)
    return [cx.b.resize(address, element(cx.type(inst.type_id), INTEGER).ir_type)]


def _integer_to_pointer(cx: Context, inst: Instruction) -> Parts:
    type, (number,) = cx.type(inst.type_id), cx.integer(inst.word(0), ctype.ULONG).parts
    if type in ctype.HANDLES:
        return [cx.b.select(cx.b.op("eq", number, _null_of_clang(type)), 0, number)]
    return [cx.b.cast("bitcast", number, PTR)]


# These need no memory and call no function, so an OpSpecConstantOp can use them too.
PURE: Table = {
    "IAdd": partial(_wrapping, "add"),
    "ISub": partial(_wrapping, "sub"),
    "IMul": partial(_wrapping, "mul"),
    "SNegate": _each(INTEGER, 1, lambda b, x: b.op("sub", 0, x)),
    "UDiv": _binary(INTEGER, "udiv"),
    "SDiv": _binary(INTEGER, "sdiv"),
    "UMod": _binary(INTEGER, "urem"),
    "SRem": _binary(INTEGER, "srem"),
    "SMod": _each(INTEGER, 2, _signed_modulo),
    "ShiftLeftLogical": partial(_shift, "shl"),
    "ShiftRightLogical": partial(_shift, "lshr"),
    "ShiftRightArithmetic": partial(_shift, "ashr"),
    "BitwiseAnd": partial(_bitwise, "and"),
    "BitwiseOr": partial(_bitwise, "or"),
    "BitwiseXor": partial(_bitwise, "xor"),
    "Not": _each(INTEGER, 1, Builder.not_),
    "IEqual": _binary(INTEGER, "eq"),
    "INotEqual": _binary(INTEGER, "ne"),
    **_orderings("U", INTEGER, "ult", "ule"),
    **_orderings("S", INTEGER, "slt", "sle"),
    "FAdd": partial(_add_floats, "fadd"),
    "FSub": partial(_add_floats, "fsub"),
    "FMul": _binary(FLOAT, "fmul"),
    "FDiv": _binary(FLOAT, "fdiv"),
    "FNegate": _each(FLOAT, 1, lambda b, x: b.op("fneg", x)),
    "LogicalAnd": _binary(BOOLEAN, "and"),
    "LogicalOr": _binary(BOOLEAN, "or"),
    "LogicalNotEqual": _binary(BOOLEAN, "xor"),
    "LogicalEqual": _negated(_binary(BOOLEAN, "xor")),
    "LogicalNot": _each(BOOLEAN, 1, Builder.not_),
    "Select": _select,
    **{f"Convert{x}To{y}": partial(_convert, x + y) for x, y in ("FU", "FS", "SF", "UF")},
    **{f"{letter}Convert": partial(_convert, letter * 2) for letter in "USF"},
    "Bitcast": _bitcast,
    "ConvertPtrToU": _pointer_to_integer,
    "ConvertUToPtr": _integer_to_pointer,
}

TABLE: Table = {
    **PURE,
    "IAddCarry": _with_high_half(
        "add", lambda b, x, y: b.resize(b.op("ult", b.not_(x), y), x.type)
    ),
    "ISubBorrow": _with_high_half("sub", lambda b, x, y: b.resize(b.op("ult", x, y), x.type)),
    "UMulExtended": _with_high_half("mul", lambda b, x, y: b.op("umulhi", x, y)),
    "SMulExtended": _with_high_half("mul", lambda b, x, y: b.op("smulhi", x, y)),
    "BitCount": _bit_count,
    "BitReverse": _builtin(INTEGER, 1, "bit_reverse"),
    "BitFieldInsert": partial(_bit_field, "bitfield_insert", 2),
    "BitFieldSExtract": partial(_bit_field, "bitfield_extract_signed", 1),
    "BitFieldUExtract": partial(_bit_field, "bitfield_extract_unsigned", 1),
    **{
        f"{prefix}Dot{suffix}": partial(_integer_dot, signs, bool(suffix))
        for prefix, signs in (("S", "ss"), ("U", "uu"), ("SU", "su"))
        for suffix in ("", "AccSat")
    },
    "FRem": _builtin(FLOAT, 2, "fmod"),
    "FMod": _float_modulo,
    "VectorTimesScalar": _scale,
    "Dot": _dot,
    **_ORDERED,
    **{f"FUnord{name}": _negated(_ORDERED[f"FOrd{other}"]) for name, other in _OPPOSITES.items()},
    "FUnordNotEqual": _binary(FLOAT, "fne"),
    "LessOrGreater": _ORDERED["FOrdNotEqual"],
    "Ordered": _builtin(FLOAT, 2, "isordered", call_test),
    "Unordered": _builtin(FLOAT, 2, "isunordered", call_test),
    **{
        name: _builtin(FLOAT, 1, name.lower(), call_test)
        for name in ("IsNan", "IsInf", "IsFinite", "IsNormal")
    },
    "SignBitSet": _builtin(FLOAT, 1, "signbit", call_test),
    "Any": partial(_across, "or"),
    "All": partial(_across, "and"),
    "SatConvertSToU": partial(_convert, "SU"),
    "SatConvertUToS": partial(_convert, "US"),
}

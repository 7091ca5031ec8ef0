"""Pure operations in LLVM's terms. None of them may trap or give poison, in any lane."""

import math
from collections.abc import Callable

from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.scratch import emit_address_space
from clpy_runtime.compiler.codegen.text import Code, Operand, integer, integers, literal
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import is_power_of_two, made_by, number
from clpy_runtime.compiler.ir.nodes import (
    F16,
    F32,
    F64,
    I1,
    I32,
    I64,
    INT_TYPES,
    PTR,
    Const,
    Op,
    Type,
    Value,
    const,
)
from clpy_runtime.compiler.ir.opcodes import OPCODES, family_member, is_signed

_INSTRUCTIONS = frozenset({"add", "sub", "mul", "and", "or", "xor", "fadd", "fsub", "fmul", "fdiv"})
_INTRINSICS = {
    **{name: name for name in ("smin", "smax", "umin", "umax", "bitreverse")},
    **{name: name for name in ("fabs", "sqrt", "floor", "ceil", "rint", "copysign", "fma")},
    "sadd_sat": "sadd.sat",
    "uadd_sat": "uadd.sat",
    "ssub_sat": "ssub.sat",
    "usub_sat": "usub.sat",
    "popcount": "ctpop",
    "ftrunc": "trunc",
    "fmin": "minnum",
    "fmax": "maxnum",
}
_LEAST_NORMAL = 2.0**-126
_TOTAL_INTRINSICS = {"abs": "abs", "clz": "ctlz", "ctz": "cttz"}  # told to define every input
_PREDICATES = {
    **{name: f"icmp {name}" for name in ("eq", "ne", "slt", "sle", "ult", "ule")},
    **{"feq": "fcmp oeq", "fne": "fcmp une", "flt": "fcmp olt", "fle": "fcmp ole"},
}


def emit_pure(frame: Frame, op: Op, *, is_index: bool) -> Operand:
    """`is_index` says that the result ends up in an address."""
    code, opcode, type = frame.code, op.opcode, op.results[0].type
    lanes = frame.lanes(op.results[0])
    if opcode == "lane":
        return integers(I32, range(frame.width)) if lanes else integer(I32, 0)
    if opcode == "offset":
        return code.address(frame.get(op.args[0]), frame.get(op.args[1]), op.attr)
    if opcode == "address_space":
        return emit_address_space(frame, op)
    if opcode == "select":
        condition, x, y = op.args
        return code.select(frame.get(condition), frame.shaped(x, lanes), frame.shaped(y, lanes))

    if type is I1 and lanes and opcode in ("and", "or", "xor"):
        return code.binary(opcode, *map(frame.mask_of, op.args))
    args = [frame.shaped(arg, lanes) for arg in op.args]
    if opcode in _INSTRUCTIONS:
        # LLVM needs "nsw" to turn index arithmetic into pointer increments. Elsewhere, programs
        # that overflow are better served by wrapping.
        no_wrap = is_index and not lanes and op.attr == Mark.NO_SIGNED_WRAP
        return code.binary(f"{opcode} nsw" if no_wrap else opcode, *args)
    if opcode in _PREDICATES:
        return code.let(I1, lanes, f"{_PREDICATES[opcode]} {args[0]}, {args[1].name}")
    if opcode in _INTRINSICS:
        return code.intrinsic(_INTRINSICS[opcode], args[0], *args)
    if opcode in _TOTAL_INTRINSICS:
        return code.intrinsic(_TOTAL_INTRINSICS[opcode], args[0], args[0], "i1 false")
    return _SPECIAL[opcode](frame, op, type, *args)


def _shift(frame: Frame, op: Op, type: Type, x: Operand, count: Operand) -> Operand:
    known = number(op.args[1])
    code = frame.code
    wrapped = code.binary("and", count, type.bits - 1) if known is None else known % type.bits
    return code.binary(op.opcode, x, wrapped)


def _multiply_high(frame: Frame, op: Op, type: Type, x: Operand, y: Operand) -> Operand:
    code, extend = frame.code, family_member("extend", signed=is_signed(op.opcode))
    wide = INT_TYPES.get(2 * type.bits) or _I128
    product = code.binary("mul", code.cast(extend, x, wide), code.cast(extend, y, wide))
    return code.cast("trunc", code.binary("lshr", product, type.bits), type)


def _divide(frame: Frame, op: Op, type: Type, x: Operand, y: Operand) -> Operand:
    code, signed = frame.code, is_signed(op.opcode)
    if number(op.args[1]) not in (None, 0, -1):
        return code.binary(op.opcode, x, y)
    if OPCODES[op.opcode].family == "remainder" and is_power_of_two(op.args[1]):
        return _low_bits(code, x, y, signed=signed)
    if x.lanes and type.bits <= 32:  # no CPU divides vectors of integers, but this is exact
        real = F64 if type is I32 else F32
        to_real = "sitofp" if signed else "uitofp"
        if real is F64 and not frame.lanes(op.args[1]):
            # A reciprocal that is a little too large lifts no quotient to the next integer.
            divisor = code.cast(to_real, frame.get(op.args[1]), F64)
            factor = code.binary("fdiv", literal(const(F64, 1 + 2**-48)), divisor)
            ratio = code.binary("fmul", code.cast(to_real, x, F64), frame.splat(factor))
        else:
            ratio = code.binary("fdiv", code.cast(to_real, x, real), code.cast(to_real, y, real))
        quotient = code.freeze(code.cast("fptosi" if signed else "fptoui", ratio, type))
        if OPCODES[op.opcode].family == "quotient":
            return quotient
        return code.binary("sub", x, code.binary("mul", quotient, y))
    traps = _equals(code, y, 0)
    if signed:
        overflows = code.binary("and", _equals(code, x, 1 << type.bits - 1), _equals(code, y, -1))
        traps = code.binary("or", traps, overflows)
    return code.binary(op.opcode, x, code.select(traps, integer(type, 1, x.lanes), y))


def _low_bits(code: Code, x: Operand, power: Operand, *, signed: bool) -> Operand:
    """The remainder by a power of two, which has the sign of `x`."""
    mask = code.binary("add", power, -1)
    if not signed:
        return code.binary("and", x, mask)
    bias = code.binary("and", code.binary("ashr", x, x.element.bits - 1), mask)
    return code.binary("sub", code.binary("and", code.binary("add", x, bias), mask), bias)


def _equals(code: Code, x: Operand, number: int) -> Operand:
    return code.let(I1, x.lanes, f"icmp eq {x}, {integer(x.element, number, x.lanes).name}")


def _multiply_add(frame: Frame, op: Op, type: Type, x: Operand, y: Operand, z: Operand) -> Operand:
    """The choice is ours and not LLVM's, so that it is the same at every width."""
    code = frame.code
    if type is not F16 and frame.target.has_fma:
        return code.intrinsic("fma", x, x, y, z)
    return code.binary("fadd", code.binary("fmul", x, y), z)


def _plain_cast(frame: Frame, op: Op, type: Type, x: Operand) -> Operand:
    small = op.attr == Mark.NEVER_WRAPS
    return frame.code.cast("zext nneg" if small else op.opcode, x, type)


def _to_integer(frame: Frame, op: Op, type: Type, x: Operand) -> Operand:
    code = frame.code
    if type.bits < I32.bits:  # programs rely on what CPUs do: convert to int, then drop bits
        return code.cast("trunc", code.freeze(code.cast("fptosi", x, I32)), type)
    return code.freeze(code.cast(op.opcode, x, type))


def _convert_float(frame: Frame, op: Op, type: Type, x: Operand) -> Operand:
    if type is F32 and frame.target.has_fma and (terms := _single_terms(frame, op.args[0])):
        return frame.code.intrinsic("fma", terms[0], *terms)
    return frame.code.cast("fpext" if type.bits > x.element.bits else "fptrunc", x, type)


def _single_terms(frame: Frame, wide: Value) -> list[Operand] | None:
    """The operands of `x + 0.5 * y` as floats, where only the literal has made it double.

    A product by a power of two keeps its 24 bits. Rounding a sum of two such numbers first to 53
    bits and then to 24 is the same as rounding it once.
    """
    op = made_by(wide, "fmuladd") if wide.type is F64 else None
    if op is None or not any(_is_binary_factor(each) for each in op.args[:2]):
        return None
    terms = [_as_single(frame, each, frame.lanes(wide)) for each in op.args]
    return [*filter(None, terms)] if all(terms) else None


def _is_binary_factor(value: Value) -> bool:
    return isinstance(value, Const) and abs(math.frexp(value.real)[0]) == 0.5


def _as_single(frame: Frame, wide: Value, lanes: int) -> Operand | None:
    if isinstance(wide, Const) and _LEAST_NORMAL <= abs(wide.real) <= 1 / _LEAST_NORMAL:
        single = const(F32, wide.real)
        return frame.shaped(single, lanes) if single.real == wide.real else None
    if negation := made_by(wide, "fneg"):
        inner = _as_single(frame, negation.args[0], lanes)
        return inner and frame.code.let(F32, lanes, f"fneg {inner}")
    extension = made_by(wide, "fconvert")
    is_single = extension and extension.args[0].type is F32
    return frame.shaped(extension.args[0], lanes) if extension and is_single else None


def _bitcast(frame: Frame, op: Op, type: Type, x: Operand) -> Operand:
    code = frame.code
    if type is PTR:
        return code.cast("inttoptr", code.cast("bitcast", x, I64), PTR)
    return code.cast("bitcast", code.cast("ptrtoint", x, I64) if x.element is PTR else x, type)


_I128 = Type("i128", 128)
_SPECIAL: dict[str, Callable[..., Operand]] = {
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("smulhi", "umulhi"), _multiply_high),
    **dict.fromkeys(("sdiv", "udiv", "srem", "urem"), _divide),
    **dict.fromkeys(("sext", "zext", "trunc", "sitofp", "uitofp"), _plain_cast),
    **dict.fromkeys(("fptosi", "fptoui"), _to_integer),
    "rotl": lambda frame, op, type, x, count: frame.code.intrinsic("fshl", x, x, x, count),
    "fneg": lambda frame, op, type, x: frame.code.let(type, x.lanes, f"fneg {x}"),
    "fmuladd": _multiply_add,
    "fconvert": _convert_float,
    "bitcast": _bitcast,
}

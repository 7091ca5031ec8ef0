"""Give back the plain arithmetic that LLVM's optimiser hides in operations on bits.

    (i << 3) | 5         →    (i << 3) + 5
    (i & 7) ^ 7          →    7 - (i & 7)
    i & 0xf0             →    (i & 0xff) >> 4 << 4
    (n << 32) >> 32      →    (long)(int)n

The passes follow an index through sums, products and extensions, and so find the accesses that are
contiguous. Each rewrite gives the same bits for all operands. Only indices are rewritten: elsewhere
LLVM finds rotations in these operations, and the checker follows single bits through them.
"""

from collections.abc import Mapping

from clpy_runtime.compiler.frontends.spirv.binary import Instruction
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.match import made_by
from clpy_runtime.compiler.ir.nodes import I32, I64, Const, Value

_DEEPEST = 6  # LLVM looks no further either.
_LOW_HALF = 0xFFFF_FFFF
_INDEX_ARITHMETIC = {
    *("IAdd", "ISub", "IMul", "UConvert", "SConvert", "Select", "Phi"),
    *("ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"),
    *("BitwiseAnd", "BitwiseOr", "BitwiseXor"),
}


def possible_ones(value: Value, depth: int = _DEEPEST) -> int:
    """The bits of an integer that are not known to be 0."""
    if isinstance(value, Const):
        return value.bits
    every, op = (1 << value.type.bits) - 1, value.op
    if op is None or not depth:
        return every

    def ones(index: int) -> int:
        return possible_ones(op.args[index], depth - 1)

    match op.opcode, op.args:
        case "and", _:
            return ones(0) & ones(1)
        case "or" | "xor", _:
            return ones(0) | ones(1)
        case "select", _:
            return ones(1) | ones(2)
        case "zext" | "trunc", _:
            return ones(0) & every
        case "sext", (narrow,):
            low = ones(0)
            return low | every & -(low & 1 << narrow.type.bits - 1)
        case "shl", (_, Const(bits=count)):
            return ones(0) << count % value.type.bits & every
        case "lshr", (_, Const(bits=count)):
            return ones(0) >> count % value.type.bits
        case "urem", (_, Const(bits=divisor)) if divisor:
            return _between(1, divisor - 1)
        case "add", _:
            x, y = ones(0), ones(1)
            return (_between(_lowest(x | y), x + y) if x & y else x | y) & every
        case "sub", _:
            return -_lowest(ones(0) | ones(1)) & every
        case "mul", _:
            x, y = ones(0), ones(1)
            return _between(_lowest(x) * _lowest(y), x * y) & every
    return every


def _lowest(bits: int) -> int:
    return bits & -bits


def _between(unit: int, most: int) -> int:
    """The bits that a multiple of `unit`, a power of 2, may have if it is at most `most`."""
    return ((1 << most.bit_length()) - 1) & -unit


def _as_sum(b: Builder, x: Value, y: Value) -> Value | None:
    """Nothing is carried where no bit is set in both."""
    if possible_ones(x) & possible_ones(y):
        return None
    return b.op("add", x, y, attr=Mark.NO_SIGNED_WRAP)


def _as_difference(b: Builder, x: Value, y: Value) -> Value | None:
    """Nothing is borrowed where the constant has every bit that may be set."""
    return b.op("sub", y, x) if isinstance(y, Const) and not possible_ones(x) & ~y.bits else None


def _as_remainder_and_quotient(b: Builder, x: Value, mask: Value) -> Value | None:
    """A run of ones takes the remainder by one power of 2, and rounds that down to another."""
    if not isinstance(mask, Const) or not mask.bits:
        return None
    ones, unit = possible_ones(x), _lowest(mask.bits)
    below_top = _between(1, mask.bits)
    if ones & mask.bits != ones & below_top & -unit:
        return None
    if x.type is I64 and below_top == _LOW_HALF and ones > _LOW_HALF:
        x = b.cast("zext", b.cast("trunc", x, I32), I64)
    elif ones > below_top:
        x = b.op("and", x, below_top)
    shift = unit.bit_length() - 1
    return b.op("shl", b.op("lshr", x, shift), shift) if ones & unit - 1 else x


def _as_sign_extension(b: Builder, x: Value, count: Value) -> Value | None:
    if count != Const(I64, 32) or possible_ones(x) & _LOW_HALF:
        return None
    half = _high_half(b, x, _DEEPEST)
    return half and b.cast("sext", half, I64)


def _high_half(b: Builder, value: Value, depth: int) -> Value | None:
    """The sum or product of 32 bits that LLVM has moved there, above 32 zeros."""
    if isinstance(value, Const):
        return None if value.bits & _LOW_HALF else Const(I32, value.bits >> 32)
    if (op := made_by(value, "shl", "mul")) and isinstance(op.args[1], Const):
        factor = op.args[1].bits if op.opcode == "mul" else 1 << op.args[1].bits % 64
        if not factor & _LOW_HALF:
            return b.op("mul", b.cast("trunc", op.args[0], I32), factor >> 32)
    elif depth and (op := made_by(value, "add", "sub")):
        x, y = (_high_half(b, each, depth - 1) for each in op.args)
        return x and y and b.op(op.opcode, x, y)
    return None


_REWRITES = {
    "or": _as_sum,
    "xor": _as_difference,
    "and": _as_remainder_and_quotient,
    "ashr": _as_sign_extension,
}


def index_operation(b: Builder, opcode: str, x: Value, y: Value) -> Value:
    rewrite = _REWRITES.get(opcode) if x.type in (I32, I64) else None
    return (rewrite and rewrite(b, x, y)) or b.op(opcode, x, y)


def index_ids(definitions: Mapping[int, Instruction]) -> set[int]:
    """The results that the indices of access chains are computed from."""
    chains = (inst for inst in definitions.values() if inst.name.endswith("AccessChain"))
    pending, found = [id for inst in chains for id in inst.operands[1:]], set()
    while pending:
        inst = definitions.get(pending.pop())
        if inst and inst.name in _INDEX_ARITHMETIC and inst.result not in found:
            found.add(inst.result)
            pending += inst.operands
    return found

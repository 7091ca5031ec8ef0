"""Every operation of the IR.

A pure operation has one result, touches no memory and never traps, whatever its operands: so it
may run in a lane that is switched off, or ahead of the branch that guards it.
"""

import math

from clpy_runtime.compiler.ir.nodes import Const, Type, const

# Operands and result have one type. The number is how many operands there are.
INTEGER = {
    # `attr` is NO_SIGNED_WRAP where the language leaves overflow undefined.
    **dict.fromkeys(("add", "sub", "mul"), 2),
    # The result is unspecified where the divisor is 0, or the quotient doesn't fit.
    **dict.fromkeys(("sdiv", "udiv", "srem", "urem"), 2),
    **dict.fromkeys(("and", "or", "xor"), 2),
    # The count is taken modulo the width.
    **dict.fromkeys(("shl", "lshr", "ashr", "rotl"), 2),
    **dict.fromkeys(("smin", "smax", "umin", "umax", "smulhi", "umulhi"), 2),
    **dict.fromkeys(("sadd_sat", "uadd_sat", "ssub_sat", "usub_sat"), 2),
    # clz and ctz of 0 give the width.
    **dict.fromkeys(("abs", "clz", "ctz", "popcount", "bitreverse"), 1),
}
FLOAT = {
    # fmin and fmax ignore a NaN operand.
    **dict.fromkeys(("fadd", "fsub", "fmul", "fdiv", "fmin", "fmax", "copysign"), 2),
    **dict.fromkeys(("fneg", "fabs", "sqrt", "floor", "ceil", "ftrunc", "rint"), 1),
    # fma rounds once. fmuladd does so too, unless the CPU has no such instruction.
    **dict.fromkeys(("fma", "fmuladd"), 3),
}

# Two operands of one type (pointers too), and an I1 result. For "greater", swap the operands.
INTEGER_COMPARISONS = frozenset({"eq", "ne", "slt", "sle", "ult", "ule"})
FLOAT_COMPARISONS = frozenset({"feq", "fne", "flt", "fle"})  # only fne holds for a NaN
COMPARISONS = INTEGER_COMPARISONS | FLOAT_COMPARISONS

# Conversions to a float round to nearest even. Those to an integer round towards zero, and their
# result is unspecified where it doesn't fit. A bitcast keeps the size, and may involve a pointer.
CASTS = frozenset(
    {"sext", "zext", "trunc", "fconvert", "sitofp", "uitofp", "fptosi", "fptoui", "bitcast"}
)

PURE = frozenset(
    {
        *INTEGER,
        *FLOAT,
        *COMPARISONS,
        *CASTS,
        "select",  # (I1 condition, value if true, value if false)
        "offset",  # (pointer, I64 index): the pointer moved by index * `attr` bytes
        "work_item",  # an I64; `attr` is (one of WORK_ITEM_QUERIES, dimension 0 to 2)
        "lane",  # an I32: the SIMD lane that runs this work-item
        "address_space",  # (pointer, I64 "local_arguments_size"): an I32 index into FLAT_SPACES
        "item_slot",  # (private slot, I64 number of lane 0's item): a copy among `attr` of them
    }
)

EFFECTS = frozenset(
    {
        "load",  # (pointer): consecutive elements of one type, a result each; `attr` is an Access
        "store",  # (pointer, consecutive elements of one type...); `attr` is an Access
        "atomic",  # (pointer, operands...): the old value; `attr` is an Access
        "declare",  # (private slot): the variable's life begins, with no defined value
        "fence",
        "prefetch",  # (pointer): a hint, for any one lane; the address need not be valid
        "barrier",  # (I32 of CLK_*_MEM_FENCE flags)
        "call",  # `attr` is the function's name
        "call_libc",  # made once per work-item; `attr` is (name, number of non-variadic parameters)
    }
)

# Made by `passes.lanes`. Their operands are a load's or store's, with a `Linear` form after the
# pointer: (pointer, guard, first, swizzle, factors..., elements...). `attr` is a `LaneLayout`.
LANE_ACCESSES = frozenset({"load_lanes", "store_lanes"})

# The active work-items of a sub-group take part in these.
SUB_GROUP_OPERATIONS = frozenset(
    {
        "ballot",  # (I1): an I32 with a bit set for each of them in which it holds
        "reduce",  # (value): combined by the opcode in `attr`, which has an `identity`
        "scan",  # (value): the same over the lanes before; `attr` is (opcode, own lane included?)
        "shuffle",  # (value, I32 lane): what that lane holds; the number wraps
    }
)

# These give every lane the same result.
ACROSS_LANES = frozenset(
    {
        "ballot",
        "reduce",
        "all_lanes",  # (I1): whether it holds in every active lane
        "lane_zero",  # (value): what lane 0 holds, even if it is switched off
    }
)

# These are not pure, but they change nothing.
READS = frozenset({"load", "load_lanes", *ACROSS_LANES, *SUB_GROUP_OPERATIONS})
COLLECTIVES = frozenset({"barrier"})  # the whole work-group takes part
DIVISIONS = frozenset({"sdiv", "udiv", "srem", "urem"})

NO_SIGNED_WRAP = "nsw"
NEVER_WRAPS = "small"  # on a zext: the operand is far from wrapping, in inactive lanes too
NEVER_UNROLL = "rolled"  # on a loop
LIKELY = "likely"  # on an If

# Every atomic is sequentially consistent. "load" has no operand, "cmpxchg" has the expected and
# the new value, and the others have one.
ATOMIC_OPERATIONS = frozenset(
    {"load", "xchg", "cmpxchg", "add", "sub", "and", "or", "xor"}
    | {"smin", "smax", "umin", "umax", "fadd", "fmin", "fmax"}
)

FLAT_SPACES = ("global", "local", "private")

RANGE_QUERIES = frozenset(
    {"work_dim", "global_id", "global_size", "global_offset", "variables", "local_arguments_size"}
)
SUB_GROUP_QUERIES = frozenset({"sub_group_id", "sub_group_size", "sub_group_local_id"})
GROUP_QUERIES = frozenset(
    {"local_id", "local_size", "enqueued_local_size", "group_id", "num_groups", *SUB_GROUP_QUERIES}
)
WORK_ITEM_QUERIES = RANGE_QUERIES | GROUP_QUERIES

COMMUTATIVE = frozenset(
    {"add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax", "eq", "ne"}
    | {"fadd", "fmul", "feq", "fne"}
)


def identity(opcode: str, type: Type) -> Const:
    """The operand that changes nothing."""
    sign = 1 << type.bits - 1
    numbers = {"mul": 1, "fmul": 1, "and": -1, "umin": -1, "smin": sign - 1, "smax": sign}
    return const(type, (numbers | {"fmin": math.inf, "fmax": -math.inf}).get(opcode, 0))

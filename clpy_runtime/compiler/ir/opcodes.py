"""The table of every operation of the IR. The verifier, printer, parser and passes all read it.

A signature lists the types of the operands, then those of the results. A capital letter stands for
one type throughout the signature:

    I, J  an integer        F, G  a float       N  an integer or a pointer
    A, B  any type          E     any type that memory can hold, so not i1

`E+` is one or more values of that type, `E*` is any number, and `...` is anything.
"""

import math
from enum import Enum, Flag, auto
from typing import Any, NamedTuple

from clpy_runtime.compiler.ir.attributes import (
    LaneLayout,
    LibcFunction,
    Mark,
    Probe,
    Query,
    Scan,
    Statement,
)
from clpy_runtime.compiler.ir.nodes import Access, Const, Type, const


class Effect(Enum):
    # One result, no memory and no trap, whatever the operands. So the operation may run in a lane
    # that is switched off, or ahead of the branch that guards it.
    PURE = auto()
    # It sees which lanes are on, so it can't move. It touches no memory.
    SEES_LANES = auto()
    READS = auto()  # It reads memory, and can go if its results are unused.
    HINT = auto()  # It stays, but no program can tell.
    ORDERS = auto()  # It stays, and no access may move across it: it writes, or lets others write.
    CONTROL = auto()  # It is a construct or a jump.


class Trait(Flag):
    NONE = 0
    COMMUTATIVE = auto()
    WIDENS = auto()
    NARROWS = auto()
    KEEPS_SIZE = auto()
    PER_ITEM = auto()  # Its results may differ between work-items even if its operands don't.
    SAME_IN_ALL_LANES = auto()  # Its result is the same in every lane even if its operands aren't.
    SUB_GROUP = auto()  # The active work-items of a sub-group take part.
    CUTS_ITEM_LOOP = auto()  # Every item of the group gets here before any goes on.


class Opcode(NamedTuple):
    signature: str
    effect: Effect = Effect.PURE
    # The type of `Op.attr`; or the marks that it may be, if it is not None.
    attribute: type[Any] | tuple[Mark, ...] = ()
    traits: Trait = Trait.NONE
    family: str = ""  # shared by the opcodes that differ only in how they read their operands
    signed: bool | None = None  # None for floats, and where the sign makes no difference


def _alike(names: str, opcode: Opcode) -> dict[str, Opcode]:
    return dict.fromkeys(names.split(), opcode)


def _family(family: str, signed: str, unsigned: str, opcode: Opcode) -> dict[str, Opcode]:
    member = opcode._replace(family=family)
    return {signed: member._replace(signed=True), unsigned: member._replace(signed=False)}


_BINARY = Opcode("I, I -> I")
_SYMMETRIC = _BINARY._replace(traits=Trait.COMMUTATIVE)
_MAY_OVERFLOW = (Mark.NO_SIGNED_WRAP,)
_EXTENSION = Opcode("I -> J", traits=Trait.WIDENS, family="extend")
_ACROSS_SUB_GROUP = Trait.SUB_GROUP | Trait.SAME_IN_ALL_LANES

OPCODES: dict[str, Opcode] = {
    # Integers. Arithmetic wraps.
    **_alike("add mul", _SYMMETRIC._replace(attribute=_MAY_OVERFLOW)),
    "sub": _BINARY._replace(attribute=_MAY_OVERFLOW),
    **_alike("and or xor", _SYMMETRIC),
    # The result is unspecified where the divisor is 0, or the quotient doesn't fit.
    **_family("quotient", "sdiv", "udiv", _BINARY),
    **_family("remainder", "srem", "urem", _BINARY),
    # The count is taken modulo the width.
    **_alike("shl rotl", _BINARY),
    **_family("shift_right", "ashr", "lshr", _BINARY),
    **_family("min", "smin", "umin", _SYMMETRIC),
    **_family("max", "smax", "umax", _SYMMETRIC),
    **_family("multiply_high", "smulhi", "umulhi", _BINARY),
    **_family("add_saturated", "sadd_sat", "uadd_sat", _BINARY),
    **_family("sub_saturated", "ssub_sat", "usub_sat", _BINARY),
    # clz and ctz of 0 give the width.
    **_alike("abs clz ctz popcount bitreverse", Opcode("I -> I")),
    # Floats. fmin and fmax ignore a NaN operand.
    **_alike("fadd fmul", Opcode("F, F -> F", traits=Trait.COMMUTATIVE)),
    **_alike("fsub fdiv fmin fmax copysign", Opcode("F, F -> F")),
    **_alike("fneg fabs sqrt floor ceil ftrunc rint", Opcode("F -> F")),
    # fma rounds once. fmuladd does so too, unless the CPU has no such instruction.
    **_alike("fma fmuladd", Opcode("F, F, F -> F")),
    # Comparisons. For "greater", swap the operands. Only fne holds for a NaN.
    **_alike("eq ne", Opcode("N, N -> i1", traits=Trait.COMMUTATIVE)),
    **_family("less", "slt", "ult", Opcode("N, N -> i1")),
    **_family("at_most", "sle", "ule", Opcode("N, N -> i1")),
    **_alike("feq fne", Opcode("F, F -> i1", traits=Trait.COMMUTATIVE)),
    **_alike("flt fle", Opcode("F, F -> i1")),
    # Conversions. Those to a float round to nearest even. Those to an integer round towards zero,
    # and their result is unspecified where it doesn't fit.
    "sext": _EXTENSION._replace(signed=True),
    "zext": _EXTENSION._replace(signed=False, attribute=(Mark.NEVER_WRAPS,)),
    "trunc": Opcode("I -> J", traits=Trait.NARROWS),
    "fconvert": Opcode("F -> G"),
    **_family("to_float", "sitofp", "uitofp", Opcode("I -> F")),
    **_family("to_integer", "fptosi", "fptoui", Opcode("F -> I")),
    "bitcast": Opcode("A -> B", traits=Trait.KEEPS_SIZE),
    # The other pure operations.
    "select": Opcode("i1, A, A -> A"),
    # The pointer, moved by the index times `attr` bytes.
    "offset": Opcode("ptr, i64 -> ptr", attribute=int),
    "work_item": Opcode("-> i64", attribute=Query),
    # The SIMD lane that runs this work-item.
    "lane": Opcode("-> i32", traits=Trait.PER_ITEM),
    # Given a pointer and "local_arguments_size", an index into FLAT_SPACES.
    "address_space": Opcode("ptr, i64 -> i32"),
    # Given a private slot and the number of lane 0's item, its copy among `attr` of them.
    "item_slot": Opcode("ptr, i64 -> ptr", attribute=int),
    # Memory. A load or store moves consecutive elements.
    "load": Opcode("ptr -> E+", Effect.READS, Access),
    "store": Opcode("ptr, E+ ->", Effect.ORDERS, Access),
    # It gives the old value. See ATOMIC_OPERATIONS.
    "atomic": Opcode("ptr, E* -> E", Effect.ORDERS, Access, Trait.PER_ITEM),
    # The life of a private slot begins, with no defined value.
    "declare": Opcode("ptr ->", Effect.ORDERS),
    # A fence orders this item's accesses for other threads. One thread runs a whole work-group, so
    # a group fence needs no code; it only holds our passes back.
    **_alike("fence group_fence", Opcode("->", Effect.ORDERS)),
    # It serves any one lane, and the address need not be valid.
    "prefetch": Opcode("ptr ->", Effect.HINT),
    # Accesses whose lanes follow a pattern. The operands are the address in each lane, the guard
    # under which the pattern holds, lane 0's address, a swizzle, the factors and the elements.
    "load_lanes": Opcode("ptr, i1, ptr, i32, i64* -> E+", Effect.READS, LaneLayout, Trait.PER_ITEM),
    "store_lanes": Opcode("ptr, i1, ptr, i32, ... ->", Effect.ORDERS, LaneLayout),
    # From the components of a vector to pieces in the order of memory, and back.
    **_alike("weave unweave", Opcode("A+ -> A+", Effect.SEES_LANES, traits=Trait.PER_ITEM)),
    # Work-groups. The operand has the CLK_*_MEM_FENCE flags.
    "barrier": Opcode("i32 ->", Effect.ORDERS, traits=Trait.CUTS_ITEM_LOOP),
    # The item pauses for the rest of its group. Unlike a barrier, it is only there for speed.
    "interleave": Opcode("->", Effect.HINT, traits=Trait.CUTS_ITEM_LOOP),
    # Sub-groups. Their lanes are in step anyway, so the barrier needs no code.
    "sub_group_barrier": Opcode("->", Effect.ORDERS, traits=Trait.SUB_GROUP),
    # A ballot has a bit for each active lane in which the operand holds.
    "ballot": Opcode("i1 -> i64", Effect.SEES_LANES, traits=_ACROSS_SUB_GROUP),
    # `attr` is the opcode that combines the lanes.
    "reduce": Opcode("A -> A", Effect.SEES_LANES, str, _ACROSS_SUB_GROUP),
    "scan": Opcode("A -> A", Effect.SEES_LANES, Scan, Trait.SUB_GROUP | Trait.PER_ITEM),
    # A reduction in each run of so many lanes, which is a power of 2.
    "clustered_reduce": Opcode(
        "A, i32 -> A", Effect.SEES_LANES, str, Trait.SUB_GROUP | Trait.PER_ITEM
    ),
    # It makes no code, but tells the checker that all the items of the sub-group must come here.
    "sub_group_meeting": Opcode("->", Effect.HINT, traits=Trait.SUB_GROUP),
    # What another lane holds. The lane's number wraps.
    "shuffle": Opcode("A, i32 -> A", Effect.SEES_LANES, traits=Trait.SUB_GROUP),
    # Whether the operand holds in every active lane.
    "all_lanes": Opcode("i1 -> i1", Effect.SEES_LANES, traits=Trait.SAME_IN_ALL_LANES),
    # What lane 0 holds, even if it is switched off.
    "lane_zero": Opcode("A -> A", Effect.SEES_LANES, traits=Trait.SAME_IN_ALL_LANES),
    # Calls. `attr` names the function.
    "call": Opcode("... -> ...", Effect.ORDERS, str, Trait.PER_ITEM),
    "reading_call": Opcode("... -> ...", Effect.READS, str),  # See `Summary.only_reads`.
    "call_libc": Opcode("... -> ...", Effect.ORDERS, LibcFunction, Trait.PER_ITEM),
    # It keeps its operands alive for `clpy explain`, and never reaches the emitter.
    "probe": Opcode("... ->", Effect.ORDERS, Probe),
    # A debugger may stop here, and change any variable. There is a table of those for each stop.
    "statement": Opcode("... ->", Effect.ORDERS, Statement),
    # A counter that rises with time, alike on all cores.
    "clock": Opcode("-> i64", Effect.ORDERS, traits=Trait.PER_ITEM),
    # Control flow. See `nodes`.
    "block": Opcode("-> ...", Effect.CONTROL),
    "if": Opcode("i1 -> ...", Effect.CONTROL, (Mark.LIKELY,)),
    "loop": Opcode("... -> ...", Effect.CONTROL, (Mark.UNROLL, Mark.NEVER_UNROLL)),
    **_alike("break continue", Opcode("... ->", Effect.CONTROL)),
}


def _with_effect(*effects: Effect) -> frozenset[str]:
    return frozenset(name for name, opcode in OPCODES.items() if opcode.effect in effects)


def _with_trait(trait: Trait) -> frozenset[str]:
    return frozenset(name for name, opcode in OPCODES.items() if trait in opcode.traits)


def _with_signature(*signatures: str) -> frozenset[str]:
    return frozenset(name for name, opcode in OPCODES.items() if opcode.signature in signatures)


def in_families(*families: str) -> frozenset[str]:
    return frozenset(name for name, opcode in OPCODES.items() if opcode.family in families)


_MEMBERS = {(each.family, each.signed): name for name, each in OPCODES.items() if each.family}


def family_member(family: str, *, signed: bool) -> str:
    """For example, the signed member of "min" is "smin"."""
    return _MEMBERS[family, signed]


def is_signed(opcode: str) -> bool:
    signed = OPCODES[opcode].signed
    assert signed is not None, f"{opcode} has no sign"
    return signed


# Passes ask these questions of every operation, and a set answers fastest.
PURE = _with_effect(Effect.PURE)
REMOVABLE = _with_effect(Effect.PURE, Effect.SEES_LANES, Effect.READS)  # unless it is volatile
ORDERING = _with_effect(Effect.ORDERS)
COMMUTATIVE = _with_trait(Trait.COMMUTATIVE)
PER_ITEM = _with_trait(Trait.PER_ITEM)
SAME_IN_ALL_LANES = _with_trait(Trait.SAME_IN_ALL_LANES)
SUB_GROUP_OPERATIONS = _with_trait(Trait.SUB_GROUP)
CUTS_ITEM_LOOP = _with_trait(Trait.CUTS_ITEM_LOOP)
INTEGER_COMPARISONS = _with_signature("N, N -> i1")
COMPARISONS = INTEGER_COMPARISONS | _with_signature("F, F -> i1")
CALLS = frozenset({"call", "reading_call"})
DIVISIONS = in_families("quotient", "remainder")

# Atomics are sequentially consistent, but see `Access.releases_only`.
# "load" has no operand, "cmpxchg" has the expected and
# the new value, and the others have one.
ATOMIC_OPERATIONS = frozenset(
    {"load", "xchg", "cmpxchg", "add", "sub", "and", "or", "xor"}
    | {"smin", "smax", "umin", "umax", "fadd", "fmin", "fmax"}
    | {"mul", "fmul"}  # These are for local memory only.
)

FLAT_SPACES = ("global", "local", "private")

ITEM_IDS = ("global_id", "local_id")
RANGE_QUERIES = frozenset(
    {"work_dim", "global_id", "global_size", "global_offset", "variables", "local_arguments_size"}
    | {"max_sub_group_size", "outbox"}
)
SUB_GROUP_QUERIES = frozenset({"sub_group_id", "sub_group_size", "sub_group_local_id"})
GROUP_QUERIES = frozenset(
    {"local_id", "local_size", "enqueued_local_size", "group_id", "num_groups", *SUB_GROUP_QUERIES}
)
WORK_ITEM_QUERIES = RANGE_QUERIES | GROUP_QUERIES


def identity(opcode: str, type: Type) -> Const:
    """The operand that changes nothing."""
    sign = 1 << type.bits - 1
    numbers = {"mul": 1, "fmul": 1, "and": -1, "umin": -1, "smin": sign - 1, "smax": sign}
    return const(type, (numbers | {"fmin": math.inf, "fmax": -math.inf}).get(opcode, 0))

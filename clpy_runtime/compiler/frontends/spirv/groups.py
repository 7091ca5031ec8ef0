"""Barriers, atomics, and what a work-group or a sub-group does together."""

from functools import partial, reduce

from clpy_runtime.compiler.frontends.spirv.binary import Instruction, choice, require
from clpy_runtime.compiler.frontends.spirv.context import (
    BOOLEAN,
    FLOAT,
    INTEGER,
    Context,
    Table,
    element,
)
from clpy_runtime.compiler.frontends.spirv.grammar import numbered
from clpy_runtime.compiler.frontends.spirv.layout import Operand
from clpy_runtime.compiler.frontends.spirv.overloads import call, call_test, truth_as_int
from clpy_runtime.compiler.frontends.spirv.pointers import FENCE_SHIFT
from clpy_runtime.compiler.ir.nodes import I8, I16, I32
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.collectives import work_group_combine
from clpy_runtime.compiler.language.builtins.constants import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE
from clpy_runtime.compiler.language.builtins.form import arithmetic_opcode
from clpy_runtime.compiler.language.builtins.intel_sub_groups import BLOCK_SUFFIXES
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import SIZE_T, UINT, Pointer

_SCOPES = numbered("2 work_group sub_group")
_CLOCK_SCOPES = numbered("1 device work_group sub_group")
_COMBINATIONS = numbered("0 reduce scan_inclusive scan_exclusive")
_BALLOT_COUNTS = numbered("0 bit_count inclusive_scan exclusive_scan")
_CLUSTERED_REDUCE = 3
_IMAGE_MEMORY = 0x800


def scope_of(cx: Context, inst: Instruction, only: str = "") -> str:
    scope = choice(_SCOPES, cx.constant(inst.word(0)), "the scope of execution")
    require(only in ("", scope), f"its scope of execution must be the {only}".replace("_", "-"))
    return scope


def _fence_flags(cx: Context, id: int) -> Operand:
    b, (semantics,) = cx.b, cx.integer(id, UINT).parts
    flags = b.op("and", b.op("lshr", semantics, FENCE_SHIFT), LOCAL_FENCE | GLOBAL_FENCE)
    on_images = b.op("ne", b.op("and", semantics, _IMAGE_MEMORY), 0)
    return Operand(UINT, [b.select(on_images, b.op("or", flags, IMAGE_FENCE), flags)])


def _control_barrier(cx: Context, inst: Instruction) -> Parts:
    flags, reach = _fence_flags(cx, inst.word(2)), cx.integer(inst.word(1), UINT)
    return call(cx, f"{scope_of(cx, inst)}_barrier", flags, reach)


def _atomic(
    name: str, signs: str, operands: tuple[int, ...], cx: Context, inst: Instruction
) -> Parts:
    """Scopes and orders are left out, since the IR's atomics meet them all."""
    address, target = cx.pointer(inst.word(0))
    if target.space == "private":
        target = target._replace(space="generic")
    values = [cx.value(inst.word(index)) for index in operands]
    return call(cx, name, Operand(Pointer(target), [address]), *values, signs=signs)


def _async_copy(cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="work_group")
    _, target, source, count, stride, event = inst.words(6)
    sizes = cx.integer(count, SIZE_T), cx.integer(stride, SIZE_T)
    args = cx.value(target), cx.value(source), *sizes, cx.value(event)
    return call(cx, "async_work_group_strided_copy", *args)


def _wait(cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="work_group")
    return call(cx, "wait_group_events", cx.integer(inst.word(1), UINT), cx.value(inst.word(2)))


def _vote(name: str, cx: Context, inst: Instruction) -> Parts:
    return call_test(cx, f"{scope_of(cx, inst)}_{name}", cx.numbers(inst.word(1), BOOLEAN))


def _on_components(
    cx: Context, name: str, value: Operand, *more: Operand, signs: str = ""
) -> Parts:
    type = value.type.element if isinstance(value.type, ctype.Vector) else value.type
    require(isinstance(type, ctype.Scalar), f"a group can't share a '{type}'")
    lower = call_test if type is ctype.BOOL else partial(call, signs=signs)
    return [lower(cx, name, Operand(type, [each]), *more)[0] for each in value.parts]


def _combine(operation: str, kind: str, signs: str, cx: Context, inst: Instruction) -> Parts:
    scope, span = scope_of(cx, inst), choice(_COMBINATIONS, inst.word(1), "the group operation")
    value = cx.numbers(inst.word(2), kind)
    if scope == "work_group" and kind == INTEGER:  # OpenCL C has no forms for narrow ones.
        type = ctype.integer(value.parts[0].type.bits, signed=signs == "s")
        opcode = arithmetic_opcode(operation, type)
        return [work_group_combine(cx.b, span, opcode, each) for each in value.parts]
    if scope == "sub_group" and inst.name.endswith("KHR"):  # OpenCL C has only these forms.
        scope += "_non_uniform"
    return _on_components(cx, f"{scope}_{span}_{operation}", value, signs=signs)


def _read_clock(cx: Context, inst: Instruction) -> Parts:
    scope = choice(_CLOCK_SCOPES, cx.constant(inst.word(0)), "the clock's scope")
    halves = "hilo_" if isinstance(cx.type(inst.type_id), ctype.Vector) else ""
    return call(cx, f"clock_read_{halves}{scope}")


def _broadcast(cx: Context, inst: Instruction) -> Parts:
    scope = scope_of(cx, inst)
    type = SIZE_T if scope == "work_group" else UINT
    ids = cx.numbers(inst.word(2), INTEGER).parts
    place = [Operand(type, [cx.b.resize(each, type.ir_type)]) for each in ids]
    value = cx.value(inst.word(1))
    if scope == "work_group" and value.type.parts[:1] in ((I8,), (I16,)):  # as for `_combine`
        words = [Operand(UINT, [cx.b.resize(each, I32)]) for each in value.parts]
        shared = [call(cx, "work_group_broadcast", word, *place)[0] for word in words]
        return [cx.b.resize(each, value.parts[0].type) for each in shared]
    return _on_components(cx, f"{scope}_broadcast", value, *place)


def _exchange(name: str, cx: Context, inst: Instruction) -> Parts:
    """The operands after the value say which lane it comes from."""
    scope_of(cx, inst, only="sub_group")
    lanes = [cx.integer(each, UINT) for each in inst.operands[2:]]
    clustered = "clustered_" if len(lanes) == 2 else ""
    return _on_components(cx, f"sub_group_{clustered}{name}", cx.value(inst.word(1)), *lanes)


def _elect(cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="sub_group")
    return call_test(cx, "sub_group_elect")


def _vote_among_active(name: str, cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="sub_group")
    type, parts = cx.value(inst.word(1))
    require(isinstance(type, ctype.Scalar | ctype.Vector), f"a group can't vote on a '{type}'")
    scalar = type.element if isinstance(type, ctype.Vector) else type
    function = f"sub_group_non_uniform_{name}"
    votes = [call_test(cx, function, Operand(scalar, [each]))[0] for each in parts]
    return [reduce(partial(cx.b.op, "and"), votes)]


def _combine_active(operation: str, kind: str, signs: str, cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="sub_group")
    value = cx.numbers(inst.word(2), kind)
    if inst.word(1) == _CLUSTERED_REDUCE:
        name, more = "clustered_reduce", [cx.integer(inst.word(3), UINT)]
    else:
        name, more = f"non_uniform_{choice(_COMBINATIONS, inst.word(1), 'the group operation')}", []
    return _on_components(cx, f"sub_group_{name}_{operation}", value, *more, signs=signs)


def _intel_shuffle(name: str, sources: int, cx: Context, inst: Instruction) -> Parts:
    values = [cx.value(each) for each in inst.words(sources)]
    return call(cx, f"intel_sub_group_{name}", *values, cx.integer(inst.word(sources), UINT))


def _block(verb: str, count: int, cx: Context, inst: Instruction) -> Parts:
    """The operands are a pointer, or an image and a place in it; and then any data to write."""
    operands = [cx.value(each) for each in inst.words(count)]
    type = cx.type(inst.type_id) if inst.result else operands[-1].type
    suffix = BLOCK_SUFFIXES[element(type, INTEGER)]
    length = len(type.parts) if isinstance(type, ctype.Vector) else ""
    return call(cx, f"intel_sub_group_block_{verb}{suffix}{length}", *operands)


def _ballot(cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="sub_group")
    return call(cx, "sub_group_ballot", truth_as_int(cx, cx.numbers(inst.word(1), BOOLEAN)))


def _test_ballot(name: str, cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="sub_group")
    lane = [cx.integer(each, UINT) for each in inst.operands[2:]]
    return call_test(cx, f"sub_group_{name}", cx.value(inst.word(1)), *lane)


def _measure_ballot(name: str, cx: Context, inst: Instruction) -> Parts:
    scope_of(cx, inst, only="sub_group")
    name = name or choice(_BALLOT_COUNTS, inst.word(1), "the group operation")
    (count,) = call(cx, f"sub_group_ballot_{name}", cx.value(inst.operands[-1]))
    return [cx.b.resize(count, element(cx.type(inst.type_id), INTEGER).ir_type)]


# The built-in function, the sign that it needs, and where its operands after the pointer are.
_ATOMICS: dict[str, tuple[str, str, tuple[int, ...]]] = {
    "Load": ("atomic_load", "", ()),
    "Store": ("atomic_store", "", (3,)),
    "Exchange": ("atomic_exchange", "", (3,)),
    "CompareExchange": ("atom_cmpxchg", "", (5, 4)),
    "CompareExchangeWeak": ("atom_cmpxchg", "", (5, 4)),
    "IIncrement": ("atom_inc", "", ()),
    "IDecrement": ("atom_dec", "", ()),
    "IAdd": ("atom_add", "", (3,)),
    "ISub": ("atom_sub", "", (3,)),
    **{each: (f"atom_{each.lower()}", "", (3,)) for each in ("And", "Or", "Xor")},
    **{
        f"{sign}{each}": (f"atom_{each.lower()}", sign.lower(), (3,))
        for sign in "SU"
        for each in ("Min", "Max")
    },
    **{f"F{each}EXT": (f"atomic_fetch_{each.lower()}", "", (3,)) for each in ("Add", "Min", "Max")},
    "FlagTestAndSet": ("atomic_flag_test_and_set", "", ()),
    "FlagClear": ("atomic_flag_clear", "", ()),
}

# What a group can combine its values with: the name in OpenCL C, the kind of number, and its sign.
_OPERATIONS = {
    prefix + each: (name + each.lower(), kind, signs)
    for prefix, name, kind, signs, operations in (
        ("I", "", INTEGER, "u", ("Add", "Mul")),
        ("S", "", INTEGER, "s", ("Min", "Max")),
        ("U", "", INTEGER, "u", ("Min", "Max")),
        ("F", "", FLOAT, "", ("Add", "Mul", "Min", "Max")),
        ("Bitwise", "", INTEGER, "u", ("And", "Or", "Xor")),
        ("Logical", "logical_", BOOLEAN, "", ("And", "Or", "Xor")),
    )
    for each in operations
}
_CORE_OPERATIONS = ("Add", "Min", "Max")

TABLE: Table = {
    "ControlBarrier": _control_barrier,
    "MemoryBarrier": lambda cx, inst: call(cx, "mem_fence", _fence_flags(cx, inst.word(1))),
    **{f"Atomic{name}": partial(_atomic, *how) for name, how in _ATOMICS.items()},
    "GroupAsyncCopy": _async_copy,
    "GroupWaitEvents": _wait,
    "GroupAll": partial(_vote, "all"),
    "GroupAny": partial(_vote, "any"),
    "GroupBroadcast": _broadcast,
    **{
        f"Group{name}{'' if name.endswith(_CORE_OPERATIONS) else 'KHR'}": partial(_combine, *how)
        for name, how in _OPERATIONS.items()
    },
    "ReadClockKHR": _read_clock,
    "GroupNonUniformElect": _elect,
    "GroupNonUniformAll": partial(_vote_among_active, "all"),
    "GroupNonUniformAny": partial(_vote_among_active, "any"),
    "GroupNonUniformAllEqual": partial(_vote_among_active, "all_equal"),
    **{
        f"GroupNonUniform{name}": partial(_combine_active, *how)
        for name, how in _OPERATIONS.items()
    },
    "SubgroupShuffleINTEL": partial(_intel_shuffle, "shuffle", 1),
    "SubgroupShuffleXorINTEL": partial(_intel_shuffle, "shuffle_xor", 1),
    "SubgroupShuffleDownINTEL": partial(_intel_shuffle, "shuffle_down", 2),
    "SubgroupShuffleUpINTEL": partial(_intel_shuffle, "shuffle_up", 2),
    "SubgroupBlockReadINTEL": partial(_block, "read", 1),
    "SubgroupBlockWriteINTEL": partial(_block, "write", 2),
    "SubgroupImageBlockReadINTEL": partial(_block, "read", 2),
    "SubgroupImageBlockWriteINTEL": partial(_block, "write", 3),
    "GroupNonUniformBroadcast": partial(_exchange, "non_uniform_broadcast"),
    "GroupNonUniformBroadcastFirst": partial(_exchange, "broadcast_first"),
    "GroupNonUniformShuffle": partial(_exchange, "shuffle"),
    "GroupNonUniformShuffleXor": partial(_exchange, "shuffle_xor"),
    "GroupNonUniformShuffleUp": partial(_exchange, "shuffle_up"),
    "GroupNonUniformShuffleDown": partial(_exchange, "shuffle_down"),
    "GroupNonUniformRotateKHR": partial(_exchange, "rotate"),
    "GroupNonUniformBallot": _ballot,
    "GroupNonUniformInverseBallot": partial(_test_ballot, "inverse_ballot"),
    "GroupNonUniformBallotBitExtract": partial(_test_ballot, "ballot_bit_extract"),
    "GroupNonUniformBallotBitCount": partial(_measure_ballot, ""),
    "GroupNonUniformBallotFindLSB": partial(_measure_ballot, "find_lsb"),
    "GroupNonUniformBallotFindMSB": partial(_measure_ballot, "find_msb"),
}

"""Functions that combine or exchange the values of a work-group, or of a sub-group.

A sub-group is the lanes of one SIMD vector, so its functions are single operations of the IR. A
work-group meets in a variable in local memory, between barriers.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from clpy_runtime.compiler.contract.features import SUB_GROUP_SIZE
from clpy_runtime.compiler.ir.attributes import Scan
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, TRUE, Access, Const, Slot, Value
from clpy_runtime.compiler.ir.opcodes import identity
from clpy_runtime.compiler.language.builtins.constants import LOCAL_FENCE
from clpy_runtime.compiler.language.builtins.form import (
    NUMBERS,
    ComponentLowering,
    Form,
    Instance,
    Table,
    arithmetic_opcode,
    componentwise,
)
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.builtins.work_item import (
    fence,
    group_item_count,
    local_linear_id,
)
from clpy_runtime.compiler.language.ctype import INT, Scalar

_ZERO = Const(I32, 0)
_ALL_LANES = (1 << SUB_GROUP_SIZE) - 1


def _scalars(
    signature: str, lower: ComponentLowering, elements: Sequence[Scalar] = NUMBERS
) -> list[Form]:
    return [form._replace(lengths=(1,)) for form in componentwise(signature, lower, elements)]


# Work-groups


def _barrier(b: Builder) -> None:
    b.effect("barrier", (Const(I32, LOCAL_FENCE),))


def _share(b: Builder, value: Value, is_chosen: Value) -> tuple[Slot, Access]:
    """A new local variable, in which every work-item finds the value of the chosen one."""
    size = value.type.size
    slot, access = Slot("collective", size, size, "local", b.location), Access("local", size)
    with b.when(is_chosen):
        b.store(slot, [value], access)
    _barrier(b)
    return slot, access


def _work_group_broadcast(b: Builder, g: Instance, x: Value, *ids: Value) -> Value:
    if len(ids) == 1:
        is_chosen = b.op("eq", local_linear_id(b), ids[0])
    else:
        matches = [b.op("eq", b.work_item("local_id", axis), id) for axis, id in enumerate(ids)]
        is_chosen = reduce(partial(b.op, "and"), matches)
    slot, access = _share(b, x, is_chosen)
    (result,) = b.load(slot, x.type, access)
    _barrier(b)  # in a loop, the next round would overwrite it
    return result


def work_group_combine(b: Builder, kind: str, opcode: str, x: Value) -> Value:
    """The items of a group run in linear order, so an atomic's old value is the exclusive scan."""
    slot, access = _share(b, identity(opcode, x.type), b.op("eq", local_linear_id(b), 0))
    earlier = b.atomic(slot, x.type, access._replace(operation=opcode), x)
    _barrier(b)
    if kind != "reduce":
        return b.op(opcode, earlier, x) if kind == "scan_inclusive" else earlier
    (total,) = b.load(slot, x.type, access)
    _barrier(b)
    return total


# Sub-groups


def sub_group_combine(b: Builder, kind: str, opcode: str, x: Value) -> Value:
    if kind == "reduce":
        return b.effect("reduce", (x,), (x.type,), opcode)[0]
    return b.effect("scan", (x,), (x.type,), Scan(opcode, kind == "scan_inclusive"))[0]


def _query(query: str, b: Builder, *_: Instance) -> Value:
    return b.resize(b.work_item(query), I32)


_lane = partial(_query, "sub_group_local_id")


def _sub_group_count(size_query: str, b: Builder, g: Instance) -> Value:
    items = b.resize(group_item_count(b, size_query), I32)
    return b.op("udiv", b.op("add", items, SUB_GROUP_SIZE - 1), SUB_GROUP_SIZE)


def _shuffle(b: Builder, g: Instance, x: Value, lane: Value) -> Value:
    return b.effect("shuffle", (x, lane), (x.type,))[0]


def _meet(b: Builder) -> None:
    """Makes no code, but the checker sees that all the items of the sub-group must come."""
    sub_group_combine(b, "reduce", "or", _ZERO)


def _broadcast(b: Builder, g: Instance, x: Value, lane: Value) -> Value:
    _meet(b)
    return _shuffle(b, g, x, lane)


def _sub_group_barrier(b: Builder, g: Instance, flags: Parts, *scope: Parts) -> Parts:
    b.effect("sub_group_barrier", ())
    return fence(b, g, flags, *scope) if scope else ()  # only a wide scope can need anything more


def _relative_shuffle(opcode: str, b: Builder, g: Instance, x: Value, distance: Value) -> Value:
    return _shuffle(b, g, x, b.op(opcode, _lane(b), distance))


def _clustered_rotate(b: Builder, g: Instance, x: Value, distance: Value, size: Value) -> Value:
    within = b.op("and", b.op("add", _lane(b), distance), b.op("sub", size, 1))
    return _shuffle(b, g, x, b.op("or", b.op("and", _lane(b), b.op("sub", 0, size)), within))


def _ballot(b: Builder, holds: Value) -> Value:
    return b.effect("ballot", (holds,), (I32,))[0]


def _broadcast_first(b: Builder, g: Instance, x: Value) -> Value:
    return _shuffle(b, g, x, b.op("ctz", _ballot(b, TRUE)))


def _lanes(relation: str, b: Builder) -> Value:
    """A bit for each lane whose number stands in that relation to ours."""
    pattern = {"eq": 1, "ge": -1, "gt": -2, "lt": -1, "le": -2}[relation]
    mask = b.op("shl", pattern, _lane(b))
    return b.not_(mask) if relation in ("lt", "le") else b.op("and", mask, _ALL_LANES)


def _mask_form(relation: str) -> list[Form]:
    return [Form("uint4()", lambda b, g: [_lanes(relation, b), _ZERO, _ZERO, _ZERO])]


def _on_ballot(signature: str, lower: Callable[..., Value]) -> list[Form]:
    """A ballot is a uint4, of which only the low bits of the first component count."""
    return _scalars(
        signature, lambda b, g, bits, *more: lower(b, b.op("and", bits, _ALL_LANES), *more), (INT,)
    )


def _bit(b: Builder, bits: Value, lane: Value) -> Value:
    return b.op("and", b.op("lshr", bits, lane), 1)


def _count_among(relation: str, b: Builder, bits: Value) -> Value:
    return b.op("popcount", b.op("and", bits, _lanes(relation, b)))


# Both


def _combining(scope: str, combine: Callable[..., Value], elements: Sequence[Scalar]) -> Table:
    def lower(kind: str, operation: str, b: Builder, g: Instance, x: Value) -> Value:
        return combine(b, kind, arithmetic_opcode(operation, g.element), x)

    def vote(opcode: str, b: Builder, g: Instance, x: Value) -> Value:
        return combine(b, "reduce", opcode, b.resize(b.op("ne", x, 0), I32))

    return {
        f"{scope}_all": _scalars("int(int)", partial(vote, "and"), (INT,)),
        f"{scope}_any": _scalars("int(int)", partial(vote, "or"), (INT,)),
        **{
            f"{scope}_{kind}_{each}": _scalars("T(T)", partial(lower, kind, each), elements)
            for kind in ("reduce", "scan_inclusive", "scan_exclusive")
            for each in ("add", "min", "max")
        },
    }


_WORK_GROUP_TYPES = [each for each in NUMBERS if each.is_float or each.bits >= 32]
_WORK_GROUP: Table = {
    **_combining("work_group", work_group_combine, _WORK_GROUP_TYPES),
    "work_group_broadcast": _scalars(
        "T(T, size_t); T(T, size_t, size_t); T(T, size_t, size_t, size_t)",
        _work_group_broadcast,
        _WORK_GROUP_TYPES,
    ),
}

TABLE: Table = {
    **{
        name: [each._replace(since=(2, 0)) for each in forms] for name, forms in _WORK_GROUP.items()
    },
    **_combining("sub_group", sub_group_combine, NUMBERS),
    **{
        f"get_{query}": _scalars("uint()", partial(_query, query), (INT,))
        for query in ("sub_group_id", "sub_group_size", "sub_group_local_id")
    },
    "get_max_sub_group_size": [Form("uint()", lambda b, g: [Const(I32, SUB_GROUP_SIZE)])],
    "get_num_sub_groups": _scalars("uint()", partial(_sub_group_count, "local_size"), (INT,)),
    "get_enqueued_num_sub_groups": _scalars(
        "uint()", partial(_sub_group_count, "enqueued_local_size"), (INT,)
    ),
    "sub_group_barrier": [Form(f"void(uint{more})", _sub_group_barrier) for more in ("", ", uint")],
    "sub_group_broadcast": componentwise("T(T, uint)", _broadcast, NUMBERS),
    "sub_group_non_uniform_broadcast": componentwise("T(T, uint)", _shuffle, NUMBERS),
    "sub_group_broadcast_first": _scalars("T(T)", _broadcast_first),
    "sub_group_shuffle": _scalars("T(T, uint)", _shuffle),
    "sub_group_shuffle_xor": _scalars("T(T, uint)", partial(_relative_shuffle, "xor")),
    "sub_group_shuffle_up": _scalars("T(T, uint)", partial(_relative_shuffle, "sub")),
    "sub_group_shuffle_down": _scalars("T(T, uint)", partial(_relative_shuffle, "add")),
    "sub_group_rotate": _scalars("T(T, int)", partial(_relative_shuffle, "add")),
    "sub_group_clustered_rotate": _scalars("T(T, int, uint)", _clustered_rotate),
    "sub_group_ballot": [
        Form("uint4(int)", lambda b, g, x: [_ballot(b, b.op("ne", *x, 0)), _ZERO, _ZERO, _ZERO])
    ],
    **{f"get_sub_group_{each}_mask": _mask_form(each) for each in ("eq", "ge", "gt", "le", "lt")},
    "sub_group_inverse_ballot": _on_ballot("int(uint4)", lambda b, bits: _bit(b, bits, _lane(b))),
    "sub_group_ballot_bit_extract": _on_ballot("int(uint4, uint)", _bit),
    "sub_group_ballot_bit_count": _on_ballot("uint(uint4)", lambda b, bits: b.op("popcount", bits)),
    "sub_group_ballot_inclusive_scan": _on_ballot("uint(uint4)", partial(_count_among, "le")),
    "sub_group_ballot_exclusive_scan": _on_ballot("uint(uint4)", partial(_count_among, "lt")),
    "sub_group_ballot_find_lsb": _on_ballot("uint(uint4)", lambda b, bits: b.op("ctz", bits)),
    "sub_group_ballot_find_msb": _on_ballot(
        "uint(uint4)", lambda b, bits: b.op("sub", 31, b.op("clz", bits))
    ),
}

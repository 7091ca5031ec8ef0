"""What only sub-groups can do: shuffles, ballots, and operations among some of their items.

A sub-group is the lanes of one SIMD vector, and the IR's operations on it take in the lanes that
are active. So the "non-uniform" functions are the plain ones, without the demand that all come.
"""

from collections.abc import Callable, Sequence
from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, I64, TRUE, Const, Value
from clpy_runtime.compiler.language.builtins.collectives import (
    COMBINATIONS,
    combine_active,
    combine_sub_group,
    combining,
    meet,
    scalars,
)
from clpy_runtime.compiler.language.builtins.form import (
    NUMBERS,
    Form,
    Instance,
    Table,
    arithmetic_opcode,
    componentwise,
)
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.builtins.work_item import fence, group_item_count
from clpy_runtime.compiler.language.ctype import INT, INTEGERS, Scalar

_ZERO, _ONE = Const(I32, 0), Const(I64, 1)


def _query(query: str, b: Builder, *_: Instance) -> Value:
    return b.resize(b.work_item(query), I32)


own_lane = partial(_query, "sub_group_local_id")
lane_count = partial(_query, "max_sub_group_size")


def _sub_group_count(size_query: str, b: Builder, g: Instance) -> Value:
    last_item = b.op("sub", b.resize(group_item_count(b, size_query), I32), 1)
    return b.op("add", b.op("udiv", last_item, lane_count(b)), 1)


def _barrier(b: Builder, g: Instance, flags: Parts, *scope: Parts) -> Parts:
    b.effect("sub_group_barrier", ())
    return fence(b, g, flags, *scope) if scope else ()  # only a wide scope can need anything more


# Shuffles


def shuffle(b: Builder, g: Instance, x: Value, lane: Value) -> Value:
    return b.effect("shuffle", (x, lane), (x.type,))[0]


def broadcast(b: Builder, g: Instance, x: Value, lane: Value) -> Value:
    meet(b)
    return shuffle(b, g, x, lane)


def relative_shuffle(opcode: str, b: Builder, g: Instance, x: Value, distance: Value) -> Value:
    return shuffle(b, g, x, b.op(opcode, own_lane(b), distance))


def _clustered_rotate(b: Builder, g: Instance, x: Value, distance: Value, size: Value) -> Value:
    within = b.op("and", b.op("add", own_lane(b), distance), b.op("sub", size, 1))
    return shuffle(b, g, x, b.op("or", b.op("and", own_lane(b), b.op("sub", 0, size)), within))


def _first_active(b: Builder) -> Value:
    return b.resize(b.op("ctz", _ballot(b, TRUE)), I32)


def _broadcast_first(b: Builder, g: Instance, x: Value) -> Value:
    return shuffle(b, g, x, _first_active(b))


# Ballots. A ballot is a uint4, whose first two components have a bit for each lane.


def _ballot(b: Builder, holds: Value) -> Value:
    return b.effect("ballot", (holds,), (I64,))[0]


def _as_uint4(b: Builder, bits: Value) -> Parts:
    return [b.resize(bits, I32), b.resize(b.op("lshr", bits, 32), I32), _ZERO, _ZERO]


def _within_sub_group(b: Builder, bits: Value) -> Value:
    spare = b.op("sub", 64, b.work_item("max_sub_group_size"))
    return b.op("and", bits, b.op("lshr", -1, spare))


def _lanes(relation: str, b: Builder) -> Value:
    """A bit for each lane whose number stands in that relation to ours."""
    pattern = {"eq": 1, "ge": -1, "gt": -2, "lt": -1, "le": -2}[relation]
    mask = b.op("shl", pattern, b.resize(own_lane(b), I64))
    return b.not_(mask) if relation in ("lt", "le") else _within_sub_group(b, mask)


def _mask_form(relation: str) -> list[Form]:
    return [Form("uint4()", lambda b, g: _as_uint4(b, _lanes(relation, b)))]


def _on_ballot(signature: str, lower: Callable[..., Value]) -> list[Form]:
    def lower_whole(b: Builder, g: Instance, ballot: Parts, *more: Parts) -> Parts:
        low, high = (b.resize(each, I64) for each in ballot[:2])
        bits = _within_sub_group(b, b.op("or", low, b.op("shl", high, 32)))
        return [b.resize(lower(b, bits, *[each[0] for each in more]), I32)]

    return [Form(signature, lower_whole)]


def _bit(b: Builder, bits: Value, lane: Value) -> Value:
    return b.op("and", b.op("lshr", bits, b.resize(lane, I64)), _ONE)


def _count_among(relation: str, b: Builder, bits: Value) -> Value:
    return b.op("popcount", b.op("and", bits, _lanes(relation, b)))


# Votes and arithmetic among the active items


def _test(
    signature: str, holds: Callable[..., Value], types: Sequence[Scalar] = (INT,)
) -> list[Form]:
    return scalars(signature, lambda b, g, *args: b.resize(holds(b, g, *args), I32), types)


def _in_no_lane(b: Builder, holds: Value) -> Value:
    return b.op("eq", _ballot(b, holds), 0)


def _all_equal(b: Builder, g: Instance, x: Value) -> Value:
    return _in_no_lane(b, b.op("fne" if x.type.is_float else "ne", x, _broadcast_first(b, g, x)))


def _combine(kind: str, name: str, b: Builder, g: Instance, x: Value, *cluster: Value) -> Value:
    """`name` is an operation such as "min" or "logical_and"."""
    logical, _, operation = name.rpartition("_")
    opcode = arithmetic_opcode(operation, g.element)
    if logical:
        x = b.resize(b.op("ne", x, 0), I32)
    if cluster:
        result = b.effect("clustered_reduce", (x, *cluster), (x.type,), opcode)[0]
    else:
        result = combine_active(b, kind, opcode, x)
    return b.op("and", result, 1) if logical else result  # The identity of "and" is all ones.


_OPERATIONS: dict[str, Sequence[Scalar]] = {
    **dict.fromkeys(("add", "mul", "min", "max"), NUMBERS),
    **dict.fromkeys(("and", "or", "xor"), INTEGERS),
    **dict.fromkeys(("logical_and", "logical_or", "logical_xor"), (INT,)),
}

TABLE: Table = {
    **{
        f"get_{query}": scalars("uint()", partial(_query, query), (INT,))
        for query in ("sub_group_id", "sub_group_size", "sub_group_local_id", "max_sub_group_size")
    },
    "get_num_sub_groups": scalars("uint()", partial(_sub_group_count, "local_size"), (INT,)),
    "get_enqueued_num_sub_groups": scalars(
        "uint()", partial(_sub_group_count, "enqueued_local_size"), (INT,)
    ),
    "sub_group_barrier": [Form(f"void(uint{more})", _barrier) for more in ("", ", uint")],
    **combining("sub_group", combine_sub_group, NUMBERS),
    "sub_group_broadcast": componentwise("T(T, uint)", broadcast, NUMBERS),
    "sub_group_non_uniform_broadcast": componentwise("T(T, uint)", shuffle, NUMBERS),
    "sub_group_broadcast_first": scalars("T(T)", _broadcast_first),
    "sub_group_shuffle": scalars("T(T, uint)", shuffle),
    "sub_group_shuffle_xor": scalars("T(T, uint)", partial(relative_shuffle, "xor")),
    "sub_group_shuffle_up": scalars("T(T, uint)", partial(relative_shuffle, "sub")),
    "sub_group_shuffle_down": scalars("T(T, uint)", partial(relative_shuffle, "add")),
    "sub_group_rotate": scalars("T(T, int)", partial(relative_shuffle, "add")),
    "sub_group_clustered_rotate": scalars("T(T, int, uint)", _clustered_rotate),
    "sub_group_ballot": [
        Form("uint4(int)", lambda b, g, x: _as_uint4(b, _ballot(b, b.op("ne", *x, 0))))
    ],
    **{f"get_sub_group_{each}_mask": _mask_form(each) for each in ("eq", "ge", "gt", "le", "lt")},
    "sub_group_inverse_ballot": _on_ballot(
        "int(uint4)", lambda b, bits: _bit(b, bits, own_lane(b))
    ),
    "sub_group_ballot_bit_extract": _on_ballot("int(uint4, uint)", _bit),
    "sub_group_ballot_bit_count": _on_ballot("uint(uint4)", lambda b, bits: b.op("popcount", bits)),
    "sub_group_ballot_inclusive_scan": _on_ballot("uint(uint4)", partial(_count_among, "le")),
    "sub_group_ballot_exclusive_scan": _on_ballot("uint(uint4)", partial(_count_among, "lt")),
    "sub_group_ballot_find_lsb": _on_ballot("uint(uint4)", lambda b, bits: b.op("ctz", bits)),
    "sub_group_ballot_find_msb": _on_ballot(
        "uint(uint4)", lambda b, bits: b.op("sub", 63, b.op("clz", bits))
    ),
    "sub_group_elect": _test("int()", lambda b, g: b.op("eq", own_lane(b), _first_active(b))),
    "sub_group_non_uniform_all": _test(
        "int(int)", lambda b, g, x: _in_no_lane(b, b.op("eq", x, 0))
    ),
    "sub_group_non_uniform_any": _test(
        "int(int)", lambda b, g, x: b.not_(_in_no_lane(b, b.op("ne", x, 0)))
    ),
    "sub_group_non_uniform_all_equal": _test("int(T)", _all_equal, NUMBERS),
    **{
        f"sub_group_non_uniform_{kind}_{name}": scalars(
            "T(T)", partial(_combine, kind, name), types
        )
        for kind in COMBINATIONS
        for name, types in _OPERATIONS.items()
    },
    **{
        f"sub_group_clustered_reduce_{name}": scalars(
            "T(T, uint)", partial(_combine, "reduce", name), types
        )
        for name, types in _OPERATIONS.items()
    },
}

"""Where a work-item is in the range, what time it is, and how it waits for the others."""

from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, I64, Const, Value
from clpy_runtime.compiler.language.builtins.constants import LOCAL_FENCE
from clpy_runtime.compiler.language.builtins.form import Form, Instance, Table
from clpy_runtime.compiler.language.builtins.overload import Parts

# What each query answers for a dimension beyond the third.
_BEYOND = {
    **dict.fromkeys(("global_id", "local_id", "group_id", "global_offset"), 0),
    **dict.fromkeys(("global_size", "local_size", "enqueued_local_size", "num_groups"), 1),
}


def _query(query: str, b: Builder, g: Instance, dimension: Parts) -> Parts:
    (wanted,) = dimension
    answer: Value = Const(I64, _BEYOND[query])
    if isinstance(wanted, Const):
        return [b.work_item(query, wanted.bits) if wanted.bits < 3 else answer]
    for each in range(3):
        answer = b.select(b.op("eq", wanted, each), b.work_item(query, each), answer)
    return [answer]


def _linear(b: Builder, ids: Parts, size_query: str) -> Value:
    linear = ids[2]
    for dimension in (1, 0):
        rows = b.op("mul", linear, b.work_item(size_query, dimension))
        linear = b.op("add", rows, ids[dimension])
    return linear


def local_linear_id(b: Builder) -> Value:
    return _linear(b, [b.work_item("local_id", each) for each in range(3)], "local_size")


def group_item_count(b: Builder, size_query: str = "local_size") -> Value:
    x, y, z = (b.work_item(size_query, each) for each in range(3))
    return b.op("mul", b.op("mul", x, y), z)


def _global_linear_id(b: Builder, g: Instance) -> Parts:
    ids = [
        b.op("sub", b.work_item("global_id", each), b.work_item("global_offset", each))
        for each in range(3)
    ]
    return [_linear(b, ids, "global_size")]


def _barrier(b: Builder, g: Instance, flags: Parts, *scope: Parts) -> Parts:
    return b.effect("barrier", tuple(flags))


def fence(b: Builder, g: Instance, flags: Parts, *order_and_scope: Parts) -> Parts:
    b.effect("group_fence", ())  # That is all that local memory needs.
    with b.when(b.op("ne", b.op("and", flags[0], ~LOCAL_FENCE), 0)):
        b.effect("fence", ())
    return ()


def _clock(b: Builder, g: Instance) -> Parts:
    return b.effect("clock", (), (I64,))


def _clock_halves(b: Builder, g: Instance) -> Parts:
    (ticks,) = _clock(b, g)
    return [b.resize(ticks, I32), b.resize(b.op("lshr", ticks, 32), I32)]


_CLOCK_SCOPES = ("device", "work_group", "sub_group")  # One counter serves them all.

TABLE: Table = {
    **{f"get_{query}": [Form("size_t(uint)", partial(_query, query))] for query in _BEYOND},
    "get_enqueued_local_size": [
        Form("size_t(uint)", partial(_query, "enqueued_local_size"), since=(2, 0))
    ],
    "get_work_dim": [Form("uint()", lambda b, g: [b.resize(b.work_item("work_dim"), I32)])],
    "get_global_linear_id": [Form("size_t()", _global_linear_id, since=(2, 0))],
    "get_local_linear_id": [Form("size_t()", lambda b, g: [local_linear_id(b)], since=(2, 0))],
    **{f"clock_read_{scope}": [Form("ulong()", _clock)] for scope in _CLOCK_SCOPES},
    **{f"clock_read_hilo_{scope}": [Form("uint2()", _clock_halves)] for scope in _CLOCK_SCOPES},
    "barrier": [Form("void(uint)", _barrier)],
    "work_group_barrier": [
        Form("void(uint)", _barrier, since=(2, 0)),
        Form("void(uint, uint)", _barrier, since=(2, 0)),
    ],
    **{f"{kind}mem_fence": [Form("void(uint)", fence)] for kind in ("", "read_", "write_")},
    "atomic_work_item_fence": [Form("void(uint, uint, uint)", fence, since=(2, 0))],
}

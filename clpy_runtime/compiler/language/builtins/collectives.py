"""Functions that combine the values of a work-group, or of a sub-group. See also `sub_groups`.

A sub-group is the lanes of one SIMD vector, so its functions are single operations of the IR. A
work-group meets in a variable in local memory, between barriers.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from clpy_runtime.compiler.ir.attributes import Scan
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, Access, Const, Slot, Value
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
from clpy_runtime.compiler.language.builtins.work_item import (
    local_linear_id,
)
from clpy_runtime.compiler.language.ctype import INT, Scalar

COMBINATIONS = ("reduce", "scan_inclusive", "scan_exclusive")


def scalars(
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


def meet(b: Builder) -> None:
    b.effect("sub_group_meeting", ())


def combine_active(b: Builder, kind: str, opcode: str, x: Value) -> Value:
    if kind == "reduce":
        return b.effect("reduce", (x,), (x.type,), opcode)[0]
    return b.effect("scan", (x,), (x.type,), Scan(opcode, kind == "scan_inclusive"))[0]


def combine_sub_group(b: Builder, kind: str, opcode: str, x: Value) -> Value:
    meet(b)
    return combine_active(b, kind, opcode, x)


# Both


def combining(scope: str, combine: Callable[..., Value], elements: Sequence[Scalar]) -> Table:
    def lower(kind: str, operation: str, b: Builder, g: Instance, x: Value) -> Value:
        return combine(b, kind, arithmetic_opcode(operation, g.element), x)

    def vote(opcode: str, b: Builder, g: Instance, x: Value) -> Value:
        return combine(b, "reduce", opcode, b.resize(b.op("ne", x, 0), I32))

    return {
        f"{scope}_all": scalars("int(int)", partial(vote, "and"), (INT,)),
        f"{scope}_any": scalars("int(int)", partial(vote, "or"), (INT,)),
        **{
            f"{scope}_{kind}_{each}": scalars("T(T)", partial(lower, kind, each), elements)
            for kind in COMBINATIONS
            for each in ("add", "min", "max")
        },
    }


def _combine_named(kind: str, operation: str, b: Builder, g: Instance, x: Value) -> Value:
    return work_group_combine(b, kind, arithmetic_opcode(operation, g.element), x)


def _combine_truths(kind: str, opcode: str, b: Builder, g: Instance, x: Value) -> Value:
    combined = work_group_combine(b, kind, opcode, b.resize(b.op("ne", x, 0), I32))
    return b.op("and", combined, 1)  # The identity of "and" is all ones.


_WORK_GROUP_TYPES = [each for each in NUMBERS if each.is_float or each.bits >= 32]
_WORK_GROUP_INTEGERS = [each for each in _WORK_GROUP_TYPES if not each.is_float]
_BITWISE = ("and", "or", "xor")
_WORK_GROUP: Table = {
    **combining("work_group", work_group_combine, _WORK_GROUP_TYPES),
    **{
        f"work_group_{kind}_{prefix}{each}": scalars("T(T)", partial(lower, kind, each), elements)
        for prefix, operations, lower, elements in (
            ("", ("mul",), _combine_named, _WORK_GROUP_TYPES),
            ("", _BITWISE, _combine_named, _WORK_GROUP_INTEGERS),
            ("logical_", _BITWISE, _combine_truths, [INT]),
        )
        for each in operations
        for kind in COMBINATIONS
    },
    "work_group_broadcast": scalars(
        "T(T, size_t); T(T, size_t, size_t); T(T, size_t, size_t, size_t)",
        _work_group_broadcast,
        _WORK_GROUP_TYPES,
    ),
}

TABLE: Table = {
    name: [each._replace(since=(2, 0)) for each in forms] for name, forms in _WORK_GROUP.items()
}

"""Start local and private memory at zero, for a context that asks (cl_khr_initialize_memory).

    local int t[64]; ...    →    for (i = local_id; i < 64; i += group_size) t[i] = 0; barrier; ...

Only what stays in memory needs stores, since a variable that became a value starts as 0 anyway.
The inliner calls these, and so they are no pass.
"""

import math
from collections.abc import Iterable

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import (
    I32,
    I64,
    INT_TYPES,
    LOCAL_ARGUMENTS,
    Access,
    Const,
    Slot,
    Value,
)
from clpy_runtime.compiler.language.builtins.constants import LOCAL_FENCE
from clpy_runtime.compiler.language.builtins.work_item import group_item_count, local_linear_id

_WIDEST_STORE = 4  # Most arrays hold elements of this size, and are then laid out as usual.


def zero_private(b: Builder, slot: Slot) -> None:
    _zero(b, slot, Const(I64, slot.size), Const(I64, 0), Const(I64, 1))


def zero_local(b: Builder, slots: Iterable[Slot]) -> None:
    """The work-items share out the group's variables, and the blocks of the `local` arguments."""
    first, step = local_linear_id(b), group_item_count(b)
    variables = [each for each in slots if each.space == "local" and each.size]
    for slot in sorted(variables, key=lambda each: (each.name, each.size)):
        _zero(b, slot, Const(I64, slot.size), first, step)
    _zero(b, LOCAL_ARGUMENTS, b.work_item("local_arguments_size"), first, step)
    b.effect("barrier", (Const(I32, LOCAL_FENCE),))


def _zero(b: Builder, slot: Slot, size: Value, first: Value, step: Value) -> None:
    unit = math.gcd(slot.size, slot.align, _WIDEST_STORE)
    with b.count(first, b.op("udiv", size, unit), step) as index:
        zero = Const(INT_TYPES[8 * unit], 0)
        b.store(b.offset(slot, index, unit), [zero], Access(slot.space, unit))

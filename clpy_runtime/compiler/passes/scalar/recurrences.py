"""Carry in a register what one iteration stores and the next one loads.

    for (j = 1; j < n; j++)              if (1 < n) {
        x[j] = x[j - 1] / a[j];     →        last = x[0];
                                             for (j = 1; j < n; j++) x[j] = last = last / a[j];
                                         }

The way through memory about doubles the time of such a chain, and with lanes it is a gather. That
is valid if every iteration makes the load and then the store, no other store in the loop may touch
the same object, and nothing in the loop orders memory.
"""

from typing import NamedTuple

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.ir.match import access_size, elements, types_of
from clpy_runtime.compiler.ir.nodes import Access, Function, Loop, Op, Slot
from clpy_runtime.compiler.passes.scalar.preheader import (
    PreheaderWriter,
    certain_ops,
    entry_test,
    is_unordered,
)
from clpy_runtime.compiler.passes.scalar.promote import promote

_MOST_STORES = 8  # Each is compared with all the others.
_OWN = Access("private", 1)


class _Recurrence(NamedTuple):
    store: Op
    loads: list[Op]  # of what it stored in the iteration before


def carry_recurrences(function: Function, context: PassContext) -> Function | None:
    if context.variant.huge:  # Its steps and distances may be gigabytes off.
        return None
    plans = {info.loop: (info, found) for info in context.loops if (found := _find(info, context))}
    return promote(_Carrier(plans).rewrite(function)) if plans else None


def _find(info: LoopInfo, context: PassContext) -> list[_Recurrence]:
    stores = [op for op in info.ops if op.opcode == "store"]
    if info.latch is None or not 0 < len(stores) <= _MOST_STORES or not is_unordered(info):
        return []
    aliasing, certain, found = context.aliasing, set(certain_ops(info, entry_test(info))), []
    for position, store in enumerate(info.body):
        if store not in stores or store.attr.space not in ("global", "local"):
            continue
        step = info.step(store.args[0])
        if not isinstance(step, int) or abs(step) < access_size(store):
            continue
        loads = [
            op
            for op in info.body[:position]
            if op.opcode == "load" and types_of(op.results) == types_of(elements(store))
            if aliasing.distance(op.args[0], store.args[0]) == step
        ]
        others = (each for each in stores if each is not store)
        if loads and loads[0] in certain and all(aliasing.are_apart(store, x) for x in others):
            found.append(_Recurrence(store, loads))
    return found


class _Carrier(PreheaderWriter):
    """It gives each recurrence a private variable, which `promote` then turns into values."""

    def __init__(self, plans: dict[Loop, tuple[LoopInfo, list[_Recurrence]]]) -> None:
        super().__init__()
        self.plans = plans
        self.variables: dict[Op, Slot] = {}

    def copy_loop(self, old: Loop) -> None:
        if old in self.plans:
            info, recurrences = self.plans[old]
            self.behind_test(info, entry_test(info), lambda: self._copy_carrying(info, recurrences))
        else:
            super().copy_loop(old)

    def _copy_carrying(self, info: LoopInfo, recurrences: list[_Recurrence]) -> None:
        for store, loads in recurrences:
            first, type = loads[0], loads[0].results[0].type
            self.location = first.location
            pointer = self.before_loop(first.args[0], info)
            variable = self.declare(Slot("carried", access_size(first), type.size))
            self.store(variable, self.load(pointer, type, first.attr, len(first.results)), _OWN)
            self.variables.update(dict.fromkeys([store, *loads], variable))
        self.location = info.loop.location
        super().copy_loop(info.loop)

    def copy_effect(self, op: Op) -> None:
        if op not in self.variables or op.opcode == "store":
            super().copy_effect(op)
        if op in self.variables:
            args = [self.variables[op], *self.all(op.args[1:])]
            self.bind(op.results, self.effect(op.opcode, args, types_of(op.results), _OWN))

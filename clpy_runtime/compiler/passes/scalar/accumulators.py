"""Keep in registers the memory that a loop uses at one address all the way through.

    for (j = 0; j < n; j++)              if (0 < n) {
        y[i] += a[j] * scale[i];    →        sum = y[i]; s = scale[i];
                                             for (j = 0; j < n; j++) sum += a[j] * s;
                                             y[i] = sum;
                                         }

That is valid if no other access in the loop may overlap the place, unless both only read; if
nothing in the loop orders memory; and if the first iteration is certain to load and to store there.
The test around the loop sees to it that a loop which never starts touches nothing.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from clpy_runtime.compiler.analysis.aliasing import Aliasing
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import ExitTest, LoopInfo
from clpy_runtime.compiler.ir.match import access_size, elements, types_of
from clpy_runtime.compiler.ir.nodes import (
    Access,
    Function,
    Loop,
    Op,
    Slot,
    Value,
)
from clpy_runtime.compiler.passes.scalar.preheader import (
    PreheaderWriter,
    certain_ops,
    entry_test,
    is_unordered,
)
from clpy_runtime.compiler.passes.scalar.promote import promote
from clpy_runtime.compiler.rewriting.prune import prune

_MOST_ACCESSES = 400  # Each place is compared with all of them.
_MOST_PLACES = 64
_ROUNDS = 3  # Each may make another load invariant, or move an access out of one more loop.
_OWN = Access("private", 1)

Accesses = list[Op]  # all those of a loop to one place


class _Hoisting(NamedTuple):
    info: LoopInfo
    places: list[Accesses]
    entry_test: ExitTest | None  # It has to pass before any of the places is touched.


def keep_accumulators_in_registers(function: Function, context: PassContext) -> Function | None:
    changed = None
    for _ in range(_ROUNDS):
        plans = _plan_innermost_first(context)
        if not plans:
            break
        hoister = _Hoister(plans)
        hoisted = hoister.rewrite(context.function)
        changed = promote(hoisted) if hoister.has_variables else prune(hoisted)
        context = PassContext(changed, context.setting)
    return changed


def _plan_innermost_first(context: PassContext) -> dict[Loop, _Hoisting]:
    """A loop around one that changes has to wait for the next round."""
    plans: dict[Loop, _Hoisting] = {}
    for info in reversed(context.loops):
        if not any(op in plans for op in info.ops) and (plan := _plan(info, context)):
            plans[info.loop] = plan
    return plans


def _plan(info: LoopInfo, context: PassContext) -> _Hoisting | None:
    accesses = [op for op in info.ops if op.opcode in ("load", "store")]
    if info.latch is None or len(accesses) > _MOST_ACCESSES or not is_unordered(info):
        return None
    test = entry_test(info)
    certain = set(certain_ops(info, test))
    stores = [op for op in accesses if op.opcode == "store"]
    places = [
        place
        for place in _invariant_places(info, accesses, context)[:_MOST_PLACES]
        if _can_hold(place, certain, info, context)
        if not _is_disturbed(place, accesses if _is_written(place) else stores, context.aliasing)
    ]
    head = set(info.body[: info.body.index(test.branch)]) if test else certain
    free = [place for place in places if not _is_written(place) and place[0] in head]
    if any(_is_worth_a_test(place, context) for place in places if place not in free):
        return _Hoisting(info, places, test)
    return _Hoisting(info, free, None) if free else None


def _invariant_places(info: LoopInfo, accesses: Accesses, context: PassContext) -> list[Accesses]:
    places: defaultdict[Hashable, Accesses] = defaultdict(list)
    for op in accesses:
        pointer = op.args[0]
        if op.attr.space != "private" and info.is_invariant(pointer):
            where = pointer if context.variant.huge else context.aliasing.position(pointer)
            places[where, access_size(op)].append(op)
    return list(places.values())


def _can_hold(place: Accesses, certain: set[Op], info: LoopInfo, context: PassContext) -> bool:
    if place[0].attr.space == "generic":
        return False  # It may be a private variable, whose life begins inside the loop.
    if not _is_written(place):
        return not certain.isdisjoint(place)
    structure, summaries = info.structure, context.setting.summaries
    ends_here = structure.farthest_depth[info.loop] == structure.depths[info.loop]
    calls = (op for op in info.ops if op.opcode == "reading_call")
    is_unseen = all(summaries[call.attr].is_pure for call in calls)
    return ends_here and is_unseen and any(op.opcode == "store" and op in certain for op in place)


def _is_written(place: Accesses) -> bool:
    return any(op.opcode == "store" for op in place)


def _is_disturbed(place: Accesses, others: Accesses, aliasing: Aliasing) -> bool:
    return any(op not in place and aliasing.may_overlap(op, place[0]) for op in others)


def _is_worth_a_test(place: Accesses, context: PassContext) -> bool:
    """A uniform float costs as little to load again as to keep. An integer may be an index."""
    first = place[0]
    is_uniform = first.args[0] not in context.group_uniformity.varying
    return _is_written(place) or not (is_uniform and first.results[0].type.is_float)


class _Hoister(PreheaderWriter):
    """It gives each place a private variable, which `promote` then turns into values."""

    def __init__(self, plans: dict[Loop, _Hoisting]) -> None:
        super().__init__()
        self.plans = plans
        self.variables: dict[Op, Slot] = {}
        self.loaded: dict[Op, list[Value]] = {}

    @property
    def has_variables(self) -> bool:
        return bool(self.variables)

    def copy_loop(self, old: Loop) -> None:
        plan = self.plans.get(old)
        if plan is None:
            super().copy_loop(old)
        else:
            self.behind_test(plan.info, plan.entry_test, lambda: self._copy_holding(old, plan))

    def _copy_holding(self, old: Loop, plan: _Hoisting) -> None:
        written = []
        for place in plan.places:
            first = place[0]
            self.location = first.location
            pointer, parts = self.before_loop(first.args[0], plan.info), elements(first)
            access = first.attr._replace(align=min(op.attr.align for op in place))
            values = self.load(pointer, parts[0].type, access, len(parts))
            if _is_written(place) or any(types_of(op.results) != types_of(parts) for op in place):
                variable = self.declare(Slot("held", access_size(first), parts[0].type.size))
                self.store(variable, values, _OWN)
                self.variables.update(dict.fromkeys(place, variable))
                written += [(first, pointer, access)] if _is_written(place) else []
            else:
                self.loaded.update(dict.fromkeys(place, values))
        self.location = old.location
        super().copy_loop(old)
        for first, pointer, access in written:
            self.location, parts = first.location, elements(first)
            self.store(
                pointer, self.load(self.variables[first], parts[0].type, _OWN, len(parts)), access
            )

    def copy_effect(self, op: Op) -> None:
        if op in self.loaded:
            self.bind(op.results, self.loaded[op])
        elif op in self.variables:
            args = [self.variables[op], *self.all(op.args[1:])]
            self.bind(op.results, self.effect(op.opcode, args, types_of(op.results), _OWN))
        else:
            super().copy_effect(op)

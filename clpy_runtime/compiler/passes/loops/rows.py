"""Fetch several elements at once where each work-item walks along a row of its own.

    for (j = 0; j < n; j++)            for (j = 0; n - j > 3; j += 4) {
        sum += a[id * n + j];     →        (w, x, y, z) = load 4 from &a[id * n + j];
                                           sum += w; sum += x; sum += y; sum += z;
                                       }
                                       for (; j < n; j++) sum += a[id * n + j];

Neighbouring lanes are a row apart, so each step is a gather. But neighbouring steps are adjacent:
each lane makes one wide load, and a few shuffles sort the elements. That is valid if the loop
writes nothing, has no branch but its exit, and is certain to take all four steps. The variant must
not be huge.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import Counter, ExitTest, LoopInfo
from clpy_runtime.compiler.ir.match import access_size, types_of
from clpy_runtime.compiler.ir.nodes import (
    I1,
    INT_TYPES,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Value,
)
from clpy_runtime.compiler.ir.opcodes import PURE, family_member, is_signed
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

STEPS = 4
_LONGEST_BODY = 48
_LARGEST_STEP = 16  # Four of them fit in a counter of any type.


class RowWalk(NamedTuple):
    exit: ExitTest
    counter: Counter
    loads: dict[Op, int]  # Each moves by one element: 1 if forwards, and -1 if backwards.


def merge_row_loads(function: Function, context: PassContext) -> Function | None:
    if context.schedule.lanes == 1 or context.variant.huge:
        return None
    walks = {
        info.loop: found
        for info in context.loops
        if (found := find_row_walk(info, context.lane_steps))
    }
    return prune(_Merger(walks).rewrite(function)) if walks else None


def find_row_walk(info: LoopInfo, lanes: LaneSteps) -> RowWalk | None:
    exit = info.only_exit
    if exit is None or len(info.ops) > _LONGEST_BODY:
        return None
    first, *others = (op for op in info.body[:-1] if op.opcode not in PURE)
    only_loads = all(op.opcode == "load" and not op.attr.volatile for op in others)
    if first is not exit.branch or not only_loads or first.args[0] in lanes.uniformity.varying:
        return None
    counter = info.counter(exit)
    if counter is None or not isinstance(counter.step, int) or abs(counter.step) > _LARGEST_STEP:
        return None
    loads = {op: direction for op in others if (direction := _direction(op, info, lanes))}
    return RowWalk(exit, counter, loads) if loads else None


def _direction(load: Op, info: LoopInfo, lanes: LaneSteps) -> int:
    """Which way a load walks along its row, or 0 if it has no row of its own to walk."""
    pointer, size = load.args[0], access_size(load)
    if len(load.results) > 1 or load.attr.space == "private" or lanes.stride(pointer) in (0, size):
        return 0
    step = info.step(pointer)
    return 1 if step == size else -1 if step == -size else 0


class _Merger(Rewriter):
    def __init__(self, walks: dict[Loop, RowWalk]) -> None:
        super().__init__()
        self.walks = walks
        self.current: RowWalk | None = None
        self.fetched: dict[Op, list[Value]] = {}
        self.resume: dict[Op, list[Value]] = {}

    def copy_loop(self, old: Loop) -> None:
        if row := self.walks.get(old):
            with self.loop(self.all(old.args), types_of(old.params)) as main:
                self.bind(old.params, main.params)
                self.copy_region(old.regions[0][: old.regions[0].index(row.exit.branch)])
                with self.when(self.not_(self._has_room(row))):
                    self.break_(main, main.params)
                self.current = row
                params: Sequence[Value] = main.params
                for _ in range(STEPS):
                    params = self.copy_iteration(old, params)
                self.current = None
                self.continue_(main, params)
            self.resume[old] = main.results
        super().copy_loop(old)

    def _has_room(self, row: RowWalk) -> Value:
        """Whether the loop goes on now, and its counter is far enough from the bound."""
        counter, test = row.counter, self.value(row.exit.branch.args[0])
        assert isinstance(counter.step, int)
        reach = (STEPS - 1) * counter.step
        ends = [self._as_integer(self.value(each)) for each in (counter.bound, counter.value)]
        distance = self.op("sub", *(ends if reach > 0 else reversed(ends)))
        is_far = self.op("ule" if counter.reaches_bound else "ult", abs(reach), distance)
        room = self.op("and", self.not_(test) if row.exit.leaves_if else test, is_far)
        if extension := counter.extension:
            first = self.value(extension.args[0])
            ends = [first, self.op("add", first, reach)]
            less = family_member("less", signed=is_signed(extension.opcode))
            room = self.op("and", room, self.op(less, *(ends if reach > 0 else reversed(ends))))
        return room

    def _as_integer(self, value: Value) -> Value:
        return self.cast("bitcast", value, INT_TYPES[value.type.bits])

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        return self.resume.pop(op, None) or super().passed(op, target)

    def copy_if(self, old: If, condition: Value) -> None:
        if self.current and old is self.current.exit.branch:
            condition = Const(I1, not self.current.exit.leaves_if)
        super().copy_if(old, condition)

    def copy_effect(self, op: Op) -> None:
        if self.current is None or op not in self.current.loads:
            super().copy_effect(op)
            return
        if not self.fetched.get(op):
            type, direction = op.results[0].type, self.current.loads[op]
            lowest = self.offset(self.value(op.args[0]), min(direction * (STEPS - 1), 0), type.size)
            access = op.attr._replace(align=min(op.attr.align, type.size))
            self.fetched[op] = self.load(lowest, type, access, STEPS)[::direction]
        self.bind(op.results, [self.fetched[op].pop(0)])

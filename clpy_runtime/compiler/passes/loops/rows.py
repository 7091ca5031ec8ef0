"""Fetch several elements at once where each work-item walks along a row of its own.

In `for (j = 0; j < n; j++) sum += a[id * n + j]`, neighbouring lanes are a row apart, so each step
is a gather. But neighbouring steps are adjacent. Taking four steps at a time, each lane makes one
wide load, and a few shuffles sort the elements. The loop as it was finishes the row.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import AFFINE, LaneSteps, affine_step
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.match import latch, made_by, number, types_of
from clpy_runtime.compiler.ir.nodes import (
    FALSE,
    I32,
    TRUE,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import PURE, family_member, is_signed
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

STEPS = 4
_LONGEST_BODY = 48
_ORDERS = ("slt", "sle", "ult", "ule")


class RowWalk(NamedTuple):
    exit: If
    stays_if: bool
    counter: Value  # the operand of the exit's comparison that grows
    loads: set[Op]


def iteration_steps(loop: Loop) -> dict[Value, int | None]:
    """By how much each value of the loop grows from one iteration to the next, if that is fixed.

    A 32-bit index is taken not to wrap: two accesses to one object can't be 2³² elements apart.
    """
    again = latch(loop)
    steps: dict[Value, int | None] = dict.fromkeys(loop.params)
    for param, following in zip(loop.params, again.args if again else (), strict=False):
        if (op := made_by(following, "add", "offset")) and op.args[0] is param:
            amount = number(op.args[1])
            steps[param] = amount and amount * (op.attr if op.opcode == "offset" else 1)
    for op in walk(loop.regions[0]):
        known = [step for arg in op.args if (step := steps.get(arg, 0)) is not None]
        step = None
        if op.opcode in PURE and len(known) == len(op.args):
            if not any(known):
                step = 0
            elif op.opcode in AFFINE:
                wide = min(value.type.bits for value in (*op.args, *op.results)) >= I32.bits
                found = affine_step(op, known)
                step = found if wide and isinstance(found, int) else None
        steps.update(dict.fromkeys(op.results, step))
    return steps


def find_row_walk(loop: Loop, shapes: LaneSteps) -> RowWalk | None:
    body = list(walk(loop.regions[0]))
    exit = next(op for op in body if op.opcode not in PURE)
    if len(body) > _LONGEST_BODY or not isinstance(exit, If) or exit.results or not latch(loop):
        return None
    ends = [region[0].target if isinstance(region[0], Jump) else None for region in exit.regions]
    test = made_by(exit.args[0], *_ORDERS)
    if test is None or {*ends} != {loop, exit} or exit.args[0] in shapes.uniformity.varying:
        return None
    others = [op for op in loop.regions[0][:-1] if op is not exit and op.opcode not in PURE]
    if any(op.opcode != "load" or op.attr.volatile for op in others):
        return None

    steps, stays_if = iteration_steps(loop), ends[0] is exit
    counter, limit = test.args if stays_if else reversed(test.args)
    if (steps.get(counter) or 0) <= 0 or steps.get(limit, 0) != 0:
        return None
    loads = {
        op
        for op in others
        if len(op.results) == 1 and op.attr.space != "private"
        if steps.get(op.args[0]) == op.results[0].type.size
        if shapes.stride(op.args[0]) not in (0, op.results[0].type.size)
    }
    return RowWalk(exit, stays_if, counter, loads) if loads else None


def merge_row_loads(function: Function, context: PassContext) -> Function | None:
    if context.schedule.lanes == 1 or context.variant.huge:
        return None
    shapes = context.lane_steps
    loops = (op for op in walk([function.body]) if isinstance(op, Loop))
    walks = {loop: found for loop in loops if (found := find_row_walk(loop, shapes))}
    return prune(_Merger(walks).rewrite(function)) if walks else None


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
                with self.when(self.not_(self._has_room(old, row, main.params))):
                    self.break_(main, main.params)
                self.current = row
                params: Sequence[Value] = main.params
                for _ in range(STEPS):
                    params = self.copy_iteration(old, params)
                self.current = None
                self.continue_(main, params)
            self.resume[old] = main.results
        super().copy_loop(old)

    def _has_room(self, old: Loop, row: RowWalk, params: Sequence[Value]) -> Value:
        """Whether the loop would go on for all the steps."""
        body, test = old.regions[0], row.exit.args[0].op
        assert test is not None
        self.bind(old.params, params)
        self.copy_region(body[: body.index(row.exit)])
        first = self.value(row.counter)
        last = self.op("add", first, (STEPS - 1) * (iteration_steps(old)[row.counter] or 0))
        holds = self.op(
            test.opcode, *[last if x is row.counter else self.value(x) for x in test.args]
        )
        ordered = self.op(family_member("less", signed=is_signed(test.opcode)), first, last)
        return self.op("and", ordered, holds if row.stays_if else self.not_(holds))

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        return self.resume.pop(op, None) or super().passed(op, target)

    def copy_if(self, old: If, condition: Value) -> None:
        if self.current and old is self.current.exit:
            condition = TRUE if self.current.stays_if else FALSE
        super().copy_if(old, condition)

    def copy_effect(self, op: Op) -> None:
        if self.current is None or op not in self.current.loads:
            super().copy_effect(op)
            return
        if not self.fetched.get(op):
            self.fetched[op] = self.load(self.value(op.args[0]), op.results[0].type, op.attr, STEPS)
        self.bind(op.results, [self.fetched[op].pop(0)])

"""How an index or an address changes from one lane, row or iteration to the next.

In `a[y * n + x + 2 * j]`, with floats and lanes along x, the *step* of the address is 4 from lane
to lane, `RUN_TIME` from row to row, and 8 from one iteration over j to the next. A value that
changes in no regular way has the step None.

Steps along a loop (`loops.LoopInfo.step`) are proven, so a pass may rely on them. Those along lanes
and rows are only likely, and serve to judge what pays. Where the code must be sure of them,
`passes.lanes.linear` tests them at run time.
"""

import functools
from collections.abc import Sequence
from enum import Enum

from clpy_runtime.compiler.analysis.uniformity import Uniformity
from clpy_runtime.compiler.ir.match import latch, number
from clpy_runtime.compiler.ir.nodes import I32, I64, Construct, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import in_families


class _RunTime(Enum):
    STEP = "fixed, but known only at run time"


RUN_TIME = _RunTime.STEP
Step = int | _RunTime | None

RESIZES = frozenset({"sext", "zext", "trunc"})
AFFINE = frozenset({"add", "sub", "offset", "mul", "shl", *RESIZES})

_CLAMPS = in_families("min", "max")
# Neighbours mostly share a quotient. These keep the neighbours apart, and those make them equal.
_KEEP_LOW_BITS = in_families("remainder") | {"and", "xor"}
_DROP_LOW_BITS = in_families("quotient", "shift_right")
_LARGEST_NEAR_STEP = 4


def affine_step(op: Op, steps: Sequence[Step]) -> Step:
    """The step of an operation in `AFFINE`, from its operands'. An extension must not wrap."""
    if op.opcode in RESIZES:
        return steps[0]
    first, second = steps
    if op.opcode in ("mul", "shl"):
        is_linear = second == 0 or (first == 0 and op.opcode == "mul")
        return scaled(first if second == 0 else second, _factor(op)) if is_linear else None
    return summed(first, scaled(second, {"add": 1, "sub": -1, "offset": op.attr}[op.opcode]))


def summed(first: Step, second: Step) -> Step:
    if first is None or second is None:
        return None
    return RUN_TIME if first is RUN_TIME or second is RUN_TIME else first + second


def scaled(step: Step, factor: Step) -> Step:
    if step is None or step == 0:
        return step
    return step * factor if isinstance(step, int) and isinstance(factor, int) else RUN_TIME


def _factor(product: Op) -> Step:
    constant = number(product.args[1])
    if constant is None:
        return RUN_TIME
    return constant if product.opcode == "mul" else 1 << constant % product.args[0].type.bits


class LaneSteps:
    """The likely steps between neighbouring work-items. Wrapping or clamping may spoil them."""

    def __init__(self, uniformity: Uniformity) -> None:
        self.uniformity = uniformity
        self._steps: dict[Value, Step] = {}

    def step(self, value: Value) -> Step:
        if value not in self.uniformity.varying:
            return 0
        if value not in self._steps:
            self._steps[value] = None
            self._steps[value] = self._guess(value, value.op) if value.op else None
        return self._steps[value]

    def stride(self, value: Value) -> int | None:
        """The step, if it is a constant."""
        step = self.step(value)
        return step if isinstance(step, int) else None

    def _guess(self, value: Value, op: Op) -> Step:
        if isinstance(op, Construct):
            return self._merged(value, op)
        if op.opcode in AFFINE:
            return affine_step(op, [self.step(arg) for arg in op.args])
        if op.opcode in ("lane", "work_item"):
            return 1
        if op.opcode == "abs":
            return self.step(op.args[0])
        if op.opcode in _CLAMPS or op.opcode == "select":
            return _away_from_edge(self.step(op.args[-2]), self.step(op.args[-1]))
        if op.opcode in _KEEP_LOW_BITS or op.opcode in _DROP_LOW_BITS:
            stride = self.stride(op.args[0])
            is_near = stride is not None and abs(stride) <= _LARGEST_NEAR_STEP
            if is_near and op.args[1] not in self.uniformity.varying:
                return stride if op.opcode in _KEEP_LOW_BITS else 0
        return None

    def _merged(self, value: Value, construct: Construct) -> Step:
        """The step of a loop's parameter or a construct's result, if all its sources agree."""
        if isinstance(construct, Loop) and value in construct.params:
            index, again = construct.params.index(value), latch(construct)
            self._steps[value] = guess = self.stride(construct.args[index])
            following = again and self.stride(again.args[index])
            # A loop that mirrors an index runs only at an edge.
            return guess if guess is not None and following in (guess, -guess) else None
        index = construct.results.index(value)
        breaks = self.uniformity.structure.breaks[construct]
        options = {self.stride(jump.args[index]) for jump in breaks}
        if len(options) > 1 and construct not in self.uniformity.awaited:
            options.discard(0)  # It is a special case, such as an image one pixel wide.
        return options.pop() or None if len(options) == 1 else None


class HopedSteps(LaneSteps):
    """The steps if each table of indices counts upwards, and no branch makes an exception."""

    def _guess(self, value: Value, op: Op) -> Step:
        if op.opcode == "load" and len(op.results) == 1 and value.type in (I32, I64):
            return {0: 0, value.type.size: 1, None: None}.get(self.stride(op.args[0]))
        if op.opcode == "select" and self.step(op.args[1]) == self.step(op.args[2]) == 0:
            return 0
        return super()._guess(value, op)

    def _merged(self, value: Value, construct: Construct) -> Step:
        if isinstance(construct, Loop):
            return super()._merged(value, construct)
        index, breaks = construct.results.index(value), self.uniformity.structure.breaks[construct]
        steps = [self.step(jump.args[index]) for jump in breaks]
        return 0 if set(steps) <= {0} else functools.reduce(_away_from_edge, steps)


def _away_from_edge(first: Step, second: Step) -> Step:
    """The step of an index that gives way, at an edge, to a fixed value or its mirror image."""
    if first is None or second is None:
        return None
    if first is RUN_TIME or second is RUN_TIME:
        return RUN_TIME
    if first and second:
        return max(first, second) if abs(first) == abs(second) else None
    return first or second or None

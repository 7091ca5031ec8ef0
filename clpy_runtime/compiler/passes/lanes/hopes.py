"""Guess the form of an address that no analysis can follow, and test the guess on the lanes.

    x[next[i]]    →    if next[i] is next[first] + lane in every active lane: one vector access
                       else: one access for each lane

Tables of neighbours, the columns of a banded matrix, and rows that a branch corrects at an edge are
mostly consecutive. The test costs about a sixth of a gather, and makes the guess always valid.
"""

from functools import cached_property

from clpy_runtime.compiler.analysis.addresses import HopedSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.match import access_size, is_plain_access, made_by
from clpy_runtime.compiler.ir.nodes import I32, Op, Value
from clpy_runtime.compiler.passes.lanes.linear import Linear, LinearForms
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_MOST_GUESSES = 8  # More would cost much code, and keep gathers from sharing their lanes.


class HopedForms(LinearForms):
    def __init__(self, b: Rewriter, context: PassContext) -> None:
        super().__init__(b, context)
        self.likely = HopedSteps(self.uniformity)
        self._context = context
        self._indices: set[Value] = set()

    def of_access(self, access: Op, *, masked: bool) -> Linear | None:
        return self.of_address(access.args[0], masked=masked) if access in self._guesses else None

    @cached_property
    def _guesses(self) -> set[Op]:
        accesses = filter(is_plain_access, self._context.structure.ops)
        guesses = set(filter(self._is_worth_a_guess, accesses))
        return guesses if len(guesses) <= _MOST_GUESSES else set()

    def _is_worth_a_guess(self, access: Op) -> bool:
        schedule, pointer = self._context.schedule, access.args[0]
        if schedule.gathers or schedule.flat or schedule.rows > 1:
            return False
        is_followed = self._context.lane_steps.step(pointer) is not None
        if is_followed or access.attr.space not in ("global", "constant"):
            return False
        # Items that walk along rows, as in `x[starts[i] + j]`, are as far apart as those are long.
        around = (
            each for each in self._context.loops if each.structure.contains(each.loop, access)
        )
        if any(isinstance(step := each.step(pointer), int) and step for each in around):
            return False
        stride = self.likely.stride(pointer)
        return stride == access_size(access) or (stride == 0 and access.opcode == "load")

    def _index(self, old: Value) -> Linear | None:
        extension = made_by(old, "sext", "zext")
        self._indices.add(extension.args[0] if extension and extension.args[0].type is I32 else old)
        return super()._index(old)

    def _derive(self, old: Value) -> Linear | None:
        if old not in self._indices:
            return super()._derive(old)
        stride = self.likely.stride(old)
        return None if stride is None else self._observed(old, stride)

"""Estimate, in cycles, what code costs with and without lanes. Only the ratio has to be right."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import RUN_TIME
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.analysis.retries import is_retry
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.match import access_size, elements, made_by
from clpy_runtime.compiler.ir.nodes import Construct, Location, Loop, Op, Slot, Value
from clpy_runtime.compiler.ir.opcodes import CALLS, DIVISIONS, PURE
from clpy_runtime.compiler.passes.loops.rows import find_row_walk

_SCALAR_OP = 0.35
_PACKED_OP = 0.7  # more than its throughput, since a lone work-item waits for each result
_TRIPS = 16  # a guess for any loop
_TRIES = 3  # of a compare-and-swap, when lanes get in one another's way
_IDLE_LANES = 1.6  # how much longer a vector takes where its lanes leave a loop at different times
_TYPICAL_REGISTER_SIZE = 32
_TYPICAL_ROW = 64
_CLEAR_GAIN = 0.75  # Programs are tuned for dimension 0, so another has to be this much cheaper.


class Cost(NamedTuple):
    scalar: float  # for one work-item
    vector: float  # for one register's worth of them


class CostModel:
    def __init__(self, context: PassContext, dimension: int, target: Target) -> None:
        self.steps = context.steps_along(dimension)
        self.uniformity = self.steps.uniformity
        self.function = context.function
        self.loops = {info.loop: info for info in context.loops}
        self.target = target
        self.native = target.register_size // 4  # lanes of 32 bits
        self._merged: set[Op] = set()

    @cached_property
    def total(self) -> Cost:
        return self._cost([self.function.body])

    def do_lanes_pay(self) -> bool:
        return self.total.vector <= self.total.scalar * self.native

    def _cost(self, ops: Sequence[Op]) -> Cost:
        costs = [self._construct(op) if isinstance(op, Construct) else self._op(op) for op in ops]
        scalar = sum(each.scalar for each in costs) - self._saved_by_packing(ops)
        return Cost(scalar, sum(each.vector for each in costs))

    def _saved_by_packing(self, ops: Sequence[Op]) -> float:
        """At width 1, LLVM puts the components of a wide vector back into registers."""
        depths: dict[Value, int] = {}
        alike: Counter[tuple[Location | None, str, int]] = Counter()
        for op in ops:
            if op.opcode in PURE and (result := op.results[0]) in self.uniformity.varying:
                depths[result] = 1 + max((depths.get(arg, 0) for arg in op.args), default=0)
                alike[op.location, op.opcode, depths[result]] += 1
        registers = sum(count // self.native for count in alike.values())
        return registers * (self.native * _SCALAR_OP - _PACKED_OP)

    def _construct(self, construct: Construct) -> Cost:
        awaited = construct in self.uniformity.awaited
        if isinstance(construct, Loop) and (
            row := find_row_walk(self.loops[construct], self.steps)
        ):
            self._merged |= row.loads.keys()
        scalar, vector = self._cost([op for region in construct.regions for op in region])
        scalar, vector = scalar + 0.5, vector + 2 * awaited
        if not isinstance(construct, Loop):
            return Cost(scalar, vector)
        if is_retry(construct):
            return Cost(scalar, _TRIES * vector)
        if _llvm_can_vectorise(self.loops[construct]):
            scalar /= self.native / 2
        return Cost(_TRIPS * scalar, _TRIPS * vector * (_IDLE_LANES if awaited else 1))

    def _op(self, op: Op) -> Cost:
        varies = not self.uniformity.varying.isdisjoint([*op.args, *op.results])
        if op.opcode in ("load", "store"):
            count = len(elements(op))
            scalar = 0.5 * -(-count // self.native)
            if op.args[0] not in self.uniformity.varying:
                return Cost(scalar, 0.5 * count)
            if self.is_dense(op):
                return Cost(scalar, count**1.5)
            each = 0.5 if op in self._merged else 1 + 0.4 * count + (op.opcode == "store")
            return Cost(scalar, each * self.native)
        if op.opcode == "atomic":
            cycles = 1.5 if op.attr.space == "local" else 10
            return Cost(cycles, (cycles + 2) * self.native)
        if op.opcode in CALLS:
            return Cost(50, 100)
        if op.opcode in DIVISIONS or op.opcode in ("fdiv", "sqrt"):
            return Cost(5, 10)
        if op.opcode not in PURE:
            return Cost(0, 0)
        # The vector of an index that is linear in the lane is never made.
        return Cost(_SCALAR_OP, 0.5 if varies and self.steps.step(op.results[0]) is None else 0.3)

    def is_dense(self, access: Op) -> bool:
        pointer = access.args[0]
        stride = self.steps.stride(pointer)
        if stride is not None:
            return abs(stride) <= 4 * access_size(access)
        while (op := made_by(pointer, "offset")) and op.args[1] not in self.uniformity.varying:
            pointer = op.args[0]
        return isinstance(pointer, Slot)  # an interleaved private array

    def is_strided(self, access: Op) -> bool:
        """Whether the lanes are evenly spaced, and perhaps so far that they share cache sets."""
        step = self.steps.step(access.args[0])
        far = abs(step) >= 512 if isinstance(step, int) else step is RUN_TIME
        return far and access.attr.space == "global"


def cheapest_dimension(context: PassContext, dimensions: Sequence[int]) -> int:
    """The one to lay the lanes along."""
    # Narrow registers would hide what gathers cost, since values are several registers wide.
    size = max(context.target.register_size, _TYPICAL_REGISTER_SIZE)

    def cost_along(dimension: int) -> float:
        model = CostModel(context, dimension, context.target._replace(register_size=size))
        idle = max(model.native / (context.variant.group_size[dimension] or _TYPICAL_ROW), 1)
        return model.total.vector * (_CLEAR_GAIN if dimension == dimensions[0] else idle)

    return min(dimensions, key=cost_along) if len(dimensions) > 1 else dimensions[0]


def _llvm_can_vectorise(info: LoopInfo) -> bool:
    """At width 1, LLVM runs the iterations of a simple streaming loop side by side instead."""
    exit = info.only_exit
    if exit is None or not all(isinstance(info.step(each), int) for each in info.loop.params):
        return False
    effects = [op for op in info.body[:-1] if op.opcode not in PURE and op is not exit.branch]
    return bool(effects) and all(
        op.opcode in ("load", "store") and info.step(op.args[0]) in (0, elements(op)[0].type.size)
        for op in effects
    )

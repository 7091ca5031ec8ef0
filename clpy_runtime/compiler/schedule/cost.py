"""Estimate, in cycles, what code costs with and without lanes. Only the ratio has to be right."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import AFFINE, LaneSteps
from clpy_runtime.compiler.analysis.spin_waits import is_retry
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.match import elements, made_by
from clpy_runtime.compiler.ir.nodes import Construct, If, Jump, Location, Loop, Op, Slot, Value
from clpy_runtime.compiler.ir.opcodes import DIVISIONS, PURE, in_families
from clpy_runtime.compiler.passes.loops.rows import find_row_walk, iteration_steps

_SCALAR_OP = 0.35
_PACKED_OP = 0.7  # more than its throughput, since a lone work-item waits for each result
_TRIPS = 16  # a guess for any loop
_TRIES = 3  # of a compare-and-swap, when lanes get in one another's way
_IDLE_LANES = 1.6  # how much longer a vector takes where its lanes leave a loop at different times


class Cost(NamedTuple):
    scalar: float  # for one work-item
    vector: float  # for one register's worth of them


class CostModel:
    def __init__(self, shapes: LaneSteps, target: Target) -> None:
        self.shapes = shapes
        self.target = target
        self.native = target.register_size // 4  # lanes of 32 bits
        self._merged: set[Op] = set()
        self._linear: dict[Value, bool] = {}

    def cost(self, ops: Sequence[Op]) -> Cost:
        costs = [self._construct(op) if isinstance(op, Construct) else self._op(op) for op in ops]
        scalar = sum(each.scalar for each in costs) - self._saved_by_packing(ops)
        return Cost(scalar, sum(each.vector for each in costs))

    def _saved_by_packing(self, ops: Sequence[Op]) -> float:
        """At width 1, LLVM puts the components of a wide vector back into registers."""
        depths: dict[Value, int] = {}
        alike: Counter[tuple[Location | None, str, int]] = Counter()
        for op in ops:
            if op.opcode in PURE and (result := op.results[0]) in self.shapes.uniformity.varying:
                depths[result] = 1 + max((depths.get(arg, 0) for arg in op.args), default=0)
                alike[op.location, op.opcode, depths[result]] += 1
        registers = sum(count // self.native for count in alike.values())
        return registers * (self.native * _SCALAR_OP - _PACKED_OP)

    def _construct(self, construct: Construct) -> Cost:
        awaited = construct in self.shapes.uniformity.awaited
        if isinstance(construct, Loop) and (row := find_row_walk(construct, self.shapes)):
            self._merged |= row.loads
        scalar, vector = self.cost([op for region in construct.regions for op in region])
        scalar, vector = scalar + 0.5, vector + 2 * awaited
        if not isinstance(construct, Loop):
            return Cost(scalar, vector)
        if is_retry(construct):
            return Cost(scalar, _TRIES * vector)
        if _llvm_can_vectorise(construct):
            scalar /= self.native / 2
        return Cost(_TRIPS * scalar, _TRIPS * vector * (_IDLE_LANES if awaited else 1))

    def _op(self, op: Op) -> Cost:
        varies = not self.shapes.uniformity.varying.isdisjoint([*op.args, *op.results])
        if op.opcode in ("load", "store"):
            count = len(elements(op))
            scalar = 0.5 * -(-count // self.native)
            if op.args[0] not in self.shapes.uniformity.varying:
                return Cost(scalar, 0.5 * count)
            if self.is_dense(op):
                return Cost(scalar, count**1.5)
            each = 0.5 if op in self._merged else 1 + 0.4 * count + (op.opcode == "store")
            return Cost(scalar, each * self.native)
        if op.opcode == "atomic":
            cycles = 1.5 if op.attr.space == "local" else 10
            return Cost(cycles, (cycles + 2) * self.native)
        if op.opcode == "call":
            return Cost(50, 100)
        if op.opcode in DIVISIONS or op.opcode in ("fdiv", "sqrt"):
            return Cost(5, 10)
        if op.opcode not in PURE:
            return Cost(0, 0)
        # The vector of an index that is linear in the lane is never made.
        return Cost(_SCALAR_OP, 0.5 if varies and not self._is_linear(op.results[0]) else 0.3)

    def is_dense(self, access: Op) -> bool:
        pointer = access.args[0]
        stride = self.shapes.stride(pointer)
        if stride is not None:
            return abs(stride) <= 4 * sum(value.type.size for value in elements(access))
        while (op := made_by(pointer, "offset")) and op.args[
            1
        ] not in self.shapes.uniformity.varying:
            pointer = op.args[0]
        return isinstance(pointer, Slot)  # an interleaved private array

    def is_strided(self, access: Op) -> bool:
        """Whether the lanes are evenly spaced, and perhaps so far that they share cache sets."""
        stride = self.shapes.stride(access.args[0])
        far = abs(stride) >= 512 if stride is not None else self._is_linear(access.args[0])
        return far and access.attr.space == "global"

    def _is_linear(self, value: Value) -> bool:
        if self.shapes.stride(value) is not None:
            return True
        if value not in self._linear:
            op = made_by(value, *AFFINE, "abs", *in_families("min", "max"))
            self._linear[value] = op is not None and all(map(self._is_linear, op.args))
        return self._linear[value]


def _llvm_can_vectorise(loop: Loop) -> bool:
    """At width 1, LLVM runs the iterations of a simple streaming loop side by side instead."""
    effects = [op for op in loop.regions[0] if op.opcode not in PURE and not isinstance(op, Jump)]
    exits = [op for op in effects if isinstance(op, If) and sum(map(len, op.regions)) == 2]
    accesses = [op for op in effects if op.opcode in ("load", "store")]
    if len(exits) != 1 or not accesses or len(effects) != len(accesses) + 1:
        return False
    steps = iteration_steps(loop)
    return all(steps[param] for param in loop.params) and all(
        steps.get(op.args[0], 0) in (0, elements(op)[0].type.size) for op in accesses
    )

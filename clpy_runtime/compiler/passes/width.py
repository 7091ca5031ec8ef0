"""Choose how many work-items run side by side.

First, whether lanes pay at all: they don't where each has to fetch its own data and little is done
with it. Then, how many registers wide a value should be: more hide the latency of a chain of
arithmetic, until they no longer fit in the CPU or take too long to compile.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime.compiler.abi import Variant
from clpy_runtime.compiler.features import SUB_GROUP_SIZE
from clpy_runtime.compiler.ir.nodes import (
    I1,
    Construct,
    Function,
    If,
    Loop,
    Op,
    Slot,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import DIVISIONS, PURE
from clpy_runtime.compiler.passes.algebra import made_by
from clpy_runtime.compiler.passes.pointers import elements
from clpy_runtime.compiler.passes.shapes import Shapes, varies_in_row
from clpy_runtime.compiler.target import Target

_TRIPS = 16  # a guess for any loop
_IDLE_LANES = 1.6  # how much longer a vector takes where its lanes leave a loop at different times
_LARGE = 500  # operations; wider code would be slow to build and no faster to run
_TIGHT_LOOP = 40


class Width(NamedTuple):
    lanes: int
    flat: bool  # the lanes run on from one row of the work-group into the next
    reason: str


def choose_width(function: Function, variant: Variant, target: Target) -> Width:
    row = variant.group_size[0]
    if variant.width:
        return Width(variant.width, 0 < row < variant.width, "it was asked for")
    shapes = Shapes(function, varies_in_row)
    model = _CostModel(shapes, target)
    if _may_spin(function, shapes):
        return Width(1, False, "a loop waits on an atomic, and lanes in lockstep could deadlock")
    if variant.capacity == 1:
        return Width(1, False, "the work-group has one item")
    scalar, vector = model.cost([function.body])
    if vector > scalar * model.native and row != 1:
        return Width(1, False, "lanes would mostly gather, scatter or stand idle")

    lanes, reason = model.best_lanes(function)
    native = min(model.native, lanes)
    while lanes >= 2 * variant.capacity:
        lanes //= 2
    multiple = row or variant.row_multiple
    while lanes > native and multiple % lanes and (multiple % native == 0 or 0 < row < 4 * lanes):
        lanes //= 2
    return Width(lanes, 0 < row < lanes, reason)


def sub_group_width(variant: Variant) -> Width:
    whole_rows = all(variant.group_size) and variant.group_size[0] % SUB_GROUP_SIZE == 0
    return Width(SUB_GROUP_SIZE, not whole_rows, "the lanes are a sub-group")


def _may_spin(function: Function, shapes: Shapes) -> bool:
    """Whether a loop's end depends on what another work-item may be about to write."""
    for loop in (op for op in walk([function.body]) if isinstance(op, Loop)):
        polled: set[Value] = set()
        body = list(walk([loop]))
        for op in body * 2 if any(map(_polls, body)) else ():  # twice, for the loop's parameters
            if _polls(op) or not polled.isdisjoint(op.args):
                if isinstance(op, If) and (op in shapes.leaky or op.results):
                    return True
                polled.update(getattr(op, "receivers", op.results))
    return False


def _polls(op: Op) -> bool:
    if op.opcode == "atomic":
        return op.attr.operation in ("cmpxchg", "xchg", "load", "or", "and")
    return op.opcode == "load" and op.attr.volatile and op.attr.space != "local"


class _CostModel:
    def __init__(self, shapes: Shapes, target: Target) -> None:
        self.shapes = shapes
        self.registers = target.registers
        self.native = target.register_size // 4  # lanes of 32 bits

    def cost(self, ops: Sequence[Op]) -> tuple[float, float]:
        """Cycles for one work-item, and for one register's worth of them."""
        scalar = vector = 0.0
        for op in ops:
            if isinstance(op, Construct):
                inner = self.cost([each for region in op.regions for each in region])
                trips = _TRIPS if isinstance(op, Loop) else 1
                idle = _IDLE_LANES if trips > 1 and op in self.shapes.awaited else 1
                masking = 2 if op in self.shapes.awaited else 0
                scalar += trips * (inner[0] + 0.5)
                vector += trips * (inner[1] + masking) * idle
            else:
                own = self._op_cost(op)
                scalar, vector = scalar + own[0], vector + own[1]
        return scalar, vector

    def _op_cost(self, op: Op) -> tuple[float, float]:
        varies = not self.shapes.varying.isdisjoint([*op.args, *op.results])
        if op.opcode in ("load", "store"):
            count = len(elements(op))
            scattered = varies and not self._is_dense(op)
            return 0.5 * count, (1 + 0.4 * count) * self.native if scattered else count**1.5
        if op.opcode == "atomic":
            cycles = 1.5 if op.attr.space == "local" else 10
            return cycles, (cycles + 2) * self.native
        if op.opcode == "call":
            return 50, 100
        if op.opcode in DIVISIONS or op.opcode in ("fdiv", "sqrt"):
            return 5, 10
        return (0.35, 0.5 if varies else 0.3) if op.opcode in PURE else (0, 0)

    def _is_dense(self, access: Op) -> bool:
        pointer = access.args[0]
        stride = self.shapes.stride(pointer)
        if stride is not None:
            return abs(stride) <= 4 * sum(value.type.size for value in elements(access))
        while (op := made_by(pointer, "offset")) and op.args[1] not in self.shapes.varying:
            pointer = op.args[0]
        return isinstance(pointer, Slot)  # an interleaved private array

    def best_lanes(self, function: Function) -> tuple[int, str]:
        ops = list(walk([function.body]))
        data = [v for op in ops for v in op.results if v.type.is_float and v in self.shapes.varying]
        mostly_double = 2 * sum(value.type.size == 8 for value in data) > len(data)
        native = self.native // 2 if mostly_double else self.native
        if len(ops) > _LARGE:
            return self.native, "the kernel is large, so values are one register wide"
        loop = self._hottest_loop(ops)
        if loop is None:
            return 2 * native, "two registers for each value hide latency"
        held, body = self._held_in(loop), sum(1 for _ in walk([loop]))
        if loop not in self.shapes.awaited and body <= _TIGHT_LOOP and 8 * held <= self.registers:
            return (
                4 * native,
                "a tight loop carries few values, so four registers each hide latency",
            )
        if 2 * held <= self.registers:
            return 2 * native, "the inner loop's values fit two registers each"
        return native, "the inner loop holds too many values for more than one register each"

    def _hottest_loop(self, ops: Sequence[Op]) -> Loop | None:
        def depth(op: Op) -> int:
            parent = self.shapes.parents.get(op)
            return isinstance(op, Loop) + (depth(parent) if parent else 0)

        loops = [op for op in ops if isinstance(op, Loop)]
        inner = [each for each in loops if all(op.opcode != "barrier" for op in walk([each]))]
        return max(inner, key=lambda each: (depth(each), len(each.regions[0])), default=None)

    def _held_in(self, loop: Loop) -> int:
        """How many vectors stay in registers all through the loop. Affine values are scalars."""
        body = list(walk(loop.regions[0]))
        made = {value for op in body for value in op.results}
        used = {arg for op in body for arg in op.args if arg not in made}
        carried = {value for value in used if value in loop.params or value.type.is_float}
        return sum(
            value.type is not I1
            and self.shapes.stride(value) is None
            and not isinstance(value, Slot)
            for value in carried
        )

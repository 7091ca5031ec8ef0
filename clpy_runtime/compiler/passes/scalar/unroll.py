"""Unroll the loops that stand between a private array and registers, or that ask for it.

Other loops are left to LLVM, which sees their final cost.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.ir.evaluate import evaluate
from clpy_runtime.compiler.ir.match import latch, types_of
from clpy_runtime.compiler.ir.nodes import (
    Block,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.passes.scalar.promote import promote
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_MOST_TRIPS = 32
_MOST_OPS = 2500  # of one loop, unrolled
_MOST_GROWTH = 20_000  # of the function
_LARGEST_ARRAY = 1024


def unroll_loops(function: Function, context: PassContext) -> Function | None:
    if not context.structure.loops:
        return None
    unroller = _Unroller(function, context.private_pointers)
    return promote(unroller.rewrite(function)) if unroller.wanted else None


class _Unroller(Rewriter):
    def __init__(self, function: Function, pointers: PrivatePointers) -> None:
        super().__init__()
        self.indexed = {
            op
            for slot, uses in pointers.uses.items()
            if slot not in pointers.escaped and slot.size <= _LARGEST_ARRAY
            for op in uses
            if pointers.places[op.args[0]].start is None
        }
        self.wanted: set[Loop] = set()
        self.room = _MOST_GROWTH
        self._survey(function.body)

    def _survey(self, construct: Construct) -> bool:
        """Whether the construct indexes an array that might be promoted."""
        indexes = False
        for region in construct.regions:
            for op in region:
                indexes |= self._survey(op) if isinstance(op, Construct) else op in self.indexed
        if isinstance(construct, Loop) and (construct.attr or indexes):
            inner = list(walk([construct]))
            counter = set(construct.params)
            for op in inner:
                if op.opcode in PURE and not counter.isdisjoint(op.args):
                    counter.update(op.results)
            helps = any(op in self.indexed and op.args[0] in counter for op in inner)
            if (construct.attr or helps) and not any(op.opcode == "barrier" for op in inner):
                self.wanted.add(construct)
        return indexes

    def copy_loop(self, old: Loop) -> None:
        trips = self._trips(old) if old in self.wanted else None
        size = self._size([old]) if trips is not None else 0
        if trips is None or size > min(_MOST_OPS, self.room):
            super().copy_loop(old)
            return

        def fill(block: Block) -> None:
            self.targets["break", old] = block
            params: Sequence[Value] = self.all(old.args)
            while not self.terminated:
                params = self.copy_iteration(old, params)

        room = self.room
        self.bind(old.results, self.labelled(types_of(old.results), fill))
        self.room = room - size

    def _size(self, ops: Sequence[Op]) -> int:
        total = len(ops)
        for op in ops:
            if isinstance(op, Construct):
                trips = self._trips(op) if isinstance(op, Loop) and op in self.wanted else None
                total += (trips or 1) * sum(map(self._size, op.regions))
        return total

    def _trips(self, loop: Loop) -> int | None:
        """Run the loop on its constants alone, and count the iterations that it starts."""
        again = latch(loop)
        if again is None:
            return None
        inner = {value for op in walk([loop]) for value in op.results} | set(loop.params)
        known: dict[Value, Value | None] = {}

        def look_up(value: Value) -> Value | None:
            return known.get(value) if value in inner else self.value(value)

        params = [look_up(arg) for arg in loop.args]
        for trip in range(_MOST_TRIPS + 1):
            known = dict(zip(loop.params, params, strict=True))
            for op in loop.regions[0]:
                args = [arg for arg in map(look_up, op.args) if isinstance(arg, Const)]
                if len(args) < len(op.args):
                    continue
                if isinstance(op, If):
                    if _leaves(op.regions[0 if args[0].bits else 1], loop):
                        return trip
                elif op.opcode in PURE:
                    known[op.results[0]] = evaluate(op.opcode, args, op.results[0].type)
            params = [look_up(arg) for arg in again.args]
            if not any(isinstance(param, Const) for param in params):
                break
        return None


def _leaves(arm: Sequence[Op], loop: Loop) -> bool:
    last = arm[-1]
    straight = not any(isinstance(op, Construct) for op in arm)
    return straight and isinstance(last, Jump) and last.opcode == "break" and last.target is loop

"""Unroll the loops that stand between a private array and registers, or that ask for it.

    float a[3];                                  a0 = f(0);
    for (i = 0; i < 3; i++) a[i] = f(i);    →    a1 = f(1); a2 = f(2);

Any loop whose trips can be counted may be unrolled. The others are left to LLVM, which sees their
final cost.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import (
    Block,
    Construct,
    Function,
    Loop,
    Op,
    Value,
)
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.passes.scalar.promote import promote
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_MOST_TRIPS = 32
_MOST_OPS = 2500  # of one loop, unrolled
_MOST_GROWTH = 20_000  # of the function
_LARGEST_ARRAY = 1024


def unroll_loops(function: Function, context: PassContext) -> Function | None:
    if not context.loops:
        return None
    indexed = _indexed_accesses(context.private_pointers)
    wanted = {info.loop: info for info in context.loops if _is_wanted(info, indexed)}
    if not wanted:
        return None
    unroller = _Unroller(wanted)
    unrolled = unroller.rewrite(function)
    return promote(unrolled) if unroller.room < _MOST_GROWTH else None


def _indexed_accesses(pointers: PrivatePointers) -> set[Op]:
    """The accesses whose index keeps an array in memory."""
    return {
        op
        for slot, uses in pointers.uses.items()
        if slot not in pointers.escaped and slot.size <= _LARGEST_ARRAY
        for op in uses
        if pointers.places[op.args[0]].start is None
    }


def _is_wanted(info: LoopInfo, indexed: set[Op]) -> bool:
    is_asked = info.loop.attr is Mark.UNROLL
    if not (is_asked or indexed) or any(op.opcode == "barrier" for op in info.ops):
        return False
    counted = set(info.loop.params)
    for op in info.ops:
        if op.opcode in PURE and not counted.isdisjoint(op.args):
            counted.update(op.results)
    return is_asked or any(op in indexed and op.args[0] in counted for op in info.ops)


class _Unroller(Rewriter):
    def __init__(self, wanted: dict[Loop, LoopInfo]) -> None:
        super().__init__()
        self.wanted = wanted
        self.room = _MOST_GROWTH

    def copy_loop(self, old: Loop) -> None:
        size = None if self._trips(old) is None else self._size([old])
        if size is None or size > min(_MOST_OPS, self.room):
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
                total += (self._trips(op) or 1) * sum(map(self._size, op.regions))
        return total

    def _trips(self, construct: Construct) -> int | None:
        info = self.wanted.get(construct) if isinstance(construct, Loop) else None
        return info.trips(self.value, _MOST_TRIPS) if info else None

"""Find how values and control flow differ between work-items that run together.

A value is *uniform* if all the active work-items agree on it, and otherwise *varying*. A branch on
a varying value is *divergent*.

Work-items that take a jump while others don't have to wait at its target, which is then *awaited*.
What they bring there varies, even if each jump passes a constant. The constructs that they leave on
the way are *leaky*: fewer work-items come out at the end than went in.

The same analysis serves the lanes of one vector and the items of a whole work-group. Only the
sources of variation differ.
"""

from collections.abc import Callable, Iterable

from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.ir.attributes import Query
from clpy_runtime.compiler.ir.match import receivers_of
from clpy_runtime.compiler.ir.nodes import Construct, If, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import (
    ITEM_IDS,
    PER_ITEM,
    SAME_IN_ALL_LANES,
    SUB_GROUP_OPERATIONS,
    SUB_GROUP_QUERIES,
)


def varies_in_group(op: Op) -> bool:
    if op.opcode == "work_item":
        return op.attr.name in ITEM_IDS or op.attr.name in SUB_GROUP_QUERIES
    volatile = op.opcode == "load" and op.attr.volatile
    return op.opcode in PER_ITEM or op.opcode in SUB_GROUP_OPERATIONS or volatile


def varies_along(dimension: int) -> Callable[[Op], bool]:
    """What varies between the lanes, if they lie along that dimension."""
    ids = {Query(name, dimension) for name in ITEM_IDS} | {Query("sub_group_local_id", 0)}

    def varies(op: Op) -> bool:
        if op.opcode == "work_item":
            return op.attr in ids
        return op.opcode in PER_ITEM or (op.opcode == "load" and op.attr.woven)

    return varies


class Uniformity:
    """`is_source` picks the operations whose results vary. `varying` may add parameters."""

    def __init__(
        self, structure: Structure, is_source: Callable[[Op], bool], varying: Iterable[Value] = ()
    ) -> None:
        self.structure = structure
        self.varying: set[Value] = set()
        self.awaited: set[Construct] = set()
        self.leaky: set[Construct] = set()
        sources = (result for op in structure.ops if is_source(op) for result in op.results)
        self._pending = [*varying, *structure.private_slots, *sources]
        while self._pending:
            self._vary(self._pending.pop())
        self._find_leaks()

    def needs_mask(self, construct: Construct) -> bool:
        """Whether lanes may be off from the start of its regions, though all were on before."""
        if isinstance(construct, Loop):
            return construct in self.awaited or construct in self.leaky
        return isinstance(construct, If) and construct.args[0] in self.varying

    def _vary(self, value: Value) -> None:
        if value in self.varying:
            return
        self.varying.add(value)
        for user in dict.fromkeys(self.structure.users.get(value, ())):
            if isinstance(user, Jump | Loop):
                self._pending += receivers_of(user, value)
            elif isinstance(user, If):
                self._await(user)
            elif user.opcode == "shuffle":
                self._pending += user.results if user.args[1] is value else ()
            elif user.opcode not in SAME_IN_ALL_LANES:
                self._pending += user.results

    def _await(self, construct: Construct | None) -> None:
        """Only some items take a jump out of an awaited construct, so its target is one too."""
        while construct is not None and construct not in self.awaited:
            self.awaited.add(construct)
            if not self._is_reached_at_once(construct):
                self._pending += construct.results
            construct = self.structure.nearest_target.get(construct)

    def _is_reached_at_once(self, construct: Construct) -> bool:
        """Whether all the items arrive by one jump, in one iteration of every loop."""
        structure = self.structure
        jumps = structure.breaks[construct]
        outside = structure.loop_depth(construct) - isinstance(construct, Loop)
        return len(jumps) <= 1 and all(structure.loop_depth(jump) == outside for jump in jumps)

    def _find_leaks(self) -> None:
        structure = self.structure
        for construct in sorted(self.awaited, key=structure.farthest_depth.__getitem__):
            farthest = structure.farthest_depth[construct]
            while structure.depths[construct] > farthest and construct not in self.leaky:
                self.leaky.add(construct)
                construct = structure.parents[construct]

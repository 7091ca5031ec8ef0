"""How a function is nested, where its jumps lead, and who uses each value."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from clpy_runtime.compiler.ir.nodes import Construct, Function, Jump, Loop, Op, Slot, Value


class Structure:
    def __init__(self, function: Function) -> None:
        self.ops: list[Op] = [function.body]  # in program order
        self.loops: list[Loop] = []
        self.parents: dict[Op, Construct] = {}
        self.breaks: defaultdict[Construct, list[Jump]] = defaultdict(list)
        self.users: defaultdict[Value, list[Op]] = defaultdict(list)
        self.depths: dict[Construct, int] = {}
        # Of the jumps that leave a construct for one around it, these have the nearest target and
        # the depth of the farthest. Listing all of them would take quadratic time.
        self.nearest_target: dict[Construct, Construct] = {}
        self.farthest_depth: dict[Construct, int] = {}
        self._loop_depths: dict[Op, int] = {}
        self._ends: dict[Construct, int] = {}
        self._survey([function.body], 0)

    @cached_property
    def private_slots(self) -> list[Slot]:
        return [each for each in self.users if isinstance(each, Slot) and each.space == "private"]

    @property
    def private_size(self) -> int:
        return sum(slot.size for slot in self.private_slots)

    @cached_property
    def _positions(self) -> dict[Op, int]:
        return {op: position for position, op in enumerate(self.ops)}

    def inside(self, construct: Construct) -> list[Op]:
        """The operations in a construct, at any depth."""
        return self.ops[self._positions[construct] + 1 : self._ends[construct]]

    def contains(self, construct: Construct, op: Op) -> bool:
        """A construct contains itself."""
        return self._positions[construct] <= self._positions[op] < self._ends[construct]

    def loop_depth(self, op: Op) -> int:
        """How many loops lie around an operation. A loop counts itself."""
        return self._loop_depths[op if isinstance(op, Construct) else self.parents[op]]

    def crossed(self, jump: Jump) -> Iterator[Construct]:
        """The constructs between a jump and its target, innermost first."""
        construct = self.parents[jump]
        while construct is not jump.target:
            yield construct
            construct = self.parents[construct]

    def _survey(self, path: list[Construct], loop_depth: int) -> list[int]:
        """Survey the last construct of `path`. Returns a heap of its exits' negated depths."""
        construct, depth = path[-1], len(path) - 1
        self.depths[construct] = farthest = depth
        if isinstance(construct, Loop):
            self.loops.append(construct)
            loop_depth += 1
        self._loop_depths[construct] = loop_depth
        exits: list[int] = []
        for region in construct.regions:
            for op in region:
                self.ops.append(op)
                self.parents[op] = construct
                for arg in op.args:
                    self.users[arg].append(op)
                if isinstance(op, Construct):
                    path.append(op)
                    exits = _merged(exits, self._survey(path, loop_depth))
                    farthest = min(farthest, self.farthest_depth[path.pop()])
                elif isinstance(op, Jump):
                    heapq.heappush(exits, -self.depths[op.target])
                    farthest = min(farthest, self.depths[op.target])
                    if op.opcode == "break":
                        self.breaks[op.target].append(op)
        while exits and exits[0] == -depth:
            heapq.heappop(exits)
        if exits:
            self.nearest_target[construct] = path[-exits[0]]
        self.farthest_depth[construct] = farthest
        self._ends[construct] = len(self.ops)
        return exits


def _merged(first: list[int], second: list[int]) -> list[int]:
    smaller, larger = (first, second) if len(first) < len(second) else (second, first)
    for item in smaller:
        heapq.heappush(larger, item)
    return larger

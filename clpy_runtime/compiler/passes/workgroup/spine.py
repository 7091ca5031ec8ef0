"""Plan where a kernel is cut at its barriers.

The *spine* is the control flow that holds barriers. It runs once for the whole work-group. The
stretches of code between its pieces are *segments*, and each gets a work-item loop of its own. No
code is duplicated, so the result is linear in the size of the kernel.

A value that one segment makes and another uses is computed again if it follows cheaply from the
ids and from what is uniform. Otherwise it is *kept*: in an array if it varies, in a scalar if not.
"""

from collections.abc import Iterable, Sequence

from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.analysis.uniformity import Uniformity, varies_in_group
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import (
    Block,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Region,
    Slot,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import CUTS_ITEM_LOOP, DIVISIONS, PURE, REMOVABLE

_RECOMPUTE_BUDGET = 40


class Segment:
    def __init__(self) -> None:
        self.shared: list[Op] = []  # run once for the group, ahead of the others
        self.ops: list[Op] = []
        self.end: Op | None = None  # a barrier, a construct of the spine, or a jump
        self.kept: list[Value] = []  # what it has to store for later segments
        self.has_effects = False


class Spine:
    def __init__(self, function: Function) -> None:
        self.constructs: set[Construct] = set()
        self.has_barriers = self._find_barriers(function.body)
        self.constructs.add(function.body)
        for construct in self.constructs:
            for region in construct.regions:
                self._enclose_tail(region)
        self.uniformity = Uniformity(Structure(function), varies_in_group)
        if self._replace_varying_branches():
            self.uniformity = Uniformity(Structure(function), varies_in_group)
        self._add_uniform_exits()

        self.segments: dict[tuple[Construct, int], list[Segment]] = {}
        self.homes: dict[Value, Segment] = {}
        self.kept: set[Value] = set()
        self._costs: dict[Value, int] = {}
        self._segment_of: dict[Op, Segment] = {}
        self._needed: set[Value] = set()
        self.top = self._cut([function.body])
        for segments in [self.top, *self.segments.values()]:
            for segment in segments:
                self._find_kept(segment)
        self.lasting = self._lasting_slots(function) if self.has_barriers else set()

    def is_awaited(self, jump: Jump) -> bool:
        """Whether the items that take this jump wait on the spine for the others."""
        on_spine = jump.opcode == "break" and jump.target in self.constructs
        return on_spine and jump.target in self.uniformity.awaited

    # Which constructs make up the spine

    def _find_barriers(self, construct: Construct) -> bool:
        for region in construct.regions:
            for op in region:
                if op.opcode in CUTS_ITEM_LOOP or (
                    isinstance(op, Construct) and self._find_barriers(op)
                ):
                    self.constructs.add(construct)
        return construct in self.constructs

    def _enclose_tail(self, region: Region) -> None:
        """After the last barrier, an early exit only has to skip the rest of its own segment."""
        last = region[-1]
        assert isinstance(last, Jump)
        start = len(region) - 1
        while start and region[start - 1].opcode not in CUTS_ITEM_LOOP:
            if region[start - 1] in self.constructs:
                break
            start -= 1
        while not isinstance(region[start], Construct | Jump):
            start += 1
        tail = region[start:]
        exits = [op for op in walk(tail) if isinstance(op, Jump) and op.target is last.target]
        if last.opcode == "break" and len(exits) > 1 and all(j.opcode == "break" for j in exits):
            block = Block(types_of(last.args), last.location)
            block.regions[0].extend(tail)
            region[start:] = [block, Jump("break", last.target, block.results, last.location)]
            for jump in exits:
                jump.target = block

    def _replace_varying_branches(self) -> bool:
        """A branch that the group may not agree on runs as one arm after the other."""
        branches = [op for op in self.constructs if isinstance(op, If)]
        branches = [op for op in branches if op.args[0] in self.uniformity.varying]
        outers = {branch: Block((), branch.location) for branch in branches}
        for branch, outer in outers.items():
            siblings = next(
                r for r in self.uniformity.structure.parents[branch].regions if branch in r
            )
            siblings[siblings.index(branch)] = outer
        for branch, outer in outers.items():
            outer.results = branch.results
            for result in outer.results:
                result.op = outer
            for jump in self.uniformity.structure.breaks[branch]:
                jump.target = outer
            b = Builder()
            with b.inside(outer):
                with b.block() as first_arm:
                    with b.when(b.not_(branch.args[0])):
                        b.break_(first_arm)
                    b.region += branch.regions[0]
                b.region += branch.regions[1]
            self.constructs ^= {branch, outer, first_arm}
        return bool(branches)

    def _add_uniform_exits(self) -> None:
        """A jump that the whole group takes along the spine is itself on the spine."""
        pending = list(self.constructs)
        while pending:
            target = pending.pop()
            if target not in self.uniformity.awaited:
                for jump in self.uniformity.structure.breaks[target]:
                    crossed = set(self.uniformity.structure.crossed(jump)) - self.constructs
                    self.constructs |= crossed
                    pending += crossed

    # Segments

    def _cut(self, ops: Sequence[Op]) -> list[Segment]:
        segments = [Segment()]
        for op in ops:
            segment = segments[-1]
            if isinstance(op, Jump) or op.opcode in CUTS_ITEM_LOOP or op in self.constructs:
                segment.end = op
                segments += [] if isinstance(op, Jump) else [Segment()]
                if isinstance(op, Construct):
                    self._cut_construct(op)
            elif self._can_share(op, segment):
                segment.shared.append(op)
            else:
                segment.ops.append(op)
                segment.has_effects |= op.opcode not in REMOVABLE
                self.homes.update(dict.fromkeys(op.results, segment))
                self._segment_of.update(dict.fromkeys(walk([op]), segment))
        return segments

    def _cut_construct(self, construct: Construct) -> None:
        params = construct.params if isinstance(construct, Loop) else []
        self.kept.update(self.uniformity.varying.intersection([*params, *construct.results]))
        if construct in self.uniformity.awaited:
            self.kept.update(construct.results)
        for index, region in enumerate(construct.regions):
            self.segments[construct, index] = self._cut(region)

    def _can_share(self, op: Op, segment: Segment) -> bool:
        if op.opcode == "load":
            if segment.has_effects:
                return False
        elif op.opcode not in PURE:
            return False
        uniform = self.uniformity.varying.isdisjoint(op.results)
        return uniform and not any(arg in self.homes for arg in op.args)

    def _find_kept(self, segment: Segment) -> None:
        self._need((arg for op in walk(segment.ops) for arg in op.args), segment)
        end = segment.end
        if isinstance(end, If):
            self._need(end.args, None)
        elif isinstance(end, Jump | Loop):
            receivers = end.receivers if isinstance(end, Jump) else end.params
            for arg, receiver in zip(end.args, receivers, strict=True):
                self._need([arg], segment if receiver in self.kept else None)

    def _need(self, values: Iterable[Value], user: Segment | None) -> None:
        for value in values:
            home = self.homes.get(value, user)
            if home is None or home is user or value in self._needed:
                continue
            self._needed.add(value)
            if self._cost(value) > _RECOMPUTE_BUDGET:
                self.kept.add(value)
                home.kept.append(value)
            elif value.op:
                self._need(value.op.args, user)

    def _cost(self, value: Value) -> int:
        """The cost of recomputing `value` after a barrier, instead of saving it."""
        op = value.op
        if op is None or value not in self.homes:
            in_array = value in self.kept and value in self.uniformity.varying
            return _RECOMPUTE_BUDGET + 1 if in_array else 0
        if value not in self._costs:
            if op.opcode not in PURE or value.type.is_float:
                self._costs[value] = _RECOMPUTE_BUDGET + 1
            else:
                own = 10 if op.opcode in DIVISIONS else 1
                self._costs[value] = own + sum(map(self._operand_cost, op.args))
        return self._costs[value]

    def _operand_cost(self, value: Value) -> int:
        """An index that is made again from a kept scalar is still known to be linear."""
        cost = self._cost(value)
        return 1 if cost > _RECOMPUTE_BUDGET and value not in self.uniformity.varying else cost

    def _lasting_slots(self, function: Function) -> set[Slot]:
        """The private slots that outlive a segment, so that every work-item needs its own."""
        pointers = PrivatePointers(function)
        lasting = set(pointers.escaped)
        for slot, uses in pointers.uses.items():
            segments = {self._segment_of[op] for op in uses}
            if len(segments) > 1 or (uses and uses[0].opcode != "declare"):
                lasting.add(slot)
        return lasting | {place.slot for at, place in pointers.places.items() if at in self.kept}

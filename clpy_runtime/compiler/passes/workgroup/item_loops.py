"""Turn what one work-item does into what a run of work-groups does, following `spine`'s plan.

    t[id] = a[id];            for each group:
    barrier();           →        for each vector of items: t[id] = a[id];
    b[id] = t[n - id];            for each vector of items: b[id] = t[n - id];

Where the items of a group may part ways on the spine, each has a *state*: 0 while it is active,
and otherwise the number of the construct at whose end it waits. The group visits all the code that
any of its items needs, and never goes on with none active.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.contract.abi import ALIGNMENT, ENTRY_POINT, Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import (
    I1,
    I32,
    I64,
    PTR,
    Access,
    Block,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Slot,
    Type,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.passes.workgroup.ndrange import NDRange
from clpy_runtime.compiler.passes.workgroup.spine import Segment, Spine
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_SCALAR = Access("frame", 1)
_PER_ITEM = Access("frame", 1, disjoint=True)
_CONFLICTING_SIZE = 1024  # Arrays that lie a multiple of this apart share a few sets of the cache.
_ACTIVE = Const(I32, 0)
_YES, _NO = Const(I32, 1), Const(I32, 0)


def add_item_loops(kernel: Function, context: PassContext) -> Function:
    """The entry point, with parameters (launch block, first group, end). `kernel` is used up."""
    variant, schedule = context.variant, context.schedule
    spine = Spine(kernel)
    entry = Function(ENTRY_POINT, [PTR, I64, I64], [], kernel.hints, kernel.location)
    launch, first, end = entry.params
    writer = _GroupWriter(spine, launch, variant, schedule)
    writer.bind(kernel.params, [launch])
    with writer.inside(entry.body), writer.range.groups(first, end):
        writer.write(spine.top)
    return prune(entry)


class _GroupWriter(Rewriter):
    def __init__(self, spine: Spine, launch: Value, variant: Variant, schedule: Schedule):
        super().__init__()
        self.spine = spine
        self.uniformity = spine.uniformity
        self.range = NDRange(self, launch, variant, schedule)
        self.storage: dict[Value, Slot] = {}
        self.segment: Segment | None = None
        self.segment_end: Block | None = None

        self.state = Value(I32)
        self.any_active = _flag("any_active")
        self.arrived: dict[Construct, Slot] = {}
        self.numbers: dict[Construct, Const] = {}
        self.open_awaited: list[Construct] = []
        self.waited_at: set[Construct] = set()  # where items may be waiting right now

    # Values

    def pure(self, opcode: str, args: Sequence[Value], type: Type, attr: Any = None) -> Value:
        if opcode == "work_item":
            return self.range.answer(*attr)
        if opcode == "lane" and self.range.width == 1:
            return Const(I32, 0)
        return super().pure(opcode, args, type, attr)

    def value(self, old: Value) -> Value:
        home = self.spine.homes.get(old)
        if home is not None and home is self.segment:
            return self.values[old]
        if old in self.spine.kept:
            return self._fetch(old)
        if home is not None and old.op is not None:
            return self.pure(old.op.opcode, self.all(old.op.args), old.type, old.op.attr)
        if old in self.spine.lasting:
            first = self.range.widen(self.range.first_item)
            return self.pure("item_slot", (old, first), PTR, self.range.capacity)
        return super().value(old)

    def _place(self, old: Value) -> tuple[Value, Type, Access]:
        type = I32 if old.type is I1 else old.type
        per_item = old is self.state or old in self.uniformity.varying
        if old not in self.storage:
            count, align = (self.range.capacity, ALIGNMENT) if per_item else (1, type.size)
            size = count * type.size
            stagger = ALIGNMENT if size % _CONFLICTING_SIZE == 0 else 0
            self.storage[old] = Slot("kept", size + stagger, align, "frame")
        if not per_item:
            return self.storage[old], type, _SCALAR
        index = self.range.widen(self.op("add", self.range.first_item, self.range.lane()))
        return self.offset(self.storage[old], index, type.size), type, _PER_ITEM

    def _fetch(self, old: Value) -> Value:
        (value,) = self.load(*self._place(old))
        return self.op("slt", value, 0) if old.type is I1 else value

    def _keep(self, old: Value, value: Value) -> None:
        pointer, type, access = self._place(old)
        self.store(pointer, [self.cast("sext", value, type)], access)

    def _hand_over(self, args: Sequence[Value], receivers: Sequence[Value]) -> None:
        pairs = [pair for pair in zip(args, receivers, strict=True) if pair[1] in self.spine.kept]
        values = [self.value(arg) for arg, _ in pairs]  # all reads first: they may be swapping
        for (_, receiver), value in zip(pairs, values, strict=True):
            self._keep(receiver, value)

    def _unkept(self, values: Sequence[Value], receivers: Sequence[Value]) -> list[Value]:
        return [v for v, to in zip(values, receivers, strict=True) if to not in self.spine.kept]

    # The spine

    def write(self, segments: list[Segment]) -> None:
        for segment in segments:
            self.copy_region(segment.shared)
            self._write_segment(segment)
            end = segment.end
            if isinstance(end, Construct):
                self._write_construct(end)
            elif isinstance(end, Jump):
                self._write_jump(end)

    def _write_jump(self, jump: Jump) -> None:
        if self.spine.is_awaited(jump):
            self._go_to_waiting_items()
        else:
            values = self.all(self._unkept(jump.args, jump.receivers))
            self.append(Jump(jump.opcode, self.targets["break", jump.target], values, None))

    def _go_to_waiting_items(self) -> None:
        self.break_(self.targets["break", self.open_awaited[-1]])

    def _write_construct(self, old: Construct) -> None:
        awaited = old in self.uniformity.awaited
        if awaited:
            self._open(old)
        results = self._unkept(old.results, old.results)
        new: Construct
        if isinstance(old, Loop):
            new = Loop(self.all(self._unkept(old.args, old.params)), types_of(results))
            self.bind(self._unkept(old.params, old.params), new.params)
            self.waited_at |= self._awaited_exits([old]) & set(self.open_awaited)
        elif isinstance(old, If):
            new = If(self.value(old.args[0]), types_of(results))
        else:
            new = Block(types_of(results))
        self.targets["break", old] = new
        self.bind(results, self.append(new))
        for index in range(len(old.regions)):
            with self.inside(new, index):
                self.write(self.spine.segments[old, index])
        if awaited:
            self._close(old)

    def _open(self, old: Construct) -> None:
        if not self.open_awaited:
            with self.range.items():
                self._keep(self.state, _ACTIVE)
        self.open_awaited.append(old)
        self.numbers[old] = Const(I32, len(self.open_awaited))
        self.arrived[old] = _flag("arrived")
        self.store(self.arrived[old], [_NO], _SCALAR)

    def _close(self, old: Construct) -> None:
        self.open_awaited.pop()
        self.waited_at.discard(old)
        if self.open_awaited:
            self._unless(self.arrived[old])
            with self.range.items():
                state = self._fetch(self.state)
                here = self.op("eq", state, self.numbers[old])
                self._keep(self.state, self.select(here, _ACTIVE, state))

    def _unless(self, flag: Slot) -> None:
        with self.when(self.op("eq", *self.load(flag, I32, _SCALAR), _NO)):
            self._go_to_waiting_items()

    def _awaited_exits(self, ops: Sequence[Op]) -> set[Construct]:
        return {op.target for op in walk(ops) if isinstance(op, Jump) and self.spine.is_awaited(op)}

    # Segments

    def _write_segment(self, segment: Segment) -> None:
        end = segment.end
        # A jump at the end may make the items wait, or just pass values that live in arrays.
        parking = end if isinstance(end, Jump) and self.spine.is_awaited(end) else None
        receivers = end.receivers if isinstance(end, Jump) else getattr(end, "params", [])
        hands_over = not self.spine.kept.isdisjoint(receivers)
        has_work = bool(segment.kept) or any(op.opcode not in PURE for op in segment.ops)
        if not (has_work or parking or hands_over):
            return
        may_run_dry = not parking and bool(self._awaited_exits(segment.ops))
        with self._skipping_on_if_none_left(may_run_dry), self._active_items(segment):
            self.copy_region(segment.ops)
            if self.terminated:
                return
            for value in segment.kept:
                self._keep(value, self.value(value))
            if parking:
                self.copy_jump(parking)
            elif end and hands_over:
                self._hand_over(end.args, receivers)
            if may_run_dry:
                self.store(self.any_active, [_YES], _SCALAR)

    @contextmanager
    def _skipping_on_if_none_left(self, may_run_dry: bool) -> Iterator[None]:
        """If every item has gone off to wait, the group goes to where they are waiting."""
        if may_run_dry:
            self.store(self.any_active, [_NO], _SCALAR)
        yield
        if may_run_dry:
            self._unless(self.any_active)

    @contextmanager
    def _active_items(self, segment: Segment) -> Iterator[None]:
        with ExitStack() as nest:
            nest.enter_context(self.range.items())
            if self.waited_at:
                nest.enter_context(self.when(self.op("eq", self._fetch(self.state), _ACTIVE)))
            self.segment, self.segment_end = segment, nest.enter_context(self.block())
            yield
        self.segment = None

    def copy_jump(self, jump: Jump) -> None:
        if not self.spine.is_awaited(jump):
            super().copy_jump(jump)
            return
        assert self.segment_end is not None
        self._hand_over(jump.args, jump.receivers)
        self._keep(self.state, self.numbers[jump.target])
        self.store(self.arrived[jump.target], [_YES], _SCALAR)
        self.waited_at.add(jump.target)
        self.break_(self.segment_end)


def _flag(name: str) -> Slot:
    return Slot(name, I32.size, I32.size, "frame")

"""The check for data races: show `watch_access`, in helpers.cl, each access to shared memory.

Two accesses race if they touch the same byte, one of them writes, and nothing orders them: no
barrier of their own group that fences that space, and no hand-over through atomics. The verdict
follows from those facts, and so doesn't depend on which work-item happened to run first.

Groups run on many threads, and share the history of global memory with no lock. Each entry is one
word and stands for a real access, so the worst that can come of that is a race that goes unseen.
"""

from collections.abc import Sequence
from functools import partial

from clpy_runtime.compiler.ir.builder import Operand
from clpy_runtime.compiler.ir.match import access_size
from clpy_runtime.compiler.ir.nodes import (
    I1,
    I64,
    PTR,
    Access,
    Const,
    Function,
    Op,
    Slot,
    Value,
    walk,
)
from clpy_runtime.compiler.sanitizer.bounds import Bounds
from clpy_runtime.compiler.sanitizer.flow import Flow
from clpy_runtime.compiler.sanitizer.instrument import Check, Instrumenter, Survey, action_of
from clpy_runtime.compiler.sanitizer.records import (
    BY_COPY,
    HOW_SHIFT,
    LARGEST_GRANULE,
    LAST_SITE,
    POLL,
    READ,
    SITE_SHIFT,
    UPDATE,
    WRITE,
)
from clpy_runtime.compiler.sanitizer.rounds import safe_reads

_MOST_IN_LINE = 48  # accesses; with more, the build would take longer than the quick ways save


class Watching:
    """Which of a kernel's accesses are watched, and how. `functions` starts with the kernel."""

    def __init__(self, survey: Survey, functions: Sequence[Function], flow: Flow) -> None:
        self.flow = flow
        self.watched = {*flow.reads, *flow.writes} - safe_reads(survey.program, functions[0], flow)
        # These have a history only if arguments alias, or for the sake of host races.
        self.of_inputs = {op for op in self.watched if flow.reach(op).isdisjoint(flow.granules)}
        used = {arg for op in walk([each.body for each in functions]) for arg in op.args}
        self.acquires = {
            op for op in self.watched if op.opcode == "atomic" and op.results[0] in used
        }
        self.in_line = {
            op for op in self.watched - self.of_inputs if access_size(op) <= min(self.granules(op))
        }
        if survey.sub_group_size > 1 or len(self.in_line) > _MOST_IN_LINE:
            self.in_line = set()
        self.only_barriers_order = not self.acquires and survey.sub_group_size == 1

    def granules(self, access: Op) -> set[int]:
        return {
            self.flow.granules.get(each, LARGEST_GRANULE) for each in self.flow.reach(access)
        } or {1}


class Races(Check):
    def __init__(self, b: Instrumenter, bounds: Bounds, watching: Watching) -> None:
        super().__init__(b)
        self._bounds = bounds
        self._watching = watching
        self._site = 0  # of the access at hand

    def before_access(self, access: Op) -> None:
        b, watching = self.b, self._watching
        if access not in watching.watched:
            return
        if access in watching.acquires:
            b.group_helper("acquire", self._number(access))
        self._site = b.site("race", access)
        b.provided(self._has_history(access), partial(self._watch, access))
        if watching.acquires and access.opcode == "atomic" and action_of(access) != "read":
            b.group_helper("release", self._number(access))

    def after_access(self, access: Op) -> None:
        """A thread that finds a write in the history then finds its value in memory too."""
        if access in self._watching.watched and access.opcode == "store":
            self.b.provided(self._has_history(access), partial(self._record_write, access))

    def _number(self, access: Op) -> Value:
        return self.b.op("smax", self._bounds.origin(access.args[0]).number, 0)

    def _has_history(self, access: Op) -> Value:
        b = self.b
        if access.attr.space == "local" and isinstance(self._number(access), Const):
            return b.op("ne", self._number(access), 0)
        return b.op("ne", b.object_field(self._number(access), "history"), 0)

    def _watch(self, access: Op) -> None:
        b, is_write = self.b, _how(access) == WRITE
        if b.is_copying:
            self._watch_fully(access, "watch_access")
        elif access in self._watching.in_line:
            with b.when(
                b.not_(self._try_quickly("may_write" if is_write else "note_read", access))
            ):
                self._watch_fully(access, "watch_access")
        elif is_write:
            self._watch_fully(access, "watch_write")
        elif access in self._watching.of_inputs and self._watching.in_line:
            self._watch_fully(access, "watch_access")  # The code around it is best without a call.
        else:
            b.group_helper("watch_read", *self._describe(access), self._may_share)

    def _watch_fully(self, access: Op, helper: str) -> None:
        b = self.b
        stored: Value = Const(PTR, 0)
        if _how(access) == WRITE:
            stored = b.declare(Slot("stored", access_size(access), 8))
            b.store(stored, b.all(access.args[1:]), Access("private", 1))
        target = b.cast("bitcast", b.value(access.args[0]), I64)
        b.group_helper(helper, *self._describe(access), target, stored)

    def _record_write(self, store: Op) -> None:
        b = self.b
        if b.survey.sub_group_size > 1:
            self._watch_fully(store, "record_write_in_step")
        elif store in self._watching.in_line and not b.is_copying:
            with b.when(b.not_(self._try_quickly("note_write", store))):
                b.group_helper("record_write", *self._describe(store))
        else:
            b.group_helper("record_write", *self._describe(store))

    @property
    def _may_share(self) -> int:
        return int(self._watching.only_barriers_order)

    def _describe(self, access: Op) -> list[Operand]:
        b, origin = self.b, self._bounds.origin(access.args[0])
        how = _how(access) + BY_COPY * b.is_copying
        return [b.reached(self._site), origin.number, origin.position, access_size(access), how]

    def _try_quickly(self, helper: str, access: Op) -> Value:
        """Most accesses lie in one granule, and meet nothing there that needs thought."""
        b, number, space = self.b, self._number(access), access.attr.space
        position = self._bounds.origin(access.args[0]).position
        is_local = (
            b.object_field(number, "is_local")
            if space == "generic"
            else Const(I64, space == "local")
        )
        slot_bits = Const(I64, 1) if space == "local" else b.object_field(number, "slot_bits")
        size, bits = b.object_field(number, "granule"), b.object_field(number, "granule_bits")
        first, *others = self._watching.granules(access)
        if space == "local" and not others:  # The launch may make those of global memory finer.
            size, bits = Const(I64, first), Const(I64, first.bit_length() - 1)
        if access.attr.align >= access_size(access):
            fits = b.op("ule", Const(I64, access_size(access)), size)
        else:
            start = b.op("and", position, b.op("sub", size, 1))
            fits = b.op("ule", b.op("add", start, access_size(access)), size)

        def attempt() -> Sequence[Value]:
            history = b.object_address(number, "history", is_local)
            write = b.offset(history, b.op("shl", b.op("lshr", position, bits), slot_bits), 8)
            kind = _how(access) << HOW_SHIFT | min(self._site, LAST_SITE) << SITE_SHIFT
            args = write, b.offset(write, slot_bits, 8), kind, is_local, self._may_share
            return b.group_helper(helper, *args, results=[I1])

        return b.provided(fits, attempt, [I1])[0]


def _how(access: Op) -> int:
    """Compare-and-swap loops begin with a plain read, whose value the swap then vouches for."""
    if access.opcode == "atomic":
        return POLL if access.attr.operation in ("load", "cmpxchg") else UPDATE
    if access.opcode == "store":
        return WRITE
    return POLL if access.attr.volatile else READ

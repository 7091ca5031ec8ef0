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
from clpy_runtime.compiler.ir.nodes import FALSE, I1, I64, PTR, Access, Const, Op, Slot, Value
from clpy_runtime.compiler.sanitizer.bounds import Bounds
from clpy_runtime.compiler.sanitizer.instrument import (
    Check,
    Instrumenter,
    action_of,
)
from clpy_runtime.compiler.sanitizer.records import (
    BY_COPY,
    HOW_SHIFT,
    LAST_SITE,
    POLL,
    READ,
    SITE_SHIFT,
    UPDATE,
    WRITE,
)

_SHARED_SPACES = {"local": ["local"], "global": ["global"], "generic": ["local", "global"]}


class Races(Check):
    def __init__(self, b: Instrumenter, bounds: Bounds) -> None:
        super().__init__(b)
        self._bounds = bounds
        self._site = 0  # of the access at hand

    def before_access(self, access: Op) -> None:
        if access.attr.space not in _SHARED_SPACES:
            return
        b, number = self.b, self._number(access)
        if action_of(access) != "read":
            size, granules = access_size(access), b.survey.granules
            for space in _SHARED_SPACES[access.attr.space]:
                granules[space] = min(granules[space], access.attr.align, size & -size)
        if access.opcode == "atomic" and access.results[0] in b.used:
            b.survey.acquires.add(access.attr.space)
            b.group_helper("acquire", number)
        self._site = b.site("race", access)
        b.provided(self._is_watched(access), partial(self._watch, access))
        if access.opcode == "atomic" and action_of(access) != "read":
            b.provided(
                b.op("ne", b.state_field("released"), 0), partial(b.group_helper, "release", number)
            )

    def after_access(self, access: Op) -> None:
        """A thread that finds a write in the history then finds its value in memory too."""
        if access.attr.space in _SHARED_SPACES and access.opcode == "store":
            self.b.provided(self._is_watched(access), partial(self._record_write, access))

    def _number(self, access: Op) -> Value:
        return self.b.op("smax", self._bounds.origin(access.args[0]).number, 0)

    def _is_watched(self, access: Op) -> Value:
        return self.b.op("ne", self.b.object_field(self._number(access), "history"), 0)

    def _watch(self, access: Op) -> None:
        b, how = self.b, _how(access)
        quick = "may_write" if how == WRITE else "settle_quickly"
        with b.when(b.not_(self._try_quickly(quick, access))):
            values: Value = Const(PTR, 0)
            if how == WRITE:
                values = b.declare(Slot("stored", access_size(access), 8))
                b.store(values, b.all(access.args[1:]), Access("private", 1))
            target = b.cast("bitcast", b.value(access.args[0]), I64)
            b.group_helper("watch_access", *self._describe(access), target, values)

    def _record_write(self, store: Op) -> None:
        with self.b.when(self.b.not_(self._try_quickly("record_quickly", store))):
            self.b.group_helper("record_write", *self._describe(store))

    def _describe(self, access: Op) -> list[Operand]:
        b, origin = self.b, self._bounds.origin(access.args[0])
        how = _how(access) + BY_COPY * b.is_copying
        return [b.reached(self._site), origin.number, origin.position, access_size(access), how]

    def _try_quickly(self, helper: str, access: Op) -> Value:
        """Most accesses lie in one granule, and meet nothing there that needs thought."""
        b, number, space = self.b, self._number(access), access.attr.space
        if b.is_copying or not b.survey.inlines or access in b.survey.reads_of_inputs:
            return FALSE
        position = self._bounds.origin(access.args[0]).position
        is_local = (
            b.object_field(number, "is_local")
            if space == "generic"
            else Const(I64, space == "local")
        )
        slot_bits = Const(I64, 1) if space == "local" else b.object_field(number, "slot_bits")
        size = b.object_field(number, "quick_size")
        if access.attr.align >= access_size(access):
            fits = b.op("ule", access_size(access), size)
        else:
            start = b.op("and", position, b.op("sub", size, 1))
            fits = b.op("ule", b.op("add", start, access_size(access)), size)

        def attempt() -> Sequence[Value]:
            granule = b.op("lshr", position, b.object_field(number, "granule_bits"))
            history = b.object_address(number, "history", is_local)
            write = b.offset(history, b.op("shl", granule, slot_bits), 8)
            kind = _how(access) << HOW_SHIFT | min(self._site, LAST_SITE) << SITE_SHIFT
            other = b.offset(write, slot_bits, 8)
            return b.group_helper(helper, write, other, kind, is_local, results=[I1])

        return b.provided(fits, attempt, [I1])[0]


def _how(access: Op) -> int:
    """Compare-and-swap loops begin with a plain read, whose value the swap then vouches for."""
    if access.opcode == "atomic":
        return POLL if access.attr.operation in ("load", "cmpxchg") else UPDATE
    if access.opcode == "store":
        return WRITE
    return POLL if access.attr.volatile else READ

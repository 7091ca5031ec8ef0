"""The check for data races: show `watch_access`, in helpers.cl, each access to shared memory.

Two accesses race if they touch the same byte, one of them writes, and nothing orders them: no
barrier of their own group that fences that space, and no hand-over through atomics. The verdict
follows from those facts, and so doesn't depend on which work-item happened to run first.
"""

from collections.abc import Sequence
from functools import partial

from clpy_runtime.compiler.ir.match import access_size
from clpy_runtime.compiler.ir.nodes import I64, PTR, Op, Value
from clpy_runtime.compiler.language.builtins.conversions import as_integer
from clpy_runtime.compiler.sanitizer.bounds import Bounds, Origin
from clpy_runtime.compiler.sanitizer.instrument import (
    Check,
    Instrumenter,
    action_of,
)
from clpy_runtime.compiler.sanitizer.records import BY_COPY, POLL, READ, UPDATE, WRITE

_SHARED_SPACES = {"local": ["local"], "global": ["global"], "generic": ["local", "global"]}


class Races(Check):
    def __init__(self, b: Instrumenter, bounds: Bounds) -> None:
        super().__init__(b)
        self._bounds = bounds

    def before_access(self, access: Op) -> None:
        if access.attr.space not in _SHARED_SPACES:
            return
        b, origin = self.b, self._bounds.origin(access.args[0])
        number = b.op("smax", origin.number, 0)
        if action_of(access) != "read":
            size, granules = access_size(access), b.survey.granules
            for space in _SHARED_SPACES[access.attr.space]:
                granules[space] = min(granules[space], access.attr.align, size & -size)
        if access.opcode == "atomic" and access.results[0] in b.used:
            b.survey.acquires = True
            b.helper("acquire", number)
        is_watched = b.op("ne", b.object_field(number, "history"), 0)
        b.provided(is_watched, partial(self._watch, access, origin))
        if access.opcode == "atomic" and action_of(access) != "read":
            b.helper("release", number)

    def _watch(self, access: Op, origin: Origin) -> None:
        b, size = self.b, access_size(access)
        how = _how(access) + BY_COPY * b.is_copying
        changes = self._changes(access) if access.opcode == "store" else 1
        site = b.reached(b.site("race", access))
        b.helper("watch_access", site, origin.number, origin.position, size, how, changes)

    def _changes(self, store: Op) -> Value:
        b = self.b
        pointer, *values = b.all(store.args)
        present = b.load(pointer, values[0].type, store.attr, len(values))
        pairs = zip(self._bits(present), self._bits(values), strict=True)
        differs = b.any(b.op("ne", *pair) for pair in pairs)
        return b.cast("zext", differs, I64)

    def _bits(self, values: Sequence[Value]) -> list[Value]:
        return [each if each.type is PTR else as_integer(self.b, each) for each in values]


def _how(access: Op) -> int:
    """Compare-and-swap loops begin with a plain read, whose value the swap then vouches for."""
    if access.opcode == "atomic":
        return POLL if access.attr.operation in ("load", "cmpxchg") else UPDATE
    if access.opcode == "store":
        return WRITE
    return POLL if access.attr.volatile else READ

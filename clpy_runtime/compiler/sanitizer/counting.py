"""The plug-in of `clpy profile`: count what a GPU's warps would do.

A warp runs an instruction once for all the lanes that come to it together. Here work-items run one
after another, so each carries a *path*: a hash of the calls that it is in, and of the iteration of
each loop around it. Lanes that reach a site by the same path make one *request*, as they would on a
GPU whose warps meet again after every branch and loop. counting.cl gathers the requests.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from clpy_runtime.compiler.ir.builder import Operand
from clpy_runtime.compiler.ir.match import access_size
from clpy_runtime.compiler.ir.nodes import (
    I64,
    PTR,
    Access,
    Construct,
    If,
    Jump,
    Location,
    Loop,
    Op,
    Region,
    Slot,
    Value,
    const,
)
from clpy_runtime.compiler.language.builtins.work_item import group_item_count, local_linear_id
from clpy_runtime.compiler.sanitizer.bounds import Bounds
from clpy_runtime.compiler.sanitizer.counters import MEETS, READS, UPDATES, WRITES
from clpy_runtime.compiler.sanitizer.instrument import Check, Instrumenter, action_of
from clpy_runtime.compiler.sanitizer.records import NOTHING, SiteKind

_WORD = Access("private", 8)
_MIXER = 0xD6E8FEB86659FD93
_WHAT = {"read": READS, "write": WRITES, "atomic update": UPDATES}


class Counting(Check):
    def __init__(self, b: Instrumenter, bounds: Bounds) -> None:
        super().__init__(b)
        self._bounds = bounds
        self._own_path = Slot("path", 8, 8)
        self._paths: dict[Op, Slot] = {}  # Each operation's path is in its innermost loop's slot.
        self._starts_iteration: set[Op] = set()
        self._line_sites: dict[Op, int] = {}
        self._seen: set[Location] = set()
        self._forks = 0

    def before_operation(self, op: Op) -> None:
        b = self.b
        if op is b.source.body:
            self._survey_function()
            b.store(b.declare(self._own_path), self._call("take_path", results=1), _WORD)
            return
        if op in self._starts_iteration:
            b.store(self._paths[op], [self._fork(op)], _WORD)
        if op in self._line_sites:
            self._call("count_line", self._line_sites[op])
        if isinstance(op, Loop):
            b.store(b.declare(self._paths[op.regions[0][0]]), [self._fork(op)], _WORD)
        elif op.opcode == "call" and op.attr in b.survey.program.functions:
            self._call("give_path", self._fork(op))
        elif isinstance(op, If) and not op.results:  # GPUs make `&&`, `||` and `?:` selections.
            outcome = b.cast("zext", b.value(op.args[0]), I64)
            self._call("join", b.context.item, b.site("counted"), self._path(op), outcome, 0)

    def before_access(self, access: Op) -> None:
        self._if_shared(access, made=True)

    def on_refusal(self, access: Op) -> None:
        self._if_shared(access, made=False)

    def before_meeting(self, op: Op) -> None:
        if op.opcode == "barrier":
            self._call("log_event", self.b.context.item, self.b.site("counted"), MEETS, 0, 0, 1)
            self._settle_last_warp()

    def before_kernel(self) -> None:
        self._call("give_path", 0)

    def after_kernel(self) -> None:
        self._settle_last_warp()

    def _settle_last_warp(self) -> None:
        b = self.b
        with b.when(b.op("eq", b.op("add", local_linear_id(b), 1), group_item_count(b))):
            self._call("settle_warp")

    # Accesses

    def _if_shared(self, access: Op, *, made: bool) -> None:
        if access.attr.space != "private":
            is_shared = self.b.op("slt", NOTHING, self._bounds.origin(access.args[0]).number)
            self.b.provided(is_shared, partial(self._count, access, made))

    def _count(self, access: Op, made: bool) -> None:
        b, origin = self.b, self._bounds.origin(access.args[0])
        where = b.context.item, b.site("counted", access)
        place = _WHAT[action_of(access)], origin.number, origin.position
        self._call("log_event", *where, *place, made)
        if made and access.attr.space != "constant":  # That has a cache of its own on a GPU.
            is_local = b.object_field(origin.number, "is_local")
            size = access_size(access)
            self._call("count_access", *where, self._path(access), *place, size, is_local)

    # Paths

    def _path(self, op: Op) -> Value:
        return self.b.load(self._paths[op], I64, _WORD)[0]

    def _fork(self, op: Op) -> Value:
        """A new path, which follows from the one at `op`."""
        b = self.b
        self._forks += 1
        mixed = b.op("mul", b.op("add", self._path(op), self._forks), _MIXER)
        return b.op("xor", mixed, b.op("lshr", mixed, 32))

    # Lines

    def _survey_function(self) -> None:
        """Every line gets a site now, since code that can never run is not even copied."""
        source = self.b.source
        self._survey(source.body.regions[0], self._own_path)
        for line in self._lines_of_text(source.location) if source.location else ():
            self._site("text", line)

    def _survey(self, region: Region, path: Slot) -> None:
        counted: set[tuple[str, int]] = set()  # These lines are counted since the last construct.
        for op in region:
            self._paths[op] = path
            # What the source doesn't spell out keeps the location of what came before it.
            if op.location and op.location not in self._seen and not _ends_an_arm(op):
                self._seen.add(op.location)
                if op.location[:2] not in counted and op.opcode != "block":  # That is a label.
                    counted.add(op.location[:2])
                    self._line_sites[op] = self._site("line", op.location)
            if isinstance(op, Loop):
                self._starts_iteration.add(op.regions[0][0])
            if isinstance(op, Construct):
                counted.clear()
                for inner in op.regions:
                    self._survey(inner, Slot("path", 8, 8) if isinstance(op, Loop) else path)

    def _lines_of_text(self, start: Location) -> Iterator[Location]:
        """From the function's name to its last code, and on through the closing braces."""
        last = max((each.line for each in self._seen if each.file == start.file), default=0)
        while self.b.survey.quote(start.file, last + 1).strip() == "}":
            last += 1
        return (Location(start.file, line, 0) for line in range(start.line, last + 1))

    def _site(self, kind: SiteKind, location: Location) -> int:
        b = self.b
        before, b.location = b.location, location
        site = b.site(kind)
        b.location = before
        return site

    def _call(self, name: str, *args: Operand, results: int = 0) -> Sequence[Value]:
        """Call a function of counting.cl."""
        values = [arg if isinstance(arg, Value) else const(I64, arg) for arg in args]
        return self.b.call(name, [self.b.state_field("counters", PTR), *values], [I64] * results)


def _ends_an_arm(op: Op) -> bool:
    return isinstance(op, Jump) and isinstance(op.target, If)

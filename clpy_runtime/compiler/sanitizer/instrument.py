"""Copy one function, and let the checks add to it.

A check may give each value *companions*: further values that travel with it through branches,
loops and calls. A pointer's companions say which object it came from, for example.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from clpy_runtime.compiler.analysis.call_graph import Node
from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.ir.builder import Operand
from clpy_runtime.compiler.ir.match import access_size, made_by, types_of
from clpy_runtime.compiler.ir.nodes import (
    FALSE,
    I64,
    INT_TYPES,
    PTR,
    TRUE,
    Access,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Location,
    Loop,
    Op,
    Slot,
    Type,
    Value,
    const,
)
from clpy_runtime.compiler.language.builtins.memory import ASYNC_COPY_EVENT
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.rewriting.rewrite import Rewriter
from clpy_runtime.compiler.sanitizer.records import (
    OBJECT,
    PATH_SHIFT,
    STATE,
    Call,
    Site,
    SiteKind,
    Spot,
    Variable,
)

CHECKED = ".checked"  # ends the name of every function made here, so none meets a helper's
_MIXER = 0x9E3779B97F4A7C15
_UNCHANGING = Access("constant", 8)


class Check:
    """The hooks. Each is given the *old* operation or value, and writes through `self.b`."""

    def __init__(self, b: Instrumenter) -> None:
        self.b = b
        self.known: dict[Value, Sequence[Value]] = {}

    def companion_types(self, type: Type) -> Sequence[Type]:
        return ()

    def companions(self, old: Value) -> Sequence[Value]:
        """They are zeros, unless a hook has put others in `known`."""
        return self.known.get(old) or zeros(self.companion_types(old.type))

    def before_operation(self, op: Op) -> None:
        """Before any operation at all. The first is the function's body."""

    def before_kernel(self) -> None:
        """In the kernel's entry, when a work-item starts."""

    def after_kernel(self) -> None:
        """In the kernel's entry, when a work-item has finished."""

    def before_return(self, results: Sequence[Value]) -> None:
        pass

    def on_declare(self, slot: Slot) -> None:
        pass

    def on_compute(self, op: Op) -> None:
        """After a pure operation, a sub-group's, or a call of a built-in."""

    def on_remark(self, probe: Op) -> None:
        """See `remarks`."""

    def on_iteration(self, loop: Loop) -> None:
        pass

    def on_branch(self, condition: Value) -> None:
        pass

    def permits(self, access: Op) -> Value:
        """The access is skipped unless every check's answer holds. Loads then give 0."""
        return TRUE

    def on_refusal(self, access: Op) -> None:
        pass

    def before_access(self, access: Op) -> None:
        pass

    def after_access(self, access: Op) -> None:
        pass

    def before_meeting(self, op: Op) -> None:
        """The whole group has to meet at a barrier, and at the start of an async copy."""

    def after_meeting(self, op: Op) -> None:
        pass


class Survey:
    """What the functions of one kernel share, and all that instrumenting them turns up."""

    def __init__(
        self, program: Program, checks: frozenset[str], parts: Mapping[Value, int]
    ) -> None:
        self.program = program
        self.parts = parts
        self.checks = checks
        self.sources = {path: text for m in program.modules for path, text in m.sources.items()}
        self.sites: list[Site] = []
        self.calls: list[Call] = []
        self.numbers: dict[Slot, int] = {}
        self.stand_ins: dict[Slot, Slot] = {}
        self.unshared: list[Variable] = []
        self.searches = False
        self.sub_group_size = 1  # With more, the items of a sub-group run in lanes.
        self._lines: dict[str, list[str]] = {}
        self._paths: dict[Node, int] = {}

    def number_unshared(self, variable: Variable) -> int:
        self.unshared.append(variable)
        return -len(self.unshared)

    def variable(self, slot: Slot) -> Variable:
        return Variable(slot.name, slot.space, slot.size, self.spot(slot.location))

    def paths_from(self, node: Node) -> int:
        """How many paths of calls start there, with the empty one."""
        if node not in self._paths:
            calls = node.callees.items()
            self._paths[node] = 1 + sum(count * self.paths_from(each) for each, count in calls)
        return self._paths[node]

    def spot(self, location: Location | None) -> Spot:
        return Spot(*location, self.quote(location.file, location.line)) if location else Spot()

    def quote(self, file: str, line: int) -> str:
        if file not in self._lines:
            self._lines[file] = self.sources.get(file, "").split("\n")
        return "".join(self._lines[file][line - 1 : line])


class Context(NamedTuple):
    """The first parameters of every checked function."""

    state: Value
    item: Value
    anchor: Value  # a place in local memory, from which local addresses are counted
    path: Value  # the number of the path of calls, shifted to make room for that of a site


CONTEXT_TYPES = (PTR, I64, I64, I64)


class Instrumenter(Rewriter):
    def __init__(self, survey: Survey, source: Function) -> None:
        super().__init__()
        self.survey = survey
        self.source = source
        self.pointers = PrivatePointers(source)
        self.checks: list[Check] = []
        self.context = Context(*zeros(CONTEXT_TYPES))
        self._starts_copy = False  # The next loop is that of an async copy.
        self.is_copying = False  # inside such a loop
        self._next_step = 1
        self.values.update(survey.stand_ins.items())

    def function(self) -> Function:
        old = self.source
        params = [*CONTEXT_TYPES, *self.expanded_types(old.params)]
        results = self.expanded_types(old.body.results)
        new = Function(old.name + CHECKED, params, results, old.hints, old.location)
        self.context = Context(*new.params[: len(CONTEXT_TYPES)])
        self.accept(old.params, new.params[len(CONTEXT_TYPES) :])
        with self.inside(new.body):
            for slot, uses in self.pointers.uses.items():
                if all(op.opcode != "declare" for op in uses):
                    self._declare(slot)
            self.copy(old.body)
            for check in self.checks:
                check.before_return(old.body.results)
            self.break_(new.body, self.expanded(old.body.results))
        return new

    # Companions

    def expanded_types(self, olds: Sequence[Value]) -> list[Type]:
        extra = (t for old in olds for c in self.checks for t in c.companion_types(old.type))
        return [*types_of(olds), *extra]

    def expanded(self, olds: Sequence[Value]) -> list[Value]:
        extra = (value for old in olds for c in self.checks for value in c.companions(old))
        return [*self.all(olds), *extra]

    def accept(self, olds: Sequence[Value], expanded: Sequence[Value]) -> None:
        self.bind(olds, expanded[: len(olds)])
        rest = iter(expanded[len(olds) :])
        for old in olds:
            for check in self.checks:
                check.known[old] = [next(rest) for _ in check.companion_types(old.type)]

    def carried(self, old: Construct, olds: Sequence[Value]) -> list[Type]:
        return self.expanded_types(olds)

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        return self.expanded(op.args)

    def receive(self, old: Construct, olds: Sequence[Value], news: Sequence[Value]) -> None:
        self.accept(olds, news)

    # Calling the hooks

    def copy(self, op: Op) -> None:
        self.location = op.location
        for check in self.checks:
            check.before_operation(op)
        if isinstance(op, If):
            for check in self.checks:
                check.on_branch(op.args[0])
        if isinstance(op, Loop) and self._starts_copy:
            self._starts_copy, self.is_copying = False, True
            super().copy(op)
            self.is_copying = False
        elif isinstance(op, Construct | Jump):
            super().copy(op)
        elif op.opcode in ("load", "store", "atomic"):
            self._access(op)
        elif op.opcode == "declare":
            assert isinstance(op.args[0], Slot)
            self._declare(op.args[0])
        elif op.opcode == "probe":
            for check in self.checks:
                check.on_remark(op)
        elif op.opcode == "barrier":
            self._meet(op)
        elif op.opcode == "call" and op.attr in self.survey.program.functions:
            self._call(op)
        elif op.opcode == "call" and op.attr == ASYNC_COPY_EVENT:
            self._meet(op)
            self._starts_copy = True
        else:
            super().copy(op)
            for check in self.checks:
                check.on_compute(op)

    def copy_iteration(self, old: Loop, params: Sequence[Value]) -> Sequence[Value]:
        self.location = old.location
        for check in self.checks:
            check.on_iteration(old)
        return super().copy_iteration(old, params)

    def _call(self, op: Op) -> None:
        survey, step = self.survey, self._next_step
        survey.calls.append(Call(self.source.name, op.attr, step, survey.spot(op.location)))
        self._next_step += survey.paths_from(survey.program.graph.node(op.attr))
        path = self.op("add", self.context.path, step << PATH_SHIFT)
        args = [*self.context._replace(path=path), *self.expanded(op.args)]
        self.accept(op.results, self.call(op.attr + CHECKED, args, self.expanded_types(op.results)))

    def _declare(self, slot: Slot) -> None:
        self.declare(slot)
        for check in self.checks:
            check.on_declare(slot)

    def _meet(self, op: Op) -> None:
        for check in self.checks:
            check.before_meeting(op)
        self.copy_effect(op)
        for check in self.checks:
            check.after_meeting(op)

    def _access(self, op: Op) -> None:
        def perform() -> Sequence[Value]:
            for check in self.checks:
                check.before_access(op)
            self.copy_effect(op)
            for check in self.checks:
                check.after_access(op)
            return self.expanded(op.results)

        def refuse() -> None:
            for check in self.checks:
                check.on_refusal(op)

        permitted: Value = TRUE
        for check in self.checks:
            permitted = self.op("and", permitted, check.permits(op))
        types = self.expanded_types(op.results)
        self.accept(op.results, self.provided(permitted, perform, types, refuse))

    # For the checks to use

    def provided(
        self,
        condition: Value,
        action: Callable[[], Sequence[Value] | None],
        types: Sequence[Type] = (),
        otherwise: Callable[[], None] = lambda: None,
    ) -> Sequence[Value]:
        """What `action` gives if the condition holds, and else zeros. Most conditions are known."""
        if isinstance(condition, Const):
            if condition.bits:
                return action() or ()
            otherwise()
            return zeros(types)
        branch = self.if_(condition, types)
        with self.inside(branch, 0):
            self.break_(branch, action() or ())
        with self.inside(branch, 1):
            otherwise()
            self.break_(branch, zeros(types))
        return branch.results

    def any(self, conditions: Iterable[Value]) -> Value:
        return reduce(partial(self.op, "or"), [FALSE, *conditions])

    def digest(self, values: Iterable[Value]) -> Value:
        """An I64 that all their bits go into. Its upper half is the better mixed."""
        digest: Value = Const(I64, 0)
        for value in values:
            bits = self.resize(self.cast("bitcast", value, INT_TYPES[value.type.bits]), I64)
            digest = self.op("mul", self.op("add", digest, bits), _MIXER)
        return digest

    def helper(self, name: str, *args: Operand, results: Sequence[Type] = ()) -> list[Value]:
        """Call a function of helpers.cl."""
        values = [arg if isinstance(arg, Value) else const(I64, arg) for arg in args]
        return self.call(name, [self.context.state, self.context.item, *values], results)

    def group_helper(self, name: str, *args: Operand, results: Sequence[Type] = ()) -> list[Value]:
        """Call one that takes the state of the work-group too."""
        group = self.op("add", self.context.anchor, self.state_field("group"))
        return self.helper(name, self.cast("bitcast", group, PTR), *args, results=results)

    def site(self, kind: SiteKind, access: Op | None = None, action: str = "") -> int:
        site = Site(kind, *self.survey.spot(self.location or self.source.location), action)
        if access:
            size = access_size(access)
            site = site._replace(
                action=action_of(access),
                size=size,
                align=access.attr.align,
                element=indexed_size(access.args[0]) or size,
                is_volatile=access.attr.volatile,
            )
        self.survey.sites.append(site)
        return len(self.survey.sites) - 1

    def reached(self, site: int) -> Value:
        """What a helper that reports wants to know of a site: its number, and the way there."""
        return self.op("add", self.context.path, site)

    def report(
        self,
        site: int,
        object: Operand = 0,
        position: Operand = 0,
        detail: Operand = 0,
        other: Operand = 0,
    ) -> None:
        self.helper("report", self.reached(site), object, position, other, detail)

    def state_field(self, name: str, type: Type = I64) -> Value:
        """One that never changes."""
        return self.load(self.offset(self.context.state, STATE.offset(name)), type, _UNCHANGING)[0]

    def object_field_at(self, number: Value, name: str) -> Value:
        entry = self.offset(self.state_field("objects", PTR), number, OBJECT.size)
        return self.offset(entry, OBJECT.offset(name))

    def object_field(self, number: Value, name: str, type: Type = I64) -> Value:
        return self.load(self.object_field_at(number, name), type, _UNCHANGING)[0]

    def object_address(self, number: Value, name: str, is_local: Value | None = None) -> Value:
        """A field that counts from the anchor if the object is local."""
        anchor = self.op(
            "mul", self.context.anchor, is_local or self.object_field(number, "is_local")
        )
        return self.cast("bitcast", self.op("add", self.object_field(number, name), anchor), PTR)


def zeros(types: Sequence[Type]) -> list[Value]:
    return [Const(type, 0) for type in types]


def action_of(access: Op) -> str:
    if access.opcode == "load" or access.attr.operation == "load":
        return "read"
    return "write" if access.opcode == "store" else "atomic update"


def indexed_size(pointer: Value) -> int:
    """The size of what the source indexes to get this pointer, or 0."""
    while op := made_by(pointer, "offset"):
        if op.attr > 1:
            return int(op.attr)
        pointer = op.args[0]
    return 0

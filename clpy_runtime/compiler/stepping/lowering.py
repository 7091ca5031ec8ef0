"""Lower functions with a mark before each statement, and note what the source says of each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.lowering.statements import FunctionLowering
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.ir.attributes import Statement
from clpy_runtime.compiler.language import memory
from clpy_runtime.compiler.language.builtins.overload import Parts

_SIMPLE = tree.Evaluate | tree.Return | tree.Goto | tree.Break | tree.Continue


@dataclass(eq=False)
class Subprogram:
    source: tree.Function
    unit: int
    variables: dict[tree.Variable, Scope] = field(default_factory=dict)  # in its table's order


@dataclass(eq=False)
class Scope:
    subprogram: Subprogram
    outer: Scope | None
    location: ir.Location


class Stop(NamedTuple):
    """A place where a debugger can stop. A "statement" names it by its index in a list."""

    scope: Scope
    location: ir.Location


class MarkingLowering(FunctionLowering):
    """`begin` must be called before `run`."""

    def begin(self, stops: list[Stop], unit: int) -> None:
        function = self._source
        self._stops = stops
        self._subprogram = Subprogram(function, unit)
        self._outermost = Scope(self._subprogram, None, function.at.location)
        self._stop = Stop(self._outermost, function.at.location)
        self._subprogram.variables = dict.fromkeys(function.params, self._outermost)
        self._scopes = dict(_scopes(function.body, self._outermost))
        self._function.hints = function.hints - {"always_inline"} | {"noinline"}

    def _mark(self, node: object, at: Token) -> None:
        """What lies in a statement expression counts as part of the scope around that."""
        self._stop = Stop(self._scopes.get(node, self._stop.scope), at.location)
        self._repeat_mark()

    def _repeat_mark(self) -> None:
        self.b.append(
            ir.Op("statement", (), (), Statement((len(self._stops),)), self._stop.location)
        )
        self._stops.append(self._stop)

    def _receive(self, param: tree.Variable, incoming: Iterator[ir.Value]) -> None:
        super()._receive(param, incoming)
        if given := self.elsewhere.pop(param, None):  # A debugger may change it.
            home = memory.address_of(self.b.declare(param.slot))
            memory.copy(self.b, home, given, param.qualified.type)

    def statement(self, node: tree.Statement) -> None:
        if node is self._source.body:  # A breakpoint on the function's name stops here.
            self._repeat_mark()
        elif isinstance(node, _SIMPLE):
            self._mark(node, node.at)
        elif isinstance(node, tree.Declare) and _is_named(node.variable):
            self._subprogram.variables[node.variable] = self._scopes.get(node, self._stop.scope)
            if node.initialiser:
                self._mark(node, node.at)
        super().statement(node)

    def _condition(self, node: tree.Expression) -> ir.Value:
        self._mark(node, node.at)
        return super()._condition(node)

    def address(self, node: tree.Expression) -> memory.Address:
        """No statement declares a variable that is not private."""
        if isinstance(node, tree.Name) and _is_named(node.variable):
            self._subprogram.variables.setdefault(node.variable, self._outermost)
        return super().address(node)

    def _call(self, node: tree.Call, *result: ir.Value) -> Parts:
        results = super()._call(node, *result)
        self._repeat_mark()  # The callee may be inlined, and its last statement ends here.
        return results

    def value(self, node: tree.Expression) -> Parts:
        return self._call(node) if isinstance(node, tree.Call) else super().value(node)


def _is_named(variable: tree.Variable) -> bool:
    """The type checker makes up variables too, as for a compound literal."""
    return variable.name == variable.at.value


def _opens_scope(node: tree.Compound) -> bool:
    """The tree has these for braces and for `for`, but also for `int a, b;` and for labels."""
    is_for = node.at.type == "FOR" and any(isinstance(each, tree.Loop) for each in node.statements)
    return is_for or node.at.type == "LBRACE"


def _scopes(node: tree.Statement | None, scope: Scope) -> Iterator[tuple[object, Scope]]:
    """The scope of each statement, and of each condition."""
    yield node, scope
    inner: list[tree.Statement | None] = []
    match node:
        case tree.Compound():
            inner += node.statements
            if _opens_scope(node) and node is not scope.subprogram.source.body:
                scope = Scope(scope.subprogram, scope, node.at.location)
        case tree.If():
            inner += [*node.branches, node.otherwise]
        case tree.Branch():
            yield node.condition, scope
            inner += [node.body]
        case tree.Loop():
            yield node.condition, scope
            inner += [node.body, node.step]
        case tree.Switch():
            yield node.value, scope
            inner += [node.body]
    for each in filter(None, inner):
        yield from _scopes(each, scope)

"""Lower a function's statements.

Most become the IR's constructs directly. One that a `goto` or a `case` can land in can't: it is cut
into the nodes of a control-flow graph, and `ir.structurise` nests those again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import groupby

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.lowering import constants
from clpy_runtime.compiler.frontends.opencl_c.lowering.expressions import (
    MOST_NESTED_ARMS,
    ExpressionLowering,
    is_aggregate,
)
from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.structurise import Node, structurise
from clpy_runtime.compiler.language import memory, values
from clpy_runtime.compiler.language.ctype import Array

_SPARSEST = 1024  # bytes of a table for each value given; one of mostly zeros isn't worth storing


class FunctionLowering(ExpressionLowering):
    def __init__(self, function: tree.Function, *, is_called: bool) -> None:
        super().__init__(values.FoldingBuilder())
        self._source = function
        self._is_called = is_called
        types = [(ir.PTR,)] if is_aggregate(function.result) else []
        passed = [each.parts or (ir.PTR,) for each in function.param_types]
        self._function = ir.Function(
            function.symbol,
            [part for parts in types + passed for part in parts],
            function.result.parts,
            function.hints,
            function.at.location,
        )
        self._breaks: list[ir.Construct] = []
        self._continues: list[ir.Construct] = []
        self._graph: list[Node] = []
        self._labels: dict[tree.Label, Node] = defaultdict(Node)

    def run(self, body: tree.Statement) -> ir.Function:
        b, function = self.b, self._function
        b.location = function.location
        with b.inside(function.body):
            incoming = iter(function.params[is_aggregate(self._source.result) :])
            for param in self._source.params:
                self._receive(param, incoming)
            self.statement(body)
            b.break_(function.body, values.zeros(self._source.result))
        return function

    def _receive(self, param: tree.Variable, incoming: Iterator[ir.Value]) -> None:
        b, type, home = self.b, param.qualified.type, memory.address_of(param.slot)
        b.location = param.slot.location
        if not is_aggregate(type):
            b.declare(param.slot)
            memory.store(b, home, type, [next(incoming) for _ in type.parts])
            return
        if self._source.is_kernel:  # the launch block is never written, and is not aligned
            given = memory.pointed_to(
                next(incoming), "generic" if self._is_called else "constant", 1
            )
        else:
            given = memory.pointed_to(next(incoming), "private", type.align)
        if self._source.is_kernel and not (param.modified or param.escapes or self._is_called):
            self.elsewhere[param] = given
        else:
            b.declare(param.slot)
            memory.copy(b, home, given, type)

    def statement(self, node: tree.Statement) -> None:
        b = self.b
        if node.entered:
            with self._new_graph():
                self._cut(node)
            return
        match node:
            case tree.Evaluate():
                self.discard(node.value)
            case tree.Declare():
                self._declare(node)
            case tree.Compound():
                for each in node.statements:
                    self.statement(each)
            case tree.If():
                self._if(node)
            case tree.Loop():
                self._loop(node)
            case tree.Switch():
                self._switch(node)
            case tree.Return():
                self._return(node)
            case tree.Goto():
                b.location = node.at.location
                b.break_(self._labels[node.label])
            case tree.Break():
                b.location = node.at.location
                b.break_(self._breaks[-1])
            case tree.Continue():
                b.location = node.at.location
                b.break_(self._continues[-1])

    def _declare(self, node: tree.Declare) -> None:
        b, variable, initialiser = self.b, node.variable, node.initialiser
        slot, type = variable.slot, variable.qualified.type
        b.location = slot.location
        read_only = not (variable.modified or variable.escapes or variable.qualified.volatile)
        table = None
        if initialiser and is_aggregate(type):
            is_large = len(initialiser.values) > memory.MOST_LEAVES
            if is_large or (read_only and isinstance(type, Array)):
                table = _table(slot, initialiser)
        if table and read_only:
            self.elsewhere[variable] = table
            return
        home = memory.address_of(b.declare(slot), volatile=variable.qualified.volatile)
        if table:
            memory.copy(b, home, table, type)
        elif initialiser:
            if not initialiser.complete:
                memory.clear(b, home, type)
            for offset, value in initialiser.values.items():
                self.write(home.moved(b, offset), value)

    def _condition(self, node: tree.Expression) -> ir.Value:
        (condition,) = self.value(node)
        self.b.location = node.at.location
        return condition

    def _if(self, node: tree.If) -> None:
        b = self.b
        if len(node.branches) <= MOST_NESTED_ARMS:
            self._nested_ifs(node.branches, node.otherwise)
            return
        b.location = node.at.location
        with b.block() as whole:
            for branch in node.branches:
                self._leave_after(branch, whole)
            if node.otherwise:
                self.statement(node.otherwise)

    def _nested_ifs(self, branches: list[tree.Branch], otherwise: tree.Statement | None) -> None:
        if not branches:
            if otherwise:
                self.statement(otherwise)
            return
        first, *rest = branches
        condition = self._condition(first.condition)
        # An arm that is switched off may hold what can't be linked, so it must leave no trace.
        if condition == ir.TRUE:
            self.statement(first.body)
        elif condition == ir.FALSE:
            self._nested_ifs(rest, otherwise)
        else:
            construct = self.b.if_(condition)
            with self.b.inside(construct, 0):
                self.statement(first.body)
            with self.b.inside(construct, 1):
                self._nested_ifs(rest, otherwise)

    @contextmanager
    def _when(self, condition: ir.Value) -> Iterator[None]:
        """Like the builder's `when`, but a constant condition needs no `If`."""
        b, region = self.b, self.b.region
        if condition == ir.FALSE:
            b.region = []
            yield
            b.region = region
        elif condition == ir.TRUE:
            yield
        else:
            with b.when(condition):
                yield

    def _leave_after(self, branch: tree.Branch, target: ir.Construct) -> None:
        with self._when(self._condition(branch.condition)):
            self.statement(branch.body)
            self.b.break_(target)

    def _switch(self, node: tree.Switch) -> None:
        sections = _sections(node)
        if len(sections) <= MOST_NESTED_ARMS:
            with self._new_graph():
                self._cut_switch(node)
            return
        # Each section is an `If` of its own, which runs if its case matched or the one before ran.
        b, default = self.b, node.cases.get(None)
        matches = self._case_tests(node)
        with b.block() as whole, self._targets(whole):
            runs: ir.Value = ir.FALSE
            fallen = 0  # sections since the last that nobody falls out of
            for index, (label, statements) in enumerate(sections):
                if label is default:  # Those who matched an earlier case have left, or fall in.
                    later = [matches[each]() for each, _ in sections[index + 1 :]]
                    enters = b.not_(reduce(partial(b.op, "or"), later)) if later else ir.TRUE
                else:
                    enters = matches[label]()
                runs = self._either(runs, enters, fallen) if fallen else enters
                with self._when(runs):
                    for each in statements:
                        self.statement(each)
                    fallen = 0 if b.terminated else fallen + 1

    def _either(self, chain: ir.Value, link: ir.Value, length: int) -> ir.Value:
        """LLVM reads a chain of `or` again at each branch on it, so a sum now and then cuts it."""
        b = self.b
        if length % MOST_NESTED_ARMS:
            return b.op("or", chain, link)
        return b.op("ne", b.op("add", b.resize(chain, ir.I32), b.resize(link, ir.I32)), 0)

    def _case_tests(self, node: tree.Switch) -> dict[tree.Label, Callable[[], ir.Value]]:
        """Evaluate the selector. Gives for each `case` a function that emits its comparison."""
        b, selector = self.b, self._condition(node.value)

        def test(first: ir.Const, more: int) -> ir.Value:
            if more:
                return b.op("ule", b.op("sub", selector, first), more)
            return b.op("eq", selector, first)

        tests: dict[tree.Label, Callable[[], ir.Value]] = {}
        for label, (first, *rest) in groupby(node.cases, key=node.cases.__getitem__):
            if first is not None:
                tests[label] = partial(test, first, len(rest))
        return tests

    def _leave_unless(self, condition: tree.Expression | None, target: ir.Construct) -> None:
        holds = self._condition(condition) if condition else ir.TRUE
        if holds == ir.FALSE:
            self.b.break_(target)
        elif holds != ir.TRUE:
            with self.b.when(self.b.not_(holds)):
                self.b.break_(target)

    def _loop(self, node: tree.Loop) -> None:
        b = self.b
        b.location = node.at.location
        with b.loop() as loop:
            loop.attr = Mark.UNROLL if node.unroll else None
            if node.tests_first:
                self._leave_unless(node.condition, loop)
            if node.has_continue:
                with b.block() as body, self._targets(loop, body):
                    self.statement(node.body)
            else:
                with self._targets(loop):
                    self.statement(node.body)
            if node.step:
                self.statement(node.step)
            if not node.tests_first:
                self._leave_unless(node.condition, loop)

    @contextmanager
    def _targets(self, end: ir.Construct, next: ir.Construct | None = None) -> Iterator[None]:
        """Set what `break` leaves, and what `continue` does."""
        self._breaks.append(end)
        self._continues += [next] if next else []
        yield
        self._breaks.pop()
        if next:
            self._continues.pop()

    def _return(self, node: tree.Return) -> None:
        parts: tuple[ir.Value, ...] = ()
        if node.value and is_aggregate(node.value.type):
            result = memory.pointed_to(self._function.params[0], "private", node.value.type.align)
            self.write(result, node.value)
        elif node.value:
            parts = tuple(self.value(node.value))
        self.b.location = node.at.location
        self.b.break_(self._function.body, parts)

    # Control-flow graphs

    @contextmanager
    def _new_graph(self) -> Iterator[None]:
        b, whole = self.b, ir.Block((), self.b.location)
        b.append(whole)
        outer = b.region, self._graph
        self._graph = [Node(b.location)]
        b.region = self._graph[0].code
        yield
        b.break_(whole)
        structurise(self._graph, whole)
        b.region, self._graph = outer

    def _begin(self, node: Node) -> None:
        """Go on in `node`, which the code so far falls into."""
        self.b.break_(node)
        self._graph.append(node)
        node.location = self.b.location
        self.b.region = node.code

    def _cut(self, node: tree.Statement) -> None:
        """Lower a statement so that each label in it begins a node of the current graph.

        So does what follows a `goto`. It might otherwise end up in a loop that it is no part of,
        and work-items that leave the loop at different times would not meet at its barriers.
        """
        match node:
            case _ if _is_structured(node):
                self.statement(node)
            case tree.Goto() | tree.Loop() if not node.entered:
                self.statement(node)
                self._begin(Node())
            case tree.Label():
                self.b.location = node.at.location
                self._begin(self._labels[node])
            case tree.Compound():
                for each in node.statements:
                    self._cut(each)
            case tree.If():
                self._cut_if(node)
            case tree.Loop():
                self._cut_loop(node)
            case tree.Switch():
                self._cut_switch(node)

    def _cut_if(self, node: tree.If) -> None:
        end = Node()
        for branch in node.branches:
            if len(node.branches) > MOST_NESTED_ARMS and _is_structured(branch.body):
                self._leave_after(branch, end)
                continue
            otherwise = Node()
            self._leave_unless(branch.condition, otherwise)
            self._cut(branch.body)
            self.b.break_(end)
            self._begin(otherwise)
        if node.otherwise:
            self._cut(node.otherwise)
        self._begin(end)

    def _cut_loop(self, node: tree.Loop) -> None:
        start, step, end = Node(), Node(), Node()
        start.attr = Mark.UNROLL if node.unroll else None
        self._begin(start)
        if node.tests_first:
            self._leave_unless(node.condition, end)
        with self._targets(end, step):
            self._cut(node.body)
        self._begin(step)
        if node.step:
            self.statement(node.step)
        if not node.tests_first:
            self._leave_unless(node.condition, end)
        self.b.break_(start)
        self._begin(end)

    def _cut_switch(self, node: tree.Switch) -> None:
        b, end = self.b, Node()
        for label, matches in self._case_tests(node).items():
            with self._when(matches()):
                b.break_(self._labels[label])
        b.break_(self._labels[node.cases[None]] if None in node.cases else end)
        with self._targets(end):
            self._cut(node.body)
        self._begin(end)


def _sections(switch: tree.Switch) -> list[tuple[tree.Label, list[tree.Statement]]]:
    """Each case with the statements up to the next. Empty if the body is not as plain as that."""
    cases = set(switch.cases.values())
    sections: list[tuple[tree.Label, list[tree.Statement]]] = []
    pending = [switch.body]
    while pending:
        node = pending.pop()
        if isinstance(node, tree.Label) and node in cases:
            sections.append((node, []))
        elif isinstance(node, tree.Compound) and node.entered:
            pending += reversed(node.statements)
        elif sections and not node.entered:
            sections[-1][1].append(node)
        else:
            return []
    return sections


def _is_structured(node: tree.Statement) -> bool:
    return not node.entered and not _has_goto(node)


def _has_goto(node: tree.Statement | None) -> bool:
    match node:
        case tree.Compound():
            return any(map(_has_goto, node.statements))
        case tree.If():
            return any(_has_goto(each.body) for each in node.branches) or _has_goto(node.otherwise)
        case tree.Loop() | tree.Switch():
            return _has_goto(node.body)
    return isinstance(node, tree.Goto)


def _table(slot: ir.Slot, initialiser: tree.Initialiser) -> memory.Address | None:
    """The initial value as part of the program, if it is a constant."""
    table = ir.Slot(slot.name, slot.size, slot.align, "constant", slot.location)
    if slot.size > _SPARSEST * len(initialiser.values):
        return None
    try:
        constants.fill(table, initialiser)
    except constants.NotConstantError:
        return None
    return memory.address_of(table)

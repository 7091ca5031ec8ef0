"""The call graph of a linked program, with what each function does through its callees."""

from collections import Counter
from collections.abc import Callable

from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.compiler.ir.attributes import Query
from clpy_runtime.compiler.ir.nodes import PTR, Function, Location, Slot, walk
from clpy_runtime.compiler.ir.opcodes import SUB_GROUP_OPERATIONS, SUB_GROUP_QUERIES


class Node:
    def __init__(self, source: Function) -> None:
        self.source = source
        self.callees: Counter[Node] = Counter()
        self.own_size = 0
        # These cover the callees too.
        self.size = 0
        self.inlined_size = 0  # It leaves out those that are never inlined.
        self.queries: set[Query] = set()
        self.opcodes: set[str] = set()
        self.slots: set[Slot] = set()
        self.spaces: set[str] = set()  # of loads and stores
        self.promoted: Function | None = None  # The inliner keeps the SSA form here.

    @property
    def may_be_inlined(self) -> bool:
        return "cold" not in self.source.hints and "noinline" not in self.source.hints

    @property
    def uses_callers_variables(self) -> bool:
        """Whether it is likely to, since it takes a pointer and reaches no other memory."""
        takes_pointer = any(param.type is PTR for param in self.source.params)
        return takes_pointer and self.spaces <= {"private", "generic"}

    @property
    def is_cold(self) -> bool:
        """Whether it is best compiled for one lane, and called for each in turn."""
        return "cold" in self.source.hints and not self.uses_sub_groups

    @property
    def uses_sub_groups(self) -> bool:
        asks = any(query in SUB_GROUP_QUERIES for query, _ in self.queries)
        return asks or not self.opcodes.isdisjoint(SUB_GROUP_OPERATIONS)

    @property
    def shares_with_group(self) -> bool:
        has_local = any(slot.space == "local" for slot in self.slots)
        return has_local or "barrier" in self.opcodes


class CallGraph:
    """`resolve` finds a function by name, or raises."""

    def __init__(self, resolve: Callable[[str, Location | None], Function]) -> None:
        self._resolve = resolve
        self._nodes: dict[str, Node] = {}
        self._open: set[str] = set()

    def node(self, name: str, location: Location | None = None) -> Node:
        if name in self._open:
            raise error(location, f"'{name}' calls itself, and OpenCL C has no recursion")
        if name not in self._nodes:
            self._open.add(name)
            try:
                self._nodes[name] = self._survey(self._resolve(name, location))
            finally:
                self._open.remove(name)
        return self._nodes[name]

    def _survey(self, function: Function) -> Node:
        node = Node(function)
        for op in walk([function.body]):
            node.own_size += op.opcode not in ("load", "store", "declare") or not isinstance(
                op.args[0], Slot
            )
            node.opcodes.add(op.opcode)
            node.slots.update(arg for arg in op.args if isinstance(arg, Slot))
            if op.opcode in ("load", "store"):
                node.spaces.add(op.attr.space)
            elif op.opcode == "call":
                node.callees[self.node(op.attr, op.location)] += 1
            elif op.opcode == "work_item":
                node.queries.add(op.attr)
        node.size = node.inlined_size = node.own_size
        for callee, calls in node.callees.items():
            node.size += calls * callee.size
            node.inlined_size += calls * callee.inlined_size if callee.may_be_inlined else 0
            node.queries |= callee.queries
            node.opcodes |= callee.opcodes
            node.slots |= callee.slots
            node.spaces |= callee.spaces
        return node


def callers_first(root: Node) -> list[Node]:
    order: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in order:
            for callee in node.callees:
                visit(callee)
            order[node] = None

    visit(root)
    return list(reversed(order))


def error(location: Location | None, message: str) -> BuildError:
    place = f"{location.file}:{location.line}:{location.column}: " if location else ""
    return BuildError(f"{place}error: {message}\n")

"""Turn a control-flow graph into the IR's nested blocks and loops.

`goto`, `switch` and SPIR-V all describe control flow as a graph. Here each `Node` holds ordinary
structured code, and an edge is a "break" whose target is another node, at any depth in that code.

A cycle becomes a `Loop`. One that can be entered at several nodes first gets a single header, which
dispatches on a variable. What remains has no cycles, and is laid out in topological order: a node
with one way in takes the place of that jump, and any other follows a `Block` that its jumps leave.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import (
    I32,
    Access,
    Block,
    Construct,
    Jump,
    Location,
    Loop,
    Region,
    Slot,
    const,
)


class Node(Block):
    """A node of the graph. Its `code` must end with a jump.

    Edges carry no values, and a value defined in one node is not visible in another: use slots.
    `attr` becomes that of the loop that this node heads, if there is one.
    """

    __slots__ = ()

    def __init__(self, location: Location | None = None) -> None:
        super().__init__((), location)
        self.attr: Mark | None = None

    @property
    def code(self) -> Region:
        return self.regions[0]


class _Edge(NamedTuple):
    region: Region  # which ends with `jump`
    jump: Jump
    in_loop: bool


def structurise(nodes: Sequence[Node], whole: Block) -> None:
    """Fill `whole` with the graph, which starts at its first node.

    Jumps to `whole`, or to anything else outside the graph, stay as they are.
    """
    whole.regions[0][:] = _arrange(nodes, whole)


def _arrange(nodes: Sequence[Node], whole: Block) -> Region:
    members: dict[Construct, Node] = {node: node for node in nodes}
    edges = {node: [e for e in _edges(node.code) if e.jump.target in members] for node in nodes}
    successors = {node: [members[edge.jump.target] for edge in edges[node]] for node in nodes}
    components = _components(nodes[0], successors)
    position: dict[Construct, int] = {
        node: index for index, component in enumerate(components) for node in component
    }
    incoming: dict[Construct, list[tuple[Node, _Edge]]] = {node: [] for node in position}
    for component in components:
        for node in component:
            for edge in edges[node]:
                incoming[edge.jump.target].append((node, edge))

    # Headers come first, since they add code to the regions that jump to them.
    cycles = {
        index: _with_header(component, incoming)
        for index, component in enumerate(components)
        if len(component) > 1 or component[0] in successors[component[0]]
    }
    for index, cycle in cycles.items():
        position[cycle[0]] = index
    units = [component[0] for component in components]
    for index, cycle in cycles.items():
        units[index] = _make_loop(cycle, position, whole)
    return _lay_out(units, position)


def _edges(region: Region, in_loop: bool = False) -> Iterator[_Edge]:
    pending = [(region, in_loop)]
    while pending:
        region, in_loop = pending.pop()
        for op in region:
            if isinstance(op, Construct):
                pending += [(inner, in_loop or isinstance(op, Loop)) for inner in op.regions]
            elif isinstance(op, Jump) and isinstance(op.target, Node):
                yield _Edge(region, op, in_loop)


def _components(entry: Node, successors: dict[Node, list[Node]]) -> list[list[Node]]:
    """The strongly connected components that `entry` reaches, in topological order (Kosaraju)."""
    finished: list[Node] = []
    predecessors: dict[Node, list[Node]] = {entry: []}
    path = [(entry, iter(successors[entry]))]
    while path:
        node, rest = path[-1]
        following = next(rest, None)
        if following is None:
            finished.append(path.pop()[0])
            continue
        if following not in predecessors:
            path.append((following, iter(successors[following])))
        predecessors.setdefault(following, []).append(node)

    components = []
    placed: set[Node] = set()
    for root in reversed(finished):
        if root not in placed:
            component = [root]
            placed.add(root)
            for node in component:
                for earlier in predecessors[node]:
                    if earlier not in placed:
                        placed.add(earlier)
                        component.append(earlier)
            components.append(component)
    return components


def _with_header(
    cycle: list[Node], incoming: dict[Construct, list[tuple[Node, _Edge]]]
) -> list[Node]:
    """The cycle's nodes, led by the only one that is entered from outside."""
    inside = set(cycle)
    entries = [node for node in cycle if any(source not in inside for source, _ in incoming[node])]
    if len(entries) <= 1:
        return cycle  # a component starts with the node at which the search entered it
    header = Node(cycle[0].location)
    selector, access = Slot("entry", I32.size, I32.size), Access("private", I32.size)
    b = Builder()
    b.location = header.location
    for number, entry in enumerate(entries):
        for _, edge in incoming[entry]:
            b.region = edge.region
            b.region.pop()
            b.store(selector, [const(I32, number)], access)
            b.break_(header)
    b.region = header.code
    (selected,) = b.load(selector, I32, access)
    for number, entry in enumerate(entries[:-1]):
        with b.when(b.op("eq", selected, number)):
            b.break_(entry)
    b.break_(entries[-1])
    return [header, *cycle]


def _make_loop(cycle: list[Node], position: dict[Construct, int], whole: Block) -> Node:
    """One node that holds the cycle as a loop. The loop ends where its nearest exit leads."""
    header = cycle[0]
    loop = Loop(location=header.location)
    loop.attr = header.attr
    jumps = [edge.jump for node in cycle for edge in _edges(node.code)]
    exits = [jump.target for jump in jumps if position.get(jump.target, 0) > position[header]]
    nearest = min(exits, key=position.__getitem__, default=whole)
    for jump in jumps:
        if jump.target is header:
            jump.opcode, jump.target = "continue", loop
        elif jump.target is nearest:
            jump.target = loop
    loop.regions[0][:] = _arrange(cycle, whole)
    unit = Node(header.location)
    unit.code.extend([loop, Jump("break", nearest, (), header.location)])
    return unit


def _lay_out(units: list[Node], position: dict[Construct, int]) -> Region:
    """Order units that only jump forwards. `position` gives the unit that each target begins."""
    incoming: list[list[tuple[int, _Edge]]] = [[] for _ in units]
    for index, unit in enumerate(units):
        for edge in _edges(unit.code):
            if edge.jump.target in position:
                incoming[position[edge.jump.target]].append((index, edge))

    moved = [len(edges) == 1 and not edges[0][1].in_loop for edges in incoming]
    for index in reversed(range(len(units))):
        if moved[index]:
            incoming[index][0][1].region[-1:] = units[index].code

    code = list(units[0].code)
    home = [0] * len(units)  # the unit into whose code each has been moved
    starts = [(0, 0)]  # (first unit, offset in `code`) of each stretch that a block could wrap
    for index, unit in enumerate(units[1:], start=1):
        earliest = min(home[source] for source, _ in incoming[index])
        home[index] = earliest if moved[index] else index
        if moved[index]:
            continue
        while starts[-1][0] > earliest:
            starts.pop()
        offset = starts[-1][1]
        block = Block((), unit.location)
        block.regions[0][:] = code[offset:]
        code[offset:] = [block, *unit.code]
        starts.append((index, offset + 1))
        for _, edge in incoming[index]:
            edge.jump.target = block
    return code

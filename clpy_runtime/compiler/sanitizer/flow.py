"""Which shared objects each access of a kernel may reach, and whether data decides where.

Pointers and indices are followed through the whole kernel at once, with no regard for order. That
can only make an access seem to reach more.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.compiler.ir.match import access_size
from clpy_runtime.compiler.ir.nodes import (
    PTR,
    Construct,
    Function,
    Jump,
    Loop,
    Op,
    Slot,
    Value,
    walk,
)
from clpy_runtime.compiler.sanitizer.instrument import action_of
from clpy_runtime.compiler.sanitizer.records import ANYTHING, FIRST_ARGUMENT, LARGEST_GRANULE

SHARED_SPACES = {"local": ["local"], "global": ["global"], "generic": ["local", "global"]}
_DATA = -1  # Among the numbers of the objects that a value comes from, it stands for loaded data.


class Flow:
    def __init__(
        self, kernel: KernelInfo, functions: Mapping[str, Function], numbers: Mapping[Slot, int]
    ) -> None:
        """`numbers` are those of the shared variables."""
        self._functions = functions
        self.writes: list[Op] = []
        self.reads: list[Op] = []
        self.spaces = {ANYTHING: "global"}  # of the objects, by number
        self._edges: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._sources: defaultdict[Hashable, set[int]] = defaultdict(set)
        opaque: list[Value] = []
        for function in functions.values():
            pointers = PrivatePointers(function)
            for op in walk([function.body]):
                opaque += self._connect(op, pointers)
        for value in opaque:
            self._spread(value, ANYTHING if value.type is PTR else _DATA)
        params = iter(functions[kernel.name].params)
        for number, arg in enumerate(kernel.args, FIRST_ARGUMENT):
            param, *_ = (next(params) for _ in range(arg.components))
            if arg.kind in ("buffer", "local"):
                self.spaces[number] = "local" if arg.kind == "local" else "global"
                self._spread(param, number)
        for slot, number in numbers.items():
            self.spaces[number] = "local" if slot.space == "local" else "global"
            self._spread(slot, number)

    def reach(self, access: Op) -> set[int]:
        """The numbers of the objects. ANYTHING is one of them if the pointer may be to any."""
        spaces, own = SHARED_SPACES[access.attr.space], self._sources[access.args[0]] - {_DATA}
        if ANYTHING in own or (not own and access.attr.space != "generic"):
            return {number for number, space in self.spaces.items() if space in spaces}
        return own

    def writes_through(self, number: int) -> list[Op]:
        """Those whose pointer is known to come from that object."""
        return [each for each in self.writes if number in self._sources[each.args[0]]]

    def depends_on_data(self, access: Op) -> bool:
        return _DATA in self._sources[access.args[0]]

    @cached_property
    def granules(self) -> dict[int, int]:
        """For each object that may be written: every write covers whole pieces of this size."""
        granules: dict[int, int] = {}
        for write in self.writes:
            size = access_size(write)
            for number in self.reach(write):
                so_far = granules.get(number, LARGEST_GRANULE)
                granules[number] = min(so_far, write.attr.align, size & -size)
        return granules

    def _spread(self, start: Hashable, source: int) -> None:
        pending = [start]
        while pending:
            node = pending.pop()
            is_number = isinstance(node, Value) and node.type is not PTR
            if source not in self._sources[node] and (source == _DATA or not is_number):
                self._sources[node].add(source)
                pending += self._edges[node]

    def _connect(self, op: Op, pointers: PrivatePointers) -> Sequence[Value]:
        """Returns the values whose sources can't be seen."""
        if isinstance(op, Jump | Loop):
            self._pair(op.args, op.receivers if isinstance(op, Jump) else op.params)
        elif op.opcode == "call" and (callee := self._functions.get(op.attr)):
            self._pair(op.args, callee.params)
            self._pair(callee.body.results, op.results)
        elif op.opcode in ("load", "store", "atomic"):
            return self._access(op, pointers)
        elif not isinstance(op, Construct):
            for arg in op.args:
                self._edges[arg] += op.results
            if op.opcode in ("bitcast", "call"):
                return [each for each in op.results if each.type is PTR]
        return ()

    def _access(self, op: Op, pointers: PrivatePointers) -> Sequence[Value]:
        place = pointers.places.get(op.args[0])
        if not place:
            if op.attr.space in SHARED_SPACES:
                (self.reads if action_of(op) == "read" else self.writes).append(op)
            # A kernel's struct argument is no more data than its scalars are.
            is_uniform = op.attr.space == "constant" and op.attr.align == 1
            return [each for each in op.results if each.type is PTR or not is_uniform]
        contents = "contents", place.slot
        for stored in op.args[1:]:
            self._edges[stored].append(contents)
        self._edges[contents] += op.results
        is_hidden = place.slot in pointers.escaped or place.slot.size != access_size(op)
        return [each for each in op.results if each.type is PTR and is_hidden]

    def _pair(self, givers: Sequence[Value], takers: Sequence[Value]) -> None:
        for giver, taker in zip(givers, takers, strict=True):
            self._edges[giver].append(taker)

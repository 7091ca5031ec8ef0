"""Turn private memory into SSA values.

    store @x, 1; if (c) store @x, 2; %y = load @x        →        %y = select c, 2, 1

A slot qualifies if it doesn't escape and every access to it is at a constant offset. It is cut
into cells at the edges of those accesses. While the function is copied, each cell has a current
value; a construct that changes the cell gets a result for it, and a loop a parameter as well.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.ir.match import elements, types_of
from clpy_runtime.compiler.ir.nodes import (
    INT_TYPES,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Slot,
    Type,
    Value,
)
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_MOST_CELLS = 256  # a bigger array would only be spilled again


def promote_private_memory(function: Function, context: PassContext) -> Function | None:
    return promote(function) if context.structure.private_slots else None


def promote(function: Function) -> Function:
    return prune(_Promoter(function).rewrite(function))


class _Cell:
    __slots__ = ("type", "value")

    def __init__(self, type: Type) -> None:
        self.type = type
        self.value: Value = Const(type, 0)


class _Promoter(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.pointers = PrivatePointers(function)
        self.cells: dict[Slot, dict[int, _Cell]] = {}
        self.slot_of: dict[Op, Slot] = {}
        for slot, uses in self.pointers.uses.items():
            if slot not in self.pointers.escaped and (cells := self._cut(uses)) is not None:
                self.cells[slot] = cells
                self.slot_of.update(dict.fromkeys(uses, slot))
        self.changes: dict[Construct, list[_Cell]] = {}
        self.on_entry: dict[If, list[Value]] = {}
        self._find_changes(function.body, Counter())
        self.changes[function.body] = []

    def _cut(self, uses: list[Op]) -> dict[int, _Cell] | None:
        """Cells by their offsets, or None if the slot has to stay in memory."""
        types: dict[tuple[int, int], Type] = {}
        for op in uses:
            start = self.pointers.places[op.args[0]].start
            if start is None:
                return None
            for element in elements(op):
                types.setdefault((start, start + element.type.size), element.type)
                start += element.type.size
        covered = {byte for span in types for byte in range(*span)}
        cells = {}
        for start, end in pairwise(sorted({edge for span in types for edge in span})):
            if start in covered:
                type = types.get((start, end)) or INT_TYPES.get(8 * (end - start))
                if type is None:
                    return None
                cells[start] = _Cell(type)
        return cells if len(cells) <= _MOST_CELLS else None

    def _spans(self, op: Op) -> Iterator[list[_Cell]]:
        """For each element that `op` loads or stores, the cells that make it up."""
        slot, position = self.pointers.places[op.args[0]]
        assert position is not None
        for element in elements(op):
            end, span = position + element.type.size, []
            while position < end:
                span.append(self.cells[slot][position])
                position += span[-1].type.size
            yield span

    def _find_changes(self, construct: Construct, seen: Counter[Slot]) -> dict[_Cell, None]:
        """The cells that a construct stores to, less those that live and die inside it."""
        changed: dict[_Cell, None] = {}
        for region in construct.regions:
            declared = []
            for op in region:
                if isinstance(op, Construct):
                    changed.update(self._find_changes(op, seen))
                elif slot := self.slot_of.get(op):
                    if op.opcode == "store":
                        changed.update((cell, None) for span in self._spans(op) for cell in span)
                    elif op.opcode == "declare":
                        changed.update(dict.fromkeys(self.cells[slot].values()))
                        declared += [] if seen[slot] else [slot]
                    seen[slot] += 1
            for slot in declared:
                if seen[slot] == len(self.pointers.uses[slot]):
                    for cell in self.cells[slot].values():
                        del changed[cell]
        self.changes[construct] = list(changed)
        return changed

    def copy_effect(self, op: Op) -> None:
        slot = self.slot_of.get(op)
        if slot is None:
            super().copy_effect(op)
        elif op.opcode == "declare":
            for cell in self.cells[slot].values():
                cell.value = Const(cell.type, 0)
        else:
            for element, span in zip(elements(op), self._spans(op), strict=True):
                if op.opcode == "load":
                    self.values[element] = self._join(span, element.type)
                else:
                    self._split(self.value(element), span)

    def _join(self, span: list[_Cell], type: Type) -> Value:
        if len(span) == 1 and span[0].type is type:
            return span[0].value
        word = INT_TYPES[type.bits]
        joined: Value = Const(word, 0)
        shift = 0
        for cell in span:
            piece = self.resize(self.cast("bitcast", cell.value, INT_TYPES[cell.type.bits]), word)
            joined = self.op("or", joined, self.op("shl", piece, shift))
            shift += cell.type.bits
        return self.cast("bitcast", joined, type)

    def _split(self, value: Value, span: list[_Cell]) -> None:
        if len(span) == 1 and span[0].type is value.type:
            span[0].value = value
            return
        word = self.cast("bitcast", value, INT_TYPES[value.type.bits])
        shift = 0
        for cell in span:
            piece = self.resize(self.op("lshr", word, shift), INT_TYPES[cell.type.bits])
            cell.value = self.cast("bitcast", piece, cell.type)
            shift += cell.type.bits

    def copy_arm(self, old: If, index: int) -> None:
        if index == 0:
            self.on_entry[old] = [cell.value for cell in self.changes[old]]
        else:
            self.receive(old, (), self.on_entry.pop(old))
        super().copy_arm(old, index)

    def carried(self, old: Construct, olds: Sequence[Value]) -> list[Type]:
        return types_of(olds) + [cell.type for cell in self.changes[old]]

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        return self.all(op.args) + [cell.value for cell in self.changes[target]]

    def receive(self, old: Construct, olds: Sequence[Value], news: Sequence[Value]) -> None:
        self.bind(olds, news[: len(olds)])
        for cell, value in zip(self.changes[old], news[len(olds) :], strict=True):
            cell.value = value

"""Give every lane its own copy of the private memory that is left after promotion.

    float a[8]; ... a[j] ...        →        float a[8][lanes]; ... a[j][lane] ...

If all the accesses to a slot are in sight and have one size, the copies are interleaved like that,
so a uniform index makes a plain vector access. Otherwise the copies follow each other, since the
program may treat its own as a run of bytes.
"""

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.contract.abi import round_up
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import elements
from clpy_runtime.compiler.ir.nodes import I32, I64, Function, Op, Slot, Value
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_VECTOR_ALIGNMENT = 64


def lay_out_private_memory(function: Function, context: PassContext) -> Function | None:
    pointers = context.private_pointers
    return _Layout(pointers, context.schedule.lanes).rewrite(function) if pointers.uses else None


def interleaved_size(pointers: PrivatePointers, slot: Slot) -> int:
    """The size of the elements by which a slot can be interleaved, or 0."""
    accesses = [op for op in pointers.uses[slot] if op.opcode != "declare"]
    sizes = {elements(op)[0].type.size for op in accesses}
    if slot in pointers.escaped or len(sizes) != 1:
        return 0
    size = sizes.pop()
    return size if slot.size % size == 0 and all(op.attr.align >= size for op in accesses) else 0


class _Layout(Rewriter):
    def __init__(self, pointers: PrivatePointers, width: int) -> None:
        super().__init__()
        self.places = pointers.places
        self.width = width
        self.grains = {slot: interleaved_size(pointers, slot) for slot in pointers.uses}
        self.frames: dict[Slot, Slot] = {}

    def value(self, old: Value) -> Value:
        if isinstance(old, Slot) and old.space == "private":
            return self._own_copy(old, self._frame(old, self.width))
        return super().value(old)

    def _frame(self, slot: Slot, copies: int) -> Slot:
        if slot not in self.frames:
            align = max(slot.align, _VECTOR_ALIGNMENT)
            self.frames[slot] = Slot(slot.name, _pitch(slot) * copies, align, "frame")
        return self.frames[slot]

    def _own_copy(self, slot: Slot, start: Value) -> Value:
        if self.width == 1:
            return start
        lane = self.pure("zext", (self.pure("lane", (), I32),), I64, Mark.NEVER_WRAPS)
        return self.offset(start, lane, self.grains[slot] or _pitch(slot))

    def copy(self, op: Op) -> None:
        place = self.places.get(op.args[0]) if op.args else None
        self.location = op.location
        if place is None:
            super().copy(op)
        elif op.opcode == "item_slot":
            slot = place.slot
            start = self.offset(self._frame(slot, op.attr), self.value(op.args[1]), _pitch(slot))
            self.bind(op.results, [self._own_copy(slot, start)])
        elif op.opcode == "declare":
            pass
        elif not self.grains[place.slot]:
            super().copy(op)
        elif op.opcode == "offset":
            pointer, index = self.all(op.args)
            self.bind(op.results, [self.offset(pointer, index, op.attr * self.width)])
        else:
            self._copy_interleaved(op, self.grains[place.slot])

    def _copy_interleaved(self, op: Op, grain: int) -> None:
        access = op.attr._replace(space="frame", align=grain, disjoint=True, volatile=False)
        for index, element in enumerate(elements(op)):
            pointer = self.offset(self.value(op.args[0]), index, grain * self.width)
            if op.opcode == "load":
                self.bind([element], self.load(pointer, element.type, access))
            else:
                self.store(pointer, [self.value(element)], access)


def _pitch(slot: Slot) -> int:
    return round_up(slot.size, slot.align)

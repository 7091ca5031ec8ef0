"""Follow the pointers into a function's private slots."""

from collections import defaultdict
from typing import NamedTuple

from clpy_runtime.compiler.ir.nodes import Const, Function, Op, Slot, Value, walk


class Place(NamedTuple):
    slot: Slot
    start: int | None  # None if it is known only at run time


class PrivatePointers:
    """Where each derived pointer points, who uses each slot, and which slots are out of sight.

    A slot escapes if a pointer into it is used as anything but an address.
    """

    def __init__(self, function: Function) -> None:
        self.places: dict[Value, Place] = {}
        self.uses: defaultdict[Slot, list[Op]] = defaultdict(list)  # loads, stores and declares
        self.escaped: set[Slot] = set()
        for op in walk([function.body]):
            for position, arg in enumerate(op.args):
                if isinstance(arg, Slot) and arg.space == "private":
                    self.places[arg] = Place(arg, 0)
                if not isinstance(arg, Const) and (place := self.places.get(arg)):
                    self._use(op, position, place)

    def _use(self, op: Op, position: int, place: Place) -> None:
        slot, start = place
        uses = self.uses[slot]
        if op.opcode == "offset":
            index = op.args[1]
            if start is not None and isinstance(index, Const):
                self.places[op.results[0]] = Place(slot, start + index.signed * op.attr)
            else:
                self.places[op.results[0]] = Place(slot, None)
        elif op.opcode == "item_slot":
            self.places[op.results[0]] = Place(slot, None)
        elif op.opcode in ("load", "store", "declare") and position == 0:
            uses.append(op)
        else:
            self.escaped.add(slot)

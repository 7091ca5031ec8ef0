"""Split a `local` array of vectors or structs into one array for each member.

    local float2 t[64];                local float x[64], y[64];
    t[id] = (float2)(a, b);      →     x[id] = a; y[id] = b;

Lanes hold each member in a register of its own, so they would otherwise transpose at every access.
That is valid if the array's address serves only to load and store members of one size, and every
index that is not a constant counts whole elements.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.ir.match import elements, is_plain_access, number
from clpy_runtime.compiler.ir.nodes import Function, Op, Slot, Value
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_MOST_PLANES = 16
_LINE = 64
_GATHER_OVER_TRANSPOSITION = 4  # in what they cost


class _Place(NamedTuple):
    """An address in the array: a constant number of bytes, and indices with their scales."""

    start: int = 0
    indices: tuple[tuple[Value, int], ...] = ()


class _Split(NamedTuple):
    planes: list[Slot]
    member_size: int
    places: dict[Op, _Place]


def split_local_arrays(function: Function, context: PassContext) -> Function | None:
    if context.schedule.lanes == 1:
        return None
    slots = (each for each in context.structure.users if isinstance(each, Slot))
    splits = [_plan(slot, context) for slot in slots if slot.space == "local"]
    by_access = {access: split for split in splits if split for access in split.places}
    return prune(_Splitter(by_access).rewrite(function)) if by_access else None


def _plan(slot: Slot, context: PassContext) -> _Split | None:
    places = {}
    for user, pointer, place in _uses(slot, _Place(), context.structure):
        if not is_plain_access(user) or pointer in user.args[1:]:
            return None
        places[user] = place
    sizes = {value.type.size for access in places for value in elements(access)}
    element = math.gcd(*(scale for place in places.values() for _, scale in place.indices))
    if len(sizes) != 1 or element % (member := min(sizes)):
        return None
    count = element // member
    if not 1 < count <= _MOST_PLANES or any(place.start % member for place in places.values()):
        return None
    if sum(_gain(access, element, context) for access in places) <= 0:
        return None
    # The spare line keeps the planes from competing for the same sets of the cache.
    size = -(-slot.size // element) * member + _LINE
    planes = [Slot(slot.name, size, _LINE, "local", slot.location) for _ in range(count)]
    return _Split(planes, member, places)


def _uses(
    pointer: Value, place: _Place, structure: Structure
) -> Iterator[tuple[Op, Value, _Place]]:
    for user in structure.users.get(pointer, ()):
        if user.opcode != "offset":
            yield user, pointer, place
        elif (constant := number(user.args[1])) is not None:
            moved = place._replace(start=place.start + constant * user.attr)
            yield from _uses(user.results[0], moved, structure)
        else:
            moved = place._replace(indices=(*place.indices, (user.args[1], user.attr)))
            yield from _uses(user.results[0], moved, structure)


def _gain(access: Op, element: int, context: PassContext) -> int:
    """Neighbours are spared a transposition. A gather becomes one for each member.

    That goes for single members too, since `coalesce` would have joined them.
    """
    step, count = context.lane_steps.step(access.args[0]), len(elements(access))
    weight = 1 << 2 * context.structure.loop_depth(access)
    if isinstance(step, int) and abs(step) <= element:
        return weight * count if step else 0
    return -_GATHER_OVER_TRANSPOSITION * weight * count


class _Splitter(Rewriter):
    def __init__(self, splits: dict[Op, _Split]) -> None:
        super().__init__()
        self.splits = splits

    def copy_effect(self, op: Op) -> None:
        if op not in self.splits:
            super().copy_effect(op)
            return
        planes, size, places = self.splits[op]
        start, indices = places[op]
        access = op.attr._replace(align=min(op.attr.align, size))
        for position, value in enumerate(elements(op), start // size):
            row, member = divmod(position, len(planes))
            pointer: Value = planes[member]
            for index, scale in indices:
                pointer = self.offset(pointer, self.value(index), scale // len(planes))
            pointer = self.offset(pointer, row, size)
            if op.opcode == "load":
                self.bind([value], self.load(pointer, value.type, access))
            else:
                self.store(pointer, [self.value(value)], access)

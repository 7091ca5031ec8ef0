"""Memory in which each work-item owns a few elements, and reaches them through several pointers."""

from ..scalars import UCHAR
from .memory import scalar
from .terms import constant

_SUB_BUFFER_ALIGNMENT = 128


class Owned:
    """With probability `aliasing`, several arguments of the kernel are the same memory."""

    def __init__(self, k, element, slots, *, aliasing=0.0, space="global", adjacent=0.7):
        self.k, self.slots = k, slots
        self.views = [k.buffer(element, space)]
        self.memory = memory = self.views[0].memory
        self.owner = k.ids["place"] if space == "local" else k.owner()
        self.owner = k.let(self.owner) if k.chance(0.5) else self.owner
        self.is_adjacent = k.chance(adjacent)
        self.pitch = (
            k.number(slots, 0.85) if self.is_adjacent else k.number(k.ends(self.owner)[1] + 1)
        )
        self.start = 0  # in bytes: where the last sub-buffer begins
        while space == "global" and len(self.views) < 3 and k.chance(aliasing):
            if _SUB_BUFFER_ALIGNMENT % memory.element.size == 0 and k.chance(0.4):
                self.start += _SUB_BUFFER_ALIGNMENT
            is_whole = not any(member.type.is_float for member in memory.element.members)
            as_bytes = is_whole and k.chance(0.15)
            self.views.append(k.view(memory, scalar(UCHAR) if as_bytes else None, self.start))

    def place(self, slot, view=None):
        """A pointer, and the index at which it finds this work-item's element number `slot`."""
        k, size = self.k, self.memory.element.size
        view = view or k.pick(*self.views)
        slot = constant(slot) if isinstance(slot, int) else k.below(slot, self.slots)
        index = self.owner
        if self.slots > 1:
            index = index * self.pitch + slot if self.is_adjacent else slot * self.pitch + index
        if view.origin != self.start:
            index += (self.start - view.origin) // size
        if view.element.size != size:
            index = index * size + k.random.randrange(size)
        return view, index

    def any_place(self):
        return self.place(self.k.random.randrange(self.slots))

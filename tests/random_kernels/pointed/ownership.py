"""Memory in which each work-item owns a few elements, and reaches them through several pointers."""

from ..scalars import UCHAR
from ..source import line
from .memory import scalar
from .terms import binary, constant

_SUB_BUFFER_ALIGNMENT = 128


def disguised(k, view):
    """A variable that points where `view` does, by a way that alias analysis may not follow."""
    name, named = k.name("p"), f"{k.pointee(view)} *"
    type = f"{view.element.name} *" if k.chance(0.25) else named  # in the generic address space
    pointer, value = f"({named}){view.name}", None

    def rival():
        return f"({named}){k.buffer(view.element, view.memory.space).name}"

    match k.random.randrange(6):
        case 0:
            truth = k.pick(k.number(1, 0), binary(k.item, "<", k.number(k.launch.items, 0)))
            value = f"{truth} ? {pointer} : {rival()}"
        case 1:
            value = f"({named})((ulong){view.name} + {k.number(0)})"
        case 2:
            same = k.helper(named, [f"{named}p"], [line("return p;")], stays_call=1)
            value = f"{same}({pointer})"
        case 3:
            k.emit(f"{named}{name}s[2] = {{{rival()}, {pointer}}};")
            value = f"{name}s[{k.number(1, 0.2)}]"
        case 4:  # Two pointers change places an odd number of times.
            k.emit(f"{named}{name}a = {rival()}, *{name}b = {pointer};")
            swap = f"{named}t = {name}a; {name}a = {name}b; {name}b = t;"
            k.emit(f"for (int n = 0; n < {k.number(k.pick(1, 3), 0)}; n++) {{ {swap} }}")
            value = f"{name}a"
    k.emit(f"{type}{name} = {value or f'{pointer} + {k.number(0, 0)}'};")
    return view._replace(name=name)


class Owned:
    """With probability `aliasing`, several arguments of the kernel are the same memory, and there
    may be a pointer variable too."""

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

        if k.chance(aliasing / 2):
            self.views.append(disguised(k, k.pick(*self.views)))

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

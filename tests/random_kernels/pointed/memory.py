"""The memory of a pointed kernel: what it holds, how far it reaches, and who touches each byte."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..scalars import Type
from ..source import dialects
from .terms import require

_GROUP_APART = 1 << 24  # each work-group's local memory is counted at addresses of its own
_ITEM_BITS = 16


class Member(NamedTuple):
    suffix: str  # what selects it from an element
    type: Type
    offset: int


class Element(NamedTuple):
    name: str
    size: int
    members: tuple[Member, ...]

    @property
    def type(self):
        return self.members[0].type


def scalar(type):
    return Element(type.name, type.bits // 8, (Member("", type, 0),))


def component(index):
    return dialects(f".s{index:x}", f"[{index}]")


def vector(type, length):
    size = type.bits // 8
    members = tuple(Member(component(n), type, n * size) for n in range(length))
    return Element(f"{type.name}{length}", size * length, members)


def struct(name, types):
    """The element, and its definition."""
    layout = np.dtype([(f"m{n}", type.dtype) for n, type in enumerate(types)], align=True)
    fields = list(zip(layout.names, types, strict=True))
    members = tuple(Member(f".{each}", type, layout.fields[each][1]) for each, type in fields)
    inside = " ".join(f"{type.name} {each};" for each, type in fields)
    return Element(name, layout.itemsize, members), f"typedef struct {{ {inside} }} {name};"


def _distinct(numbers):
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=-1) != 0]


@dataclass(eq=False)
class Memory:
    """A buffer, or a local array. It is as long as the accesses that the kernel really makes."""

    name: str
    element: Element
    space: str = "global"
    known: np.ndarray | None = None  # contents that the generator relies on
    end: int = 1
    is_written: bool = False
    # Since the last barrier: arrays of addresses, each with its work-item in the low bits.
    touches: list[np.ndarray] = field(default_factory=list)
    writes: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    defined: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @property
    def length(self):
        return -(-self.end // self.element.size)

    def access(self, starts, size, items, groups, mode):
        """Each of `items` reads ("r") or writes ("w") `size` bytes, or does both ("rw")."""
        self.end = max(self.end, starts.max(initial=-size) + size)
        if self.space == "local":
            starts = starts + groups * _GROUP_APART
        touches = ((starts[:, None] + np.arange(size)) << _ITEM_BITS | items[:, None]).ravel()
        self.touches.append(touches)
        if self.space == "local" and "r" in mode:
            require(np.isin(touches >> _ITEM_BITS, self.defined, kind="sort"))
        if "w" in mode:
            self.is_written = True
            self.writes = _distinct(np.append(self.writes, touches >> _ITEM_BITS))
            self.defined = np.append(self.defined, self.writes)
        if len(self.writes):
            addresses = _distinct(np.concatenate(self.touches)) >> _ITEM_BITS
            shared = addresses[1:][np.diff(addresses) == 0]
            require(~np.isin(shared, self.writes, kind="sort"))

    def pass_barrier(self):
        """Only for memory of which each team that meets at the barrier has a part of its own."""
        self.touches, self.writes = [], self.writes[:0]

    def contents(self, numbers):
        """Random bits, but floats are small whole numbers, so that their arithmetic is exact."""
        if self.known is not None:
            return self.known[: self.length].copy()
        data = numbers.integers(0, 256, (self.length, self.element.size), np.uint8)
        for _, type, offset in self.element.members:
            if type.is_float:
                floats = numbers.integers(0, 32, (self.length, 1)).astype(type.dtype)
                data[:, offset : offset + type.bits // 8] = floats.view(np.uint8)
        is_mixed = len({member.type for member in self.element.members}) > 1
        return data.ravel() if is_mixed else data.ravel().view(self.element.type.dtype)


class View(NamedTuple):
    """A pointer into a memory. Where several share one, they are aliases."""

    name: str
    memory: Memory
    element: Element
    origin: int = 0  # in bytes

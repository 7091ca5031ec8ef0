"""Memory objects. The device is the host's own CPU, so each is just an address and a size.

Nothing is ever copied to or from "the device": a map returns the address, a sub-buffer is an offset
into its parent, and with CL_MEM_USE_HOST_PTR kernels work in the application's own memory.
"""

from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import Size3
from clpy_runtime.core.address_map import AddressMap
from clpy_runtime.core.constants import CL_MEM_OBJECT_BUFFER
from clpy_runtime.core.context import Context, Leased
from clpy_runtime.core.objects import count_of
from clpy_runtime.core.svm import Allocation


class Storage(NamedTuple):
    address: int
    owner: object  # keeps the address valid; None if that is up to a C program


class Box(NamedTuple):
    """Rows and slices of bytes, somewhere in memory."""

    address: int
    size: Size3  # bytes in a row, rows, slices
    row_pitch: int
    slice_pitch: int

    @property
    def end(self) -> int:
        width, rows, slices = self.size
        return self.address + (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width

    @property
    def span(self) -> int:
        return self.end - self.address

    @property
    def has_gaps(self) -> bool:
        width, rows, slices = self.size
        return self.span > width * rows * slices

    def overlaps(self, other: "Box") -> bool:
        if self.address >= other.end or other.address >= self.end:
            return False
        _, rows, slices = self.size
        if rows * slices > other.size[1] * other.size[2]:
            return other.overlaps(self)
        return any(
            other._touches(self.address + z * self.slice_pitch + y * self.row_pitch, self.size[0])
            for z in range(slices)
            for y in range(rows)
        )

    def _touches(self, start: int, length: int) -> bool:
        """Only the last row that starts before the range's end can decide that."""
        width, rows, slices = self.size
        last = start + length - 1 - self.address
        if last < 0:
            return False
        z = min(last // self.slice_pitch, slices - 1)
        y = min((last - z * self.slice_pitch) // self.row_pitch, rows - 1)
        return self.address + z * self.slice_pitch + y * self.row_pitch + width > start


def line(address: int, size: int) -> Box:
    size = int(size)  # a narrow NumPy integer would overflow when added to an address
    return Box(address, (size, 1, 1), size, size)


def allocate(size: int) -> Storage:
    memory = engine.Memory(size)
    return Storage(memory.address, memory)


def copy_now(target: Box, source: Box) -> None:
    """Copy on the calling thread, to fill an object that no command can be using yet."""
    width, rows, slices = target.size
    if all((box.row_pitch, box.slice_pitch) == (width, width * rows) for box in (target, source)):
        width, rows, slices = width * rows * slices, 1, 1
    to = engine.view(target.address, target.span)
    given = engine.view(source.address, source.span)
    for z in range(slices):
        for y in range(rows):
            at = z * target.slice_pitch + y * target.row_pitch
            start = z * source.slice_pitch + y * source.row_pitch
            to[at : at + width] = given[start : start + width]


class MappedBox:
    """One map of a memory object. Two maps of the same bytes are different objects."""

    __slots__ = ("box", "for_reading", "for_writing")

    def __init__(self, box: Box, for_writing: bool, for_reading: bool = True) -> None:
        self.box = box
        self.for_reading = for_reading
        self.for_writing = for_writing


class Maps:
    """The live maps of one memory object. Those for writing never overlap."""

    def __init__(self) -> None:
        self._all: dict[MappedBox, None] = {}
        self._by_start: dict[tuple[int, bool], OrderedDict[MappedBox, None]] = {}
        self._written_lines: AddressMap[MappedBox] = AddressMap()
        self._written_boxes: dict[MappedBox, None] = {}  # their rows may interleave

    def __len__(self) -> int:
        return len(self._all)

    def __iter__(self) -> Iterator[MappedBox]:
        return iter(self._all.copy())

    def __contains__(self, mapped: object) -> bool:
        return mapped in self._all

    def add(self, mapped: MappedBox) -> None:
        box = mapped.box
        self._all[mapped] = None
        self._by_start.setdefault((box.address, mapped.for_writing), OrderedDict())[mapped] = None
        if mapped.for_writing and box.has_gaps:
            self._written_boxes[mapped] = None
        elif mapped.for_writing:
            self._written_lines.add(box.address, box.span, mapped)

    def remove(self, mapped: MappedBox) -> None:
        box = mapped.box
        del self._all[mapped]
        key = box.address, mapped.for_writing
        twins = self._by_start[key]
        del twins[mapped]
        if not twins:
            del self._by_start[key]
        if mapped.for_writing and box.has_gaps:
            del self._written_boxes[mapped]
        elif mapped.for_writing:
            self._written_lines.discard(box.address, box.span)

    def starting_at(self, address: int) -> MappedBox | None:
        """Of several, one for writing: once that has ended, no later map is refused."""
        twins = self._by_start.get((address, True)) or self._by_start.get((address, False))
        return next(iter(twins)) if twins else None

    def is_mapped_for_writing(self, box: Box) -> bool:
        near = (*self._written_lines.touching(box.address, box.span), *self._written_boxes)
        return any(box.overlaps(other.box) for other in near)


class MemObject(Leased):
    """A buffer or an image."""

    __slots__ = ("address", "flags", "maps", "owner", "parent", "properties", "size")

    def __init__(
        self,
        context: Context,
        flags: int,
        size: int,
        storage: Storage,
        parent: "Buffer | None" = None,
        properties: tuple[int, ...] = (),
    ) -> None:
        super().__init__(context, parent)
        self.flags = flags
        self.size = size
        self.address, self.owner = storage
        self.parent = parent  # the buffer whose bytes it shares
        self.properties = properties
        self.maps: Maps | None = None  # most objects are never mapped

    @property
    def type(self) -> int:
        return CL_MEM_OBJECT_BUFFER

    @property
    def offset(self) -> int:
        return self.address - self.parent.address if self.parent else 0

    def _expire(self) -> None:
        if self.context.lease_holders:
            self.context.recall_leases()
        Leased._expire(self)

    def _destroy(self) -> None:
        super()._destroy()
        self.owner = None  # a stale handle, or a kernel's argument, must not keep the bytes


class Buffer(MemObject):
    __slots__ = ()

    def publish_address(self) -> None:
        """Let pointers into it find their owner, until it is released."""
        heap = self.context.heap
        if not any(heap.touching(self.address, self.size)):  # It may use the host's memory.
            found = Allocation(CL_MEM_OBJECT_BUFFER, self.address, self.size, self.lease)
            heap.add(self.address, self.size, found)

    def _expire(self) -> None:
        found = self.context.heap.at(self.address) if self.properties else None
        if found and found.keeper is self.lease:
            self.context.free(found)
        MemObject._expire(self)

    def storage_at(self, offset: int) -> Storage:
        return Storage(self.address + offset, self.owner)

    def _describe(self) -> str:
        place = f" at {self.offset} in #{self.parent.number}" if self.parent else ""
        return count_of(self.size, "byte") + place

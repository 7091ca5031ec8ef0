"""Mapping: the host borrows part of a memory object, and works on it in place.

While a region is mapped for writing, nothing else may use it. While it is mapped for reading,
nothing may write to it. On a CPU no byte moves, which makes this the cheapest way to share data.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from clpy_runtime.api._buffer import address_in
from clpy_runtime.api._commands import WaitList, enqueue, enqueue_map, wait_for
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory
from clpy_runtime.api._image_commands import pixels
from clpy_runtime.api._memory import NO_HOST_READS, NO_HOST_WRITES, require_host_access
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live, member, require_known_bits
from clpy_runtime.core.address import Address
from clpy_runtime.core.commands import MapOrUnmap
from clpy_runtime.core.constants import (
    CL_COMMAND_MAP_BUFFER,
    CL_COMMAND_MAP_IMAGE,
    CL_COMMAND_UNMAP_MEM_OBJECT,
    CL_INVALID_OPERATION,
    CL_INVALID_VALUE,
    CL_MAP_READ,
    CL_MAP_WRITE,
    CL_MAP_WRITE_INVALIDATE_REGION,
)
from clpy_runtime.core.event import Event
from clpy_runtime.core.image import IMAGE_TYPES, Image
from clpy_runtime.core.image_formats import CHANNEL_CODES, CHANNELS
from clpy_runtime.core.memory import Box, Buffer, MappedBox, Maps, MemObject, line
from clpy_runtime.core.queue import CommandQueue

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_WRITING = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION


class Mapping:
    """A mapped region. `view()` shows it as a NumPy array, and a `with` block unmaps it.

    `address`, `row_pitch`, `slice_pitch` and `event` are what the call returns in C.
    """

    def __init__(
        self, queue: CommandQueue, memory: MemObject, mapped: MappedBox, event: Event | None
    ) -> None:
        self.address = Address(mapped.box.address)
        self.event = event
        self.row_pitch = self.slice_pitch = 0
        if isinstance(memory, Image):
            self.row_pitch = memory.layout.row_pitch
            self.slice_pitch = memory.layout.slice_pitch if memory.layout.slice_axis else 0
        self._queue, self._memory, self._mapped = queue, memory, mapped
        self._owner = memory.owner  # so that a view that outlives the object can't crash

    def view(self, dtype: "DTypeLike | None" = None) -> "NDArray[Any]":
        """The memory itself, not a copy; read-only unless it was mapped for writing.

        A buffer is flat, and of bytes unless `dtype` is given. An image has the shape
        (..., y, x, channel), and the type of its channels.
        """
        import numpy

        array = numpy.asarray(self)
        if not isinstance(self._memory, Image):
            return numpy.asarray(array[0, 0].view(dtype or numpy.uint8))
        order, kind = self._memory.layout.format
        channels = array.view(CHANNEL_CODES[kind])
        shaped = channels.reshape(*channels.shape[:2], -1, len(CHANNELS[order]))
        used = shaped[(0,) * (3 - len(IMAGE_TYPES[self._memory.type].limits))]
        return numpy.asarray(used.view(dtype or used.dtype))

    @property
    def __array_interface__(self) -> dict[str, object]:
        box = self._mapped.box
        return {
            "version": 3,
            "typestr": "|u1",
            "data": (box.address, not self._mapped.for_writing),
            "shape": box.size[::-1],
            "strides": (box.slice_pitch, box.row_pitch, 1),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._mapped in (self._memory.maps or ()):
            clEnqueueUnmapMemObject(self._queue, self._memory, self)

    def __repr__(self) -> str:
        purpose = "writing" if self._mapped.for_writing else "reading"
        return f"<Mapping of {self._memory!r} at {self.address:#x}, for {purpose}>"


def validate_map_flags(map_flags: int) -> None:
    require_known_bits(map_flags, CL_MAP_READ | _WRITING, "map_flags")
    require(
        not map_flags & CL_MAP_WRITE_INVALIDATE_REGION
        or map_flags == CL_MAP_WRITE_INVALIDATE_REGION,
        CL_INVALID_VALUE,
        "in map_flags, CL_MAP_WRITE_INVALIDATE_REGION must stand alone",
    )


def _map(
    kind: int,
    queue: CommandQueue,
    memory: MemObject,
    blocking: bool,
    map_flags: int,
    box: Box,
    event_wait_list: WaitList,
    event: bool,
) -> Mapping:
    validate_map_flags(map_flags)
    mapped = MappedBox(box, bool(map_flags & _WRITING), bool(map_flags & CL_MAP_READ))
    require_host_access(memory, NO_HOST_READS if map_flags & CL_MAP_READ else 0)
    require_host_access(memory, NO_HOST_WRITES if mapped.for_writing else 0)
    require(
        not (mapped.for_writing and memory.maps and memory.maps.is_mapped_for_writing(box)),
        CL_INVALID_OPERATION,
        "the region overlaps one that is already mapped for writing",
    )
    made = enqueue_map(queue, MapOrUnmap(kind, memory, mapped), blocking, event_wait_list, event)
    if memory.maps is None:
        memory.maps = Maps()
    memory.maps.add(mapped)
    return Mapping(queue, memory, mapped, made)


@entry_point(since="1.0", spec="5.2.4")
def clEnqueueMapBuffer(
    command_queue: CommandQueue,
    buffer: Buffer,
    blocking_map: bool,
    map_flags: int,
    offset: int = 0,
    size: int | None = None,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Mapping:
    """Map `size` bytes, or else the rest of the buffer. Use them once the command is complete."""
    queue = live(CommandQueue, command_queue)
    member(Buffer, buffer, queue.context)
    size = int(buffer.size - offset if size is None else size)
    require(size, CL_INVALID_VALUE, "size is 0")
    kind, box = CL_COMMAND_MAP_BUFFER, line(address_in(buffer, offset, size, "offset"), size)
    return _map(kind, queue, buffer, blocking_map, map_flags, box, event_wait_list, event)


@entry_point(since="1.0", spec="5.3.7")
def clEnqueueMapImage(
    command_queue: CommandQueue,
    image: Image,
    blocking_map: bool,
    map_flags: int,
    origin: Sequence[int],
    region: Sequence[int],
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Mapping:
    """Map a region of pixels. Its rows lie `row_pitch` bytes apart, as they do in the image."""
    queue = live(CommandQueue, command_queue)
    box = pixels(member(Image, image, queue.context), origin, region, "origin")
    kind = CL_COMMAND_MAP_IMAGE
    return _map(kind, queue, image, blocking_map, map_flags, box, event_wait_list, event)


def _end_map(memory: MemObject, mapped_ptr: object) -> MappedBox:
    maps, found = memory.maps or Maps(), None
    if isinstance(mapped_ptr, Mapping):
        found = mapped_ptr._mapped
    else:
        array = getattr(mapped_ptr, "__array_interface__", None)
        address = array["data"][0] if array else mapped_ptr
        found = maps.starting_at(address) if isinstance(address, int) else None
    if found is None or found not in maps:
        raise CLError(CL_INVALID_VALUE, "mapped_ptr is not a current mapping of memobj")
    maps.remove(found)
    return found


@entry_point(since="1.0", spec="5.5.2")
def clEnqueueUnmapMemObject(
    command_queue: CommandQueue,
    memobj: MemObject,
    mapped_ptr: Mapping | HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Give a mapped region back. `mapped_ptr` is the Mapping, or its view or address."""
    queue = live(CommandQueue, command_queue)
    member(MemObject, memobj, queue.context)
    wait_for(queue, event_wait_list)  # a call that fails must leave the map as it is
    command = MapOrUnmap(CL_COMMAND_UNMAP_MEM_OBJECT, memobj, _end_map(memobj, mapped_ptr))
    return enqueue(queue, command, event_wait_list, event)

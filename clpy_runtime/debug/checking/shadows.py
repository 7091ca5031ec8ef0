"""A buffer's shadow has a set bit for each of its bits that was never written.

Checked kernels keep it up to date themselves. For every other command, a twin command does to the
shadows what the real one does to the buffers, just ahead of it.
"""

import mmap
from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.sanitizer.records import IF_COMPUTED, IF_UNWRITTEN
from clpy_runtime.core.address_map import AddressMap
from clpy_runtime.core.commands import (
    After,
    Command,
    Copy,
    CopyBox,
    Execution,
    Fill,
    FillBox,
    HostCall,
    MapOrUnmap,
)
from clpy_runtime.core.constants import *
from clpy_runtime.core.image import Image
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.memory import Box, MemObject
from clpy_runtime.core.observers import StandIn
from clpy_runtime.core.pipe import Pipe
from clpy_runtime.debug.checking.reports import NOWHERE, Place

_TRANSFERS = Copy, CopyBox, Fill, FillBox
_BETWEEN_BUFFERS = CL_COMMAND_COPY_BUFFER, CL_COMMAND_COPY_BUFFER_RECT
_MOST_PARTS = 64
_SMALL = 1 << 16
_CHUNK = 1 << 20


class Zeros:
    """Memory of our own. The pages of a large block cost nothing until they are written."""

    def __init__(self, size: int) -> None:
        private = mmap.ACCESS_COPY
        try:
            data = bytearray(size) if size < _SMALL else mmap.mmap(-1, size, access=private)
        except OSError as error:
            raise MemoryError(f"can't allocate {size} bytes for the checks") from error
        self.bytes = memoryview(data)
        self.address = engine.address_of(data)

    def fill(self, start: int, end: int, byte: int) -> None:
        chunk = bytes([byte]) * min(end - start, _CHUNK)
        for at in range(start, end, _CHUNK):
            self.bytes[at : min(at + _CHUNK, end)] = chunk[: end - at]


class Written(NamedTuple):
    """A part of a buffer that a kernel has had as an output."""

    start: int
    end: int
    base: int  # the address of the first element
    layout: bytes  # see `records.Output`
    program: str
    kernel: str
    argument: str
    store: Place

    @property
    def may_have_gaps(self) -> bool:
        return not any(byte & IF_UNWRITTEN for byte in set(self.layout))


class Shadow:
    """Its memory is twice the buffer's size. The second half, seldom touched, holds the tags."""

    def __init__(self, start: int, size: int) -> None:
        self.start = start  # the address of the buffer
        self.size = size
        self.memory = Zeros(2 * size)
        self.written: dict[tuple[int, int], Written] = {}

    def of(self, address: int) -> int:
        return self.memory.address + address - self.start

    def tags(self, address: int, size: int) -> bytes:
        """For each byte, that of the last store that left it undefined, or 0."""
        first = self.size + address - self.start
        return self.memory.bytes[first : first + size].tobytes()

    def note(self, written: Written) -> None:
        earlier = self.written.pop((written.start, written.end), None)
        if earlier and earlier.layout != written.layout and earlier.may_have_gaps:
            written = earlier
        self.written[written.start, written.end] = written
        if len(self.written) > _MOST_PARTS:
            del self.written[next(iter(self.written))]


class Shadows(AddressMap[Shadow]):
    """Those of the buffers that were created in its time. Other memory counts as written."""

    def created(self, memory: MemObject) -> None:
        address, size = memory.address, memory.size
        if isinstance(memory, Image):
            if memory.parent:  # writes through an image leave no trace in the buffer's shadow
                self._forget(address)
        elif memory.parent or isinstance(memory, Pipe):
            pass
        elif overlapping := list(self.touching(address, size)):  # two buffers on one host array
            for each in overlapping:
                self._forget(each.start)
        else:
            shadow = Shadow(address, size)
            if not memory.flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR):
                shadow.memory.fill(0, size, 0xFF)
            self.add(address, size, shadow)
            memory.add_destructor(lambda: self._forget(address))

    def expect_any_writes(self, launch: Launch) -> None:
        """For a kernel that enqueues others. Nothing says yet which bytes those will write."""
        for pointer in (each for each in launch.pointers() if each.may_write):
            if (box := pointer.extent) and (shadow := self.holding(box)):
                span, names = (
                    (box.address, box.end, box.address),
                    ("", launch.name, pointer.arg.name),
                )
                shadow.note(Written(*span, bytes([IF_COMPUTED]), *names, NOWHERE))

    def holding(self, box: Box) -> Shadow | None:
        """A host pointer may lie in a buffer, and then nothing has validated its extent."""
        shadow = self.at(box.address)
        return shadow if shadow and box.end <= shadow.start + shadow.size else None

    def follow(self, command: Command) -> Command:
        """What to run for `command`, so that the shadows stay true."""
        twins: Sequence[Command] = ()
        if isinstance(command, MapOrUnmap):
            # We can't see what the host writes, so all that it may write counts as written.
            if command.mapped.for_writing and command.type == CL_COMMAND_MAP_BUFFER:
                twins = self._define(command, command.mapped.box)
        elif isinstance(command, HostCall):
            for access in command.accesses():
                self._forget(access.box.address)
        elif isinstance(command, _TRANSFERS):
            twins = self._twins(command)
        return _WithTwins(command, twins) if twins else command

    def _forget(self, address: int) -> None:
        """From now on the buffer counts as written, all over."""
        if shadow := self.at(address):
            self.discard(shadow.start, shadow.size)

    def _define(self, command: Command, box: Box) -> list[Command]:
        if not (shadow := self.holding(box)):
            return []
        return [FillBox(command.type, box._replace(address=shadow.of(box.address)), b"\0", shadow)]

    def _twins(self, command: Command) -> list[Command]:
        parts = {access.writes: access.box for access in command.accesses()}
        if not (target := parts.get(True)):
            return []
        source = parts.get(False) if command.type in _BETWEEN_BUFFERS else None
        to, from_ = self.holding(target), source and self.holding(source)
        if not (source and to and from_):
            return self._define(command, target)
        if isinstance(command, Copy):
            for each in list(from_.written.values()):
                start, end = max(each.start, source.address), min(each.end, source.end)
                if start < end:
                    by = target.address - source.address
                    to.note(each._replace(start=start + by, end=end + by, base=each.base + by))
        return [
            CopyBox(
                command.type,
                target._replace(address=to.of(target.address) + half * to.size),
                source._replace(address=from_.of(source.address) + half * from_.size),
                to,
                from_,
            )
            for half in range(2 if from_.written or to.written else 1)
        ]


class _WithTwins(StandIn):
    __slots__ = ("_twins",)

    def __init__(self, original: Command, twins: Sequence[Command]) -> None:
        super().__init__(original)
        self._twins = twins

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        for twin in self._twins:
            after = (twin.start(stream, after, keep),)
        return self.original.start(stream, after, keep)

"""A buffer's shadow has a set bit for each of its bits that was never written.

Checked kernels keep it up to date themselves. For every other command, a twin command does to the
shadows what the real one does to the buffers, just ahead of it.
"""

import mmap
from typing import NamedTuple

from clpy_runtime import engine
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
from clpy_runtime.core.memory import Box, MemObject
from clpy_runtime.core.observers import StandIn

_TRANSFERS = Copy, CopyBox, Fill, FillBox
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


class Shadow(NamedTuple):
    start: int  # the address of the buffer
    memory: Zeros

    def of(self, address: int) -> int:
        return self.memory.address + address - self.start


class Shadows(AddressMap[Shadow]):
    """Those of the buffers that were created in its time. Other memory counts as written."""

    def created(self, memory: MemObject) -> None:
        if isinstance(memory, Image):
            if memory.parent:  # writes through an image leave no trace in the buffer's shadow
                self._forget(memory.address)
        elif not (memory.parent or memory.flags & CL_MEM_USE_HOST_PTR):  # the host writes unseen
            shadow = Shadow(address := memory.address, Zeros(memory.size))
            if not memory.flags & CL_MEM_COPY_HOST_PTR:
                shadow.memory.fill(0, memory.size, 0xFF)
            self.add(address, memory.size, shadow)
            memory.add_destructor(lambda: self._forget(address))

    def follow(self, command: Command) -> Command:
        """What to run for `command`, so that the shadows stay true."""
        if isinstance(command, MapOrUnmap):
            # We can't see what the host writes, so all that it may write counts as written.
            if command.mapped.for_writing and (shadow := self.at(command.mapped.box.address)):
                start = command.mapped.box.address - shadow.start
                end = min(start + command.mapped.box.span, len(shadow.memory.bytes))
                shadow.memory.fill(start, end, 0)
        elif isinstance(command, HostCall):
            for access in command.accesses():
                self._forget(access.box.address)
        elif isinstance(command, _TRANSFERS) and (twin := self._twin(command)):
            return _WithTwin(command, twin)
        return command

    def _forget(self, address: int) -> None:
        """From now on the buffer counts as written, all over."""
        if shadow := self.at(address):
            self.discard(shadow.start, len(shadow.memory.bytes))

    def _twin(self, command: Command) -> Command | None:
        parts = {access.writes: self._shadow_of(access.box) for access in command.accesses()}
        target, source = parts.get(True), parts.get(False)
        if target and source:
            return CopyBox(command.type, target[0], source[0], target[1], source[1])
        return target and FillBox(command.type, target[0], b"\0", target[1])

    def _shadow_of(self, box: Box) -> tuple[Box, Shadow] | None:
        """A host pointer may lie in a mapped buffer, and then nothing has validated its extent."""
        shadow = self.at(box.address)
        if not shadow or self.at(box.end - 1) is not shadow:
            return None
        return box._replace(address=shadow.of(box.address)), shadow


class _WithTwin(StandIn):
    __slots__ = ("_twin",)

    def __init__(self, original: Command, twin: Command) -> None:
        super().__init__(original)
        self._twin = twin

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return self.original.start(stream, (self._twin.start(stream, after, keep),), keep)

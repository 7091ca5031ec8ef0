"""A buffer's shadow has a set bit for each of its bits that was never written.

Checked kernels keep it up to date themselves. For every other command, a twin command does to the
shadows what the real one does to the buffers, just ahead of it.
"""

import bisect
import mmap
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.core.memory import MemObject

After = tuple[engine.Command, ...]

_SMALL = 1 << 16
_CHUNK = 1 << 20


class Zeros:
    """Memory of our own. The pages of a large block cost nothing until they are written."""

    def __init__(self, size: int) -> None:
        try:
            data = bytearray(size) if size < _SMALL else mmap.mmap(-1, size, mmap.MAP_PRIVATE)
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


_starts: list[int] = []
_shadows: dict[int, Shadow] = {}


def track(buffer: MemObject, *, is_written: bool) -> None:
    shadow = _shadows[buffer.address] = Shadow(buffer.address, Zeros(buffer.size))
    if not is_written:
        shadow.memory.fill(0, buffer.size, 0xFF)
    bisect.insort(_starts, shadow.start)
    buffer.add_destructor(lambda: forget(shadow.start))


def forget(address: int) -> None:
    """From now on the buffer counts as written, all over."""
    if (shadow := find(address)) and _shadows.pop(shadow.start, None):
        _starts.remove(shadow.start)


def find(address: int) -> Shadow | None:
    starts = _starts.copy()  # the garbage collector may release a buffer at any time
    index = bisect.bisect(starts, address)
    shadow = _shadows.get(starts[index - 1]) if index else None
    return shadow if shadow and address < shadow.start + len(shadow.memory.bytes) else None


def mark_written(address: int, size: int) -> None:
    if shadow := find(address):
        start = address - shadow.start
        shadow.memory.fill(start, min(start + size, len(shadow.memory.bytes)), 0)


class ShadowingStream(engine.Stream):
    __slots__ = ()

    def copy(
        self, after: After, keep: object, target: int, source: int, size: int, /
    ) -> engine.Command:
        after = self._twin(after, target, source, (size, 1, 1), (size, size), (size, size))
        return super().copy(after, keep, target, source, size)

    def copy_rect(
        self, after: After, keep: object, target: int, source: int, /, *geometry: int
    ) -> engine.Command:
        after = self._twin(after, target, source, geometry[:3], geometry[3:5], geometry[5:])
        return super().copy_rect(after, keep, target, source, *geometry)

    def fill_rect(
        self, after: After, keep: object, target: int, pattern: bytes, /, *geometry: int
    ) -> engine.Command:
        after = self._twin(after, target, 0, geometry[:3], geometry[3:], ())
        return super().fill_rect(after, keep, target, pattern, *geometry)

    def _twin(
        self,
        after: After,
        target: int,
        source: int,
        size: tuple[int, ...],
        target_pitches: tuple[int, ...],
        source_pitches: tuple[int, ...],
    ) -> After:
        """What the real command has to wait for."""
        to, given = _holding(target, size, target_pitches), _holding(source, size, source_pitches)
        if not to:
            return after
        if not given:
            return (super().fill_rect(after, to, to.of(target), b"\0", *size, *target_pitches),)
        geometry = (*size, *target_pitches, *source_pitches)
        return (super().copy_rect(after, (to, given), to.of(target), given.of(source), *geometry),)


def _holding(address: int, size: tuple[int, ...], pitches: tuple[int, ...]) -> Shadow | None:
    """A host pointer may lie in a mapped buffer, and then nothing has checked its extent."""
    shadow = find(address)
    if not shadow:
        return None
    last = address + size[0] - 1 + (size[1] - 1) * pitches[0] + (size[2] - 1) * pitches[1]
    return shadow if find(last) is shadow else None

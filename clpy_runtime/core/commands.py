"""Commands as records. Each says what is to be done, and keeps alive all that it needs for that.

A record never changes and belongs to no queue, so it may be kept, looked into, and submitted any
number of times (`submission.py`). Each time, the engine makes an *execution* of it, which has a
status and times. The record of a kernel's launch is in `launch.py`.

An *owner* is what keeps an address valid: the lease of a memory object, an SVM allocation, a view
of a Python array, or None where that is up to the caller.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.core.constants import (
    CL_COMMAND_BARRIER,
    CL_COMMAND_MARKER,
    CL_COMMAND_SVM_FREE,
    CL_COMMAND_UNMAP_MEM_OBJECT,
)
from clpy_runtime.core.memory import Box, MappedBox, MemObject, line
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import Lease
from clpy_runtime.core.svm import Allocation

Execution = engine.Command
After = tuple[Execution, ...]


class Access(NamedTuple):
    """Bytes that a command may read or write."""

    box: Box
    writes: bool
    owner: object


class Command:
    __slots__ = ("type",)

    type: int  # a CL_COMMAND_* constant

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        """Hand the work to the engine, which holds `keep` until it has ended."""
        raise NotImplementedError

    def accesses(self) -> Iterable[Access]:
        return ()

    @property
    def name(self) -> str:
        return name_of(self.type)

    def describe_crash(self, what_happened: str, step: int) -> tuple[str, Hashable]:
        """A message, and what it has in common with its repeats. `step` is of a replay."""
        return f"{self.name} {what_happened}; is the host pointer still valid?", self.type


class Copy(Command):
    """Copy a run of bytes. A read or a write of a buffer is a copy to or from the host's memory."""

    __slots__ = ("size", "source", "source_owner", "target", "target_owner")

    def __init__(
        self,
        type: int,
        target: int,
        source: int,
        size: int,
        target_owner: object,
        source_owner: object,
    ) -> None:
        self.type = type
        self.target = target
        self.source = source
        self.size = size
        self.target_owner = target_owner
        self.source_owner = source_owner

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return stream.copy(after, keep, self.target, self.source, self.size)

    def accesses(self) -> Iterable[Access]:
        if self.size:
            yield Access(line(self.target, self.size), True, self.target_owner)
            yield Access(line(self.source, self.size), False, self.source_owner)


class CopyBox(Command):
    """Copy rows and slices, of a buffer or of an image."""

    __slots__ = ("source", "source_owner", "target", "target_owner")

    def __init__(
        self, type: int, target: Box, source: Box, target_owner: object, source_owner: object
    ) -> None:
        self.type = type
        self.target = target
        self.source = source
        self.target_owner = target_owner
        self.source_owner = source_owner

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        target, source = self.target, self.source
        return stream.copy_rect(
            after,
            keep,
            target.address,
            source.address,
            *target.size,
            target.row_pitch,
            target.slice_pitch,
            source.row_pitch,
            source.slice_pitch,
        )

    def accesses(self) -> Iterable[Access]:
        yield Access(self.target, True, self.target_owner)
        yield Access(self.source, False, self.source_owner)


class Fill(Command):
    """Repeat a pattern over a run of bytes."""

    __slots__ = ("owner", "pattern", "size", "target")

    def __init__(self, type: int, target: int, size: int, pattern: bytes, owner: object) -> None:
        self.type = type
        self.target = target
        self.size = size
        self.pattern = pattern
        self.owner = owner

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return stream.fill_rect(after, keep, self.target, self.pattern, self.size, 1, 1, 0, 0)

    def accesses(self) -> Iterable[Access]:
        if self.size:
            yield Access(line(self.target, self.size), True, self.owner)


class FillBox(Command):
    """Repeat a pattern along each row of a box."""

    __slots__ = ("owner", "pattern", "target")

    def __init__(self, type: int, target: Box, pattern: bytes, owner: object) -> None:
        self.type = type
        self.target = target
        self.pattern = pattern
        self.owner = owner

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        address, size, row_pitch, slice_pitch = self.target
        return stream.fill_rect(after, keep, address, self.pattern, *size, row_pitch, slice_pitch)

    def accesses(self) -> Iterable[Access]:
        yield Access(self.target, True, self.owner)


class HostCall(Command):
    """Call a function of the host's, which may use `buffers`. If it raises, the command fails."""

    __slots__ = ("function", "leases")

    def __init__(
        self, type: int, function: Callable[[], object], buffers: Sequence[MemObject] = ()
    ) -> None:
        self.type = type
        self.function = function
        self.leases = [buffer.lease for buffer in buffers]

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return stream.call(after, keep, self.function)

    def accesses(self) -> Iterable[Access]:
        for lease in self.leases:
            if buffer := memory_of(lease):
                yield Access(line(buffer.address, buffer.size), True, lease)


class NoWork(Command):
    """A command that only takes its turn, as a migration does on a CPU."""

    __slots__ = ("owners",)

    def __init__(self, type: int, owners: Sequence[object] = ()) -> None:
        self.type = type
        self.owners = owners

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return stream.nothing(after, keep)


class MapOrUnmap(NoWork):
    """The host starts or stops using a part of a memory object. No byte has to move."""

    __slots__ = ("mapped", "memory")

    def __init__(self, type: int, memory: MemObject, mapped: MappedBox) -> None:
        super().__init__(type, [memory.lease])
        self.memory = memory
        self.mapped = mapped

    def accesses(self) -> Iterable[Access]:
        """The host reads from the map on, and what it writes counts until the unmap."""
        if self.mapped.for_writing or self.type != CL_COMMAND_UNMAP_MEM_OBJECT:
            yield Access(self.mapped.box, self.mapped.for_writing, self.owners[0])


class FreeShared(NoWork):
    """The allocations last until it has ended, since it is their last owner."""

    __slots__ = ("allocations",)

    def __init__(self, allocations: Sequence[Allocation]) -> None:
        super().__init__(CL_COMMAND_SVM_FREE)
        self.allocations = allocations

    def accesses(self) -> Iterable[Access]:
        return [Access(line(each.address, each.size), True, each) for each in self.allocations]


class Marker(Command):
    """It ends after the commands that it names, or else after all earlier ones of its queue."""

    __slots__ = ()

    def __init__(self) -> None:
        self.type = CL_COMMAND_MARKER

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return stream.marker(after, keep)


class Barrier(Command):
    """A marker that also holds back every later command of its queue."""

    __slots__ = ()

    def __init__(self) -> None:
        self.type = CL_COMMAND_BARRIER

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return stream.barrier(after, keep)


MARKER, BARRIER = Marker(), Barrier()


def memory_of(owner: object) -> MemObject | None:
    """The buffer or image that an owner stands for, if it stands for one."""
    memory = owner.owner if isinstance(owner, Lease) else None
    return memory if isinstance(memory, MemObject) else None

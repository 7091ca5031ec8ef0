"""Which bytes a command has really used, and how.

A transfer's record says so. For a kernel, the history that the race check keeps of each buffer
does, so two commands that share a buffer but keep to their own parts of it never conflict.

A *mask* has a byte for each byte of memory, with a bit for each way in which that was used.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.sanitizer import records
from clpy_runtime.core.commands import Access, Command, Execution, HostCall, memory_of
from clpy_runtime.core.constants import CL_MEM_OBJECT_BUFFER
from clpy_runtime.core.image import Image
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.memory import Box
from clpy_runtime.core.svm import SVM, Allocation
from clpy_runtime.debug.checking.reports import Place
from clpy_runtime.debug.checking.shadows import Zeros

READ, WRITE, UPDATE = (1 << how for how in (records.READ, records.WRITE, records.UPDATE))

_ENTRY_SIZE = 8
_PIECE = 1 << 16
_HOW_OF_TOP_BYTE = bytes(1 << (byte >> records.HOW_SHIFT - 56) for byte in range(256))
_IF_NOT_ZERO = b"\0" + b"\xff" * 255
# For each mask byte, the uses that conflict with it. Atomics don't conflict with each other.
_RIVALS = bytes(
    (0xFF if how & WRITE else WRITE if how else 0)
    | (UPDATE if how & READ else 0)
    | (READ if how & UPDATE else 0)
    for how in range(256)
)


class History(NamedTuple):
    """That of one buffer or allocation in one launch, as `helpers.cl` keeps it."""

    start: int
    entries: Zeros
    granule: int
    slots: int  # the entries for each granule

    def used(self, box: Box) -> tuple[int, bytes]:
        """An address, and the mask from there on. It leaves out the unused ends of `box`."""
        first, skipped = divmod(box.address - self.start, self.granule)
        count = -(-(skipped + box.span) // self.granule)
        step = self.slots * _ENTRY_SIZE
        entries = self.entries.bytes[first * step : (first + count) * step]
        pieces = (entries[at : at + _PIECE].tobytes() for at in range(0, len(entries), _PIECE))
        up_to_last = b"".join(map(self._by_granule, pieces)).rstrip(b"\0")
        by_granule = up_to_last.lstrip(b"\0")
        mask = bytearray(len(by_granule) * self.granule)
        for place in range(self.granule):
            mask[place :: self.granule] = by_granule
        start = self.start + (first + len(up_to_last) - len(by_granule)) * self.granule
        inside = max(start, box.address)
        return inside, bytes(mask[inside - start : box.end - start])

    def _by_granule(self, entries: bytes) -> bytes:
        """Python's long integers do the work, on one byte of every entry at a time."""
        step = self.slots * _ENTRY_SIZE
        uses = 0
        for slot in range(0, step, _ENTRY_SIZE) if entries != bytes(len(entries)) else ():
            columns = [entries[slot + place :: step] for place in range(_ENTRY_SIZE)]
            is_filled = 0
            for column in columns:
                is_filled |= _number(column.translate(_IF_NOT_ZERO))
            uses |= is_filled & _number(columns[-1].translate(_HOW_OF_TOP_BYTE))
        return uses.to_bytes(len(entries) // step, "little")


class Enqueued(NamedTuple):
    """A command, as a report names it."""

    function: str
    kernel: str
    queue: int
    place: Place

    def __str__(self) -> str:
        return f"kernel '{self.kernel}'" if self.kernel else self.function


class Use:
    """One command's use of one piece of memory. `box` and `may_write` are the most it can be."""

    def __init__(self, by: Enqueued, access: Access, argument: str = "") -> None:
        self.by = by
        self.box, self.may_write = access.box, access.writes
        self.start, self.end = access.box.address, access.box.end
        self.argument = argument
        self.memory = memory_of(access.owner)
        # An array or an allocation is kept, so that its address comes to mean nothing else.
        self.owner = None if self.memory else access.owner
        self.history: History | None = None
        self.execution: Execution  # once the command has been submitted

    @property
    def has_run(self) -> bool:
        return self.execution.status in (engine.COMPLETE, engine.FAULTED)

    @property
    def is_current(self) -> bool:
        """The address of a released buffer may already be that of another."""
        return not self.memory or (self.memory.parent or self.memory).alive

    @property
    def is_vague(self) -> bool:
        """A kernel uses some part of its image, but we can't tell which."""
        return bool(self.argument) and isinstance(self.memory, Image)

    def used(self) -> tuple[int, bytes]:
        """An address, and the mask from there on. Ask only when the command has ended."""
        if self.argument and not self.is_vague:
            return self._used_by_kernel
        box = self.box
        row = bytes([WRITE if self.may_write else READ]) * box.size[0]
        mask = bytearray(box.span)
        for z in range(box.size[2]):
            for y in range(box.size[1]):
                at = z * box.slice_pitch + y * box.row_pitch
                mask[at : at + len(row)] = row
        return box.address, bytes(mask)

    @functools.cached_property
    def _used_by_kernel(self) -> tuple[int, bytes]:
        history, self.history = self.history, None
        return history.used(self.box) if history else (self.start, b"")

    @functools.cached_property
    def bounds(self) -> tuple[int, int]:
        """The start and the end of what `used` gives."""
        if not self.argument or self.is_vague:
            return self.start, self.end
        start, mask = self._used_by_kernel
        return start, start + len(mask)

    def describe(self, address: int) -> str:
        if self.memory:
            what = f"{type(self.memory).__name__.lower()} #{self.memory.number}"
            return f"byte {address - self.memory.address} of {what}"
        if isinstance(self.owner, Allocation):
            what = f"the {role_of(self.owner)} at {self.owner.address:#x}"
            return f"byte {address - self.owner.address} of {what}"
        return f"byte {address - self.box.address} of the array at {self.box.address:#x}"


def kind_of(allocation: Allocation) -> str:
    return {SVM: "SVM", CL_MEM_OBJECT_BUFFER: "buffer"}.get(allocation.kind, "USM")


def role_of(allocation: Allocation) -> str:
    kind = kind_of(allocation)
    return kind if kind == "buffer" else f"{kind} allocation"


def uses_of(
    command: Command, by: Enqueued, histories: Mapping[tuple[int, int], History]
) -> Iterator[Use]:
    """`histories` are by the address and the size of what they cover."""
    if isinstance(command, Launch):
        for pointer in command.pointers():
            if box := pointer.extent:
                use = Use(by, Access(box, pointer.may_write, pointer.owner), pointer.arg.name)
                root = use.memory and (use.memory.parent or use.memory)
                whole = (root.address, root.size) if root else (box.address, box.span)
                use.history = histories.get(whole)
                yield use
    elif not isinstance(command, HostCall):  # nothing says what that does with its buffers
        yield from (Use(by, access) for access in command.accesses())


def possible_rivals(use: Use, others: Iterable[Use]) -> list[Use]:
    """Those that may conflict with it. There may be a thousand others, so this test is rough."""
    start, end, may_write = use.start, use.end, use.may_write
    near = (o for o in others if o.start < end and start < o.end and (may_write or o.may_write))
    return [other for other in near if other.is_current]


def conflicts(use: Use, rivals: Iterable[Use]) -> Iterator[tuple[Use, "Conflict"]]:
    """Ask only when all the commands have ended."""
    start, end = use.bounds
    near = (rival for rival in rivals if rival.bounds[0] < end and start < rival.bounds[1])
    for rival in near if use.has_run else ():
        is_certain = rival.has_run and _can_tell(use, rival)
        if is_certain and (conflict := first_conflict(rival.used(), use.used())):
            yield rival, conflict


def _can_tell(one: Use, other: Use) -> bool:
    """A vague use is sure to meet only one that takes in all of the image."""
    pairs = (one, other), (other, one)
    return one.box.overlaps(other.box) and all(
        not exact.argument and _covers(exact.box, vague) for vague, exact in pairs if vague.is_vague
    )


def _covers(box: Box, use: Use) -> bool:
    image = use.memory
    if not isinstance(image, Image) or image.layout.level_axis:  # No box holds all of a mipmap.
        return False
    return box == image.layout.box(image.address)


class Conflict(NamedTuple):
    address: int
    ways: tuple[int, int]  # the byte of each mask


def first_conflict(one: tuple[int, bytes], other: tuple[int, bytes]) -> Conflict | None:
    """Each is an address, and the mask from there on."""
    start = max(one[0], other[0])
    end = min(one[0] + len(one[1]), other[0] + len(other[1]))
    for at in range(start, end, _PIECE):
        stop = min(at + _PIECE, end)
        mine, theirs = (mask[at - base : stop - base] for base, mask in (one, other))
        if both := _number(mine.translate(_RIVALS)) & _number(theirs):
            index = ((both & -both).bit_length() - 1) // 8
            return Conflict(at + index, (mine[index], theirs[index]))
    return None


def changes(before: bytes, after: bytes) -> bytes:
    """The mask of a writer that made this change. What is no longer there has changed too."""
    difference = (_number(before[: len(after)]) ^ _number(after)).to_bytes(len(after), "little")
    written = b"\0" + bytes([WRITE]) * 255
    return difference.translate(written).ljust(len(before), bytes([WRITE]))


def verb(ways: int) -> str:
    return "writes" if ways & (WRITE | UPDATE) else "reads"


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")

"""Undefined bytes that reach the host: values that a kernel stored, and output that none wrote.

Nothing is wrong until the host reads or maps such bytes. Just ahead of that command, a twin takes
a snapshot of their shadow. The buffer's `Written` records tell padding from data, and each byte's
tag leads back to the store.
"""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.sanitizer.records import IF_UNWRITTEN, LAST_TAG
from clpy_runtime.core.commands import After, Command, CopyBox, Execution, MapOrUnmap
from clpy_runtime.core.constants import *
from clpy_runtime.core.memory import Box
from clpy_runtime.debug.checking.outcomes import Judged, Sink, collect_ended
from clpy_runtime.debug.checking.reports import Place, Report, caller
from clpy_runtime.debug.checking.shadows import Shadow, Shadows, Written, Zeros

_READS = CL_COMMAND_READ_BUFFER, CL_COMMAND_READ_BUFFER_RECT
_PIECE = 1 << 18
_IF_NOT_ZERO = b"\0" + b"\xff" * 255
_TAG_SIZE = 4


class Suspect(NamedTuple):
    """A store of an undefined value, and what to say if the host reads it."""

    report: Report
    way: int  # IF_COPIED or IF_COMPUTED


class Results:
    def __init__(self, shadows: Shadows, sink: Sink) -> None:
        self._shadows = shadows
        self._sink = sink
        self._tags: dict[Hashable, Zeros] = {}
        self.tag_count = Zeros(_TAG_SIZE)
        self.suspects: dict[int, Suspect] = {}  # by tag

    def tags_of(self, code: Hashable, sites: int) -> Zeros:
        """The table in which a kernel keeps the tags of its stores."""
        if code not in self._tags:
            self._tags[code] = Zeros(_TAG_SIZE * (sites + 1))
        return self._tags[code]

    def follow(self, command: Command, actual: Command) -> Command:
        """What to run for `command`, given what would run otherwise."""
        box: Box | None
        if isinstance(command, MapOrUnmap):
            mapped = command.mapped
            if command.type != CL_COMMAND_MAP_BUFFER or not mapped.for_reading:
                return actual
            box, may_fill = mapped.box, mapped.for_writing
        elif command.type in _READS:
            box, may_fill = next((a.box for a in command.accesses() if not a.writes), None), False
        else:
            return actual
        shadow = box and self._shadows.holding(box)
        if not (box and shadow and shadow.written):
            return actual
        snapshot = Zeros(box.span)
        source = box._replace(address=shadow.of(box.address))
        twin = CopyBox(command.type, box._replace(address=snapshot.address), source, None, shadow)
        read = _Read(box, snapshot, shadow, list(shadow.written.values()), may_fill, caller())
        inspected = _Inspected(actual, twin)
        inspected.judge_later(partial(self._judge, read), self._sink)
        return inspected

    def _judge(self, read: "_Read") -> Iterator[Report]:
        ways = bytearray()  # for each tag, why such a byte is undefined
        for written in read.written:
            first, end = max(written.start, read.box.address), min(written.end, read.box.end)
            for at in range(first, end, _PIECE):
                offset = at - read.box.address
                shadow = read.snapshot.bytes[offset : offset + min(_PIECE, end - at)].tobytes()
                if shadow != bytes(len(shadow)):
                    ways = ways or self._ways(read)
                    for address, tag in _faults(at, shadow, read.shadow, written, ways):
                        yield self._report(read, written, address, tag)

    def _ways(self, read: "_Read") -> bytearray:
        collect_ended()  # the launches before the read name their suspects
        ways = bytearray(LAST_TAG + 1)
        ways[0] = 0 if read.may_fill else IF_UNWRITTEN
        for tag, suspect in list(self.suspects.items()):
            ways[tag] = suspect.way
        return ways

    def _report(self, read: "_Read", written: Written, address: int, tag: int) -> Report:
        offset = address - written.base
        index = offset // len(written.layout)
        where = f"index {index} (byte {offset})"
        if tag:
            report = self.suspects[tag].report
            detail = f"The host reads it at {where} of '{written.argument}'."
        else:
            report = Report(
                "uninitialised",
                f"unwritten {written.program} {written.kernel} {written.argument}",
                written.store,
                f"the host reads a part of '{written.argument}' that was never written",
                (f"In kernel '{written.kernel}', which writes to it here.",),
                {"kernel": written.kernel, "object": written.argument, "space": "global"}
                | {"object_size": written.end - written.base, "offset": offset, "index": index},
            )
            detail = f"The first such place is {where}."
        note = [(read.place, "the host reads the buffer here")] if read.place.line else []
        return report._replace(
            details=(*report.details, detail),
            facts=report.facts | {"read": read.place._asdict()},
            notes=(*report.notes, *note),
        )


class _Read(NamedTuple):
    box: Box
    snapshot: Zeros
    shadow: Shadow
    written: list[Written]
    may_fill: bool  # A map that is also for writing may be there to fill the gaps.
    place: Place


def _faults(
    start: int, undefined: bytes, shadow: Shadow, written: Written, ways: bytearray
) -> Iterator[tuple[int, int]]:
    """The first address for each tag, whose way is then struck out. Long integers do the work."""
    size, layout = len(undefined), written.layout
    phase = (start - written.base) % len(layout)
    matters = _number((layout * (size // len(layout) + 2))[phase : phase + size])
    matters &= _number(undefined.translate(_IF_NOT_ZERO))
    tags = shadow.tags(start, size)
    while faults := matters & _number(tags.translate(ways)):
        index = ((faults & -faults).bit_length() - 1) // 8
        ways[tags[index]] = 0
        yield start + index, tags[index]


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


class _Inspected(Judged):
    __slots__ = ("_twin",)

    def __init__(self, original: Command, twin: Command) -> None:
        super().__init__(original)
        self._twin = twin

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        after = (self._twin.start(stream, after, keep),)
        return self.started(self.original.start(stream, after, keep))

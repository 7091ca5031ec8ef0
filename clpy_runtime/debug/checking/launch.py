"""Launch the checked version of a kernel.

Each launch has a block of state of its own, laid out as `compiler.checks.records` describes. Its
findings are reported when the command ends, and before any wait for the command returns.
"""

import math
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import (
    ALIGNMENT,
    HEADER,
    HEADER_FIELDS,
    ArgInfo,
)
from clpy_runtime.compiler.contract.features import SUB_GROUP_SIZE
from clpy_runtime.compiler.contract.variants import HUGE, plan_launch
from clpy_runtime.compiler.sanitizer import records
from clpy_runtime.compiler.sanitizer.records import FINDING, OBJECT, STATE, Notes
from clpy_runtime.core.build import Executable
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import Device
from clpy_runtime.core.kernel import Kernel, Launch, Range
from clpy_runtime.core.memory import MemObject
from clpy_runtime.debug.checking import shadows
from clpy_runtime.debug.checking.findings import Grid, Subject, Translator
from clpy_runtime.debug.checking.reports import Report
from clpy_runtime.debug.checking.shadows import Zeros

_WORD = struct.Struct("=Q")
_ADDRESS_SPACE = 1 << 62
_PATIENCE, _PATIENCE_PER_ITEM = 100_000_000, 100

Sink = Callable[[Iterable[Report]], None]

MAPPED: dict[MemObject, None] = {}  # the live objects that have ever been mapped


class Launcher:
    """Stands in for `Kernel.prepare`."""

    def __init__(self, checks: frozenset[str], report: Sink) -> None:
        self._checks = checks & records.KERNEL_CHECKS
        self._report = report

    def __call__(
        self, kernel: Kernel, executable: Executable, device: Device, work: Range
    ) -> Launch:
        local_end = kernel.place_local_arguments(gap=1)
        variables = executable.variables_on(device)
        plan = plan_launch(
            records.checked_info(executable.kernels[kernel.name]),
            *work,
            bytes(records.STATE_ARGUMENT.size) + kernel.block,
            threads=device.compute_units,
            huge_buffers=kernel.huge_offsets
            or any(m.size >= HUGE for m in kernel.memories.values()),
            compiled=executable.variants(kernel.name, self._checks),
            width=1 if records.runs_serially(self._checks) else executable.width,
            variables=variables.address if variables else 0,
            local_arguments_size=local_end,
        )
        code, scratch_size, notes = executable.load(kernel.name, plan.variant, self._checks)

        grid = Grid(dict(zip(HEADER_FIELDS, HEADER.unpack(plan.header), strict=True)))
        state = _State(self._checks, notes, kernel, grid)
        translator = Translator(kernel.name, executable.digest, notes, state.subjects, grid)
        needs = _Needs(_Outcome(state, translator, self._report), (code, variables))
        header = plan.header + _WORD.pack(state.block.address)
        return Launch(code.handle, header, plan.groups, scratch_size + local_end, needs)


class _Outcome:
    """The state of a launch, until its findings have been reported."""

    def __init__(self, state: "_State", translator: Translator, sink: Sink) -> None:
        self._state: _State | None = state
        self._translator = translator
        self._sink = sink
        self._lock = threading.RLock()  # a second caller returns only when the reports are out
        _uncollected[self] = None

    def collect(self, *_: object) -> None:
        with self._lock:
            state, self._state = self._state, None
            if state:
                self._sink(self._translator.reports(state.findings()))
                del _uncollected[self]

    def abandon(self) -> None:
        """At exit the kernel may still be running, so its state has to stay."""
        _abandoned.append(self._state)
        self.collect()


_uncollected: dict[_Outcome, None] = {}
_abandoned: list[object] = []


def collect_all() -> None:
    """Report what the launches that nobody waited for have found so far."""
    for outcome in list(_uncollected):
        outcome.abandon()


class _Needs:
    """Only the command refers to it, so it ends before a wait for the command returns."""

    def __init__(self, outcome: _Outcome, kept: object) -> None:
        self.outcome = outcome
        self.kept = kept

    def __del__(self) -> None:
        self.outcome.collect()


class CheckedStream(shadows.ShadowingStream):
    __slots__ = ()

    def launch(self, after: shadows.After, keep: Any, /, *work: Any) -> engine.Command:
        """Collect at once, or a long queue would pile up the histories of all its launches."""
        command = super().launch(after, keep, *work)
        for needs in (each for each in keep if isinstance(each, _Needs)):
            engine.watch(command, engine.COMPLETE, needs.outcome.collect)
        return command


class _Piece(NamedTuple):
    """An object of the kernel's, as the host knows it."""

    subject: Subject
    address: int = 0  # 0 for what only the kernel can locate
    whole: tuple[int, int] = (0, 0)  # the address and size of the allocation that holds it
    start: int = 0
    is_const: bool = False


class _State:
    def __init__(self, checks: frozenset[str], notes: Notes, kernel: Kernel, grid: Grid) -> None:
        self._checks = checks
        self._notes = notes
        self._kept: list[object] = []
        self._histories: dict[tuple[int, int], int] = {}

        pieces = [_argument(kernel, index, arg) for index, arg in kernel.args.items()]
        pieces += [_Piece(Subject(*variable, "variable")) for variable in notes.shared]
        wholes = list(_wholes(kernel, pieces)) if notes.searches else []
        self._written = {piece.whole for piece in pieces + wholes if not piece.is_const}
        anything = dict.fromkeys(("size", "readable", "writable"), _ADDRESS_SPACE)
        objects = [
            OBJECT.pack(),
            OBJECT.pack(address=records.NULL_PAGE, **anything),
            *(self._object(piece, address=0) for piece in pieces),
            *(self._object(piece, address=piece.address) for piece in wholes),
        ]
        unknown = Subject("", "", 0, "")
        self.subjects = [unknown, unknown, *(piece.subject for piece in pieces + wholes)]

        table = Zeros(OBJECT.size * len(objects))
        table.bytes[:] = b"".join(objects)
        self._kept.append(table)
        self._findings = Zeros(FINDING.size * len(notes.sites))
        items = grid.stride * math.prod(grid.groups)
        self.block = Zeros(STATE.size)
        self.block.bytes[:] = STATE.pack(
            objects=table.address,
            object_count=len(objects),
            findings=self._findings.address,
            patience=_PATIENCE + _PATIENCE_PER_ITEM * items,
            stride=grid.stride,
            item_bits=grid.item_bits,
            sub_group_size=SUB_GROUP_SIZE if notes.uses_sub_groups else 1,
            round=1,
            arrived=self._allocate(_WORD.size * grid.stride),
            acquired=self._allocate(_WORD.size * grid.stride),
            released=self._allocate(_WORD.size * items) if notes.acquires else 0,
        )

    def findings(self) -> dict[int, dict[str, int]]:
        """By the number of the site."""
        if not STATE.unpack(self.block.bytes)["found"]:
            return {}
        every = (FINDING.unpack(self._findings.bytes, n) for n in range(len(self._notes.sites)))
        return {number: finding for number, finding in enumerate(every) if finding["rank"]}

    def _allocate(self, size: int) -> int:
        self._kept.append(memory := Zeros(size))
        return memory.address

    def _object(self, piece: _Piece, address: int) -> bytes:
        subject = piece.subject
        is_local, size = subject.space == "local", subject.size
        shadow = 0
        if "uninitialised" in self._checks and is_local:
            shadow = self._allocate(size + _WORD.size)
        elif piece.address and (found := shadows.find(piece.address)):
            self._kept.append(found)
            shadow = found.of(piece.address)
        return OBJECT.pack(
            address=address,
            size=size,
            start=piece.start,
            readable=0 if subject.unreadable else size,
            writable=0 if subject.unwritable else size,
            is_local=is_local,
            shadow=shadow,
            **(self._history(piece) if "races" in self._checks and subject.role else {}),
        )

    def _history(self, piece: _Piece) -> dict[str, int]:
        """Arguments that share bytes share their history. What is only read needs none."""
        is_local = piece.subject.space == "local"
        granule = self._notes.granules["local" if is_local else "global"]
        slots = 2 if is_local or granule > 1 else 1  # so it is at most 8 times a buffer's size

        def length(size: int) -> int:
            return -(-size // granule) * slots * _WORD.size

        if not piece.address:
            history = self._allocate(length(piece.subject.size))
        elif piece.whole in self._written:
            start, size = piece.whole
            if piece.whole not in self._histories:
                self._histories[piece.whole] = self._allocate(length(size + ALIGNMENT))
            history = self._histories[piece.whole] + length(piece.address - start)
        else:
            history = 0
        return {
            "history": history,
            "granule_bits": granule.bit_length() - 1,
            "slot_bits": slots - 1,
        }


def _argument(kernel: Kernel, index: int, arg: ArgInfo) -> _Piece:
    subject = Subject(arg.name, arg.address_space, 0, "argument")
    if arg.kind == "local":
        return _Piece(subject._replace(size=kernel.local_sizes[index]))
    if arg.kind != "buffer":
        return _Piece(subject._replace(role=""))
    is_const = arg.address_space == "constant" or "const" in arg.qualifiers
    if buffer := kernel.memories.get(index):
        root = buffer.parent or buffer
        subject = _restricted(subject._replace(size=buffer.size), buffer)
        return _Piece(subject, buffer.address, (root.address, root.size), 0, is_const)
    (address,) = _WORD.unpack_from(kernel.block, arg.offset)
    if found := kernel.context.heap.at(address):
        whole = found.address, found.size
        subject = subject._replace(size=found.size)
        return _Piece(subject, found.address, whole, address - found.address, is_const)
    if address:  # any memory of the host's, whose bounds we can't know
        return _Piece(subject._replace(size=_ADDRESS_SPACE, role=""), start=address)
    return _Piece(subject)


def _restricted(subject: Subject, buffer: MemObject) -> Subject:
    end = buffer.address + buffer.size
    for memory in list(MAPPED):
        if memory.maps and memory.address < end and buffer.address < memory.address + memory.size:
            for each in memory.maps:
                subject = subject._replace(unwritable="mapped")
                if each.for_writing:
                    subject = subject._replace(unreadable="mapped")
    if buffer.flags & CL_MEM_READ_ONLY:
        return subject._replace(unwritable="read-only")
    return (
        subject._replace(unreadable="write-only") if buffer.flags & CL_MEM_WRITE_ONLY else subject
    )


def _wholes(kernel: Kernel, pieces: list[_Piece]) -> Iterator[_Piece]:
    """What a pointer that lost its origin may point into. No two of them overlap."""
    seen = set()
    for piece in (each for each in pieces if each.address):
        if piece.whole not in seen:
            seen.add(piece.whole)
            address, size = piece.whole
            alone = sum(each.whole == piece.whole for each in pieces) == 1
            subject = (
                piece.subject if alone else piece.subject._replace(unreadable="", unwritable="")
            )
            yield _Piece(subject._replace(size=size), address, piece.whole, is_const=True)
    for allocation in kernel.context.heap.values():
        address, size = allocation.address, allocation.size
        if (address, size) not in seen:
            yield _Piece(
                Subject(f"{address:#x}", "global", size, "SVM allocation"), address, (address, size)
            )

"""Launch the checked version of a kernel.

Each launch has a block of state of its own, laid out as `compiler.sanitizer.records` describes.
"""

import math
import struct
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import (
    ALIGNMENT,
    HEADER,
    HEADER_FIELDS,
    IMAGE_DESCRIPTOR,
    ImageDescriptor,
    round_up,
)
from clpy_runtime.compiler.sanitizer import records
from clpy_runtime.compiler.sanitizer.records import FINDING, GROUP, OBJECT, STATE, Notes
from clpy_runtime.core.commands import After, Execution, Fill, memory_of
from clpy_runtime.core.constants import *
from clpy_runtime.core.launch import INDIRECT, Launch
from clpy_runtime.core.memory import Buffer, MemObject, line
from clpy_runtime.core.svm import Allocation, SharedHeap
from clpy_runtime.debug.checking.arena import Arena
from clpy_runtime.debug.checking.findings import Grid, Translator
from clpy_runtime.debug.checking.freed import Quarantine
from clpy_runtime.debug.checking.outcomes import Judged, Sink
from clpy_runtime.debug.checking.reports import Place, Report
from clpy_runtime.debug.checking.results import Results, Suspect
from clpy_runtime.debug.checking.shadows import Shadows, Written, Zeros
from clpy_runtime.debug.checking.uses import History, role_of
from clpy_runtime.debug.checking.verdicts import Subject
from clpy_runtime.debug.checking.watchdog import Watchdog
from clpy_runtime.debug.differences import Contents

_WORD = struct.Struct("=Q")
_ADDRESS_SPACE = 1 << 62
_FREED_TO_SEARCH = 64  # the latest; a search takes time for each
_STRUCT_GRANULE = 4
_FEW_ITEMS = 1024  # These run on one thread, so that a small test always gets the same report.
_PATIENCE, _PATIENCE_PER_ITEM = 100_000_000, 100

Whole = tuple[int, int]  # the address and the size of a buffer or an allocation


class Surroundings(NamedTuple):
    """What a launch's checks need to know of the memory around it."""

    shadows: Shadows
    results: Results
    mapped: Collection[MemObject]  # the objects that may have a live map
    heap: SharedHeap
    freed: Quarantine
    has_rivals: bool  # whether another command may be unordered with it
    arena: Arena | None = None

    @classmethod
    def unknown(cls, heap: SharedHeap) -> "Surroundings":
        """For a tool that watches only launches. All memory then counts as written."""
        shadows = Shadows()
        results = Results(shadows, lambda _: None)
        return cls(shadows, results, (), heap, Quarantine(), has_rivals=False)


class Counter(Protocol):
    """The run-time half of `sanitizer.counting`."""

    def prepare(self, notes: Notes, grid: Grid, subjects: Sequence[Subject]) -> int:
        """Returns the address of the counters."""

    def collect(self) -> None: ...


class CheckedLaunch(Judged):
    __slots__ = (
        "_block",
        "_clearing",
        "_histories",
        "_is_serial",
        "_plan",
        "_scratch_size",
        "_state",
        "_watchdog",
    )

    def __init__(
        self,
        launch: Launch,
        checks: frozenset[str],
        around: Surroundings,
        report: Sink,
        counter: Counter | None = None,
        watchdog: Watchdog | None = None,
    ) -> None:
        super().__init__(launch)
        setup, arguments = launch.setup, bytearray(launch.arguments)
        local_size = setup.place_local_arguments(arguments, gap=1)
        self._plan = plan = setup.make_plan(
            records.checked_info(setup.info),
            bytes(records.STATE_ARGUMENT.size) + arguments,
            local_size,
            1 if records.needs_items_in_order(checks) else setup.executable.width,
            checks,
        )
        notes = plan.loaded.notes
        grid = Grid(dict(zip(HEADER_FIELDS, HEADER.unpack(plan.header), strict=True)))
        state = _State(checks, notes, launch, around, grid, counter, local_size)
        self._is_serial, self._clearing = state.is_serial, state.clearing
        self._scratch_size = plan.scratch_size + state.scratch_end - local_size
        translator = Translator(launch.name, setup.executable.digest, notes, state.subjects, grid)
        self._block = launch.header(plan) + _WORD.pack(state.block.address) + arguments
        self._histories = state.wanted_histories
        self._state, self._watchdog = state.block, watchdog
        self.judge_later(partial(_judge, state, translator, around.results), report)

    def take_histories(self) -> dict[Whole, History]:
        """Those that a host race could be found in. They are complete when the launch has ended."""
        histories, self._histories = self._histories, {}
        return histories

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        plan, team = self._plan, [engine.team_of_one()] if self._is_serial else []
        if self._clearing:
            after = (self._clearing.start(stream, after, keep),)
        execution = stream.launch(
            after, keep, plan.entry, self._block, plan.groups, self._scratch_size, *team
        )
        if self._watchdog:
            self._watchdog.watch(execution, self._state)
        return self.started(execution)

    def describe_crash(self, what_happened: str, step: int) -> tuple[str, Hashable]:
        message, identity = super().describe_crash(what_happened, step)
        if self._watchdog and STATE.unpack(self._state.bytes)["ticks"] >= records.TICKS_TO_TIMEOUT:
            message = f"kernel {self.name} was stopped after {self._watchdog.seconds:g} seconds"
        return message, identity


def _judge(state: "_State", translator: Translator, results: Results) -> Iterator[Report]:
    if state.counter:
        state.counter.collect()
    findings = state.findings()
    for site, report in translator.undefined_stores(findings):
        if tag := state.tags.bytes.cast("I")[site]:
            results.suspects[tag] = Suspect(report, findings[site]["detail"])
    return translator.reports(findings)


class _Piece(NamedTuple):
    """An object of the kernel's, as the host knows it."""

    subject: Subject
    address: int = 0  # 0 for what only the kernel can locate
    whole: Whole = (0, 0)  # what holds it
    start: int = 0
    is_const: bool = False
    element: int = 0  # the size of what it points to, if a host race could be found in it
    granule: int = records.LARGEST_GRANULE
    texels: int = 0  # of an image whose writes are watched


class _State:
    def __init__(
        self,
        checks: frozenset[str],
        notes: Notes,
        launch: Launch,
        around: Surroundings,
        grid: Grid,
        counter: Counter | None,
        local_size: int,
    ) -> None:
        self.counter = counter
        self._checks = checks
        self._shadows = around.shadows
        self._notes = notes
        self._kept: list[object] = [around.results]
        self._histories: dict[Whole, History] = {}
        self.scratch_end = local_size  # counted from the anchor
        self._take_scratch(_WORD.size)  # so that nothing of ours lies at 0
        group = self._take_scratch(GROUP.size + 2 * _WORD.size * grid.stride)
        items = grid.stride * math.prod(grid.groups)
        self.is_serial = records.needs_items_in_order(checks) and bool(
            counter or grid.work_items <= _FEW_ITEMS
        )

        pieces = [_argument(launch, index, around) for index in range(len(launch.setup.info.args))]
        pieces += [_Piece(Subject.of(variable)) for variable in notes.shared]
        pieces = [
            piece._replace(granule=notes.granules.get(number, records.LARGEST_GRANULE))
            for number, piece in enumerate(pieces, records.FIRST_ARGUMENT)
        ]
        wholes = list(_wholes(launch, around, pieces)) if notes.searches else []
        outputs = [pieces[output.argument] for output in notes.outputs]
        writable = outputs + wholes if records.ANYTHING in notes.granules else outputs
        self._written = {piece.whole for piece in writable if not piece.is_const}
        # For host races, reads count too, and no granule may join elements of which one is unused.
        self._wanted = {piece.whole for piece in pieces if piece.element}
        self._granules: dict[Whole, int] = {}
        anywhere = notes.granules.get(records.ANYTHING, records.LARGEST_GRANULE)
        for piece in (each for each in pieces + wholes if each.address):
            so_far = self._granules.get(piece.whole, anywhere)
            self._granules[piece.whole] = min(so_far, piece.granule, piece.element or so_far)
        self.clearing: Fill | None = None
        self._reused: dict[Whole, int] = {}
        if "races" in checks and around.arena:
            self._reuse_histories(around.arena, items)
        self._note_outputs(launch, pieces)
        self.tags = around.results.tags_of((launch.kernel_identity, checks), len(notes.sites))
        anything = dict.fromkeys(("size", "readable", "writable"), _ADDRESS_SPACE)
        objects = [
            OBJECT.pack(),
            OBJECT.pack(address=records.NULL_PAGE, **anything),
            *(self._object(piece, address=0) for piece in pieces),
            *(self._object(piece, address=piece.address) for piece in wholes),
        ]
        self.wanted_histories = {k: v for k, v in self._histories.items() if k in self._wanted}
        unknown = Subject("", "", 0, "")
        self.subjects = [unknown, unknown, *(piece.subject for piece in pieces + wholes)]

        table = Zeros(OBJECT.size * len(objects))
        table.bytes[:] = b"".join(objects)
        self._kept.append(table)
        self._findings = Zeros(FINDING.size * len(notes.sites))
        self.block = Zeros(STATE.size)
        self.block.bytes[:] = STATE.pack(
            objects=table.address,
            object_count=len(objects),
            findings=self._findings.address,
            counters=counter.prepare(notes, grid, self.subjects) if counter else 0,
            patience=_PATIENCE + _PATIENCE_PER_ITEM * items,
            tags=self.tags.address,
            tag_count=around.results.tag_count.address,
            stride=grid.stride,
            item_bits=grid.item_bits,
            sub_group_size=notes.sub_group_size,
            is_serial=self.is_serial,
            group=group,
            released=self._allocate(_WORD.size * items)
            if notes.acquires and "races" in checks
            else 0,
        )

    def findings(self) -> dict[int, dict[str, int]]:
        """By the number of the site."""
        if not STATE.unpack(self.block.bytes)["found"]:
            return {}
        every = (FINDING.unpack(self._findings.bytes, n) for n in range(len(self._notes.sites)))
        return {number: finding for number, finding in enumerate(every) if finding["rank"]}

    def _note_outputs(self, launch: Launch, pieces: list[_Piece]) -> None:
        for index, layout, store in self._notes.outputs:
            piece, program = pieces[index], launch.setup.executable.digest.hex()[:16]
            box = line(piece.address, piece.subject.size)
            if not piece.address or piece.is_const or not (shadow := self._shadows.holding(box)):
                continue
            if piece.subject.unwritable:
                # Its writes are reported and skipped. That must not lead to further reports.
                shadow.memory.fill(box.address - shadow.start, box.end - shadow.start, 0)
            else:
                names = program, launch.name, piece.subject.name
                shadow.note(
                    Written(box.address, box.end, box.address, layout, *names, Place(*store))
                )

    def _allocate(self, size: int) -> int:
        self._kept.append(memory := Zeros(size))
        return memory.address

    def _take_scratch(self, size: int) -> int:
        """Each thread has this memory to itself. The kernel sets it up for each work-group."""
        start = round_up(self.scratch_end, ALIGNMENT)
        self.scratch_end = round_up(start + size, ALIGNMENT)
        return start

    def _reuse_histories(self, arena: Arena, items: int) -> None:
        """Those that `host_races` reads afterwards can't be shared with the next launch."""
        sizes = {
            whole: round_up(_history_size(whole[1] + ALIGNMENT, granule), ALIGNMENT)
            for whole, granule in self._granules.items()
            if whole in self._written and whole not in self._wanted
        }
        self._reused, self.clearing = arena.lend(sizes, items)

    def _object(self, piece: _Piece, address: int) -> bytes:
        subject = piece.subject
        is_local, size = subject.space == "local", subject.size
        shadow = blame = 0
        if "uninitialised" in self._checks and is_local:
            shadow = self._take_scratch(size + _WORD.size)
        elif piece.address and (found := self._shadows.holding(line(piece.address, size))):
            self._kept.append(found)
            shadow = found.of(piece.address)
            blame = shadow + found.size
        return OBJECT.pack(
            address=address,
            size=size,
            start=piece.start,
            readable=0 if subject.unreadable else size,
            writable=0 if subject.unwritable else size,
            is_local=is_local,
            shadow=shadow,
            blame=blame,
            **(self._history(piece) if "races" in self._checks and subject.role else {}),
            **(
                self._image_history(piece.texels)
                if "races" in self._checks and piece.texels
                else {}
            ),
        )

    def _image_history(self, texels: int) -> dict[str, int]:
        size = texels * records.DIGEST_SIZE
        return {
            "digests": self._allocate(size),
            "history": self._allocate(_history_size(size, records.DIGEST_SIZE, slots=1)),
            "granule_bits": records.DIGEST_SIZE.bit_length() - 1,
        }

    def _history(self, piece: _Piece) -> dict[str, int]:
        """Arguments that share bytes share their history. What is only read seldom needs one."""
        is_local = piece.subject.space == "local"
        granule = self._granules.get(piece.whole, piece.granule)
        slots = 2 if is_local else _slots(granule)
        start, size = piece.whole
        length = _history_size(piece.subject.size, granule, slots)
        if is_local:
            history = self._take_scratch(length)
        elif not piece.address:
            history = self._allocate(length)
        elif piece.whole in self._written or piece.whole in self._wanted:
            if piece.whole not in self._histories and piece.whole not in self._reused:
                entries = Zeros(_history_size(size + ALIGNMENT, granule))
                self._histories[piece.whole] = History(start, entries, granule, slots)
            history = self._reused.get(piece.whole) or self._histories[piece.whole].entries.address
            history += _history_size(piece.address - start, granule)
        else:
            history = 0
        return {
            "history": history,
            "history_size": length,
            "granule": granule,
            "granule_bits": granule.bit_length() - 1,
            "slot_bits": slots - 1,
        }


def _slots(granule: int) -> int:
    """With these, a history is at most 8 times a buffer's size."""
    return 2 if granule > 1 else 1


def _history_size(size: int, granule: int, slots: int = 0) -> int:
    return -(-size // granule) * (slots or _slots(granule)) * _WORD.size


def _argument(launch: Launch, index: int, around: Surroundings) -> _Piece:
    arg = launch.setup.info.args[index]
    subject = Subject(arg.name, arg.address_space, 0, "argument")
    if arg.kind == "local":
        return _Piece(subject._replace(size=launch.setup.local_sizes[index]))
    if arg.kind == "image":
        image = ImageDescriptor(*IMAGE_DESCRIPTOR.unpack_from(launch.arguments, arg.offset))
        is_watched = arg.access != "read_only" and image.levels == 1
        texels = is_watched * image.width * image.height * image.depth * image.layers
        return _Piece(subject._replace(role="", image=image), texels=texels)
    if arg.kind != "buffer":
        return _Piece(subject._replace(role=""))
    is_const = arg.address_space == "constant" or "const" in arg.qualifiers
    if not (pointer := launch.pointer(index)):
        return _Piece(subject)
    buffer = memory_of(pointer.owner)
    if freed := around.freed.find(pointer.address, pointer.owner, around.heap):
        return _freed_piece(subject, freed)._replace(start=pointer.address - freed.address)
    element = 0
    if around.has_rivals or (buffer and buffer.flags & CL_MEM_USE_HOST_PTR):
        contents = Contents.behind(pointer)
        element = contents.scalar_size if contents.code else _STRUCT_GRANULE
    if buffer:
        root = buffer.parent or buffer
        subject = _restricted(subject._replace(size=buffer.size), buffer, around.mapped)
        return _Piece(subject, buffer.address, (root.address, root.size), 0, is_const, element)
    if isinstance(found := pointer.owner, Allocation):
        whole, start = (found.address, found.size), pointer.address - found.address
        subject = _restricted(
            subject._replace(size=found.size), memory_of(found.keeper), around.mapped
        )
        return _Piece(subject, found.address, whole, start, is_const, element)
    # It is any memory of the host's, whose bounds we can't know.
    return _Piece(subject._replace(size=_ADDRESS_SPACE, role=""), start=pointer.address)


def _freed_piece(subject: Subject, freed: Allocation) -> _Piece:
    kind = "use-after-free"
    subject = subject._replace(size=freed.size, unreadable=kind, unwritable=kind)
    return _Piece(subject, freed.address, (freed.address, freed.size), is_const=True)


def _restricted(
    subject: Subject, buffer: MemObject | None, mapped: Collection[MemObject]
) -> Subject:
    if not buffer:
        return subject
    end = buffer.address + buffer.size
    for memory in list(mapped):
        if memory.maps and memory.address < end and buffer.address < memory.address + memory.size:
            for each in memory.maps:
                subject = subject._replace(unwritable="mapped")
                if each.for_writing:
                    subject = subject._replace(unreadable="mapped")
    if buffer.flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT):
        return subject._replace(unwritable="read-only")
    return (
        subject._replace(unreadable="write-only") if buffer.flags & CL_MEM_WRITE_ONLY else subject
    )


def _wholes(launch: Launch, around: Surroundings, pieces: list[_Piece]) -> Iterator[_Piece]:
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
    for freed in around.freed.latest(_FREED_TO_SEARCH):
        if (freed.address, freed.size) not in seen:
            yield _freed_piece(Subject(f"{freed.address:#x}", "global", 0, role_of(freed)), freed)
    for allocation in around.heap.values():
        if (whole := (allocation.address, allocation.size)) not in seen:
            seen.add(whole)
            subject = Subject(f"{allocation.address:#x}", "global", whole[1], role_of(allocation))
            yield _Piece(
                _restricted(subject, memory_of(allocation.keeper), around.mapped), whole[0], whole
            )
    # An enqueued block has the buffers of the kernel that the host launched.
    inherited = launch.owners.get(INDIRECT, ())
    assert isinstance(inherited, tuple)
    for buffer in (each for each in map(memory_of, inherited) if isinstance(each, Buffer)):
        root = buffer.parent or buffer
        if (whole := (root.address, root.size)) not in seen:
            seen.add(whole)
            subject = Subject(f"#{root.number}", "global", root.size, "buffer")
            yield _Piece(_restricted(subject, root, around.mapped), root.address, whole)

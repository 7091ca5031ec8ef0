"""A launch of a kernel that enqueues others, with all the commands that descend from it.

To its queue the *family* is one command. In its turn, the notifier thread starts the first launch.
Whenever a launch ends, it reads that launch's outbox (`compiler/contract/outbox.py`), and starts
each new *member* whose events have ended. A member is complete when its own children are.
"""

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from clpy_runtime import engine
from clpy_runtime.compiler.contract import features, outbox
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.compiler.contract.outbox import MESSAGE, OUTBOX, RANGE, WORD, Outbox
from clpy_runtime.core import limits, log
from clpy_runtime.core.commands import Access, After, Command, Execution
from clpy_runtime.core.constants import CL_COMMAND_NDRANGE_KERNEL
from clpy_runtime.core.device_events import events_of
from clpy_runtime.core.device_queue import default_queue
from clpy_runtime.core.launch import INDIRECT, Launch, Plan, Range, Setup
from clpy_runtime.core.observers import OBSERVERS
from clpy_runtime.core.queue import CommandQueue

_MOST_OUTBOXES = 4  # Only so many of a family's launches that enqueue run at once.
_MOST_REMEMBERED_SETUPS = 4096


class Family(Command):
    __slots__ = ("launch", "queue", "settings")

    def __init__(self, queue: CommandQueue, launch: Launch) -> None:
        self.type = launch.type
        self.queue = queue
        self.launch = launch
        default, executable = default_queue(queue.context, queue.device), launch.setup.executable
        self.settings = Outbox(
            used=OUTBOX.size,
            command_limit=outbox.COMMAND_BYTES,
            note_limit=outbox.SIZE,
            default_queue=default.number if default else 0,
            events=events_of(queue.context).memory.address,
            most_events=outbox.MOST_EVENTS,
            explains=any("-g" in each.options.split() for each in executable.binary.units),
            needs_uniform_groups=executable.facts.uniform_groups,
            most_items=features.MAX_WORK_GROUP_SIZE,
            most_local_bytes=limits.LOCAL_MEMORY_SIZE,
            sub_group_size=launch.setup.info.lockstep or features.SUB_GROUP_SIZE,
            preferred_multiple=limits.float_lanes(),
        )

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        run = _Run(self, self.queue.lease)
        run.execution = execution = stream.manual(after, keep)
        engine.watch(execution, engine.RUNNING, run.begin)
        return execution

    def accesses(self) -> Iterable[Access]:
        return self.launch.accesses()

    @property
    def name(self) -> str:
        return self.launch.name


class _Parent(Launch):
    """A launch that has an outbox."""

    __slots__ = ("block", "outbox")

    def __init__(self, launch: Launch, outbox: engine.Memory) -> None:
        parts = launch.setup, launch.arguments, launch.owners, launch.overlapping
        super().__init__(launch.type, *parts)
        self.outbox = outbox

    def header(self, plan: Plan) -> bytes:
        return plan.header[: -WORD.size] + WORD.pack(self.outbox.address)

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        plan = self.plan(may_defer=True)
        after += plan.loaded.awaited
        self.block = self.header(plan) + self.arguments  # Captured images point into it.
        return stream.launch(after, keep, plan.entry, self.block, plan.groups, plan.scratch_size)


class _Member:
    """A launch, a marker, or a batch of launches that have no events and no children."""

    __slots__ = ("ended", "event", "launch", "parent", "started", "status", "unfinished", "waits")

    def __init__(self, parent: "_Member | None", launch: Launch | None, event: int = 0) -> None:
        self.parent = parent
        self.launch = launch
        self.event = event
        self.waits = 0  # for so many events
        self.unfinished = 1  # itself and its children
        self.status = engine.COMPLETE
        self.started = self.ended = 0
        if parent:
            parent.unfinished += 1


class _Run:
    """One execution of a family. Once it has begun, only the notifier thread touches it."""

    execution: Execution

    def __init__(self, family: Family, queue_lease: object) -> None:
        root = family.launch
        self._queue, self._queue_lease = family.queue, queue_lease
        self._setup = root.setup
        self._settings = OUTBOX.pack(*family.settings)
        self._events = events_of(family.queue.context)
        self._stream = engine.Stream(family.queue.device.team(), False, family.queue.priority)
        self._root = _Member(None, root)
        self._first_command: Command | None = None
        indirect = root.owners.get(INDIRECT, ())
        assert isinstance(indirect, tuple)
        direct = (owner for index, owner in root.owners.items() if index != INDIRECT)
        self._owners = {INDIRECT: (*direct, *indirect)}
        self._blocks = {outbox.block_id(name): name for name in root.setup.executable.blocks}
        self._setups: dict[Hashable, Setup] = {}
        self._spare_outboxes: list[engine.Memory] = []
        self._busy_outboxes = 0
        self._short_of_outboxes: list[_Member] = []  # The newest go first, which keeps this short.
        self._waiting: dict[_Member, None] = {}
        self._has_crashed = False
        self._steps: deque[Callable[[], None]] = deque()

    def begin(self, status: int) -> None:
        if status == engine.RUNNING:
            self._do(self._start, self._root)

    def _do(self, step: Callable[..., None], *arguments: object) -> None:
        """One step leads to others. They take turns, since recursion could go too deep."""
        self._steps.append(partial(step, *arguments))
        if len(self._steps) > 1:
            return
        try:
            while self._steps:
                self._steps[0]()
                self._steps.popleft()
        except BaseException:  # The step stays in the list, so no other will be taken.
            self._stream.finish()
            self.execution.complete(engine.FAULTED)
            raise

    # Starting

    def _start(self, member: _Member) -> None:
        launch = member.launch
        if launch is None or member.status < engine.COMPLETE:
            self._finish(member)
            return
        box = None
        if launch.setup.info.enqueues:
            if self._busy_outboxes == _MOST_OUTBOXES:
                self._short_of_outboxes.append(member)
                return
            self._busy_outboxes += 1
            box = self._spare_outboxes.pop() if self._spare_outboxes else engine.Memory(outbox.SIZE)
            engine.view(box.address, OUTBOX.size)[:] = self._settings
            launch = _Parent(launch, box)
        member.launch = None
        self._watch(member, self._submit(launch), box)

    def _submit(self, launch: Launch) -> Execution:
        observers = OBSERVERS.copy()
        actual: Command = launch
        try:
            for observer in observers:
                if isinstance(actual, Launch):
                    actual = observer.replace_member(self._queue, actual)
            execution = actual.start(self._stream, (), (self._queue_lease, actual))
        except (BuildError, OSError) as error:
            self._complain(f"kernel {launch.name} could not be turned into machine code: {error}")
            execution = engine.user_command()
            execution.complete(engine.FAULTED)
            return execution
        self._first_command = self._first_command or actual
        for observer in observers:
            observer.member_started(self._queue, launch, execution)
        return execution

    def _complain(self, message: str) -> None:
        log.print_once(message)
        self._queue.context.notify(message)

    def _watch(self, member: _Member, execution: Execution, box: engine.Memory | None) -> None:
        engine.watch(
            execution, engine.COMPLETE, lambda _: self._do(self._ran, member, execution, box)
        )

    # Ending

    def _ran(self, member: _Member, execution: Execution, box: engine.Memory | None) -> None:
        member.started, member.ended = execution.started, execution.ended
        member.status = engine.FAULTED if execution.status < engine.COMPLETE else engine.COMPLETE
        if member.status < engine.COMPLETE:
            self._has_crashed = True
        elif box:
            self._read(member, box)
        if self._has_crashed:  # That launch may have been the one to set their user events.
            for each in self._waiting:
                self._do(self._event_ended, each, engine.ABANDONED)
        if box:
            self._spare_outboxes.append(box)
            self._busy_outboxes -= 1
            if self._short_of_outboxes:
                self._do(self._start, self._short_of_outboxes.pop())
        self._finish(member)

    def _finish(self, member: _Member) -> None:
        """It has ended, or one of its children has."""
        member.unfinished -= 1
        if member.unfinished:
            return
        if member.event:
            started = member.started
            whole = time.perf_counter_ns() - started if started else 0
            self._events.end(member.event, member.status, (member.ended - started, whole))
        if parent := member.parent:
            parent.status = parent.status or member.status
            self._do(self._finish, parent)
            return
        # The buffers and the queue must be let go of before a wait for the family returns.
        self._owners, self._first_command, self._queue_lease = {}, None, None
        self._spare_outboxes.clear()
        self.execution.complete(member.status, member.started, member.ended)

    def _event_ended(self, member: _Member, status: int) -> None:
        if member not in self._waiting:
            return
        member.waits -= 1
        if status < engine.COMPLETE:
            member.status, member.launch = engine.ABANDONED, None
        if status < engine.COMPLETE or not member.waits:
            del self._waiting[member]
            self._start(member)

    # Reading an outbox

    def _read(self, parent: _Member, box: engine.Memory) -> None:
        (used,) = WORD.unpack(engine.view(box.address, WORD.size))
        data, start = bytes(engine.view(box.address, used)), OUTBOX.size
        batch: list[Execution] = []
        released = []
        while start < used:
            kind, size, event, value = MESSAGE.unpack_from(data, start)
            rest, start = data[start + MESSAGE.size : start + size], start + size
            if kind < outbox.MARKER:
                if kind != outbox.NOTHING:
                    self._events.take_note(kind, event, value)
                released += [event] * (kind == outbox.RELEASED)
                continue
            waits, rest = rest[: value * WORD.size], rest[value * WORD.size :]
            launch = None if kind == outbox.MARKER else self._launch_of(kind, rest)
            if launch and not (waits or event or launch.setup.info.enqueues) and _fits(launch):
                batch.append(self._submit(launch))
            else:
                self._adopt(_Member(parent, launch, event), memoryview(waits).cast("Q").tolist())
        if batch:
            self._watch(_Member(parent, None), self._stream.marker(tuple(batch), None), None)
        for event in filter(self._events.is_forsaken, released):
            self._events.end(event, engine.ABANDONED)

    def _adopt(self, member: _Member, waits: list[int]) -> None:
        if member.launch and not _fits(member.launch):
            self._complain(f"kernel {member.launch.name} needs more local memory than there is")
            member.status = engine.FAULTED
        if not waits:
            self._do(self._start, member)
            return
        self._waiting[member], member.waits = None, len(waits)
        for event in waits:
            self._events.when_ended(event, partial(self._do, self._event_ended, member))

    def _launch_of(self, block: int, data: bytes) -> Launch | None:
        """None for an empty range."""
        root = self._setup
        info = root.executable.blocks[self._blocks[block]]
        indices = [index for index, arg in enumerate(info.args) if arg.kind == "local"]
        end = RANGE.size + len(indices) * WORD.size
        key = block, data[:end]
        if key not in self._setups:
            dimensions, *words = memoryview(data[:end]).cast("Q").tolist()
            offset, size, local = ((words[at], words[at + 1], words[at + 2]) for at in (0, 3, 6))
            if 0 in size:
                return None
            if len(self._setups) >= _MOST_REMEMBERED_SETUPS:
                self._setups.clear()
            work, sizes = (
                Range(dimensions, offset, size, local),
                dict(zip(indices, words[9:], strict=True)),
            )
            self._setups[key] = Setup(
                root.executable, info.name, root.device, work, sizes, root.huge
            )
        setup = self._setups[key]
        arguments = bytearray(sum(arg.size for arg in info.args))
        captured = len(arguments) - len(indices) * WORD.size
        arguments[:captured] = data[end : end + captured]
        setup.place_local_arguments(arguments)
        return Launch(CL_COMMAND_NDRANGE_KERNEL, setup, bytes(arguments), self._owners)


def _fits(launch: Launch) -> bool:
    setup = launch.setup
    return setup.info.local_size + sum(setup.local_sizes.values()) <= limits.LOCAL_MEMORY_SIZE

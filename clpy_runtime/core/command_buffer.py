"""A command-buffer: commands that are recorded once, and can then be run many times.

It keeps the same records that a queue is given. A replay hands them to the engine as one sequence,
which runs them in the order of their recording: a command can only wait for earlier ones, so that
order is always allowed.
"""

from collections.abc import Hashable, Sequence

from clpy_runtime import engine
from clpy_runtime.core.commands import After, Command, Execution, NoWork
from clpy_runtime.core.constants import CL_COMMAND_BARRIER, CL_COMMAND_COMMAND_BUFFER_KHR
from clpy_runtime.core.context import ContextObject
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.launch import Range
from clpy_runtime.core.objects import CLObject, count_of
from clpy_runtime.core.observers import OBSERVERS
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.submission import submit

_FRAME = NoWork(CL_COMMAND_COMMAND_BUFFER_KHR)


class _Step:
    __slots__ = ("command", "described", "follows")

    def __init__(self, command: Command | None, follows: Sequence[int]) -> None:
        self.command = command  # None for a launch that still lacks arguments
        self.follows = follows  # the indexes of earlier steps
        self.described: Execution | None = None  # for the engine


class Replay(Command):
    """All that a command-buffer held at one time. Updates make a new one, and leave this alone."""

    __slots__ = ("_commands", "_sequence")

    def __init__(self, commands: Sequence[Command], described: Sequence[Execution]) -> None:
        self.type = CL_COMMAND_COMMAND_BUFFER_KHR
        self._commands = commands
        self._sequence = engine.Sequence(described)

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        return stream.sequence(after, keep, self._sequence.addresses)

    def describe_crash(self, what_happened: str, step: int) -> tuple[str, Hashable]:
        return self._commands[step].describe_crash(what_happened, 0)


class CommandBuffer(ContextObject):
    __slots__ = (
        "_barrier",
        "_held",
        "_incomplete",
        "_loose",
        "_replay",
        "_steps",
        "is_finalized",
        "is_mutable",
        "properties",
        "queue",
    )

    def __init__(self, queue: CommandQueue, properties: tuple[int, ...], is_mutable: bool) -> None:
        super().__init__(queue.context, queue)
        self.queue = queue
        self.properties = properties
        self.is_mutable = is_mutable
        self.is_finalized = False
        self._steps: list[_Step] = []
        self._barrier: list[int] = []  # the step that all later ones follow, if there is one
        self._loose: list[int] = []  # those that no later step is sure to follow
        self._incomplete: set[int] = set()
        self._held: list[CLObject] = []
        self._replay: Replay | None = None

    @property
    def length(self) -> int:
        return len(self._steps)

    @property
    def is_executable(self) -> bool:
        return self.is_finalized and not self._incomplete

    def record(self, command: Command | None, after: Sequence[int]) -> int:
        """Add a command that waits for the steps with these indexes. Returns its own."""
        index, follows = len(self._steps), [*after, *self._barrier]
        is_barrier = bool(command and command.type == CL_COMMAND_BARRIER)
        if self.queue.in_order or (is_barrier and not after):
            follows += self._loose
            self._loose = []
        self._loose.append(index)
        if is_barrier:
            self._barrier = [index]
        self._steps.append(_Step(command, follows))
        if not command:
            self._incomplete.add(index)
        return index

    def rewrite(self, index: int, command: Command | None) -> None:
        self._steps[index] = _Step(command, self._steps[index].follows)
        self._replay = None
        if command:
            self._incomplete.discard(index)

    def keep(self, used: CLObject) -> None:
        """It stays valid for as long as this does."""
        used.hold()
        self._held.append(used)

    def enqueue(self, queue: CommandQueue, after: After) -> Execution:
        """Raises BuildError or OSError if the machine code of a kernel can't be had."""
        if OBSERVERS:
            return self._enqueue_one_by_one(queue, after)
        if not self._replay:
            recorder = engine.Recorder(queue.device.team(), True)
            commands, described = [], []
            for step in self._steps:
                assert step.command
                step.described = step.described or step.command.start(recorder, (), None)
                commands.append(step.command)
                described.append(step.described)
            self._replay = Replay(commands, described)
        return submit(queue, self._replay, after)

    def _enqueue_one_by_one(self, queue: CommandQueue, after: After) -> Execution:
        """So the tools see each command, and no more order among them than was asked for."""
        first = submit(queue, _FRAME, after)
        executions: list[Execution] = []
        for step in self._steps:
            assert step.command
            follows = tuple(executions[index] for index in step.follows)
            executions.append(submit(queue, step.command, follows or (first,)))
        return submit(queue, _FRAME, (first, *(executions[index] for index in self._loose)))

    def _destroy(self) -> None:
        self._steps, self._replay = [], None
        while self._held:
            self._held.pop().drop()
        super()._destroy()

    def _describe(self) -> str:
        state = "finalized" if self.is_finalized else "recording"
        return f"{count_of(self.length, 'command')}, {state}"


class MutableCommand(CLObject):
    """A recorded launch that can be changed. It lasts as long as its command-buffer."""

    __slots__ = ("buffer", "fields", "index", "kernel", "properties", "state", "work")

    def __init__(
        self,
        buffer: CommandBuffer,
        index: int,
        kernel: Kernel,
        work: Range,
        fields: int,
        properties: tuple[int, ...],
    ) -> None:
        super().__init__()
        self.buffer = buffer
        self.index = index
        self.kernel = kernel
        self.work = work
        self.fields = fields  # which may be changed
        self.properties = properties
        self.state = _hidden(kernel.clone())  # it has this launch's own arguments
        buffer.keep(self)
        self.release()

    def change(self, state: Kernel, work: Range, command: Command | None) -> None:
        """It takes the caller's reference to `state`."""
        old, self.state, self.work = self.state, _hidden(state), work
        old.drop()
        self.buffer.rewrite(self.index, command)

    def _destroy(self) -> None:
        super()._destroy()
        self.state.drop()

    def _describe(self) -> str:
        return f"a launch of {self.kernel.name} in #{self.buffer.number}"


def _hidden(kernel: Kernel) -> Kernel:
    """Turn the reference to a new object into a hold, since the application never sees it."""
    kernel.hold()
    kernel.release()
    return kernel

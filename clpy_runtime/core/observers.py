"""How a tool watches the runtime. It subclasses `Observer`, and may start or stop at any time.

While no observer is on, a call of the API pays nothing for this, and a command one test.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from clpy_runtime.core.commands import Access, After, Command, Execution
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.queue import CommandQueue

OBSERVERS: list["Observer"] = []  # the newest first
CHANGE_HOOKS: list[Callable[[], None]] = []  # called when one has started or stopped


class Call:
    """One call of the API. `arguments` is None if a call from C failed before it had any."""

    __slots__ = ("arguments", "error", "name", "result", "spec")

    def __init__(self, name: str, spec: str, arguments: dict[str, Any] | None) -> None:
        self.name = name
        self.spec = spec  # its section of the API specification
        self.arguments = arguments  # those that were given, by name
        self.result: Any = None
        self.error: BaseException | None = None

    @property
    def blocks(self) -> bool:
        """Whether it enqueues a command and waits for it."""
        arguments = self.arguments or {}
        return any(value for name, value in arguments.items() if name.startswith("blocking"))


class Observer:
    """Each hook runs on the thread of its occasion. All of them do nothing by default."""

    def start(self) -> None:
        OBSERVERS.insert(0, self)
        _changed()

    def stop(self) -> None:
        OBSERVERS.remove(self)
        _changed()

    def calling(self, call: Call) -> None:
        """The call is about to be made. Its arguments have not been validated."""

    def returned(self, call: Call) -> None:
        """The call now has its `result`, or its `error`."""

    def calling_back(self, execution: Execution) -> None:
        """A callback of the program's is about to hear that this has ended."""

    def replace(self, queue: CommandQueue, command: Command) -> Command:
        """What to run for a command that is being submitted: itself, or a `StandIn`."""
        return command

    def submitted(
        self, queue: CommandQueue, command: Command, after: After, execution: Execution
    ) -> None:
        """`command` is the program's own, whatever stands in for it. It may have ended already."""

    def replace_member(self, queue: CommandQueue, launch: Launch) -> Command:
        """As `replace`, for each launch of a `Family`. It is called on the notifier thread."""
        return launch

    def member_started(self, queue: CommandQueue, launch: Launch, execution: Execution) -> None:
        """It follows the launch that enqueued it, and ends before its family does."""


class StandIn(Command):
    """What an observer runs, once, in the place of a command. It only has to say how to `start`."""

    __slots__ = ("original",)

    def __init__(self, original: Command) -> None:
        self.type = original.type
        self.original = original

    def accesses(self) -> Iterable[Access]:
        return self.original.accesses()

    @property
    def name(self) -> str:
        return self.original.name

    def describe_crash(self, what_happened: str, step: int) -> tuple[str, Hashable]:
        return self.original.describe_crash(what_happened, step)


def _changed() -> None:
    for hook in CHANGE_HOOKS:
        hook()

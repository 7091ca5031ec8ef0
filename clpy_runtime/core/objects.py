"""What all OpenCL objects share: a reference count, and an end.

Two kinds of claim keep an object alive. *References* are the application's, and it counts them
with clRetain* and clRelease*. *Holds* are the runtime's: a kernel holds its program, and a program
its context. When the last claim goes, the handle becomes invalid. The object is destroyed then, or
once the commands that use it have ended. Python's own reference count plays no part in this.

The counts have no lock, since the host's garbage collector may release one object in the middle of
a call on another. Each update is straight-line code, in which CPython never switches threads.
"""

import itertools
import sys
from collections.abc import Callable
from typing import Self

LIVE_OBJECTS: dict["CLObject", None] = {}  # not yet destroyed, oldest first
DESTRUCTION_HOOKS: list[Callable[["CLObject"], None]] = []  # for objects that have a C handle

_numbers = itertools.count(1)


class CLObject:
    __slots__ = ("_destructors", "_holds", "_parent", "alive", "handle", "number", "references")

    def __init__(self, parent: "CLObject | None" = None) -> None:
        self.references = 1
        self.alive = True
        self.handle = 0
        self.number = next(_numbers)
        self._holds = 0
        self._parent = parent
        self._destructors: tuple[Callable[[], object], ...] = ()
        if parent:
            parent._holds += 1
        LIVE_OBJECTS[self] = None

    def retain(self) -> None:
        self.references += 1

    def release(self) -> None:
        self.references -= 1
        if not self.references and not self._holds:
            self.alive = False
            self._expire()

    def hold(self) -> None:
        self._holds += 1

    def drop(self) -> None:
        self._holds -= 1
        if not self.references and not self._holds:
            self.alive = False
            self._expire()

    def add_destructor(self, action: Callable[[], object]) -> None:
        """The newest destructor runs first."""
        self._destructors = (action, *self._destructors)

    def _expire(self) -> None:
        """The handle is now invalid. An object that commands may be using puts off the rest."""
        self._destroy()

    def _destroy(self) -> None:
        for action in self._destructors:
            call_back(action)
        self._destructors = ()
        del LIVE_OBJECTS[self]
        if self.handle:
            for hook in DESTRUCTION_HOOKS:
                hook(self)
        if self._parent:
            self._parent.drop()

    def _describe(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        count = count_of(self.references, "reference") if self.alive else "released"
        return f"<{type(self).__name__} #{self.number}: {self._describe()}, {count}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.references:
            self.release()


class Lease:
    """Stands for an object in the commands that use it, and tells it when the last has ended.

    This is the one place where Python's count matters: the engine lets go of what a command keeps
    when the command ends, so a launch pays for no counting of ours.
    """

    __slots__ = ("on_end", "owner")

    def __init__(self, owner: CLObject) -> None:
        self.owner = owner
        self.on_end: Callable[[], None] | None = None

    def __del__(self) -> None:
        if self.on_end:
            self.on_end()


def call_back(function: Callable[..., object], *arguments: object) -> None:
    """Run the application's code. What it raises is printed, as there is no caller to take it."""
    try:
        function(*arguments)
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)


def count_of(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

"""Commands as Python sees them, and the notifier thread that runs Python code on their behalf."""

import _thread
import struct
import sys
from collections import deque
from collections.abc import Callable, Iterable

from clpy_runtime._toolchain.system import process
from clpy_runtime.engine.code import line_at, report_hot_code
from clpy_runtime.engine.loader import native
from clpy_runtime.engine.status import COMPLETE, FAULTED, RUNNING

Command = native.Command
user_command = native.user_command

_FAULTS = {0: "needed more private or local memory than could be allocated", **process.CRASHES}

# Only the notifier thread touches `_watches`. Others send it jobs, so there is no lock for the
# garbage collector or a fork to find held.
_jobs: deque[Callable[[], object]] = deque()
_watches: dict[Command, list[tuple[int, Callable[[int], object]]]] = {}
_notifier_started = _thread.allocate_lock()


class Stream(native.Stream):
    """`Stream(team, in_order)`. The native methods are described in `_native.pyi`."""

    __slots__ = ()

    def __init__(self, team: native.Team, in_order: bool, priority: int = 0, /) -> None:
        _start_notifier()

    def fill(
        self, after: tuple[Command, ...], keep: object, target: int, pattern: bytes, size: int
    ) -> Command:
        return self.fill_rect(after, keep, target, pattern, size, 1, 1, 0, 0)

    def call(
        self, after: tuple[Command, ...], keep: object, function: Callable[[], object]
    ) -> Command:
        """Call `function` on the notifier thread. If it raises, the command is FAULTED."""
        command = self.manual(after, keep)

        def run(status: int) -> None:
            if status == RUNNING:
                # Its exception is printed first, since whoever waits may exit at once.
                command.complete(COMPLETE if _call(function) else FAULTED)

        watch(command, RUNNING, run)
        return command


class Recorder(Stream):
    """A stream that runs nothing. Its commands only describe work, as steps for a `Sequence`."""

    __slots__ = ()

    def __init__(self, team: native.Team, in_order: bool, /) -> None:
        self.only_describe()


class Sequence:
    """Steps that `Stream.sequence` can run any number of times, for as long as this is kept."""

    __slots__ = ("_steps", "addresses")

    def __init__(self, steps: Iterable[Command]) -> None:
        self._steps = tuple(steps)
        self.addresses = struct.pack(f"{len(self._steps)}P", *map(id, self._steps))


def watch(command: Command, status: int, callback: Callable[[int], object]) -> None:
    """Call back once, on the notifier thread, when `command` has reached or passed `status`.

    The callback is given `status`, or the negative status of a command that failed.
    """

    def register() -> None:
        _watches.setdefault(command, []).append((status, callback))
        command.announce(status)

    call_on_notifier(register)


def call_on_notifier(function: Callable[[], object]) -> None:
    """Call `function` soon, on the notifier thread."""
    _start_notifier()
    _jobs.append(function)
    native.wake_notifier()


def on_fault(handler: Callable[[object, str, int], object]) -> None:
    """Have `handler(keep, what_happened, step)` called for each command that crashes.

    `what_happened` reads like "accessed invalid memory at 0x10".
    """

    def report(command: Command, keep: object) -> None:
        where = f" at {command.fault_address:#x}" if command.fault_address >= 0 else ""
        what_happened = _FAULTS[command.crash].format(where=where)
        if place := line_at(command.fault_kernel, command.fault_offset):
            what_happened += ", on line {1} of {0}".format(*place)
        handler(keep, what_happened, command.step)

    native.set_fault_hook(report)


def _start_notifier() -> None:
    if _notifier_started.acquire(blocking=False):
        try:
            if native.is_in_sub_interpreter():
                _start_notifier_until_exit()
            else:
                _thread.start_new_thread(_notify, ())
        except RuntimeError:
            _notifier_started.release()
            raise MemoryError("can't start a thread") from None


def _start_notifier_until_exit() -> None:
    """Python aborts if a sub-interpreter ends while it still has a thread."""
    import atexit
    import threading

    is_ending = threading.Event()
    thread = threading.Thread(target=_notify, args=[is_ending.is_set], daemon=True)
    thread.start()
    atexit.register(thread.join)
    atexit.register(call_on_notifier, is_ending.set)  # The later hook runs first.


def _notify(is_ending: Callable[[], bool] = bool) -> None:
    while True:
        while _jobs:
            _call(_jobs.popleft())
        if is_ending():
            return
        _deliver(native.next_announcement())
        _call(report_hot_code)


def _deliver(command: Command | None) -> None:
    if command is None:
        return
    reached = command.status
    watches = sorted(_watches.pop(command), key=lambda watch: -watch[0])
    if later := [watch for watch in watches if watch[0] < reached]:
        _watches[command] = later
        command.announce(later[0][0])
    for status, callback in watches[: len(watches) - len(later)]:
        _call(callback, reached if reached < COMPLETE else status)


def _call(function: Callable[..., object], *arguments: object) -> bool:
    """Whether it returned."""
    try:
        function(*arguments)
    except BaseException as error:  # even SystemExit must not end the thread
        sys.excepthook(type(error), error, error.__traceback__)
        return False
    return True


def _restart_after_fork() -> None:
    if _notifier_started.locked():
        _notifier_started.release()
        _start_notifier()


on_fault(lambda keep, what_happened, step: None)
process.on_fork(in_child=_restart_after_fork)

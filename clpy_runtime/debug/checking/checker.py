"""`clpy check` as an observer: checked launches, shadows, and an eye on the use of the API."""

import atexit
import functools
import linecache
import os
import sys
from collections.abc import Iterator
from typing import Any

from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.sanitizer.records import KERNEL_CHECKS
from clpy_runtime.core.commands import Command, MapOrUnmap
from clpy_runtime.core.errors import CLError
from clpy_runtime.core.event import UserEvent
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.memory import MemObject
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import LIVE_OBJECTS, CLObject, count_of
from clpy_runtime.core.observers import Call, Observer
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.debug.checking.launch import CheckedLaunch, Surroundings, collect_all
from clpy_runtime.debug.checking.reporter import Reporter, Tally, load_suppressions, parse_checks
from clpy_runtime.debug.checking.reports import CHECKS, NOWHERE, Place, Report
from clpy_runtime.debug.checking.shadows import Shadows

_MAKERS = ("clCreate", "clClone", "clLink", "clEnqueue")  # how the names of such calls start
_NOT_THE_CALLER = ("clpy_runtime", "pyopencl", "pytools")


def start_from_environment() -> None:
    """A mistake in a variable must not pass for a clean run, so then everything is reported."""
    defaults = os.environ.get("CLPY_DEFAULT_SUPPRESSIONS") not in ("0", "off")
    checks, suppressions = frozenset(CHECKS), load_suppressions(None, defaults=defaults)
    try:
        checks = parse_checks(os.environ["CLPY_CHECK"])
        suppressions = load_suppressions(os.environ.get("CLPY_SUPPRESSIONS"), defaults=defaults)
    except (OSError, ValueError) as error:
        print(f"clpy: {error}", file=sys.stderr)
    if checks:
        checker = Checker(Reporter(checks, suppressions))
        checker.start()
        atexit.register(_finish, checker, os.getpid())


def _finish(checker: "Checker", pid: int) -> None:
    reporter = checker.reporter
    if os.getpid() != pid:  # a forked child has only a copy of its parent's objects and reports
        return
    collect_all()
    checker.report_leaks()
    if reporter.journal or not reporter.tally.reports:  # `clpy check` sums up for all its children
        return
    print(reporter.tally.summary(), file=sys.stderr, flush=True)
    if reporter.tally.errors:
        process.fail_at_exit()


class Checker(Observer):
    """It checks every launch from `start` to `stop`.

    Buffers that are older than that count as written, and older objects are never leaks.
    """

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._checks = reporter.checks
        self._shadows = Shadows()
        self._mapped: dict[MemObject, None] = {}
        self._births: dict[CLObject, tuple[Call, Place]] = {}

    def start(self) -> None:
        self._shadows.clear()  # they have missed whatever happened since `stop`
        for each in list(LIVE_OBJECTS):
            if isinstance(each, MemObject) and each.maps:
                self._note_mapped(each)
        super().start()

    def returned(self, call: Call) -> None:
        if isinstance(call.error, CLError):
            self._report_failure(call, call.error)
        elif call.name.startswith(_MAKERS):
            result = call.result
            for each in result if isinstance(result, list) else [getattr(result, "event", result)]:
                if isinstance(each, CLObject):
                    self._note_birth(call, each)

    def replace(self, queue: CommandQueue, command: Command) -> Command:
        if isinstance(command, Launch) and (checks := self._checks & KERNEL_CHECKS):
            around = Surroundings(self._shadows, self._mapped, queue.context.heap)
            return CheckedLaunch(command, checks, around, self.reporter)
        if isinstance(command, MapOrUnmap):
            self._note_mapped(command.memory)
        return self._shadows.follow(command)

    def settle(self) -> Tally:
        """Wait for the kernels in flight, hand over the reports so far, and start afresh."""
        _finish_queues()
        tally, self.reporter.tally = self.reporter.tally, Tally()
        return tally

    def _note_mapped(self, memory: MemObject) -> None:
        if memory not in self._mapped:  # it may be released while mapped, and its address reused
            self._mapped[memory] = None
            memory.add_destructor(functools.partial(self._mapped.pop, memory))

    def _report_failure(self, call: Call, error: CLError) -> None:
        place, code = _caller(), name_of(error.code)
        report = Report(
            "failed-call",
            f"{call.name} {code} {place}",
            place,
            f"{call.name} failed with {code}: {error.reason}",
            (),
            {"function": call.name, "error": code, "reason": error.reason},
            section=f"OpenCL API {call.spec}",
        )
        self.reporter([report])

    def _note_birth(self, call: Call, made: CLObject) -> None:
        if "uninitialised" in self._checks and isinstance(made, MemObject):
            self._shadows.created(made)
        if "leaks" in self._checks:
            # The call's arguments must not be kept: they may be large arrays.
            self._births[made] = Call(call.name, call.spec, None), _caller()
            made.add_destructor(functools.partial(self._births.pop, made))

    def report_leaks(self) -> None:
        self.reporter(self._leaks())

    def _leaks(self) -> Iterator[Report]:
        # PyOpenCL releases what it still has as Python shuts down, which is after this.
        releases_later = "pyopencl" in sys.modules
        for each, (call, place) in list(self._births.items()):
            if each in LIVE_OBJECTS and each.references and not (each.handle and releases_later):
                yield Report(
                    "leak",
                    f"leak {call.name} {place}",
                    place,
                    f"an object from {call.name} was never released",
                    (f"{each!r} lacks {count_of(each.references, 'release')}.",),
                    {"function": call.name, "object": repr(each)},
                    section=f"OpenCL API {call.spec}",
                )


def _finish_queues() -> None:
    """Unless a user event is open: what waits for that might never end."""
    live = list(LIVE_OBJECTS)
    if not any(isinstance(each, UserEvent) and each.execution.status > 0 for each in live):
        for queue in (each for each in live if isinstance(each, CommandQueue)):
            queue.stream.finish()


def _caller() -> Place:
    """The line of the host program that is calling, if that program is Python."""
    frame: Any = sys._getframe(1)
    while frame:
        module, file = frame.f_globals.get("__name__"), frame.f_code.co_filename
        if module and not module.startswith(_NOT_THE_CALLER):
            return Place(file, frame.f_lineno, 0, linecache.getline(file, frame.f_lineno).rstrip())
        frame = frame.f_back
    return NOWHERE

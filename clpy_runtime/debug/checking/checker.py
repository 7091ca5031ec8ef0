"""`clpy check` as an observer: checked launches, shadows, and an eye on the use of the API."""

import atexit
import functools
import os
import sys
from collections.abc import Iterator

from clpy_runtime._toolchain import services
from clpy_runtime.compiler.sanitizer.records import KERNEL_CHECKS
from clpy_runtime.core.commands import After, Command, Execution, FreeShared, MapOrUnmap
from clpy_runtime.core.context import Context
from clpy_runtime.core.errors import CLError
from clpy_runtime.core.event import UserEvent
from clpy_runtime.core.family import Family
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.memory import MemObject
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import LIVE_OBJECTS, CLObject, count_of
from clpy_runtime.core.observers import Call, Observer
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.svm import SVM, Allocation
from clpy_runtime.debug.checking.arena import Arena
from clpy_runtime.debug.checking.arguments import mistyped_argument
from clpy_runtime.debug.checking.freed import Quarantine, freed_too_early
from clpy_runtime.debug.checking.host_races import HostRaces
from clpy_runtime.debug.checking.launch import CheckedLaunch, Surroundings
from clpy_runtime.debug.checking.outcomes import collect_all
from clpy_runtime.debug.checking.reporter import Reporter, Tally, load_suppressions, parse_checks
from clpy_runtime.debug.checking.reports import CHECKS, Place, Report, caller
from clpy_runtime.debug.checking.results import Results
from clpy_runtime.debug.checking.shadows import Shadows
from clpy_runtime.debug.checking.watchdog import Watchdog, parse_timeout

_FREES = {"clSVMFree": "svm_pointer", "clMemFreeINTEL": "ptr", "clMemBlockingFreeINTEL": "ptr"}
_MAKERS = ("clCreate", "clClone", "clLink", "clEnqueue")  # how the names of such calls start


def start_from_environment() -> None:
    """A mistake in a variable must not pass for a clean run, so then everything is reported."""
    defaults = os.environ.get("CLPY_DEFAULT_SUPPRESSIONS") not in ("0", "off")
    checks, suppressions = frozenset(CHECKS), load_suppressions(None, defaults=defaults)
    timeout = None
    try:
        checks = parse_checks(os.environ["CLPY_CHECK"])
        suppressions = load_suppressions(os.environ.get("CLPY_SUPPRESSIONS"), defaults=defaults)
        if seconds := os.environ.get("CLPY_TIMEOUT"):
            timeout = parse_timeout(seconds)
    except (OSError, ValueError) as error:
        print(f"clpy: {error}", file=sys.stderr)
    if checks:
        checker = Checker(Reporter(checks, suppressions), timeout)
        checker.start()
        atexit.register(_finish, checker, os.getpid())


def _finish(checker: "Checker", pid: int) -> None:
    reporter = checker.reporter
    if os.getpid() != pid:  # a forked child has only a copy of its parent's objects and reports
        return
    collect_all()
    checker.report_host_races()
    checker.report_leaks()
    if reporter.journal or not reporter.tally.reports:  # `clpy check` sums up for all its children
        return
    print(reporter.tally.summary(), file=sys.stderr, flush=True)
    if reporter.tally.errors:
        services.fail_at_exit()


class Checker(Observer):
    """It checks every launch from `start` to `stop`.

    Buffers that are older than that count as written, and older objects are never leaks.
    """

    def __init__(self, reporter: Reporter, timeout: float | None = None) -> None:
        self.reporter = reporter
        self._watchdog = Watchdog(timeout) if timeout else None
        self._checks = reporter.checks | ({"timeout"} if timeout else set())
        self._shadows = Shadows()
        self._results = Results(self._shadows, reporter)
        self._mapped: dict[MemObject, None] = {}
        self._freed = Quarantine()
        self._arenas: dict[CommandQueue, Arena] = {}
        self._races: HostRaces
        self._births: dict[CLObject, tuple[Call, Place]] = {}

    def start(self) -> None:
        self._shadows.clear()  # they have missed whatever happened since `stop`
        self._races = HostRaces(self.reporter, finds_races="races" in self._checks)
        for each in list(LIVE_OBJECTS):
            if isinstance(each, MemObject) and each.maps:
                self._note_mapped(each)
        super().start()

    def stop(self) -> None:
        super().stop()
        self.report_host_races()

    def calling(self, call: Call) -> None:
        self._races.calling(call)
        if call.name in _FREES and (allocation := _about_to_be_freed(call)):
            if call.name == "clMemBlockingFreeINTEL":
                self._races.will_wait_for_users(call, allocation)
            elif users := self._races.pending_users(allocation):
                self.reporter([freed_too_early(call.name, allocation, users[-1])])
            self._freed.add(allocation)

    def returned(self, call: Call) -> None:
        if call.arguments is not None:
            self._races.returned(call)
        if isinstance(call.error, CLError):
            self._report_failure(call, call.error)
        elif call.name == "clSetKernelArg" and call.arguments and not call.error:
            given = (call.arguments[name] for name in ("kernel", "arg_index", "arg_value"))
            if warning := mistyped_argument(*given):
                self.reporter([warning])
        elif call.name.startswith(_MAKERS):
            result = call.result
            for each in result if isinstance(result, list) else [getattr(result, "event", result)]:
                if isinstance(each, CLObject):
                    self._note_birth(call, each)

    def calling_back(self, execution: Execution) -> None:
        self._races.calling_back(execution)

    def replace(self, queue: CommandQueue, command: Command) -> Command:
        heap, races = queue.context.heap, self._races
        if isinstance(command, Launch) and (checks := self._checks & KERNEL_CHECKS):
            around = self._surroundings(queue)._replace(
                has_rivals=races.has_rivals(queue), arena=self._arena(queue)
            )
            checked = CheckedLaunch(command, checks, around, self.reporter, watchdog=self._watchdog)
            races.prepare(queue, command, checked.take_histories())
            return checked
        races.prepare(queue, command, {})
        if isinstance(command, FreeShared):
            for allocation in command.allocations:
                self._freed.add(allocation)
        elif isinstance(command, MapOrUnmap):
            self._note_mapped(command.memory)
        elif isinstance(command, Family):
            self._shadows.expect_any_writes(command.launch)
        else:
            self.reporter(self._freed.reports(command, races.function or command.name, heap))
        return self._results.follow(command, self._shadows.follow(command))

    def replace_member(self, queue: CommandQueue, launch: Launch) -> Command:
        if not (checks := self._checks & KERNEL_CHECKS):
            return launch
        around = self._surroundings(queue)
        return CheckedLaunch(launch, checks, around, self.reporter, watchdog=self._watchdog)

    def submitted(
        self, queue: CommandQueue, command: Command, after: After, execution: Execution
    ) -> None:
        self._races.submitted(queue, command, after, execution)

    def settle(self) -> Tally:
        """Wait for the kernels in flight, hand over the reports so far, and start afresh."""
        self._races.settle(finish_queues())
        tally, self.reporter.tally = self.reporter.tally, Tally()
        return tally

    def report_host_races(self) -> None:
        """Also those of commands that the host has not waited for."""
        self._races.settle([])

    def _surroundings(self, queue: CommandQueue) -> Surroundings:
        parts = self._shadows, self._results, self._mapped, queue.context.heap, self._freed
        return Surroundings(*parts, has_rivals=False)

    def _arena(self, queue: CommandQueue) -> Arena | None:
        if queue not in self._arenas:
            self._arenas[queue] = Arena()
            queue.add_destructor(functools.partial(self._arenas.pop, queue))
        return self._arenas[queue] if queue.in_order else None

    def _note_mapped(self, memory: MemObject) -> None:
        if memory not in self._mapped:  # it may be released while mapped, and its address reused
            self._mapped[memory] = None
            memory.add_destructor(functools.partial(self._mapped.pop, memory))

    def _report_failure(self, call: Call, error: CLError) -> None:
        place, code = caller(), name_of(error.code)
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
            self._births[made] = Call(call.name, call.spec, None), caller()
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


def _about_to_be_freed(call: Call) -> Allocation | None:
    """None if the call will refuse, as it does memory of the other kind."""
    arguments = call.arguments or {}
    context, pointer = arguments.get("context"), arguments.get(_FREES[call.name])
    if not (isinstance(context, Context) and isinstance(pointer, int)):
        return None
    found = context.heap.shared_at(pointer)
    is_right = found and found.address == pointer and (found.kind == SVM) == ("SVM" in call.name)
    return found if is_right else None


def finish_queues() -> list[CommandQueue]:
    """Unless a user event is open: what waits for that might never end."""
    live = list(LIVE_OBJECTS)
    if any(isinstance(each, UserEvent) and each.execution.status > 0 for each in live):
        return []
    queues = [each for each in live if isinstance(each, CommandQueue)]
    for queue in queues:
        queue.stream.finish()
    return queues

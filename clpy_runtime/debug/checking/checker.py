"""Switch `clpy check` on: checked launches, shadows for buffers, and an eye on the API's use."""

import atexit
import functools
import linecache
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from clpy_runtime import engine
from clpy_runtime.api._errors import CLError
from clpy_runtime.api._registry import ENTRY_POINTS, FAILURE_HOOKS, EntryPoint
from clpy_runtime.compiler.sanitizer.records import KERNEL_CHECKS, runs_serially
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import Device
from clpy_runtime.core.event import UserEvent
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.memory import MemObject
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import LIVE_OBJECTS, CLObject, count_of
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.debug.checking import shadows
from clpy_runtime.debug.checking.launch import MAPPED, CheckedStream, Launcher, collect_all
from clpy_runtime.debug.checking.reporter import Reporter, Tally, parse_checks, read_suppressions
from clpy_runtime.debug.checking.reports import CHECKS, NOWHERE, Place, Report

_NOT_THE_CALLER = ("clpy_runtime", "pyopencl", "pytools")


def start_from_environment() -> None:
    """A mistake in a variable must not pass for a clean run, so then everything is reported."""
    checks, suppressions = frozenset(CHECKS), []
    try:
        checks = parse_checks(os.environ["CLPY_CHECK"])
        if path := os.environ.get("CLPY_SUPPRESSIONS"):
            suppressions = read_suppressions(path)
    except (OSError, ValueError) as error:
        print(f"clpy: {error}", file=sys.stderr)
    if checks:
        reporter = Reporter(checks, suppressions)
        atexit.register(_finish, Checker(reporter), os.getpid())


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
        import ctypes

        # Called as an exit handler, `exit` changes the status and still runs the other handlers.
        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc.exit, 1, None)


class Checker:
    """It sees the objects that are created from now on, until `stop`."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._births: dict[CLObject, tuple[EntryPoint, Place]] = {}
        self._calls = {entry: entry.call for entry in ENTRY_POINTS.values()}
        self._before = Kernel.launcher, CommandQueue.new_stream
        checks = reporter.checks
        FAILURE_HOOKS.append(self._on_failure)
        if checks & KERNEL_CHECKS:
            Kernel.launcher = Launcher(checks, reporter)
            self._after("clEnqueueMapBuffer clEnqueueMapImage", _note_map)
            self._around("clEnqueueUnmapMemObject", _unmap)
            CommandQueue.new_stream = self._new_stream
        if "uninitialised" in checks:
            self._after("clCreateBuffer clCreateBufferWithProperties", _note_buffer)
            self._after("clCreateImage clCreateImageWithProperties", _note_image)
            self._around("clEnqueueNativeKernel", _native_kernel)
        if "leaks" in checks:
            for name, entry in ENTRY_POINTS.items():
                if name.startswith(("clCreate", "clClone", "clLink", "clEnqueue")):
                    self._after(name, functools.partial(self._note_birth, entry))

    def stop(self) -> None:
        FAILURE_HOOKS.remove(self._on_failure)
        Kernel.launcher, CommandQueue.new_stream = self._before
        for entry, call in self._calls.items():
            entry.call = call

    def settle(self) -> Tally:
        """Wait for the kernels in flight, hand over the reports so far, and start afresh."""
        _finish_queues()
        tally, self.reporter.tally = self.reporter.tally, Tally()
        return tally

    def _new_stream(self, device: Device, in_order: bool) -> engine.Stream:
        serial = runs_serially(self.reporter.checks)
        return CheckedStream(engine.team_of_one() if serial else device.team(), in_order)

    def _around(self, name: str, wrapper: Callable[..., Any]) -> None:
        ENTRY_POINTS[name].call = functools.partial(wrapper, ENTRY_POINTS[name].call)

    def _after(self, names: str, note: Callable[[Any], None]) -> None:
        def wrapper(call: Callable[..., Any], *args: object, **kwargs: object) -> Any:
            note(result := call(*args, **kwargs))
            return result

        for name in names.split():
            self._around(name, wrapper)

    def _on_failure(self, entry: EntryPoint, error: CLError) -> None:
        place, code = _caller(), name_of(error.code)
        report = Report(
            "failed-call",
            f"{entry.name} {code} {place}",
            place,
            f"{entry.name} failed with {code}: {error.reason}",
            (),
            {"function": entry.name, "error": code, "reason": error.reason},
            section=f"OpenCL API {entry.spec}",
        )
        self.reporter([report])

    def _note_birth(self, entry: EntryPoint, result: object) -> None:
        for each in result if isinstance(result, list) else [getattr(result, "event", result)]:
            if isinstance(each, CLObject):
                self._births[each] = entry, _caller()
                each.add_destructor(functools.partial(self._births.pop, each))

    def report_leaks(self) -> None:
        self.reporter(self._leaks())

    def _leaks(self) -> Iterator[Report]:
        # PyOpenCL releases what it still has as Python shuts down, which is after this.
        releases_later = "pyopencl" in sys.modules
        for each, (entry, place) in list(self._births.items()):
            if each in LIVE_OBJECTS and each.references and not (each.handle and releases_later):
                yield Report(
                    "leak",
                    f"leak {entry.name} {place}",
                    place,
                    f"an object from {entry.name} was never released",
                    (f"{each!r} lacks {count_of(each.references, 'release')}.",),
                    {"function": entry.name, "object": repr(each)},
                    section=f"OpenCL API {entry.spec}",
                )


def _finish_queues() -> None:
    """Unless a user event is open: what waits for that might never end."""
    live = list(LIVE_OBJECTS)
    if not any(isinstance(each, UserEvent) and each.command.status > 0 for each in live):
        for queue in (each for each in live if isinstance(each, CommandQueue)):
            queue.stream.finish()


def _note_buffer(buffer: MemObject) -> None:
    if not buffer.flags & CL_MEM_USE_HOST_PTR:  # which the host may write to, unseen
        shadows.track(buffer, is_written=bool(buffer.flags & CL_MEM_COPY_HOST_PTR))


def _note_image(image: MemObject) -> None:
    if image.parent:  # writes through an image leave no trace in the buffer's shadow
        shadows.forget(image.address)


def _note_map(mapping: Any) -> None:
    memory = mapping._memory
    if memory not in MAPPED:  # it may be released while mapped, and its address used again
        MAPPED[memory] = None
        memory.add_destructor(lambda: MAPPED.pop(memory))
    _mark_mapped(memory)


def _unmap(
    call: Callable[..., Any], command_queue: Any, memobj: Any, *args: Any, **kwargs: Any
) -> Any:
    if isinstance(memobj, MemObject) and memobj.alive:
        _mark_mapped(memobj)
    return call(command_queue, memobj, *args, **kwargs)


def _mark_mapped(memory: MemObject) -> None:
    """We can't see what the host writes, so all that it may write counts as written."""
    for each in memory.maps or ():
        if each.for_writing:
            shadows.mark_written(each.box.address, each.box.end - each.box.address)


def _native_kernel(call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    event = call(*args, **kwargs)
    for buffer in kwargs.get("mem_list") or (args[3:4] and args[3]) or ():
        shadows.forget(buffer.address)
    return event


def _caller() -> Place:
    """The line of the host program that is calling, if that program is Python."""
    frame: Any = sys._getframe(1)
    while frame:
        module, file = frame.f_globals.get("__name__"), frame.f_code.co_filename
        if module and not module.startswith(_NOT_THE_CALLER):
            return Place(file, frame.f_lineno, 0, linecache.getline(file, frame.f_lineno).rstrip())
        frame = frame.f_back
    return NOWHERE

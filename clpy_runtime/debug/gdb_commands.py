"""The `clpy` commands of gdb. gdb's own Python runs this file, so it imports nothing of ours.

It relies on what `compiler.stepping.writer` declares: the variable `__item` in every function, the
label `__barrier` on each line with a barrier, and `__lane` and `__active_lanes` in a sub-group.
"""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

import gdb

Ids = Sequence[int]

_MOST_LANES = 64
_FLAG_STEPS = (1, 1021, 104729)  # As in `compiler.stepping.watched`.


def _frames() -> Iterator[gdb.Frame]:
    """From the innermost, to the kernel's own. The stack ends there, or soon after."""
    frame = gdb.newest_frame()
    library = gdb.solib_name(frame.pc())
    while frame and gdb.solib_name(frame.pc()) == library:
        yield frame
        frame = frame.older()


def _variable(frame: gdb.Frame, name: str) -> gdb.Value | None:
    try:
        return frame.read_var(name)
    except (ValueError, RuntimeError):
        return None


def _kernel_frames() -> list[gdb.Frame]:
    """Those of the user's functions. Built-in functions and the checker's have no `__item`."""
    return [frame for frame in _frames() if _variable(frame, "__item") is not None]


def _stopped_in_kernel() -> list[gdb.Frame]:
    if gdb.selected_thread() and (frames := _kernel_frames()):
        return frames
    raise gdb.GdbError("The program has not stopped in a kernel with debug information.")


def _ids(frame: gdb.Frame, kind: str = "global_id") -> Ids:
    ids = frame.read_var("__item")[kind]
    return int(ids[0]), int(ids[1]), int(ids[2])


def _spelt(ids: Ids) -> str:
    return "({}, {}, {})".format(*ids)


def _show_item(wanted: Ids) -> bool:
    """Whether that work-item is running. In a sub-group, its lane becomes the one that is shown."""
    frame = gdb.newest_frame()
    active = _variable(frame, "__active_lanes")
    if active is None:
        return _variable(frame, "__item") is not None and _ids(frame) == wanted
    shown = int(frame.read_var("__lane"))
    for lane in (lane for lane in range(_MOST_LANES) if int(active) >> lane & 1):
        _show_lane(lane)
        if _ids(gdb.newest_frame()) == wanted:
            return True
    _show_lane(shown)
    return False


def _show_lane(lane: int) -> None:
    places = [int(frame.read_var("__lane").address) for frame in _kernel_frames()]
    for place in places:
        gdb.selected_inferior().write_memory(place, lane.to_bytes(8, "little"))


class _Breakpoint(gdb.Breakpoint):
    def __init__(self, place: str, stops: Callable[[], bool], *, internal: bool = False) -> None:
        super().__init__(place, internal=internal)
        self._stops = stops

    def stop(self) -> bool:
        return self._stops()


class _ItemBreakpoint(gdb.Breakpoint):
    """It turns itself off while its work-item's group is not running, so as to cost no time."""

    _all: ClassVar[list[_ItemBreakpoint]] = []
    _alarm: ClassVar[_Breakpoint | None] = None

    def __init__(self, place: str, item: Ids, kernel: str) -> None:
        super().__init__(place)
        self._item, self._kernel = item, kernel
        self._is_resting = False
        self._threads = _threads_in_kernels()  # These may be running the item's group.
        if not self._all:
            gdb.events.new_objfile.connect(lambda event: self._set_flags(event.new_objfile))
        self._all.append(self)
        for library in gdb.objfiles():
            self._set_flags(library)

    def stop(self) -> bool:
        if _show_item(self._item):
            return not self._kernel or _kernel_frames()[-1].name() == self._kernel
        frame = gdb.newest_frame()
        if _variable(frame, "__item") is not None and not _is_in_group(self._item, frame):
            self._threads &= {each.global_num for each in gdb.selected_inferior().threads()}
            self._threads.discard(gdb.selected_thread().global_num)
            if not self._threads:
                self._is_resting, self.enabled = True, False
        return False

    @classmethod
    def _set_flags(cls, library: gdb.Objfile) -> None:
        is_ours = "clpy-debug" in library.filename or library.filename.startswith("/proc/")
        if is_ours and (symbol := library.lookup_static_symbol("clpy_watched")):
            cls._alarm = cls._alarm or _Breakpoint(
                "clpy_watched_item", cls._wake_all, internal=True
            )
            flags = symbol.value()
            for point in cls._all:
                index = sum(map(operator.mul, point._item, _FLAG_STEPS)) % flags.type.sizeof
                gdb.selected_inferior().write_memory(int(flags.address) + index, b"\1")

    @classmethod
    def _wake_all(cls) -> bool:
        for point in filter(gdb.Breakpoint.is_valid, cls._all):
            point._threads.add(gdb.selected_thread().global_num)
            if point._is_resting:
                point._is_resting, point.enabled = False, True
        return False


def _is_in_group(item: Ids, frame: gdb.Frame) -> bool:
    axes = zip(item, _ids(frame), _ids(frame, "local_id"), _ids(frame, "local_size"), strict=True)
    return all(0 <= wanted - (own - local) < size for wanted, own, local, size in axes)


def _threads_in_kernels() -> set[int]:
    if not (selected := gdb.selected_thread()):
        return set()
    frame, found = gdb.selected_frame(), set()
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        if _kernel_frames():
            found.add(thread.global_num)
    selected.switch()
    frame.select()
    return found


def _statements(frame: gdb.Frame) -> Iterator[gdb.Symtab_and_line]:
    """Those of the frame's kernel and of all that it calls, but not the functions' heads."""
    whole = frame.block().static_block
    address = whole.start
    while address < whole.end:
        statement = gdb.find_pc_line(address)
        if statement.line and statement.pc == address:
            function = _function_at(gdb.block_for_pc(address))
            if address != function.start and function.function.name != "clpy_kernel":
                yield statement
        address = max(statement.last or 0, address) + 1


def _function_at(block: gdb.Block) -> gdb.Block:
    while not block.function:
        block = block.superblock
    return block


def _has_barrier(statement: gdb.Symtab_and_line) -> bool:
    symbols = gdb.block_for_pc(statement.pc)
    return any(each.name == "__barrier" and each.line == statement.line for each in symbols)


def _follow_item(
    is_candidate: Callable[[gdb.Symtab_and_line], bool], has_arrived: Callable[[], bool]
) -> None:
    """Run until this work-item arrives at one of the candidates, or its work-group has ended."""
    frames = _stopped_in_kernel()
    item, group = _ids(frames[0]), _ids(frames[0], "group_id")
    outcome = []

    def stops() -> bool:
        if has_left_group():
            return True
        if _show_item(item) and has_arrived():
            outcome.append("arrived")
        return bool(outcome)

    def has_left_group() -> bool:
        return _ids(gdb.newest_frame(), "group_id") != group and has_ended()

    def has_ended() -> bool:
        outcome.append("ended")
        return True

    statements = list(_statements(frames[0]))
    start = _function_at(frames[-1].block()).start
    places = {next(each.pc for each in statements if each.pc > start): has_left_group}
    places |= {each.pc: stops for each in statements if is_candidate(each)}
    *_, outermost = _frames()
    places[outermost.older().pc()] = has_ended

    points = [_Breakpoint(f"*{pc}", test, internal=True) for pc, test in places.items()]
    try:
        for point in points:
            point.silent, point.thread = True, gdb.selected_thread().global_num
        gdb.execute("continue")
    finally:
        for point in points:
            point.delete()
    if outcome == ["ended"]:
        print(f"Work-item {_spelt(item)} and its work-group have ended.")
    if outcome and _kernel_frames():
        gdb.execute("frame")


class _Prefix(gdb.Command):
    """Step through OpenCL kernels. A work-item is named by its global id."""

    def __init__(self) -> None:
        super().__init__("clpy", gdb.COMMAND_RUNNING, prefix=True)


class _Break(gdb.Command):
    """Stop at a place in a kernel, for one work-item.
    Usage: clpy break PLACE X[,Y[,Z]]
    PLACE is LINE, KERNEL:LINE, FILE:LINE, or the name of a kernel or function.
    A program's own source is the file source.cl."""

    def invoke(self, text: str, from_terminal: bool) -> None:
        parts = re.fullmatch(r"(\S+)\s+\(?(\d+(?:[,\s]+\d+){0,2})\)?", text.strip())
        if not parts:
            raise gdb.GdbError("Usage: clpy break PLACE X[,Y[,Z]], as in: clpy break 12 3,1")
        place, kernel = parts[1], ""
        item = (*map(int, re.findall(r"\d+", parts[2])), 0, 0)[:3]
        if line := re.fullmatch(r"(?:(\w+):)?(\d+)", place):
            place, kernel = f"source.cl:{line[2]}", line[1]

        _ItemBreakpoint(place, item, kernel)


class _Ids(gdb.Command):
    """Show which work-item has stopped."""

    def invoke(self, text: str, from_terminal: bool) -> None:
        frames = _stopped_in_kernel()
        item, local, group = (
            _spelt(_ids(frames[0], f"{k}_id")) for k in ("global", "local", "group")
        )
        print(
            f"Kernel {frames[-1].name()}, work-item {item}, which is {local} in work-group {group}."
        )


class _Next(gdb.Command):
    """Run this work-item to its next line, even if that lies past a barrier.
    gdb's own `next` goes on to the next work-item there."""

    def invoke(self, text: str, from_terminal: bool) -> None:
        def place() -> tuple[int, int]:
            frames = _kernel_frames()
            return len(frames), frames[0].find_sal().line

        _stopped_in_kernel()
        start = place()
        _follow_item(lambda _: True, lambda: (now := place()) != start and now[0] <= start[0])


class _Barrier(gdb.Command):
    """Run this work-item to the next line that has a barrier."""

    def invoke(self, text: str, from_terminal: bool) -> None:
        _follow_item(_has_barrier, lambda: True)


class _Report(gdb.Command):
    """Stop where the checker next finds a fault in a kernel.
    The program must have been started by `clpy debug --check`, which gives this command once."""

    def invoke(self, text: str, from_terminal: bool) -> None:
        self._point = _Breakpoint("report", self._is_a_fault, internal=True)
        self._point.silent = True
        gdb.events.stop.connect(self._on_stop)

    def _is_a_fault(self) -> bool:
        """Storing an undefined value is also noted, but is a fault only if the host reads it."""
        hooks = [each.name() for each in itertools.takewhile(_has_no_source, _frames())]
        return bool(hooks and _kernel_frames()) and "blame" not in hooks

    def _on_stop(self, event: gdb.StopEvent) -> None:
        if self._point in getattr(event, "breakpoints", ()):
            gdb.events.stop.disconnect(self._on_stop)
            self._point.enabled = False
            print("The checker has found a fault here. It prints its report when the launch ends.")
            gdb.execute("clpy ids")
            _kernel_frames()[0].select()
            gdb.execute("frame")


def _has_no_source(frame: gdb.Frame) -> bool:
    return frame.function() is None


_Prefix()
_Break("clpy break", gdb.COMMAND_BREAKPOINTS)
_Ids("clpy ids", gdb.COMMAND_STATUS)
_Next("clpy next", gdb.COMMAND_RUNNING)
_Barrier("clpy barrier", gdb.COMMAND_RUNNING)
_Report("clpy report", gdb.COMMAND_BREAKPOINTS)

"""The engine's data. Unless a comment says otherwise, `lock` protects whatever changes."""

from __future__ import annotations

from clpy_runtime._toolchain.native.cpython import PyObject
from clpy_runtime._toolchain.native.language import NULL, Struct, compare_and_swap, inline
from clpy_runtime._toolchain.system.native import faults, threads

MICROSECOND, MILLISECOND = 10**3, 10**6
TINY = 10 * MICROSECOND
BRIEF = 50 * MILLISECOND


class Link(Struct):
    """A command's place in a list."""

    next: Link
    command: Command
    passes_failure: int  # in a list of followers


class List(Struct):
    first: Link
    last: Link


class Team(PyObject):
    size: int  # in threads
    affinity_mask: int
    affinity_size: int
    next: Team
    ready: List = inline()  # commands with a free seat; only the first is ever joined
    started: int
    searching: int  # workers that are awake and have no command
    sleeping: int
    alarm: threads.Semaphore = inline()
    waking_core: int  # where the thread ran that last woke a worker
    running: int  # threads that have a seat, callers included
    guests: int  # how many of those are callers
    expects_guest: int  # a caller has been helping, and will probably come for the next command too


class Stream(PyObject):
    """Protected by the GIL. A command leaves its stream when it is retired."""

    team: Team
    in_order: int
    priority: int  # It never changes.
    fence: Command  # what the next command must follow
    newest: Command
    submissions: int
    only_describes: int  # its commands never run, and serve as the steps of sequences


class Kernel(Struct):
    library: int  # 0 if Python has mapped the code
    code_start: int
    code_size: int
    entry_point: int
    prints: int  # It may be in the C library nearly all the time, where it can't be paused.
    last_items: int  # the work-groups of its last launch
    last_duration: int  # of the latest launch that ended; 0 if none has

    # See `tiers`.
    replacement: Kernel
    rival: Kernel
    more_scratch: int  # what a replacement or a rival needs beyond what launches ask for
    is_paced: int
    is_watched: int
    heat: int  # how long it has run
    patience: int  # the heat at which Python is told
    duels: int
    wins: int  # of the rival
    next_hot: Kernel


class Command(PyObject):
    # What Python reads.
    status: int
    queued: int
    submitted: int
    started: int
    ended: int
    own_work_ended: int  # of a manual command, if that was earlier
    crash: int
    fault_address: int
    fault_kernel: int
    fault_offset: int  # of the instruction that crashed, in that kernel's library
    step: int  # of a sequence: the index of the one that it is doing

    # Its place among the others.
    team: Team
    priority: int
    outcome: int  # the status that it will end with
    unfinished: int  # how many of the commands that it follows have not ended
    followers: List = inline()
    link: Link = inline()  # in one list at a time: ready, ending or ended
    first_edge: Link = inline()
    more_edges: int
    is_manual: int
    has_sleeper: int
    announce_from: int  # one more than the status to announce it at, or 0
    is_announced: int
    announcement: Link = inline()

    # Protected by the GIL.
    keep: PyObject
    data: PyObject
    stream: Stream
    older: Command
    newer: Command
    number: int
    follows_all: int  # it can't end before any older command of its stream

    # Its work: `run(command, scratch, first, end)` or the kernel does some of the `items`.
    run: int
    items: int
    shares: int  # see `shares`
    free_shares: int  # a bit for each that no thread has taken
    smallest_chunk: int
    seats: int  # how many more threads may join
    participants: int
    is_tiny: int  # probably over before another thread could wake
    is_brief: int  # probably over before a user would miss Ctrl-C
    kernel: Kernel
    work_started: int
    steps: int  # of a sequence: the address of an array of commands
    step_count: int
    pace: int  # how many work-groups make a short chunk
    scratch_size: int
    target: int
    source: int  # of a copy; a fill's pattern; a kernel's launch block
    pattern_size: int
    row_bytes: int
    rows: int
    total_bytes: int
    target_row_pitch: int
    target_slice_pitch: int
    source_row_pitch: int
    source_slice_pitch: int


class Runner(Struct):
    """What a thread needs to run commands or to wait for them. It is reused when that exits."""

    next: Runner
    in_use: int
    command: Command
    awaited: Command
    alarm: threads.Semaphore = inline()
    left: int  # atomic: the part of its share that it has not begun

    # Only its own thread touches these.
    home: int  # the number of the share that it takes if it can
    is_equipped: int
    scratch: int
    scratch_size: int
    code: Kernel  # of the chunk that it runs
    is_duelling: int
    opener: Kernel  # the code that ran the first chunk of a duel, until the second has run
    opening_groups: int
    opening_time: int
    guard: faults.Guard = inline()


class Engine(Struct):
    is_locked: int
    ended: List = inline()  # commands whose Python objects have yet to be released
    announced: List = inline()
    hot: Kernel  # the first of those that Python has yet to be told of
    last_launch: int  # when the latest one ended
    teams: Team
    runners: Runner
    own_runner: threads.Local = inline()
    notifier_alarm: threads.Semaphore = inline()


engine = Engine()


def lock() -> None:
    spins = 0
    while engine.is_locked or not compare_and_swap(engine.is_locked, 0, 1):
        spins += 1
        if spins > 2000:  # the holder has probably lost its core
            threads.yield_core()


def unlock() -> None:
    engine.is_locked = 0


def append(items: List, link: Link) -> None:
    link.next = NULL
    if items.first:
        items.last.next = link
    else:
        items.first = link
    items.last = link


def pop(items: List) -> Command:
    link = items.first
    if not link:
        return Command(NULL)
    items.first = link.next
    return link.command

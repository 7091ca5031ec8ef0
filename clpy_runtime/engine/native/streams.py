"""The methods of `Stream`: each makes a command of its arguments, and submits it.

The first two arguments are always `after` and `keep`. Everything here is called with the GIL.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.language import NULL, Array, sizeof
from clpy_runtime._toolchain.system.native import faults
from clpy_runtime.engine.native import graph, lifetimes, runners, sequences, workers
from clpy_runtime.engine.native.lifetimes import interpreter
from clpy_runtime.engine.native.records import (
    BRIEF,
    TINY,
    Command,
    Kernel,
    Link,
    List,
    Stream,
    Team,
    lock,
    unlock,
)
from clpy_runtime.engine.native.transfers import plan_transfer
from clpy_runtime.engine.status import COMPLETE

IMMEDIATE_BYTES = 32 << 10  # a smaller transfer is quicker done than handed to another thread

POINTER_SIZE = 8

# A command's place in its stream.
ORDINARY, MARKER, BARRIER = 0, 1, 2


def begin(count: int, expected: int) -> Command:
    return lifetimes.new_command() if py.has_arguments(count, expected) else NULL


def count_commands(after: PyObject) -> int:
    count = py.PyTuple_Size(after)
    for index in range(count):
        if py.PyTuple_GetItem(after, index).type != interpreter.command_type:
            py.PyErr_Format(Array[int](py.TYPE_ERROR)[0], b"`after` must hold commands")
    return count


def count_unfollowed(stream: Stream) -> int:
    """How many of the newest commands a marker must follow, so as to follow all of them."""
    count = 0
    command = stream.newest
    while command:
        count += 1
        command = NULL if command.follows_all else command.older
    return count


def edge(command: Command, index: int) -> Link:
    return Link(command.more_edges + index * sizeof(Link))


def submit(stream: Stream, command: Command, arguments: Arguments, role: int) -> PyObject:
    after = arguments[0]
    named = count_commands(after)
    command.follows_all = role != ORDINARY and not named and not stream.in_order
    implied = count_unfollowed(stream) if command.follows_all else 0
    if named + implied > 0:
        command.more_edges = c.calloc(named + implied, sizeof(Link))
        if not command.more_edges:
            py.PyErr_NoMemory()
    if py.PyErr_Occurred():
        c.free(command.more_edges)
        py.Py_DecRef(command)
        return PyObject(NULL)
    if stream.only_describes:
        return command
    command.keep = py.share(arguments[1])
    command.team = command.team or stream.team
    command.priority = stream.priority
    command.seats = min(command.items, command.team.size)
    is_small = command.total_bytes > 0 and command.total_bytes <= IMMEDIATE_BYTES
    runner = runners.this_runner() if is_small and not command.steps else NULL
    is_immediate = runner and runners.equip(runner) and faults.suits_host_thread(False, False)

    lock()
    for index in range(named):
        graph.follow(command, Command(py.PyTuple_GetItem(after, index)), edge(command, index), True)
    earlier = stream.newest
    for index in range(implied):
        graph.follow(command, earlier, edge(command, index), False)
        earlier = earlier.older
    if stream.fence:
        graph.follow(command, stream.fence, command.first_edge, False)
    join(stream, command, role)
    if not command.unfinished:
        if is_immediate and command.outcome == COMPLETE:
            command.submitted = command.queued
            workers.take_seat(runner, command)
            workers.participate(runner, command, True)
        else:
            start_in_background(command)
    lifetimes.collect_ended()
    unlock()
    lifetimes.retire_collected()
    return command


def join(stream: Stream, command: Command, role: int) -> None:
    py.Py_IncRef(command)
    command.stream = Stream(py.share(stream))
    stream.submissions += 1
    command.number = stream.submissions
    command.older = stream.newest
    if stream.newest:
        stream.newest.newer = command
    stream.newest = command
    if stream.in_order or role == BARRIER:
        stream.fence = command


def start_in_background(command: Command) -> None:
    ending = List()
    graph.release(command, command.queued, ending)
    if ending.first:
        graph.end_all(ending)
    workers.summon(command.team)


def launch(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    if not (command := begin(count, 7 if count == 7 else 6)):
        return PyObject(NULL)
    if count == 7:
        command.team = Team(arguments[6])
    kernel = command.kernel = Kernel(integer(arguments[2]))
    command.data = py.share(arguments[3])
    command.source = py.PyBytes_AsString(command.data)
    command.items = integer(arguments[4])
    command.scratch_size = integer(arguments[5])
    if not py.PyErr_Occurred():
        duration = kernel.last_duration or BRIEF
        command.is_tiny = duration < TINY
        # If this guess is wrong, the minder still keeps Ctrl-C working.
        command.is_brief = duration < BRIEF and command.items == kernel.last_items
        kernel.last_items = command.items
    return submit(stream, command, arguments, ORDINARY)


def copy(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    if not (command := begin(count, 5)):
        return PyObject(NULL)
    command.target = integer(arguments[2])
    command.source = integer(arguments[3])
    plan_transfer(command, integer(arguments[4]), 1, 1)
    return submit(stream, command, arguments, ORDINARY)


def submit_rect(stream: Stream, command: Command, arguments: Arguments) -> PyObject:
    command.target = integer(arguments[2])
    plan_transfer(command, integer(arguments[4]), integer(arguments[5]), integer(arguments[6]))
    command.target_row_pitch = integer(arguments[7])
    command.target_slice_pitch = integer(arguments[8])
    return submit(stream, command, arguments, ORDINARY)


def copy_rect(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    if not (command := begin(count, 11)):
        return PyObject(NULL)
    command.source = integer(arguments[3])
    command.source_row_pitch = integer(arguments[9])
    command.source_slice_pitch = integer(arguments[10])
    return submit_rect(stream, command, arguments)


def fill_rect(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    if not (command := begin(count, 9)):
        return PyObject(NULL)
    command.data = py.share(arguments[3])
    command.source = py.PyBytes_AsString(command.data)
    command.pattern_size = py.PyBytes_Size(command.data)
    return submit_rect(stream, command, arguments)


def sequence(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    if not (command := begin(count, 3)):
        return PyObject(NULL)
    command.data = py.share(arguments[2])
    command.steps = py.PyBytes_AsString(command.data)
    if command.steps:
        command.step_count = py.PyBytes_Size(command.data) // POINTER_SIZE
        sequences.take_on_step(command)
    return submit(stream, command, arguments, ORDINARY)


def only_describe(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    stream.only_describes = True
    return py.share(py.NONE)


def submit_empty(stream: Stream, arguments: Arguments, count: int, role: int) -> PyObject:
    command = begin(count, 2)
    return submit(stream, command, arguments, role) if command else NULL


def nothing(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    return submit_empty(stream, arguments, count, ORDINARY)


def marker(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    return submit_empty(stream, arguments, count, MARKER)


def barrier(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    return submit_empty(stream, arguments, count, BARRIER)


def manual(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    if not (command := begin(count, 2)):
        return PyObject(NULL)
    command.is_manual = True
    return submit(stream, command, arguments, ORDINARY)


def finish(stream: Stream, arguments: Arguments, count: int) -> PyObject:
    """Other threads may go on submitting, and their commands are not waited for."""
    last = stream.submissions
    while True:
        command = stream.newest
        while command and command.number > last:
            command = command.older
        if not command:
            lifetimes.let_notifier_finish()
            return py.share(py.NONE)
        py.Py_IncRef(command)
        succeeded = lifetimes.wait_for(command)
        py.Py_DecRef(command)
        if not succeeded:
            return PyObject(NULL)

"""A command as a Python object: waiting for it, announcing it, and letting go of what it holds.

The engine owns a reference to each command until it has ended. Workers have no GIL and can't drop
that, so they put the command on a list. The next caller to come by retires it, or else the notifier
thread does. Everything here is called with the GIL.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject
from clpy_runtime._toolchain.native.language import NULL, Struct, inline
from clpy_runtime._toolchain.system.native import threads
from clpy_runtime.engine.native import graph, workers
from clpy_runtime.engine.native.records import (
    MILLISECOND,
    Command,
    List,
    engine,
    lock,
    pop,
    unlock,
)
from clpy_runtime.engine.native.runners import this_runner
from clpy_runtime.engine.status import COMPLETE, FAULTED, QUEUED, SUBMITTED

NOTIFIER_GRACE = 50 * MILLISECOND


class Interpreter(Struct):
    """Protected by the GIL."""

    is_claimed: int
    command_type: int
    team_type: int
    on_fault: PyObject
    retiring: List = inline()
    busy_notifier: int  # its thread, while that is retiring commands


interpreter = Interpreter()


def new_command() -> Command:
    command = Command(py.PyType_GenericAlloc(interpreter.command_type, 0))
    if command:
        command.link.command = command.announcement.command = command
        command.status = QUEUED
        command.queued = threads.now()
    return command


def collect_ended() -> None:
    """Take over the list of ended commands. The caller holds the lock."""
    if engine.ended.first:
        if interpreter.retiring.first:
            interpreter.retiring.last.next = engine.ended.first
        else:
            interpreter.retiring.first = engine.ended.first
        interpreter.retiring.last = engine.ended.last
        engine.ended.first = NULL


def retire_collected() -> None:
    """Dropping a reference can run any Python code, even another call of this function."""
    while command := pop(interpreter.retiring):
        stream = command.stream
        if stream:
            if command.older:
                command.older.newer = command.newer
            if command.newer:
                command.newer.older = command.older
            else:
                stream.newest = command.older
            if stream.fence == command:
                stream.fence = NULL
        if command.outcome == FAULTED and not command.is_manual:
            result = py.PyObject_CallFunction(interpreter.on_fault, b"OO", command, command.keep)
            if not result:
                py.PyErr_WriteUnraisable(command)
            py.Py_DecRef(result)
        command.stream = NULL
        c.free(command.more_edges)
        py.Py_DecRef(command.data)
        command.data = NULL
        py.Py_DecRef(command.keep)
        py.Py_DecRef(stream)
        py.Py_DecRef(command)


def retire_ended() -> None:
    lock()
    collect_ended()
    unlock()
    retire_collected()


def let_notifier_finish() -> None:
    """It may be in the middle of reporting the very fault that the caller is about to look for."""
    if interpreter.busy_notifier and interpreter.busy_notifier != threads.current():
        deadline = threads.now() + NOTIFIER_GRACE
        state = py.PyEval_SaveThread()
        while interpreter.busy_notifier and threads.now() < deadline:
            threads.yield_core()
        py.PyEval_RestoreThread(state)


def wait_for(command: Command) -> bool:
    """False if an exception has been raised."""
    while command.status > COMPLETE:
        runner = this_runner()
        if not runner:
            py.PyErr_NoMemory()
            return False
        is_interruptible = py._PyOS_IsMainThread() != 0
        state = py.PyEval_SaveThread()
        workers.wait_a_while(runner, command, is_interruptible)
        py.PyEval_RestoreThread(state)
        if command.status > COMPLETE and py.PyErr_CheckSignals():
            return False
    if command.stream:
        retire_ended()
    let_notifier_finish()
    return True


def wait(command: Command, arguments: Arguments, count: int) -> PyObject:
    return py.PyLong_FromLongLong(command.status) if wait_for(command) else NULL


def user_command(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    command = new_command()
    if command:
        command.is_manual = True
        command.status = SUBMITTED
        command.submitted = command.queued
    return command


def complete(command: Command, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 3 if count == 3 else 1):
        return PyObject(NULL)
    status = min(py.integer(arguments[0]), COMPLETE)
    lock()
    can_end = command.is_manual and command.status > COMPLETE and not command.unfinished
    if can_end:
        if not command.stream:  # the engine has had no reference to a user command until now
            py.Py_IncRef(command)
        command.outcome = status
        if count == 3:
            command.started = py.integer(arguments[1]) or command.started
            command.own_work_ended = py.integer(arguments[2])
        graph.end(command)
        workers.summon_all()
    collect_ended()
    unlock()
    retire_collected()
    return py.PyBool_FromLong(can_end)


def announce(command: Command, arguments: Arguments, count: int) -> PyObject:
    """The caller keeps the command alive until `next_announcement` has returned it."""
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    status = max(py.integer(arguments[0]), COMPLETE)
    lock()
    if not command.is_announced:
        command.announce_from = max(command.announce_from, status + 1)
        graph.announce_if_due(command)
    unlock()
    return py.share(py.NONE)


def next_announcement(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not engine.announced.first:
        state = py.PyEval_SaveThread()
        threads.wait(engine.notifier_alarm)
        py.PyEval_RestoreThread(state)
    interpreter.busy_notifier = threads.current()
    retire_ended()
    interpreter.busy_notifier = 0
    lock()
    command = pop(engine.announced)
    if command:
        command.is_announced = False
    unlock()
    return py.share(command or py.NONE)


def wake_notifier(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    threads.post(engine.notifier_alarm)
    return py.share(py.NONE)


def set_fault_hook(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 1):
        return PyObject(NULL)
    interpreter.on_fault = py.share(arguments[0])
    return py.share(py.NONE)

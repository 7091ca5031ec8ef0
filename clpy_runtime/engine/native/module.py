"""The extension module itself: its types and its plain functions. `_native.pyi` describes them."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.language import NULL, Array, sizeof
from clpy_runtime._toolchain.system.native import faults, loading, memory, process, threads
from clpy_runtime.engine.native import lifetimes, pages, runners, streams, tiers, workers
from clpy_runtime.engine.native.lifetimes import interpreter
from clpy_runtime.engine.native.records import Command, Kernel, Stream, Team, engine, lock, unlock


def new_team(kind: int, arguments: PyObject, keywords: PyObject) -> PyObject:
    size = c.Cell()
    mask = c.Cell()
    if not py.PyArg_ParseTuple(arguments, b"LS", size, mask):
        return PyObject(NULL)
    team = Team(py.PyType_GenericAlloc(kind, 0))
    if team:
        team.size = max(size.value, 1)
        team.affinity_mask = py.PyBytes_AsString(py.share(mask.value))
        team.affinity_size = py.PyBytes_Size(PyObject(mask.value))
        threads.reset(team.alarm)
        team.next = engine.teams
        engine.teams = Team(py.share(team))  # its threads never exit, so it is never freed
    return team


def new_stream(kind: int, arguments: PyObject, keywords: PyObject) -> PyObject:
    team = c.Cell()
    in_order = c.Cell()
    priority = c.Cell()
    team_type = interpreter.team_type
    if not py.PyArg_ParseTuple(arguments, b"O!p|L", team_type, team, in_order, priority):
        return PyObject(NULL)
    stream = Stream(py.PyType_GenericAlloc(kind, 0))
    if stream:
        stream.team = Team(team.value)
        stream.in_order = in_order.value
        stream.priority = priority.value
    return stream


def free_command(command: Command) -> None:
    kind = command.type
    py.Py_DecRef(command.data)
    py.PyObject_Free(command)
    py.Py_DecRef(kind)


def open_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 3):
        return PyObject(NULL)
    path = py.PyBytes_AsString(arguments[0])
    symbol = py.PyBytes_AsString(arguments[1])
    size = integer(arguments[2])
    if py.PyErr_Occurred():
        return PyObject(NULL)
    library = loading.open_library(path)
    entry_point = loading.find_symbol(library, symbol) if library else NULL
    if not entry_point:
        py.PyErr_Format(Array[int](py.OS_ERROR)[0], b"%s", loading.last_error())
    kernel = (
        new_kernel(library, entry_point, loading.base_of(entry_point), size)
        if entry_point
        else NULL
    )
    if library and not kernel:
        loading.close_library(library)
    return kernel


def adopt_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 3):
        return PyObject(NULL)
    return new_kernel(NULL, integer(arguments[0]), integer(arguments[1]), integer(arguments[2]))


def mark_printing(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    Kernel(integer(arguments[0])).prints = True
    return py.share(py.NONE)


def new_kernel(library: int, entry_point: int, code_start: int, code_size: int) -> PyObject:
    kernel = Kernel(c.calloc(1, sizeof(Kernel)))
    if not kernel:
        return py.PyErr_NoMemory()
    kernel.library = library
    kernel.entry_point = entry_point
    kernel.code_start = code_start
    kernel.code_size = code_size
    return py.PyLong_FromLongLong(kernel)


def close_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    kernel = Kernel(integer(arguments[0]))
    was_hot = tiers.forget(kernel)
    if kernel.library:
        loading.close_library(kernel.library)
    c.free(kernel)
    return py.PyBool_FromLong(was_hot)


def map_pages(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 2):
        return PyObject(NULL)
    size = integer(arguments[0])
    address = pages.map_fenced(size)
    if address and size >= pages.HUGE_PAGE:
        memory.prefer_huge_pages(address, size, integer(arguments[1]) != 0)
    return py.PyLong_FromLongLong(address)


def discard_pages(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 2):
        return PyObject(NULL)
    memory.discard(integer(arguments[0]), integer(arguments[1]))
    return py.share(py.NONE)


def unmap_pages(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 2):
        return PyObject(NULL)
    pages.unmap_fenced(integer(arguments[0]), integer(arguments[1]))
    return py.share(py.NONE)


def view(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 2):
        return PyObject(NULL)
    size = max(integer(arguments[1]), 0)
    return py.PyMemoryView_FromMemory(integer(arguments[0]), size, py.BUFFER_WRITE)


def buffer_address(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    buffer = py.Buffer()
    if not py.has_arguments(count, 1):
        return PyObject(NULL)
    if py.PyObject_GetBuffer(arguments[0], buffer, py.BUFFER_ANY_CONTIGUOUS):
        return PyObject(NULL)
    address = buffer.address
    py.PyBuffer_Release(buffer)
    return py.PyLong_FromLongLong(address)


def claim(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    is_first = not interpreter.is_claimed
    interpreter.is_claimed = True
    return py.PyBool_FromLong(is_first)


def is_in_sub_interpreter(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    return py.PyBool_FromLong(py.PyInterpreterState_Get() != py.PyInterpreterState_Main())


COMMAND = py.type_specification(
    Command,
    methods={
        "wait": lifetimes.wait,
        "complete": lifetimes.complete,
        "announce": lifetimes.announce,
    },
    readable=(
        "status",
        "queued",
        "submitted",
        "started",
        "ended",
        "own_work_ended",
        "crash",
        "fault_address",
        "fault_kernel",
        "fault_offset",
        "step",
    ),
    dealloc=free_command,
)
TEAM = py.type_specification(Team, methods={}, new=new_team)
STREAM = py.type_specification(
    Stream,
    methods={
        "launch": streams.launch,
        "copy": streams.copy,
        "copy_rect": streams.copy_rect,
        "fill_rect": streams.fill_rect,
        "marker": streams.marker,
        "barrier": streams.barrier,
        "nothing": streams.nothing,
        "sequence": streams.sequence,
        "only_describe": streams.only_describe,
        "manual": streams.manual,
        "finish": streams.finish,
    },
    new=new_stream,
)
MODULE = py.module_definition(
    "engine",
    {
        "claim": claim,
        "is_in_sub_interpreter": is_in_sub_interpreter,
        "user_command": lifetimes.user_command,
        "next_announcement": lifetimes.next_announcement,
        "wake_notifier": lifetimes.wake_notifier,
        "set_fault_hook": lifetimes.set_fault_hook,
        "open_kernel": open_kernel,
        "adopt_kernel": adopt_kernel,
        "close_kernel": close_kernel,
        "mark_printing": mark_printing,
        "watch_kernel": tiers.watch_kernel,
        "next_hot_kernel": tiers.next_hot_kernel,
        "trial_score": tiers.trial_score,
        "idle_time": tiers.idle_time,
        "replace_kernel": tiers.replace_kernel,
        "map_pages": map_pages,
        "discard_pages": discard_pages,
        "unmap_pages": unmap_pages,
        "view": view,
        "address_of": buffer_address,
    },
)


def after_fork_in_child() -> None:
    interpreter.busy_notifier = 0
    workers.after_fork_in_child()


def initialise() -> PyObject:
    if interpreter.is_claimed:  # The caller will load a copy, and use nothing else of this one.
        return py.PyModule_Create2(MODULE, py.STABLE_ABI)
    if not interpreter.command_type:
        interpreter.command_type = py.PyType_FromSpec(COMMAND)
        interpreter.team_type = py.PyType_FromSpec(TEAM)
        threads.reset(engine.notifier_alarm)
        faults.initialise()
        threads.create_local(engine.own_runner, runners.on_thread_exit)
        process.on_fork(lock, unlock, after_fork_in_child)
    module = py.PyModule_Create2(MODULE, py.STABLE_ABI)
    py.PyModule_AddType(module, interpreter.command_type)
    py.PyModule_AddType(module, interpreter.team_type)
    py.PyModule_AddType(module, py.PyType_FromSpec(STREAM))
    return module


EXPORTS = {"PyInit_engine": initialise}

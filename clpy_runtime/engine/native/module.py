"""The extension module itself: its types and its plain functions. `_native.pyi` describes them."""

from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.language import NULL, Array, address_of, sizeof
from clpy_runtime._toolchain.system.linux import libc
from clpy_runtime.engine.native import lifetimes, pages, runners, streams, workers
from clpy_runtime.engine.native.lifetimes import interpreter
from clpy_runtime.engine.native.records import Command, Kernel, Stream, Team, engine, lock, unlock


def new_team(kind: int, arguments: PyObject, keywords: PyObject) -> PyObject:
    threads = libc.Cell()
    mask = libc.Cell()
    if not py.PyArg_ParseTuple(arguments, b"lS", threads, mask):
        return PyObject(NULL)
    team = Team(py.PyType_GenericAlloc(kind, 0))
    if team:
        team.threads = max(threads.value, 1)
        team.affinity_mask = py.PyBytes_AsString(py.share(mask.value))
        team.affinity_size = py.PyBytes_Size(PyObject(mask.value))
        libc.sem_init(team.alarm, 0, 0)
        team.next = engine.teams
        engine.teams = Team(py.share(team))  # its threads never exit, so it is never freed
    return team


def new_stream(kind: int, arguments: PyObject, keywords: PyObject) -> PyObject:
    team = libc.Cell()
    in_order = libc.Cell()
    if not py.PyArg_ParseTuple(arguments, b"O!p", interpreter.team_type, team, in_order):
        return PyObject(NULL)
    stream = Stream(py.PyType_GenericAlloc(kind, 0))
    if stream:
        stream.team = Team(team.value)
        stream.in_order = in_order.value
    return stream


def free_command(command: Command) -> None:
    kind = command.type
    py.PyObject_Free(command)
    py.Py_DecRef(kind)


def open_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 2):
        return PyObject(NULL)
    path = py.PyBytes_AsString(arguments[0])
    symbol = py.PyBytes_AsString(arguments[1])
    if not path or not symbol:
        return PyObject(NULL)
    kernel = Kernel(libc.calloc(1, sizeof(Kernel)))
    if not kernel:
        return py.PyErr_NoMemory()
    kernel.library = libc.dlopen(path, libc.RTLD_NOW)
    kernel.entry_point = libc.dlsym(kernel.library, symbol) if kernel.library else NULL
    if not kernel.entry_point:
        py.PyErr_Format(Array[int](py.OS_ERROR)[0], b"%s", libc.dlerror())
        free_kernel(kernel)
        return PyObject(NULL)
    return py.PyLong_FromLong(kernel)


def free_kernel(kernel: Kernel) -> None:
    if kernel.library:
        libc.dlclose(kernel.library)
    py.Py_DecRef(kernel.last_block)
    libc.free(kernel)


def close_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    free_kernel(Kernel(integer(arguments[0])))
    return py.share(py.NONE)


def map_pages(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    size = integer(arguments[0])
    address = pages.map_fenced(size)
    if address and size >= pages.HUGE_PAGE:
        libc.madvise(address, size, libc.MADV_HUGEPAGE)
    return py.PyLong_FromLong(address)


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
    return py.PyLong_FromLong(address)


COMMAND = py.type_specification(
    Command,
    methods={
        "wait": lifetimes.wait,
        "complete": lifetimes.complete,
        "announce": lifetimes.announce,
    },
    readable=("status", "queued", "submitted", "started", "ended", "signal", "fault_address"),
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
        "manual": streams.manual,
        "finish": streams.finish,
    },
    new=new_stream,
)
MODULE = py.module_definition(
    "engine",
    {
        "user_command": lifetimes.user_command,
        "next_announcement": lifetimes.next_announcement,
        "wake_notifier": lifetimes.wake_notifier,
        "set_fault_hook": lifetimes.set_fault_hook,
        "open_kernel": open_kernel,
        "close_kernel": close_kernel,
        "map_pages": map_pages,
        "unmap_pages": unmap_pages,
        "view": view,
        "address_of": buffer_address,
    },
)


def after_fork_in_child() -> None:
    interpreter.busy_notifier = 0
    workers.after_fork_in_child()


def initialise() -> PyObject:
    if not interpreter.command_type:
        interpreter.command_type = py.PyType_FromSpec(COMMAND)
        interpreter.team_type = py.PyType_FromSpec(TEAM)
        libc.sem_init(engine.notifier_alarm, 0, 0)
        libc.pthread_key_create(address_of(engine.runner_key), runners.on_thread_exit)
        libc.__register_atfork(lock, unlock, after_fork_in_child, NULL)
    module = py.PyModule_Create2(MODULE, py.STABLE_ABI)
    py.PyModule_AddType(module, interpreter.command_type)
    py.PyModule_AddType(module, interpreter.team_type)
    py.PyModule_AddType(module, py.PyType_FromSpec(STREAM))
    return module


EXPORTS = {"PyInit_engine": initialise}

# mypy: disable-error-code="empty-body"
"""Native Python: the services of Linux that Python's own library lacks.

`services.Extension` describes the module that this becomes.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.jobs import allow_frames, call_once
from clpy_runtime._toolchain.native.language import (
    NULL,
    WORD,
    Array,
    Struct,
    call,
    extern,
    i32,
    word,
)
from clpy_runtime._toolchain.system.linux import libc

CLONE_VM, CLONE_VFORK, WAIT_FOR_CLONE = 0x100, 0x4000, 0x80000000
PR_GET_CHILD_SUBREAPER = 37
O_WRONLY = 1
GO_BETWEEN_STACK = 256 << 10
LEAF_SIZE = 32  # The four registers as CPUID gives them, and then with only the usable features.


class Plan(Struct):
    words: Array[int]
    environment: Array[int]
    first: int
    second: int


# fmt: off
@extern
def clone(run: object, stack: int, flags: int, data: int, *more: int) -> i32: ...
@extern
def posix_spawn(child: int, path: int, files: int, how: int, words: int, variables: int) -> i32: ...
@extern
def waitpid(child: int, status: int, options: int) -> i32: ...
@extern
def prctl(option: int, *arguments: int) -> i32: ...
@extern
def getpid() -> i32: ...
@extern
def setpgid(process: int, group: int) -> i32: ...
@extern
def dup2(old: int, new: int) -> i32: ...
@extern
def open64(path: bytes, flags: int, *mode: int) -> i32: ...
@extern
def pthread_detach(thread: int) -> i32: ...
@extern
def __cxa_thread_atexit_impl(function: object, argument: int, owner: object) -> i32: ...
# fmt: on


def strings(items: PyObject) -> Array[int]:
    """A tuple of bytes as C's array of strings, which the caller frees."""
    array = Array[int](c.calloc(py.PyTuple_Size(items) + 1, WORD))
    for index in range(py.PyTuple_Size(items) if array else 0):
        array[index] = py.PyBytes_AsString(py.PyTuple_GetItem(items, index))
    return array


def go_between(plan: Plan) -> int:
    """It shares the host's memory, and has descriptors and a process group of its own."""
    setpgid(0, 0)  # The terminal's Ctrl-C is for the host alone.
    dup2(plan.first, 0)
    dup2(plan.second, 1)
    dup2(open64(b"/dev/null", O_WRONLY), 2)
    return posix_spawn(c.Int(), plan.words[0], NULL, NULL, plan.words, plan.environment)


def run_go_between(plan: Plan, stack: int) -> bool:
    """A child that is cloned with no exit signal sends no SIGCHLD, and `wait` doesn't see it.

    It would lose both properties by `exec`, so it starts the program as its own child, and exits.
    """
    everything = libc.SignalSet()
    before = libc.SignalSet()
    status = c.Int()
    libc.sigfillset(everything)
    libc.pthread_sigmask(libc.SIG_SETMASK, everything, before)
    child = clone(go_between, stack + GO_BETWEEN_STACK, CLONE_VM | CLONE_VFORK, plan)
    if child > 0:
        waitpid(child, status, WAIT_FOR_CLONE)
    libc.pthread_sigmask(libc.SIG_SETMASK, before, NULL)
    return child > 0 and not status.value


def start_orphan(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 4):
        return PyObject(NULL)
    plan = Plan()
    plan.words = strings(arguments[0])
    plan.environment = strings(arguments[1])
    plan.first = integer(arguments[2])
    plan.second = integer(arguments[3])
    stack = c.calloc(GO_BETWEEN_STACK, 1)
    started = False
    if stack and plan.words and plan.environment and not py.PyErr_Occurred():
        started = run_go_between(plan, stack)
    c.free(stack)
    c.free(plan.words)
    c.free(plan.environment)
    return PyObject(NULL) if py.PyErr_Occurred() else py.PyBool_FromLong(started)


def adopts_orphans(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    is_reaper = c.Int()
    prctl(PR_GET_CHILD_SUBREAPER, is_reaper)
    return py.PyBool_FromLong(getpid() == 1 or is_reaper.value != 0)


def run_thread(function: PyObject) -> None:
    pthread_detach(libc.pthread_self())
    libc.fesetenv(libc.FE_DFL_ENV)  # A new thread inherits the host's rounding mode.
    call_once(function)


def start_thread(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 2):
        return PyObject(NULL)
    settings = libc.ThreadAttributes()
    everything = libc.SignalSet()
    before = libc.SignalSet()
    libc.pthread_attr_init(settings)
    libc.pthread_attr_setstacksize(settings, integer(arguments[1]))
    libc.sigfillset(everything)
    libc.pthread_sigmask(libc.SIG_SETMASK, everything, before)
    error = libc.pthread_create(c.Cell(), settings, word(run_thread), py.share(arguments[0]))
    libc.pthread_sigmask(libc.SIG_SETMASK, before, NULL)
    if error:
        py.Py_DecRef(arguments[0])
        return py.PyErr_NoMemory()
    return py.share(py.NONE)


def at_thread_exit(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 1):
        return PyObject(NULL)
    __cxa_thread_atexit_impl(call_once, py.share(arguments[0]), at_thread_exit)
    return py.share(py.NONE)


def cpuid(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    find_leaf = libc.dlsym(libc.RTLD_DEFAULT, b"__x86_get_cpuid_feature_leaf")
    if not find_leaf:
        return py.PyBytes_FromStringAndSize(NULL, 0)
    return py.PyBytes_FromStringAndSize(call(find_leaf, integer(arguments[0])), LEAF_SIZE)


MODULE = py.module_definition(
    "services",
    {
        "start_orphan": start_orphan,
        "adopts_orphans": adopts_orphans,
        "start_thread": start_thread,
        "allow_frames": allow_frames,
        "at_thread_exit": at_thread_exit,
        "cpuid": cpuid,
    },
)


def initialise() -> PyObject:
    return py.PyModule_Create2(MODULE, py.STABLE_ABI)


EXPORTS = {"PyInit_services": initialise}

"""The dispatch table, and the way from each of its C functions into the interpreter.

A caller may be any thread, with or without the GIL, perhaps in the middle of raising an exception,
or it may be a destructor that runs after Python has shut down.
"""

from collections.abc import Callable

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, SavedError
from clpy_runtime._toolchain.native.language import (
    NULL,
    Array,
    Struct,
    Table,
    address_of,
    attributes,
    call,
    inline,
    with_arity,
    word,
)
from clpy_runtime._toolchain.system.native import embedding, loading, process, threads
from clpy_runtime.icd.kinds import kind_of
from clpy_runtime.icd.native import interpreters, shortcuts
from clpy_runtime.icd.signatures import SIGNATURES

CL_SUCCESS, CL_OUT_OF_RESOURCES = 0, -5
MOST_PARAMETERS = 16
SET_KERNEL_ARG = [signature.name for signature in SIGNATURES].index("clSetKernelArg")
FIBRE_STACK = 256 << 10  # Its size can't be known, so this is a guess.
RESTARTED = (
    b"clpy: OpenCL calls fail from now on, because the platform ran in this program's Python, "
    b"which has been restarted. Run `clpy info` for advice.\n"
)

# How a function says that it failed.
STATUS, NULL_POINTER, ERROR_CODE, NEVER, NEVER_WITH_EVENT = range(5)

# What destructors call. After shutdown there is nothing left to release or to wait for.
_CLEAN_UP = (
    *("clRelease", "clRetain", "clFinish", "clFlush", "clWaitFor", "clSVMFree"),
    *("clEnqueueUnmap", "clEnqueueSVMUnmap", "clEnqueueSVMFree"),
    *("clMemFree", "clMemBlockingFree"),
    *("clEnqueueMarker", "clEnqueueBarrier", "clEnqueueWaitFor"),
)


class Bridge(Struct):
    marshaller: PyObject
    functions: Array[PyObject] = inline(len(SIGNATURES))
    own_state: threads.Local = inline()
    own_stack_bottom: threads.Local = inline()
    main_interpreter: int
    set_stack: int  # Python's functions, where it has them and the interpreter is ours
    reset_stack: int
    has_ended: int
    has_reported_restart: int
    on_exit: PyObject
    has_exited: int
    fork_depth: int
    main_thread_depth: int  # how many of our calls Python's main thread is in
    deferred: SavedError = inline()


class Objects(Struct):
    items: Array[PyObject] = inline(MOST_PARAMETERS)


bridge = Bridge()


def take_gil() -> int:
    """A foreign thread keeps its thread state, because making one costs far more than a call."""
    if not py.PyGILState_GetThisThreadState():
        py.PyGILState_Ensure()
        threads.set_local(bridge.own_state, py.PyEval_SaveThread())
    return py.PyGILState_Ensure()


def is_alive() -> bool:
    """A Python that has been restarted has none of our objects."""
    return py.Py_IsInitialized() != 0 and not bridge.has_ended


def on_python_end() -> None:
    bridge.has_ended = True


def on_thread_exit(state: int) -> None:
    if is_alive():
        py.PyEval_RestoreThread(state)
        py.PyThreadState_Clear(state)
        py.PyEval_SaveThread()
        py.PyThreadState_Delete(state)


def fetch_error(error: SavedError) -> None:
    py.PyErr_Fetch(address_of(error.type), address_of(error.value), address_of(error.traceback))


def restore_error(error: SavedError) -> None:
    kind = error.type
    error.type = NULL
    py.PyErr_Restore(kind, error.value, error.traceback)


def raise_deferred(unused: int) -> int:
    """Runs between two bytecodes of the main thread. It waits until they are the host's."""
    if bridge.main_thread_depth or not bridge.deferred.type:
        return 0
    restore_error(bridge.deferred)
    return -1


def call_marshaller(slot: int, words: Array[int], count: int, narrow: int) -> PyObject:
    if not bridge.functions[slot]:
        function = py.PyObject_CallFunction(bridge.marshaller, b"L", slot)
        if not function:
            return function
        bridge.functions[slot] = function
    arguments = Objects()
    for index in range(count):
        value = words[index] & 0xFFFFFFFF if narrow >> index & 1 else words[index]
        arguments.items[index] = py.PyLong_FromUnsignedLongLong(value)
    result = PyObject(NULL)
    if not py.PyErr_Occurred():
        result = py.PyObject_Vectorcall(bridge.functions[slot], arguments, count, NULL)
    for index in range(count):
        py.Py_DecRef(arguments.items[index])
    return result


def fail(words: Array[int], count: int, style: int) -> int:
    if style == ERROR_CODE and words[count - 1]:
        c.Int(words[count - 1]).value = CL_OUT_OF_RESOURCES
    return CL_OUT_OF_RESOURCES if style == STATUS else NULL


def answer_late(words: Array[int], count: int, style: int) -> int:
    if style < NEVER and py.Py_IsInitialized() and not bridge.has_reported_restart:
        bridge.has_reported_restart = True
        embedding.print_error(b"%s", RESTARTED)
    if style == NEVER_WITH_EVENT and words[count - 1]:
        # Any handle will do for an event that can only be waited for and released.
        c.Cell(words[count - 1]).value = words[0]
    return CL_SUCCESS if style >= NEVER else fail(words, count, style)


def describe_stack(here: int) -> None:
    """Python 3.14 takes a fibre below its thread's stack for an overflow, and stops freeing."""
    bottom = threads.get_local(bridge.own_stack_bottom)
    if not bottom:
        bottom = embedding.stack_bottom()
        threads.set_local(bridge.own_stack_bottom, bottom)
    if here < bottom:
        call(bridge.set_stack, py.PyThreadState_Get(), here - FIBRE_STACK, FIBRE_STACK)
    else:
        call(bridge.reset_stack, py.PyThreadState_Get())


@attributes("noinline")
def enter(slot: int, words: Array[int], count: int, narrow: int, style: int, late: int) -> int:
    """`narrow` has a bit for each 32-bit parameter. `late` is the style after shutdown."""
    if not is_alive():
        return answer_late(words, count, late)
    if py.PyInterpreterState_Head() != bridge.main_interpreter:  # There are sub-interpreters.
        visit = interpreters.Visit()
        interpreters.enter_main(visit)
        value = answer(slot, words, count, narrow, style)
        interpreters.leave_main(visit)
        return value
    gil = take_gil()
    if bridge.set_stack:
        describe_stack(words)
    value = answer(slot, words, count, narrow, style)
    py.PyGILState_Release(gil)
    return value


def answer(slot: int, words: Array[int], count: int, narrow: int, style: int) -> int:
    """The caller holds the GIL."""
    if slot == SET_KERNEL_ARG and shortcuts.set_argument(
        words[0], words[1] & 0xFFFFFFFF, words[2], words[3]
    ):
        return CL_SUCCESS
    hosts_error = SavedError()
    if py.PyErr_Occurred():
        fetch_error(hosts_error)
    is_main = py._PyOS_IsMainThread() != 0
    bridge.main_thread_depth += is_main
    result = call_marshaller(slot, words, count, narrow)
    bridge.main_thread_depth -= is_main
    value = py.integer(result) if result else fail(words, count, style)
    py.Py_DecRef(result)
    if py.PyErr_Occurred():
        if is_main and not bridge.deferred.type:  # Ctrl-C, or another signal's exception
            fetch_error(bridge.deferred)
        else:
            py.PyErr_WriteUnraisable(NULL)
    if is_main and bridge.deferred.type:
        py.Py_AddPendingCall(raise_deferred, NULL)
    if hosts_error.type:
        restore_error(hosts_error)
    return value


def _entry_point(slot: int) -> Callable[..., int]:
    name, parameters = SIGNATURES[slot]
    kinds = [kind_of(parameter) for parameter in parameters]
    layout = "".join(kind.layout for kind in kinds)
    count = len(layout)
    narrow = sum(1 << index for index, letter in enumerate(layout) if letter == "i")
    style = (
        ERROR_CODE if "e" in layout else NULL_POINTER if any(k.returns for k in kinds) else STATUS
    )
    late = style
    if name.startswith(_CLEAN_UP):
        late = NEVER_WITH_EVENT if {"event", "required_event"} & {*parameters} else NEVER

    def entry_point(*words: int) -> int:
        return enter(slot, Array[int](word(words)), count, narrow, style, late)

    entry_point.__name__ = name
    return with_arity(count, entry_point)


DISPATCH_TABLE = Table(*map(_entry_point, range(len(SIGNATURES))))


def before_fork() -> None:
    """The child of a C host needs the GIL to be its own. Python's own `os.fork` sees to that."""
    if py.PyGILState_Check():
        bridge.fork_depth += 1
    else:
        take_gil()
        py.PyOS_BeforeFork()


def after_fork(tell_python: int) -> None:
    if bridge.fork_depth:
        bridge.fork_depth -= 1
    else:
        call(tell_python)
        py.PyGILState_Release(py.GIL_WAS_UNLOCKED)


def after_fork_in_parent() -> None:
    after_fork(word(py.PyOS_AfterFork_Parent))


def after_fork_in_child() -> None:
    after_fork(word(py.PyOS_AfterFork_Child))


def on_process_exit(unused: int) -> None:
    if not bridge.has_exited and py.Py_IsInitialized():
        bridge.has_exited = True
        gil = take_gil()
        py.Py_DecRef(py.PyObject_CallFunction(bridge.on_exit, NULL))
        py.PyErr_Clear()
        py.PyGILState_Release(gil)


# The module's functions. `_bridge.pyi` describes them.


def dispatch_table(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    return py.PyLong_FromLongLong(DISPATCH_TABLE)


def connect(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 1):
        return PyObject(NULL)
    if bridge.has_ended:
        return py.PyErr_Format(Array[int](py.OS_ERROR)[0], b"Python has been restarted")
    bridge.marshaller = py.share(arguments[0])
    bridge.main_interpreter = py.PyInterpreterState_Main()
    py.Py_AtExit(on_python_end)
    return py.share(py.NONE)


def keep_for_ever(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 1):
        return PyObject(NULL)
    py.share(arguments[0])
    return py.share(py.NONE)


def adopt_process(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 1):
        return PyObject(NULL)
    if not bridge.on_exit:
        process.on_fork(before_fork, after_fork_in_parent, after_fork_in_child)
        threads.create_local(bridge.own_stack_bottom, NULL)
        python = embedding.find_private_python()
        bridge.reset_stack = loading.find_symbol(
            python, b"PyUnstable_ThreadState_ResetStackProtection"
        )
        bridge.set_stack = loading.find_symbol(python, b"PyUnstable_ThreadState_SetStackProtection")
    bridge.on_exit = py.share(arguments[0])
    process.on_exit(on_process_exit)
    return py.share(py.NONE)


def call_host(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    words = Array[int](Objects())
    for index in range(min(count, MOST_PARAMETERS)):
        words[index] = py.integer(arguments[index])
    if py.PyErr_Occurred():
        return PyObject(NULL)
    state = py.PyEval_SaveThread()
    call(words[0], words[1], words[2], words[3], words[4])
    py.PyEval_RestoreThread(state)
    return py.share(py.NONE)


def string(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    return py.PyBytes_FromString(py.integer(arguments[0]))


def block(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 2):
        return PyObject(NULL)
    return py.PyBytes_FromStringAndSize(py.integer(arguments[0]), py.integer(arguments[1]))


MODULE = py.module_definition(
    "bridge",
    {
        "dispatch_table": dispatch_table,
        "connect": connect,
        "keep_for_ever": keep_for_ever,
        "adopt_process": adopt_process,
        "allow_shortcuts": shortcuts.allow_shortcuts,
        "call": call_host,
        "string": string,
        "block": block,
    },
)


def initialise() -> PyObject:
    threads.create_local(bridge.own_state, on_thread_exit)
    return py.PyModule_Create2(MODULE, py.STABLE_ABI)


EXPORTS = {"PyInit_bridge": initialise}

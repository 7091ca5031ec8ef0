"""Enter the host's main interpreter, which is where the platform lives, from any other.

`PyGILState_Ensure` knows nothing of sub-interpreters. Called in one, it waits for a GIL that the
thread holds already (Python 3.11), or stays in the wrong interpreter (later versions).
"""

from clpy_runtime._toolchain.native.language import NULL, Array, Struct, call, inline
from clpy_runtime._toolchain.system.native import embedding, loading

PYTHON_3_12 = 0x030C0000


class Visit(Struct):
    suspended: int  # the thread state that was running in a sub-interpreter
    temporary: int  # one that we made, because the thread has none in the main interpreter
    gil: int


class ThreadState311(Struct):
    earlier_fields: Array[int] = inline(19)
    thread: int


def function(name: bytes) -> int:
    return loading.find_symbol(embedding.HOST, name)


def is_recent() -> bool:
    """`Py_Version` came with 3.11, the oldest Python that the rest of this module knows."""
    return function(b"Py_Version") != 0


def attached_state() -> int:
    """The state under which this thread holds a GIL, or NULL."""
    state = call(
        function(b"PyThreadState_GetUnchecked") or function(b"_PyThreadState_UncheckedGet")
    )
    if state and Array[int](function(b"Py_Version"))[0] & 0xFFFFFFFF < PYTHON_3_12:
        # Here the answer is the state of whichever thread holds the GIL.
        is_ours = ThreadState311(state).thread == call(function(b"PyThread_get_thread_ident"))
        return state if is_ours else NULL
    return state


def is_in_sub_interpreter(state: int, main: int) -> bool:
    return state != NULL and call(function(b"PyThreadState_GetInterpreter"), state) != main


def enter_main(visit: Visit) -> None:
    """Take the main interpreter's GIL, whatever the thread holds now."""
    main = call(function(b"PyInterpreterState_Main"))
    if is_in_sub_interpreter(attached_state(), main):
        visit.suspended = call(function(b"PyEval_SaveThread"))
    if is_in_sub_interpreter(call(function(b"PyGILState_GetThisThreadState")), main):
        visit.temporary = call(function(b"PyThreadState_New"), main)
        call(function(b"PyEval_RestoreThread"), visit.temporary)
    else:
        visit.gil = call(function(b"PyGILState_Ensure"))


def leave_main(visit: Visit) -> None:
    if visit.temporary:
        call(function(b"PyThreadState_Clear"), visit.temporary)
        call(function(b"PyThreadState_DeleteCurrent"))
    else:
        call(function(b"PyGILState_Release"), visit.gil)
    if visit.suspended:
        call(function(b"PyEval_RestoreThread"), visit.suspended)

# mypy: disable-error-code="empty-body"
"""Native Python for a thread of ours that runs a Python function, and may recurse deeply."""

from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.language import NULL, Struct, extern, i32

COUNTER_PLACES, FEW_FRAMES = 24, 10


class FrameCounter(Struct):
    remaining: i32
    limit: i32


@extern
def Py_GetRecursionLimit() -> i32: ...


def call_once(function: PyObject) -> None:
    if py.Py_IsInitialized():
        gil = py.PyGILState_Ensure()
        result = py.PyObject_CallFunction(function, NULL)
        if not result:
            py.PyErr_WriteUnraisable(function)
        py.Py_DecRef(result)
        py.Py_DecRef(function)
        py.PyGILState_Release(gil)


def allow_frames(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    """CPython counts a thread's remaining frames in the field before its copy of the limit.

    That pair has moved between versions, so we search the start of the thread's state for it.
    """
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    frames = integer(arguments[0])
    limit = Py_GetRecursionLimit()
    for index in range(COUNTER_PLACES):
        counter = FrameCounter(py.PyGILState_GetThisThreadState() + 4 * index)
        if counter.limit == limit and limit - FEW_FRAMES < counter.remaining:
            counter.remaining = max(counter.remaining, frames)
            break
    return py.share(py.NONE)

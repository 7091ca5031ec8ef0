# mypy: disable-error-code="empty-body"
"""The parts of CPython's C API that native code uses, and the tables that describe a module.

All of it is laid out alike from Python 3.11 on, so one library serves every version. Only
`_PyOS_IsMainThread`, `PyGILState_Check` and `PyInterpreterState_*` are outside the stable ABI.
"""

from collections.abc import Callable, Mapping
from typing import Any

from clpy_runtime._toolchain.native.language import (
    NULL,
    Array,
    Struct,
    Symbol,
    Table,
    extern,
    fields,
    i32,
    inline,
    sizeof,
)

Methods = Mapping[str, Callable[..., Any]]

NONE = Symbol("_Py_NoneStruct")
# These two are variables that hold the class.
TYPE_ERROR = Symbol("PyExc_TypeError")
OS_ERROR = Symbol("PyExc_OSError")

BUFFER_ANY_CONTIGUOUS, BUFFER_WRITE = 0x98, 0x200
_METH_FASTCALL = 0x80
_T_LONGLONG, _READONLY = 17, 1
_TP_DEALLOC, _TP_METHODS, _TP_NEW, _TP_MEMBERS = 52, 64, 65, 72
_DISALLOW_INSTANTIATION, _BASETYPE = 1 << 7, 1 << 10
STABLE_ABI = 3
GIL_WAS_UNLOCKED = 1


class PyObject(Struct):
    references: int
    type: int


Arguments = Array[PyObject]


class Buffer(Struct):
    address: int
    owner: int
    size: int
    rest: Array[int] = inline(7)


class SavedError(Struct):
    type: int
    value: int
    traceback: int


def _method_table(methods: Methods) -> Table:
    """Each method is `(self, arguments, count) -> object`."""
    rows = ((name.encode(), function, _METH_FASTCALL, NULL) for name, function in methods.items())
    return Table(*(item for row in rows for item in row), NULL, NULL, NULL, NULL)


def module_definition(name: str, functions: Methods) -> Table:
    immortal_head = (1 << 30, NULL, NULL, 0, NULL)
    return Table(*immortal_head, name.encode(), NULL, -1, _method_table(functions), *[NULL] * 4)


def type_specification(
    struct: type,
    *,
    methods: Methods,
    readable: tuple[str, ...] = (),
    new: Callable[..., Any] | None = None,
    dealloc: Callable[..., Any] | None = None,
) -> Table:
    members: list[object] = []
    for name in readable:
        members += name.encode(), _T_LONGLONG, fields(struct)[name].offset, _READONLY, NULL
    slots = {
        _TP_METHODS: _method_table(methods),
        _TP_MEMBERS: Table(*members, *[NULL] * 5),
        _TP_NEW: new,
        _TP_DEALLOC: dealloc,
    }
    given = (item for slot in slots.items() if slot[1] is not None for item in slot)
    name = f"clpy_runtime.engine.{struct.__name__}"
    flags = _BASETYPE if new else _DISALLOW_INSTANTIATION
    return Table(name.encode(), sizeof(struct), flags, Table(*given, 0, NULL))


# fmt: off
@extern
def Py_IsInitialized() -> i32: ...
@extern
def Py_AtExit(function: object) -> i32: ...
@extern
def Py_IncRef(value: int) -> None: ...
@extern
def Py_DecRef(value: int) -> None: ...
@extern
def PyModule_Create2(definition: Table, version: int) -> PyObject: ...
@extern
def PyModule_AddType(module: PyObject, kind: int) -> i32: ...
@extern
def PyType_FromSpec(specification: Table) -> int: ...
@extern
def PyType_GenericAlloc(kind: int, items: int) -> PyObject: ...
@extern
def PyObject_Free(value: PyObject) -> None: ...
@extern
def PyObject_Vectorcall(function: int, arguments: int, count: int, names: int) -> PyObject: ...
@extern
def PyObject_CallFunction(function: int, layout: bytes, *arguments: int) -> PyObject: ...
@extern
def PyObject_GetAttr(owner: PyObject, name: PyObject) -> PyObject: ...
@extern
def PyObject_SetAttr(owner: PyObject, name: PyObject, value: int) -> i32: ...
@extern
def PyDict_GetItem(table: PyObject, key: PyObject) -> PyObject: ...
@extern
def PyDict_SetItem(table: PyObject, key: PyObject, value: PyObject) -> i32: ...
@extern
def PySet_Discard(items: PyObject, key: PyObject) -> i32: ...
@extern
def PyUnicode_InternFromString(text: bytes) -> PyObject: ...
@extern
def PyObject_GetBuffer(value: PyObject, buffer: Buffer, flags: int) -> i32: ...
@extern
def PyBuffer_Release(buffer: Buffer) -> None: ...
@extern
def PyArg_ParseTuple(arguments: PyObject, layout: bytes, *results: int) -> i32: ...
@extern
def Py_BuildValue(layout: bytes, *values: int) -> PyObject: ...
@extern
def PyBool_FromLong(value: int) -> PyObject: ...
@extern
def PyLong_FromLong(value: int) -> PyObject: ...
@extern
def PyLong_FromLongLong(value: int) -> PyObject: ...
@extern
def PyLong_FromUnsignedLongLong(value: int) -> PyObject: ...
@extern
def PyLong_AsUnsignedLongLongMask(value: PyObject) -> int: ...
@extern
def PyBytes_AsString(value: PyObject) -> int: ...
@extern
def PyBytes_Size(value: PyObject) -> int: ...
@extern
def PyBytes_FromString(text: int) -> PyObject: ...
@extern
def PyBytes_FromStringAndSize(data: int, size: int) -> PyObject: ...
@extern
def PyTuple_Size(value: PyObject) -> int: ...
@extern
def PyTuple_GetItem(value: PyObject, index: int) -> PyObject: ...
@extern
def PyMemoryView_FromMemory(address: int, size: int, flags: int) -> PyObject: ...

@extern
def PyErr_Occurred() -> int: ...
@extern
def PyErr_Format(kind: int, layout: bytes, *arguments: object) -> PyObject: ...
@extern
def PyErr_NoMemory() -> PyObject: ...
@extern
def PyErr_Clear() -> None: ...
@extern
def PyErr_Fetch(kind: int, value: int, traceback: int) -> None: ...
@extern
def PyErr_Restore(kind: int, value: int, traceback: int) -> None: ...
@extern
def PyErr_WriteUnraisable(culprit: int) -> None: ...
@extern
def PyErr_CheckSignals() -> i32: ...
@extern
def Py_AddPendingCall(function: object, argument: int) -> i32: ...

@extern
def PyEval_SaveThread() -> int: ...
@extern
def PyEval_RestoreThread(state: int) -> None: ...
@extern
def PyGILState_Ensure() -> i32: ...
@extern
def PyGILState_Release(state: int) -> None: ...
@extern
def PyGILState_Check() -> i32: ...
@extern
def PyGILState_GetThisThreadState() -> int: ...
@extern
def PyInterpreterState_Head() -> int: ...
@extern
def PyInterpreterState_Get() -> int: ...
@extern
def PyInterpreterState_Main() -> int: ...
@extern
def PyThreadState_Get() -> int: ...
@extern
def PyThreadState_Clear(state: int) -> None: ...
@extern
def PyThreadState_Delete(state: int) -> None: ...
@extern
def _PyOS_IsMainThread() -> i32: ...
@extern
def PyOS_BeforeFork() -> None: ...
@extern
def PyOS_AfterFork_Parent() -> None: ...
@extern
def PyOS_AfterFork_Child() -> None: ...
# fmt: on


# The rest is native code that every extension module needs.


def share(value: int) -> PyObject:
    """A new reference."""
    Py_IncRef(value)
    return PyObject(value)


def integer(value: PyObject) -> int:
    return PyLong_AsUnsignedLongLongMask(value)


def has_arguments(count: int, expected: int) -> bool:
    if count != expected:
        PyErr_Format(Array[int](TYPE_ERROR)[0], b"expected %lld arguments", expected)
    return count == expected


def are_integers(arguments: Arguments, count: int, expected: int) -> bool:
    if has_arguments(count, expected):
        for index in range(count):
            integer(arguments[index])
    return not PyErr_Occurred()

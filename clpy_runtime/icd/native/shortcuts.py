"""Answer a clSetKernelArg that is like one which the API has accepted, without running Python.

Many clients set every argument before every launch. Nothing here knows a rule of the spec, or keeps
a copy of any state: it reads what `core/kernel.py` holds, and leaves every other call to the API.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject
from clpy_runtime._toolchain.native.language import NULL, WORD, Struct


class Shortcuts(Struct):
    objects: PyObject  # They are by handle. It is NULL while every call must reach the API.
    kernel_class: PyObject
    # These are the names of attributes.
    alive: PyObject
    handle: PyObject
    launch: PyObject
    local_sizes: PyObject
    memories: PyObject
    value_places: PyObject


known = Shortcuts()


def set_argument(handle: int, index: int, size: int, value: int) -> bool:
    """False if the API has to do it. The caller holds the GIL."""
    if not known.objects or py.PyErr_Occurred():
        return False
    kernel = item(known.objects, handle)
    if not kernel or kernel.type != known.kernel_class:
        return False
    if not value:
        local_size = item(attribute(kernel, known.local_sizes), index)
        return local_size != 0 and py.integer(local_size) == size
    place = item(attribute(kernel, known.value_places), index)
    if place:
        return overwrite(kernel, place, value, size)
    memory = item(attribute(kernel, known.memories), index)
    if not memory or size != WORD or not py.integer(attribute(memory, known.alive)):
        return False
    given = c.Cell(value).value
    return given != 0 and given == py.integer(attribute(memory, known.handle))


def overwrite(kernel: PyObject, place: PyObject, value: int, size: int) -> bool:
    """Do what `Kernel.set_value` does."""
    buffer = py.Buffer()
    if py.PyObject_GetBuffer(place, buffer, 0):
        py.PyErr_Clear()
        return False
    fits = buffer.size == size
    if fits and c.memcmp(buffer.address, value, size):
        c.memmove(buffer.address, value, size)
        py.PyObject_SetAttr(kernel, known.launch, py.NONE)
    py.PyBuffer_Release(buffer)
    return fits


def item(table: PyObject, number: int) -> PyObject:
    """A borrowed reference, or NULL."""
    key = py.PyLong_FromLongLong(number)
    if not key:
        py.PyErr_Clear()
        return key
    found = py.PyDict_GetItem(table, key)
    py.Py_DecRef(key)
    return found


def attribute(owner: PyObject, name: PyObject) -> PyObject:
    """A borrowed reference to what a slot holds."""
    value = py.PyObject_GetAttr(owner, name)
    py.Py_DecRef(value)
    return value


def allow_shortcuts(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 2):
        return PyObject(NULL)
    if not known.kernel_class:
        known.kernel_class = py.share(arguments[1])
        known.alive = py.PyUnicode_InternFromString(b"alive")
        known.handle = py.PyUnicode_InternFromString(b"handle")
        known.launch = py.PyUnicode_InternFromString(b"launch")
        known.local_sizes = py.PyUnicode_InternFromString(b"local_sizes")
        known.memories = py.PyUnicode_InternFromString(b"memories")
        known.value_places = py.PyUnicode_InternFromString(b"value_places")
    known.objects = PyObject(NULL) if arguments[0] == PyObject(py.NONE) else arguments[0]
    return py.share(py.NONE)

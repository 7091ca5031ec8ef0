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
    address: PyObject
    alive: PyObject
    args: PyObject
    block: PyObject
    context: PyObject
    flags: PyObject
    handle: PyObject
    launch: PyObject
    local_sizes: PyObject
    memories: PyObject
    offset: PyObject
    owners: PyObject
    size: PyObject
    unset: PyObject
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
        return overwrite(kernel, index, place, value, size)
    memory = item(attribute(kernel, known.memories), index)
    other = item(known.objects, c.Cell(value).value) if memory and size == WORD else NULL
    if not other or other.type != memory.type or not number(other, known.alive):
        return False
    return other == memory or (is_like(other, memory) and exchange(kernel, index, other))


def is_like(new: PyObject, accepted: PyObject) -> bool:
    return (
        attribute(new, known.context) == attribute(accepted, known.context)
        and number(new, known.flags) == number(accepted, known.flags)
        and number(new, known.size) == number(accepted, known.size)
    )


def exchange(kernel: PyObject, index: int, memory: PyObject) -> bool:
    """Do what `Kernel.set_buffer` does, if the argument is just an address."""
    arg = item(attribute(kernel, known.args), index)
    block = py.Buffer()
    if number(arg, known.size) != WORD:
        return False
    key = py.PyLong_FromLongLong(index)
    if not key or py.PyObject_GetBuffer(attribute(kernel, known.block), block, 0):
        py.PyErr_Clear()
        py.Py_DecRef(key)
        return False
    place = c.Cell()
    place.value = number(memory, known.address)
    c.memmove(block.address + number(arg, known.offset), place, WORD)
    py.PyBuffer_Release(block)
    py.PyDict_SetItem(attribute(kernel, known.memories), key, memory)  # The key is there already.
    py.Py_DecRef(key)
    py.PyObject_SetAttr(kernel, known.owners, py.NONE)
    py.PyObject_SetAttr(kernel, known.launch, py.NONE)
    return True


def overwrite(kernel: PyObject, index: int, place: PyObject, value: int, size: int) -> bool:
    """Do what `Kernel.set_value` does."""
    block = py.Buffer()
    if py.integer(py.PyTuple_GetItem(place, 1)) != size:
        return False
    key = py.PyLong_FromLongLong(index)
    if not key or py.PyObject_GetBuffer(attribute(kernel, known.block), block, 0):
        py.PyErr_Clear()
        py.Py_DecRef(key)
        return False
    target = block.address + py.integer(py.PyTuple_GetItem(place, 0))
    if c.memcmp(target, value, size):
        c.memmove(target, value, size)
        py.PyObject_SetAttr(kernel, known.launch, py.NONE)
    py.PyBuffer_Release(block)
    py.PySet_Discard(attribute(kernel, known.unset), key)
    py.Py_DecRef(key)
    return True


def item(table: PyObject, index: int) -> PyObject:
    """A borrowed reference, or NULL."""
    key = py.PyLong_FromLongLong(index)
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


def number(owner: PyObject, name: PyObject) -> int:
    return py.integer(attribute(owner, name))


def allow_shortcuts(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 2):
        return PyObject(NULL)
    if not known.kernel_class:
        known.kernel_class = py.share(arguments[1])
        known.address = py.PyUnicode_InternFromString(b"address")
        known.alive = py.PyUnicode_InternFromString(b"alive")
        known.args = py.PyUnicode_InternFromString(b"args")
        known.block = py.PyUnicode_InternFromString(b"block")
        known.context = py.PyUnicode_InternFromString(b"context")
        known.flags = py.PyUnicode_InternFromString(b"flags")
        known.handle = py.PyUnicode_InternFromString(b"handle")
        known.launch = py.PyUnicode_InternFromString(b"launch")
        known.local_sizes = py.PyUnicode_InternFromString(b"local_sizes")
        known.memories = py.PyUnicode_InternFromString(b"memories")
        known.offset = py.PyUnicode_InternFromString(b"offset")
        known.owners = py.PyUnicode_InternFromString(b"owners")
        known.size = py.PyUnicode_InternFromString(b"size")
        known.unset = py.PyUnicode_InternFromString(b"unset")
        known.value_places = py.PyUnicode_InternFromString(b"value_places")
    known.objects = PyObject(NULL) if arguments[0] == PyObject(py.NONE) else arguments[0]
    return py.share(py.NONE)

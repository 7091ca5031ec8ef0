"""The functions of extensions, which the loader doesn't export and old headers don't declare.

Every parameter is passed as a word. Names lack their prefix, `cl`.
"""

import ctypes

import numpy as np

from .binding import Error, cl, out


def _word(value, kept):
    """A list becomes an array of words."""
    if isinstance(value, list):
        value = np.array([_word(each, kept) for each in value], np.uintp)
    if isinstance(value, np.ndarray):
        kept.append(value)
        return value.ctypes.data
    return int(value or 0)


def call(lab, name, *arguments, creates=False):
    """A function that `creates` returns a pointer, and its `errcode_ret` is added."""
    address = cl.GetExtensionFunctionAddressForPlatform(lab.platform, f"cl{name}")
    assert address, f"the platform has no cl{name}"
    status, kept = np.ones(1, np.int32), []
    words = [_word(each, kept) for each in (*arguments, *[status] * creates)]
    result_type = ctypes.c_void_p if creates else ctypes.c_int
    result = ctypes.CFUNCTYPE(result_type, *[ctypes.c_size_t] * len(words))(address)(*words)
    if code := int(status[0]) if creates else result:
        raise Error(name, code, result)
    return result


def enqueue(lab, name, *arguments, queue=None, after=()):
    """`arguments` come between the queue and the wait list. Returns the event."""
    waits, event = list(after) or None, out()
    call(lab, name, queue or lab.queue, *arguments, len(after), waits, event)
    return lab.adopt(int(event[0]), "cl_event")


def answer(function, *question, dtype):
    """The list that a clGet*Info function gives for an object and a query's number."""
    room, size = out(np.uint8, 256), out()
    function(*question, room.size, room, size)
    return room[: size[0]].view(dtype).tolist()

"""Call the ICD loader with ctypes: `cl.CreateBuffer(context, cl.MEM_READ_ONLY, 64, None)`.

Arguments are C's, in C's order, without `errcode_ret`. A handle or address is an int, and NULL is
None. A list, NumPy array, string or Python function becomes a pointer. A failure raises `Error`.
"""

import ctypes
import functools
import sys

import numpy as np

from .header import CONSTANTS, ERROR_NAMES, PROTOTYPES, ctype

_CALLBACKS = []  # a runtime may call one at any later time


class Error(Exception):
    def __init__(self, function, code, result):
        self.name = ERROR_NAMES.get(code, str(code))
        self.result = result
        super().__init__(f"cl{function} returned CL_{self.name}")


class ImageDesc(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_uint32),
        *((size, ctypes.c_size_t) for size in ("width", "height", "depth", "array_size")),
        *((pitch, ctypes.c_size_t) for pitch in ("row_pitch", "slice_pitch")),
        *((count, ctypes.c_uint32) for count in ("num_mip_levels", "num_samples")),
        ("mem_object", ctypes.c_void_p),
    )


@functools.cache
def _loader():
    return ctypes.CDLL("OpenCL" if sys.platform == "win32" else "libOpenCL.so.1")


def _to_c(value, spelling):
    if isinstance(value, str):
        return ctypes.create_string_buffer(value.encode())
    if isinstance(value, bytes):
        return ctypes.create_string_buffer(value, len(value) + 1)
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, ctypes.Structure):
        return ctypes.pointer(value)
    if isinstance(value, list | tuple):
        element = {"cl_image_format*": "cl_uint", "void*": "size_t"}.get(spelling, spelling[:-1])
        if "*" not in element:
            return (ctype(element) * len(value))(*value)
        pointers = [ctypes.cast(_to_c(item, "void*"), ctypes.c_void_p) for item in value]
        array = (ctypes.c_void_p * len(value))(*pointers)
        array.keep_alive = pointers
        return array
    if callable(value):
        _CALLBACKS.append(ctype(spelling)(value))
        return _CALLBACKS[-1]
    return (ctypes.c_void_p if spelling.startswith("(") else ctype(spelling))(value or 0)


def _call(name, *arguments):
    result_type, parameters = PROTOTYPES[name]
    function = getattr(_loader(), "cl" + name)
    function.restype = ctype(result_type)
    status = np.ones(1, np.int32)  # no valid code, so one that isn't written shows
    has_errcode = bool(parameters) and parameters[-1].name == "errcode_ret"
    arguments += (status,) * has_errcode
    result = function(*(_to_c(a, type) for a, (_, type) in zip(arguments, parameters, strict=True)))
    if result_type == "cl_int":
        code, result = result, None
    else:
        code = int(status[0]) if has_errcode else 0
    if code:
        raise Error(name, code, result)
    return result


class _Binding:
    def __getattr__(self, name):
        if name in PROTOTYPES:
            return functools.partial(_call, name)
        if name in CONSTANTS:
            return CONSTANTS[name]
        raise AttributeError(name)


cl = _Binding()


def out(dtype=np.uintp, count=1):
    """Room for results that a function writes through a pointer."""
    return np.zeros(count, dtype)


def view(address, count, dtype=np.uint8):
    memory = (ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address)
    return np.frombuffer(memory, dtype)

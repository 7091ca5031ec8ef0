"""The C ABI as the system's `CL/cl.h` declares it, so that the suite takes no runtime's word."""

import ctypes
import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest

PATH = Path(os.environ.get("OPENCL_HEADERS", "/usr/include"), "CL/cl.h")
if not PATH.exists():
    pytest.skip(f"{PATH} is missing: install ocl-icd-opencl-dev", allow_module_level=True)
_TEXT = PATH.read_text()
_CODE = re.sub(r"/\*.*?\*/", "", _TEXT, flags=re.DOTALL)
_TYPEDEFS = {name: base for base, name in re.findall(r"typedef ([\w *]+?) *(\w+);", _CODE)}
_PRIMITIVES = {
    "void": None,
    "char": ctypes.c_char,
    "cl_int": ctypes.c_int32,
    "cl_uint": ctypes.c_uint32,
    "cl_ulong": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "intptr_t": ctypes.c_ssize_t,
}


class Parameter(NamedTuple):
    name: str
    type: str  # as C spells it; a callback's is its own parameter list in parentheses


class Prototype(NamedTuple):
    result: str
    parameters: list[Parameter]


def ctype(spelling):
    if spelling.startswith("("):
        return ctypes.CFUNCTYPE(None, *(ctype(type) for _, type in _parameters(spelling[1:-1])))
    if "*" in spelling:
        return ctypes.c_void_p
    return _PRIMITIVES[spelling] if spelling in _PRIMITIVES else ctype(_TYPEDEFS[spelling])


def _parameters(text):
    for declaration in re.split(r",(?![^()]*\))", " ".join(text.replace("const ", "").split())):
        if callback := re.search(r"CL_CALLBACK ?\* ?(\w+)\)(\(.*\))", declaration):
            yield Parameter(*callback.groups())
        elif declaration.strip() != "void":
            type, name, array = re.fullmatch(r"(.*[ *])(\w*)(\[\])?", declaration.strip()).groups()
            yield Parameter(name, (type + "*" * bool(array)).replace(" ", ""))


def _constants():
    found = {}
    for name, value in re.findall(r"#define CL_(\w+) +(-?\w+|\(1 << \d+\))\s*\n", _CODE):
        if value.startswith("("):
            found[name] = 1 << int(value[6:-1])
        else:
            found[name] = found[value[3:]] if value.startswith("CL_") else int(value, 0)
    return found


def group(heading):
    """The names of the constants under a heading of the header, such as `cl_device_info`."""
    section = re.search(rf"/\* {heading} \*/(.*?)\n/\* (cl_|OpenCL)", _TEXT, re.DOTALL)[1]
    return re.findall(r"#define CL_(\w+)", section)


# Names here lack their prefixes, `cl` and `CL_`.
CONSTANTS = _constants()
ERROR_NAMES = {CONSTANTS[name]: name for name in group("Error Codes")}
PROTOTYPES = {
    name: Prototype(result.replace(" ", ""), list(_parameters(parameters)))
    for result, name, parameters in re.findall(
        r"CL_API_ENTRY (?:CL_API_PREFIX\w+ )?([\w *]+?) CL_API_CALL\s+cl(\w+)\((.*?)\)\s*CL_API_S",
        _CODE,
        re.DOTALL,
    )
}

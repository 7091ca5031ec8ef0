"""Warn of a scalar argument that is plainly of another type than its parameter.

A NumPy scalar that comes through the Python API has a type. From C and PyOpenCL only bytes come.
Those are suspect if they make no sense as the parameter's type, and a round number as the other.
"""

import struct

from clpy_runtime.compiler.contract.abi import ArgInfo
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.debug.checking.reports import Report, caller

_CODES = {4: ("=i", "=f"), 8: ("=q", "=d")}  # an integer and a float of each size
_FLOATS = ("float", "double")
_SMALL_INTEGERS = range(1 - (1 << 20), 1 << 23)  # as floats they are subnormal, or unusual NaNs
_ROUND_DIGITS = 4


def mistyped_argument(kernel: Kernel, index: int, value: object) -> Report | None:
    """Call it when the argument has been set."""
    arg = kernel.args[index]
    is_scalar = arg.kind == "value" and arg.element and arg.components == 1
    if not is_scalar or arg.size not in _CODES:
        return None
    data = bytes(kernel.block[arg.offset : arg.offset + arg.size])
    integer, real = (struct.unpack(code, data)[0] for code in _CODES[arg.size])
    if not integer or not _is_mistyped(arg, value, integer, real):
        return None
    if arg.element in _FLOATS:
        given, got = f"the integer {integer}", f"{real:.7g}"
    else:
        given, got = f"the floating-point number {real:.7g}", str(integer)
    place = caller()
    return Report(
        "argument-type",
        f"argument-type {kernel.name} {index} {place}",
        place,
        f"argument {index} of kernel '{kernel.name}' seems to be {given}, "
        f"and its parameter is `{arg.type_name} {arg.name}`",
        (f"The kernel will read it as {got}.",),
        {"function": "clSetKernelArg", "kernel": kernel.name, "object": arg.name},
    )


def _is_mistyped(arg: ArgInfo, value: object, integer: int, real: float) -> bool:
    wants_float = arg.element in _FLOATS
    if isinstance(value, int | float | tuple | list):  # it has been converted
        return False
    dtype = getattr(value, "dtype", None)
    if dtype is not None and dtype.kind in "iuf" and dtype.itemsize == arg.size:
        return bool(dtype.kind == "f") != wants_float
    if wants_float:
        return integer in _SMALL_INTEGERS
    if integer.bit_count() == 1 or (real < 0 and arg.element.startswith("u")):
        return False  # it may as well be a power of two, or a mask
    if not 1e-6 <= abs(real) <= 1e5:
        return False
    integer_code, float_code = _CODES[arg.size]
    rounded = float(f"{real:.{_ROUND_DIGITS}g}")
    return struct.pack(float_code, rounded) == struct.pack(integer_code, integer)

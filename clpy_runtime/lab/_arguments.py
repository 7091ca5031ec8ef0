"""Check what was given for a kernel's parameters against their types."""

import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo
from clpy_runtime.core.kernel import SCALAR_CODES
from clpy_runtime.core.objects import count_of

Array = NDArray[Any]

_POINTER = re.compile(rf"(?:atomic_)?({'|'.join(SCALAR_CODES)})(\d*)\*")


def declaration(arg: ArgInfo) -> str:
    spaces = {"value": "", "sampler": "", "queue": "", "image": "", "pipe": "pipe "}
    space = spaces.get(arg.kind, f"{arg.address_space} ")
    return f"`{space}{arg.type_name} {arg.name}`"


def pointee(arg: ArgInfo) -> tuple[np.dtype[Any] | None, int]:
    """The scalar type behind a pointer, and how many make an element. A typedef hides both."""
    if not (match := _POINTER.fullmatch(arg.type_name)):
        return None, 1
    length = int(match[2] or 1)
    return np.dtype(SCALAR_CODES[match[1]]), length + (length == 3)


def by_name(kernel: KernelInfo, args: Mapping[str, object] | Sequence[object]) -> dict[str, object]:
    names = [arg.name for arg in kernel.args]
    has = f"its parameters are: {', '.join(names) or 'none'}"
    if isinstance(args, list | tuple):
        if len(args) != len(names):
            raise TypeError(
                f"kernel {kernel.name} was given {count_of(len(args), 'argument')}, and {has}"
            )
        return dict(zip(names, args, strict=True))
    if not isinstance(args, Mapping):
        raise TypeError(f"args must be a dict or a list, not {type(args).__name__}")
    for name in args.keys() - names:
        raise TypeError(f"kernel {kernel.name} has no parameter '{name}'; {has}")
    if missing := [declaration(arg) for arg in kernel.args if arg.name not in args]:
        raise TypeError(f"kernel {kernel.name} was given nothing for {', '.join(missing)}")
    return dict(args)


def as_array(arg: ArgInfo, given: object) -> Array:
    """A copy in C order. A list takes the parameter's type; an array must have it already."""
    dtype, _ = pointee(arg)
    if isinstance(given, list | tuple | range) and dtype is not None:
        given = converted(arg, given, dtype)
    if not isinstance(given, np.ndarray):
        raise TypeError(f"{declaration(arg)} takes a NumPy array, not {type(given).__name__}")
    if dtype is not None and _scalar_types(given.dtype) != {dtype}:
        raise TypeError(
            f"{declaration(arg)} takes an array of {dtype}, and this one holds {given.dtype}; "
            f"convert it with .astype(np.{dtype})"
        )
    if not given.size or given.dtype.hasobject:
        raise TypeError(f"{declaration(arg)} takes an array of at least one number")
    return np.array(given, order="C")


def converted(arg: ArgInfo, values: object, dtype: np.dtype[Any]) -> Array:
    """Floats may be rounded, but an integer type must hold each value as it is."""
    try:
        exact = np.array(values, dtype=object)
        result = exact.astype(dtype)
        if dtype.kind == "f" or (result == exact).all():
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise TypeError(f"{declaration(arg)} takes values that fit {dtype}")


def _scalar_types(dtype: np.dtype[Any]) -> set[np.dtype[Any]]:
    """PyOpenCL's vectors are records, and a complex number serves as a vector of two."""
    if dtype.fields:
        return {field[0].base for field in dtype.fields.values()}
    return {np.finfo(dtype).dtype if dtype.kind == "c" else dtype}


def local_bytes(arg: ArgInfo, given: object) -> int:
    if isinstance(given, numbers.Integral):
        return int(given)
    if not isinstance(given, np.ndarray):
        raise TypeError(f"{declaration(arg)} takes a number of bytes, or an array of that size")
    return as_array(arg, given).nbytes


def as_value(arg: ArgInfo, given: object) -> bytes:
    if not arg.element:
        data = given.tobytes() if isinstance(given, np.void | np.ndarray) else given
        if isinstance(data, bytes) and len(data) == arg.size:
            return data
        raise TypeError(f"{declaration(arg)} takes a NumPy record of {arg.size} bytes")
    if isinstance(given, np.ndarray | np.generic):
        given = given.tolist()
    values = list(given) if isinstance(given, list | tuple) else [given]
    if len(values) != arg.components or not all(isinstance(v, numbers.Real) for v in values):
        wanted = "one number" if arg.components == 1 else f"{arg.components} numbers"
        raise TypeError(f"{declaration(arg)} takes {wanted}")
    data = converted(arg, values, np.dtype(SCALAR_CODES[arg.element])).tobytes()
    return data.ljust(arg.size, b"\0")  # A 3-vector takes the room of a 4-vector.

"""Kernel objects: creating them, setting their arguments, and asking about them."""

import math
import struct
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import bytes_of
from clpy_runtime.api._info import answer, fixed
from clpy_runtime.api._program import executable
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import describe, device_of, live, member, release
from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo
from clpy_runtime.core import limits
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import Device
from clpy_runtime.core.device_queue import DeviceQueue
from clpy_runtime.core.image import KERNEL_TYPES, Image
from clpy_runtime.core.kernel import SCALAR_CODES, Kernel
from clpy_runtime.core.memory import Buffer
from clpy_runtime.core.observers import OBSERVERS
from clpy_runtime.core.pipe import Pipe
from clpy_runtime.core.program import Program
from clpy_runtime.core.sampler import Sampler

_HANDLE_SIZE = struct.calcsize("P")
_CONVERTED = (int, float, tuple, list)
# For each scalar type, the kinds of NumPy type whose bytes would be nonsense as one.
_OTHER_KINDS = {name: "iu" if code in "efd" else "f" for name, code in SCALAR_CODES.items()}
_ADDRESS_QUALIFIERS = {
    "global": CL_KERNEL_ARG_ADDRESS_GLOBAL,
    "local": CL_KERNEL_ARG_ADDRESS_LOCAL,
    "constant": CL_KERNEL_ARG_ADDRESS_CONSTANT,
    "private": CL_KERNEL_ARG_ADDRESS_PRIVATE,
}
_ACCESS_QUALIFIERS = {
    "read_only": CL_KERNEL_ARG_ACCESS_READ_ONLY,
    "write_only": CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
    "read_write": CL_KERNEL_ARG_ACCESS_READ_WRITE,
    "": CL_KERNEL_ARG_ACCESS_NONE,
}
_TYPE_QUALIFIERS = {
    "const": CL_KERNEL_ARG_TYPE_CONST,
    "pipe": CL_KERNEL_ARG_TYPE_PIPE,
    "restrict": CL_KERNEL_ARG_TYPE_RESTRICT,
    "volatile": CL_KERNEL_ARG_TYPE_VOLATILE,
}
_FORBIDDEN_IMAGE_FLAGS = {
    "read_only": CL_MEM_WRITE_ONLY,
    "write_only": CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT,
    "read_write": CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_IMMUTABLE_EXT,
}


def _built_in_only(_: Kernel) -> NoReturn:
    raise CLError(CL_INVALID_VALUE, "only a built-in kernel has a CL_KERNEL_GLOBAL_WORK_SIZE")


_QUERIES = {
    CL_KERNEL_FUNCTION_NAME: Query("char[]", lambda kernel: kernel.name),
    CL_KERNEL_NUM_ARGS: Query("cl_uint", lambda kernel: len(kernel.args)),
    CL_KERNEL_REFERENCE_COUNT: Query("cl_uint", lambda kernel: kernel.references),
    CL_KERNEL_CONTEXT: Query("handle", lambda kernel: kernel.context),
    CL_KERNEL_PROGRAM: Query("handle", lambda kernel: kernel.program),
    CL_KERNEL_ATTRIBUTES: Query("char[]", lambda kernel: kernel.info.attributes),
}

_GROUP_QUERIES = {
    CL_KERNEL_WORK_GROUP_SIZE: fixed("size_t", features.MAX_WORK_GROUP_SIZE),
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE: Query(
        "size_t[]", lambda kernel: kernel.info.required_group_size or (0, 0, 0)
    ),
    CL_KERNEL_LOCAL_MEM_SIZE: Query("cl_ulong", lambda kernel: kernel.local_memory_size),
    CL_KERNEL_PRIVATE_MEM_SIZE: Query("cl_ulong", lambda kernel: kernel.info.private_size),
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: Query(
        "size_t",
        lambda kernel: (
            kernel.info.required_sub_group_size or kernel.info.lockstep or limits.float_lanes()
        ),
    ),
    # LLVM spills to the stack, and doesn't say how much.
    CL_KERNEL_SPILL_MEM_SIZE_INTEL: fixed("cl_ulong", 0),
    CL_KERNEL_GLOBAL_WORK_SIZE: Query("size_t[]", _built_in_only),
}


def _sub_group_count(kernel: Kernel, sizes: Sequence[int] | None) -> int:
    if not sizes or len(sizes) > 3:
        raise CLError(CL_INVALID_VALUE, "input_value must be a local size of 1 to 3 dimensions")
    return -(-math.prod(sizes) // kernel.info.sub_group_size)


def _group_for(kernel: Kernel, count: Sequence[int] | None) -> tuple[int, ...]:
    if not count or len(count) != 1:
        raise CLError(CL_INVALID_VALUE, "input_value must be one count of sub-groups")
    group = (count[0] * kernel.info.sub_group_size, 1, 1)
    allowed = group == (kernel.info.required_group_size or group)
    return group if allowed and 0 < group[0] <= features.MAX_WORK_GROUP_SIZE else (0, 0, 0)


# A sub-group is a run of work-items that share the lanes of one SIMD register.
_SUB_GROUP_QUERIES = {
    CL_KERNEL_MAX_NUM_SUB_GROUPS: Query(
        "size_t", lambda k, _: features.MAX_WORK_GROUP_SIZE // k.info.sub_group_size
    ),
    CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL: Query(
        "size_t", lambda k, _: k.info.required_sub_group_size
    ),
    CL_KERNEL_COMPILE_NUM_SUB_GROUPS: Query("size_t", lambda k, _: k.info.required_sub_groups),
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: Query(
        "size_t", lambda k, sizes: _sub_group_count(k, sizes) and k.info.sub_group_size
    ),
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: Query("size_t", _sub_group_count),
    CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: Query("size_t[]", _group_for),
}

_ARG_QUERIES = {
    CL_KERNEL_ARG_NAME: Query("char[]", lambda arg: arg.name),
    CL_KERNEL_ARG_TYPE_NAME: Query("char[]", lambda arg: arg.type_name),
    CL_KERNEL_ARG_ADDRESS_QUALIFIER: Query(
        "cl_uint", lambda a: _ADDRESS_QUALIFIERS[a.address_space]
    ),
    CL_KERNEL_ARG_ACCESS_QUALIFIER: Query("cl_uint", lambda arg: _ACCESS_QUALIFIERS[arg.access]),
    CL_KERNEL_ARG_TYPE_QUALIFIER: Query(
        "cl_ulong", lambda arg: sum(_TYPE_QUALIFIERS[name] for name in arg.qualifiers)
    ),
}


def _definitions(program: Program, name: str) -> list[KernelInfo]:
    return [module.kernels[name] for module in program.executables if name in module.kernels]


def _agree(program: Program, name: str) -> bool:
    """Devices may have been built with different options, and must still agree on the arguments."""
    if len(program.builds) == 1:
        return True
    signatures = [kernel.args for kernel in _definitions(program, name)]
    return len(signatures) == len(program.executables) and len(set(signatures)) == 1


@entry_point(since="1.0", spec="5.9.1")
def clCreateKernel(program: Program, kernel_name: str) -> Kernel:
    """Create an object for one `kernel` function. Each such object has arguments of its own."""
    names = executable(live(Program, program)).kernels
    require(kernel_name is not None, CL_INVALID_VALUE, "kernel_name is NULL")
    definitions = _definitions(program, kernel_name)
    if not definitions:
        raise CLError(
            CL_INVALID_KERNEL_NAME,
            f"kernel_name is {kernel_name!r}, and the program has: {', '.join(names) or 'none'}",
        )
    require(
        _agree(program, kernel_name),
        CL_INVALID_KERNEL_DEFINITION,
        "kernel_name was not built with the same parameters for all devices of program",
    )
    return Kernel(program, definitions[0])


@entry_point(since="1.0", spec="5.9.1")
def clCreateKernelsInProgram(program: Program) -> list[Kernel]:
    """Create an object for every `kernel` function, in the order of CL_PROGRAM_KERNEL_NAMES."""
    kernels = executable(live(Program, program)).kernels
    return [Kernel(program, info) for name, info in kernels.items() if _agree(program, name)]


@entry_point(since="2.1", spec="5.9.3")
def clCloneKernel(source_kernel: Kernel) -> Kernel:
    """Copy a kernel object and its arguments. Threads need one each to set arguments safely."""
    return live(Kernel, source_kernel, "source_kernel").clone()


@entry_point(since="1.0", spec="5.9.1")
def clRetainKernel(kernel: Kernel) -> None:
    """Add a reference."""
    live(Kernel, kernel).retain()


@entry_point(since="1.0", spec="5.9.1")
def clReleaseKernel(kernel: Kernel) -> None:
    """Give up a reference. Launches that are already queued are not affected."""
    release(Kernel, kernel)


def parameter(kernel: Kernel, arg_index: int) -> ArgInfo:
    arg = live(Kernel, kernel).args.get(arg_index)
    if arg is None:
        raise CLError(
            CL_INVALID_ARG_INDEX,
            f"arg_index is {arg_index}, and {kernel.name} has {len(kernel.args)} parameters",
        )
    return arg


@entry_point(since="1.0", spec="5.9.2")
def clSetKernelArg(
    kernel: Kernel, arg_index: int, arg_value: object, arg_size: int | None = None
) -> None:
    """Set an argument for all later launches. The value is copied; an object is not retained.

    A pointer takes a buffer, or None for NULL. A `local` pointer takes None, and the bytes to set
    aside as `arg_size`. A scalar or a vector takes a number or a sequence, which is converted.
    Any value, a struct included, may also be given as its exact bytes, such as a NumPy scalar.
    """
    arg = kernel.args.get(arg_index) if type(kernel) is Kernel and kernel.alive else None
    if arg is None:  # programs call this most of all, so the usual case makes no further call
        arg = parameter(kernel, arg_index)
    kind = arg.kind
    if kind == "value":
        data = arg_value if type(arg_value) is bytes else _value_bytes(arg, arg_value)
        size = len(data) if arg_size is None else arg_size
        if size != arg.size or size != len(data):
            raise CLError(
                CL_INVALID_ARG_SIZE,
                f"arg_size is {size}, and parameter {_declaration(arg)} has {arg.size} bytes",
            )
        kernel.set_value(arg_index, arg, data)
    elif kind == "local":
        kernel.set_local(arg_index, _local_size(arg, arg_value, arg_size))
    elif arg_size not in (None, _HANDLE_SIZE) and (arg_size or arg_value is not None):
        raise CLError(
            CL_INVALID_ARG_SIZE,
            f"arg_size is {arg_size}, and parameter {_declaration(arg)} takes one handle",
        )
    elif kind == "buffer":
        buffer = (
            None if arg_value is None else member(Buffer, arg_value, kernel.context, "arg_value")
        )
        if buffer and buffer.flags & CL_MEM_IMMUTABLE_EXT and is_writable(arg):
            raise CLError(
                CL_INVALID_ARG_VALUE,
                f"arg_value is immutable, and parameter {_declaration(arg)} is not const",
            )
        kernel.set_buffer(arg_index, arg, buffer)
    elif kind == "pipe":
        kernel.set_buffer(arg_index, arg, member(Pipe, arg_value, kernel.context, "arg_value"))
    elif kind == "queue":
        kernel.set_value(arg_index, arg, _queue_bytes(kernel, arg, arg_value))
    elif kind == "image":
        image = member(Image, arg_value, kernel.context, "arg_value")
        _validate_image(arg, image)
        kernel.set_image(arg_index, arg, image)
    else:
        kernel.set_sampler(arg_index, arg, member(Sampler, arg_value, kernel.context, "arg_value"))


def is_writable(pointer: ArgInfo) -> bool:
    return pointer.address_space != "constant" and "const" not in pointer.qualifiers


def _declaration(arg: ArgInfo) -> str:
    return f"`{arg.type_name} {arg.name}`"


def _value_bytes(arg: ArgInfo, value: object) -> bytes:
    if not isinstance(value, _CONVERTED):
        dtype = getattr(value, "dtype", None)
        if dtype is not None and dtype.kind in _OTHER_KINDS.get(arg.element, ""):
            _warn_of_other_kind(arg, dtype)
        return bytes_of(value, CL_INVALID_ARG_VALUE, "arg_value")
    code = SCALAR_CODES.get(arg.element)
    require(code, CL_INVALID_ARG_VALUE, "arg_value for a struct must be its bytes")
    items = value if isinstance(value, tuple | list) else [value]
    if len(items) == arg.components == 3:  # a 3-vector takes the room of a 4-vector
        items = [*items, 0]
    try:
        return struct.pack(f"={len(items)}{code}", *items)
    except (struct.error, OverflowError):
        reason = f"arg_value {value} does not fit parameter {_declaration(arg)}"
        raise CLError(CL_INVALID_ARG_VALUE, reason) from None


def _warn_of_other_kind(arg: ArgInfo, dtype: Any) -> None:
    """Its bytes are still taken as they are, as in C. A wrong size is an error instead."""
    if dtype.itemsize == struct.calcsize("=" + SCALAR_CODES[arg.element]):
        kind = "float" if dtype.kind != "f" else "uint" if arg.element[0] == "u" else "int"
        warnings.warn(
            f"arg_value is of type {dtype}, and its bytes are not converted for parameter "
            f"{_declaration(arg)}; pass np.{kind}{8 * dtype.itemsize} or a Python number",
            RuntimeWarning,
            stacklevel=5 + bool(OBSERVERS),  # That is the caller of the API.
        )


def _queue_bytes(kernel: Kernel, arg: ArgInfo, queue: object) -> bytes:
    if not (isinstance(queue, DeviceQueue) and queue.alive and queue.context is kernel.context):
        raise CLError(
            CL_INVALID_DEVICE_QUEUE,
            f"arg_value for {_declaration(arg)} must be an on-device queue of the kernel's "
            f"context: {describe(queue)}",
        )
    return queue.number.to_bytes(arg.size, "little")


def _local_size(arg: ArgInfo, value: object, size: int | None) -> int:
    if value is not None:
        raise CLError(
            CL_INVALID_ARG_VALUE,
            f"arg_value must be NULL for the local parameter {_declaration(arg)}",
        )
    if size is None or size < 0:  # 0 is allowed since OpenCL 3.1
        raise CLError(
            CL_INVALID_ARG_SIZE,
            f"arg_size must say how many bytes the local parameter {_declaration(arg)} gets",
        )
    return int(size)


def _validate_image(arg: ArgInfo, image: Image) -> None:
    given = image.kernel_type
    # A typedef hides the type's name, and then any image is accepted.
    if arg.type_name in KERNEL_TYPES and arg.type_name != given:
        raise CLError(
            CL_INVALID_MEM_OBJECT,
            f"arg_value is an {given}, and the parameter is {_declaration(arg)}",
        )
    if image.flags & _FORBIDDEN_IMAGE_FLAGS[arg.access]:
        raise CLError(
            CL_INVALID_ARG_VALUE,
            f"the flags of arg_value don't allow its use as the {arg.access} {_declaration(arg)}",
        )


@entry_point(since="1.0", spec="5.9.4", queries=_QUERIES)
def clGetKernelInfo(kernel: Kernel, param_name: int) -> Any:
    """Answer a CL_KERNEL_* query that doesn't depend on the device."""
    return answer(_QUERIES, param_name, live(Kernel, kernel))


def _validate_device(kernel: Kernel, device: Device | None) -> None:
    devices = live(Kernel, kernel).program.builds
    if device is None:
        require(len(devices) == 1, CL_INVALID_DEVICE, "device is NULL, and kernel has several")
    elif not kernel.program.executable_for(live(Device, device)):
        device_of(devices, device, "kernel")


@entry_point(since="1.0", spec="5.9.4", queries=_GROUP_QUERIES)
def clGetKernelWorkGroupInfo(kernel: Kernel, device: Device | None, param_name: int) -> Any:
    """Tell what work-groups the kernel allows and prefers, and what memory each needs."""
    _validate_device(kernel, device)
    return answer(_GROUP_QUERIES, param_name, kernel)


@entry_point(since="1.2", spec="5.9.4", queries=_ARG_QUERIES)
def clGetKernelArgInfo(kernel: Kernel, arg_index: int, param_name: int) -> Any:
    """Describe a parameter, whether or not the program was built with "-cl-kernel-arg-info"."""
    return answer(_ARG_QUERIES, param_name, parameter(kernel, arg_index))


@entry_point(since="2.1", spec="5.9.4", queries=_SUB_GROUP_QUERIES)
def clGetKernelSubGroupInfo(
    kernel: Kernel, device: Device | None, param_name: int, input_value: Sequence[int] | None = None
) -> Any:
    """Tell how a work-group is cut into sub-groups. `input_value` is a local size, or `[count]`."""
    _validate_device(kernel, device)
    return answer(_SUB_GROUP_QUERIES, param_name, kernel, input_value)

"""Optional features that the device lacks. Their calls exist, and fail as the spec requires."""

from collections.abc import Callable
from typing import Any, NoReturn

from clpy_runtime.api._errors import CLError
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import Properties, device_of, live
from clpy_runtime.core.constants import CL_INVALID_MEM_OBJECT, CL_INVALID_OPERATION
from clpy_runtime.core.context import Context
from clpy_runtime.core.device import Device
from clpy_runtime.core.memory import MemObject
from clpy_runtime.core.program import Program
from clpy_runtime.core.queue import CommandQueue


@entry_point(since="2.0", spec="5.4.1")
def clCreatePipe(
    context: Context,
    flags: int,
    pipe_packet_size: int,
    pipe_max_packets: int,
    properties: Properties | None = None,
) -> NoReturn:
    """Create a first-in, first-out channel between kernels."""
    live(Context, context)
    raise CLError(CL_INVALID_OPERATION, "no device of context has pipes")


@entry_point(since="2.0", spec="5.4.2")
def clGetPipeInfo(pipe: MemObject, param_name: int) -> NoReturn:
    """Answer a CL_PIPE_* query."""
    raise CLError(CL_INVALID_MEM_OBJECT, "pipe is not a pipe, since the device has none")


@entry_point(since="2.1", spec="5.1")
def clSetDefaultDeviceCommandQueue(
    context: Context, device: Device, command_queue: CommandQueue
) -> NoReturn:
    """Choose the queue on which kernels enqueue other kernels."""
    device_of(live(Context, context).devices, device, "context")
    raise CLError(CL_INVALID_OPERATION, "device has no device-side enqueue")


@entry_point(since="2.2", spec="5.8.2")
def clSetProgramReleaseCallback(
    program: Program, pfn_notify: Callable[[Program, Any], object], user_data: object = None
) -> NoReturn:
    """Be told when the destructors of a C++ program's global variables have run."""
    live(Program, program)
    raise CLError(CL_INVALID_OPERATION, "no device of program runs destructors for globals")

"""Shared virtual memory, which is optional. These are the answers of a device that lacks it."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from clpy_runtime.api._checks import live
from clpy_runtime.api._commands import WaitList
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import Address, HostMemory
from clpy_runtime.api._registry import entry_point
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.event import Event
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.queue import CommandQueue


def _refuse() -> NoReturn:
    raise CLError(CL_INVALID_OPERATION, "the device has no shared virtual memory")


@entry_point(since="2.0", spec="5.6.1")
def clSVMAlloc(context: Context, flags: int, size: int, alignment: int = 0) -> Address | None:
    """Allocate memory whose pointers mean the same to kernels and the host. None on failure."""
    return None


@entry_point(since="2.0", spec="5.6.1")
def clSVMFree(context: Context, svm_pointer: Address | None) -> None:
    """Free what clSVMAlloc returned, without waiting for commands."""


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMFree(
    command_queue: CommandQueue,
    svm_pointers: Sequence[Address] | None,
    pfn_free_func: Callable[[CommandQueue, Sequence[Address], Any], object] | None = None,
    user_data: object = None,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Free shared memory in its turn, as a command."""
    live(CommandQueue, command_queue)
    _refuse()


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMMemcpy(
    command_queue: CommandQueue,
    blocking_copy: bool,
    dst_ptr: HostMemory,
    src_ptr: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy bytes between pointers."""
    live(CommandQueue, command_queue)
    _refuse()


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMMemFill(
    command_queue: CommandQueue,
    svm_ptr: HostMemory,
    pattern: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Repeat a pattern over shared memory."""
    live(CommandQueue, command_queue)
    _refuse()


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMMap(
    command_queue: CommandQueue,
    blocking_map: bool,
    flags: int,
    svm_ptr: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Let the host use coarse-grained shared memory."""
    live(CommandQueue, command_queue)
    _refuse()


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMUnmap(
    command_queue: CommandQueue,
    svm_ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Give coarse-grained shared memory back to the device."""
    live(CommandQueue, command_queue)
    _refuse()


@entry_point(since="2.1", spec="5.6.1")
def clEnqueueSVMMigrateMem(
    command_queue: CommandQueue,
    svm_pointers: Sequence[HostMemory],
    sizes: Sequence[int] | None = None,
    flags: int = 0,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Move shared memory to the queue's device ahead of its use."""
    live(CommandQueue, command_queue)
    _refuse()


@entry_point(since="2.0", spec="5.9.2")
def clSetKernelArgSVMPointer(kernel: Kernel, arg_index: int, arg_value: HostMemory | None) -> None:
    """Set a pointer argument to an address in shared memory."""
    live(Kernel, kernel)
    _refuse()


@entry_point(since="2.0", spec="5.9.2")
def clSetKernelExecInfo(kernel: Kernel, param_name: int, param_value: HostMemory | None) -> None:
    """Name the shared memory that a kernel reaches other than through its arguments."""
    live(Kernel, kernel)
    require(
        param_name in (CL_KERNEL_EXEC_INFO_SVM_PTRS, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM),
        CL_INVALID_VALUE,
        "param_name must be one of the CL_KERNEL_EXEC_INFO_* values",
    )
    _refuse()

"""Running kernels. A launch runs a kernel once for each point of a range of up to three dimensions.

The first launch of a range is validated and planned in full, and the kernel object remembers the
result. A repeat finds it by one dictionary look-up, and goes straight to the engine. A range that
has only grown or shrunk by whole work-groups is derived from the latest one.
"""

import math
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from clpy_runtime.api._commands import WaitList, enqueue, wait_for
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, bytes_of
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live, member
from clpy_runtime.compiler.contract.abi import BuildError, KernelInfo, Size3
from clpy_runtime.compiler.contract.features import MAX_WORK_GROUP_SIZE
from clpy_runtime.compiler.contract.variants import HUGE, suggest_local_size
from clpy_runtime.core.build import Executable
from clpy_runtime.core.commands import Command, HostCall, NoWork
from clpy_runtime.core.constants import *
from clpy_runtime.core.event import Event
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.launch import Launch, Range, Setup
from clpy_runtime.core.limits import LOCAL_MEMORY_SIZE
from clpy_runtime.core.memory import Buffer
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.submission import submit

Sizes = Sequence[int]

_SIZE_LIMIT = 1 << 64
_ONE_ITEM = Range(1, (0, 0, 0), (1, 1, 1), (1, 1, 1))
_POINTER = struct.Struct("P")


def _padded(sizes: Sizes, dimensions: int, filler: int) -> Size3:
    require(
        len(sizes) == dimensions,
        CL_INVALID_WORK_DIMENSION,
        "the sizes must all have work_dim entries",
    )
    x, y, z = (*map(int, sizes), filler, filler)[:3]
    return x, y, z


def _validate_range(offset: Sizes | None, global_size: Sizes) -> Range:
    dimensions = len(global_size)
    require(1 <= dimensions <= 3, CL_INVALID_WORK_DIMENSION, "work_dim must be 1, 2 or 3")
    sizes = _padded(global_size, dimensions, 1)
    require(
        min(sizes) >= 0 and max(*sizes, math.prod(sizes)) < _SIZE_LIMIT,
        CL_INVALID_GLOBAL_WORK_SIZE,
        "global_work_size must count its work-items in a size_t",
    )
    start = (0, 0, 0) if offset is None else _padded(offset, dimensions, 0)
    require(
        all(0 <= at < _SIZE_LIMIT - size for at, size in zip(start, sizes, strict=True)),
        CL_INVALID_GLOBAL_OFFSET,
        "global_work_offset plus global_work_size must fit in a size_t",
    )
    return Range(dimensions, start, sizes, None)


def _validate_work(offset: Sizes | None, global_size: Sizes, local_size: Sizes | None) -> Range:
    work = _validate_range(offset, global_size)
    if local_size is None:
        return work
    group = _padded(local_size, work.dimensions, 1)
    require(
        max(group) <= MAX_WORK_GROUP_SIZE,
        CL_INVALID_WORK_ITEM_SIZE,
        f"local_work_size is {group}, and no dimension may exceed {MAX_WORK_GROUP_SIZE}",
    )
    return work._replace(local_size=group)


def _validate_group(kernel: KernelInfo, work: Range, uniform: bool) -> None:
    required = kernel.required_group_size
    group = work.local_size or required
    if group is None:
        return
    require(min(group) > 0, CL_INVALID_WORK_GROUP_SIZE, "local_work_size must not hold a 0")
    require(
        group == (required or group),
        CL_INVALID_WORK_GROUP_SIZE,
        f"local_work_size is {group}, and the kernel's reqd_work_group_size is {required}",
    )
    require(
        kernel.required_sub_groups in (0, -(-math.prod(group) // kernel.sub_group_size)),
        CL_INVALID_WORK_GROUP_SIZE,
        f"local_work_size is {group}, and the kernel needs {kernel.required_sub_groups} sub-groups",
    )
    require(
        math.prod(group) <= MAX_WORK_GROUP_SIZE,
        CL_INVALID_WORK_GROUP_SIZE,
        f"local_work_size is {group}, and a work-group holds at most {MAX_WORK_GROUP_SIZE} items",
    )
    require(
        not uniform
        or all(size % part == 0 for size, part in zip(work.global_size, group, strict=True)),
        CL_INVALID_WORK_GROUP_SIZE,
        f"local_work_size {group} does not divide global_work_size {work.global_size}, "
        "as it must before OpenCL C 2.0 and under -cl-uniform-work-group-size",
    )


def executable_of(queue: CommandQueue, kernel: Kernel) -> Executable:
    executable = kernel.program.executable_for(queue.device)
    if executable is None:
        raise CLError(
            CL_INVALID_PROGRAM_EXECUTABLE, "kernel was not built for the device of command_queue"
        )
    return executable


def require_arguments(kernel: Kernel) -> None:
    if kernel.unset:
        names = ", ".join(kernel.args[index].name for index in sorted(kernel.unset))
        raise CLError(CL_INVALID_KERNEL_ARGS, f"kernel {kernel.name} has no value for: {names}")


def _validate_ready(queue: CommandQueue, kernel: Kernel) -> Executable:
    executable = executable_of(queue, kernel)
    require_arguments(kernel)
    return executable


def _set_up(
    queue: CommandQueue, kernel: Kernel, key: Hashable, work: Range, executable: Executable
) -> Setup | None:
    """None for an empty range, which is valid and runs nothing."""
    info = executable.kernels[kernel.name]
    if info.required_sub_groups and not (work.local_size or info.required_group_size):
        work = work._replace(local_size=(info.required_sub_groups * info.sub_group_size, 1, 1))
    _validate_group(info, work, executable.facts.uniform_groups)
    require(
        kernel.local_memory_size <= LOCAL_MEMORY_SIZE,
        CL_OUT_OF_RESOURCES,
        f"kernel needs {kernel.local_memory_size} bytes of local memory, "
        f"and CL_DEVICE_LOCAL_MEM_SIZE is {LOCAL_MEMORY_SIZE}",
    )
    return None if 0 in work.global_size else kernel.set_up(key, executable, queue.device, work)


def _find_setup(
    queue: CommandQueue, kernel: Kernel, offset: Sizes | None, size: Sizes, group: Sizes | None
) -> Setup | None:
    """For sizes that are tuples. None for an empty range."""
    # Under its key, the entry point's quick look-up never finds a kernel that enqueues.
    sizes = (offset, size, group)
    key = (queue.device, sizes) if kernel.info.enqueues else (queue.device, *sizes)
    setups = kernel.find_setups()
    if setup := setups.get(key):
        return setup
    latest_key = (queue.device, offset, group)
    if (latest := setups.get(latest_key)) and (setup := _resized(latest, size)):
        kernel.remember(setup, key)
        setups[latest_key] = latest  # Room may have been made.
    elif setup := _set_up(
        queue, kernel, key, _validate_work(*sizes), _validate_ready(queue, kernel)
    ):
        kernel.remember(setup, latest_key)
    return setup


def _resized(accepted: Setup, global_size: Sizes) -> Setup | None:
    """None unless the range is plainly as valid as the accepted one."""
    dimensions, offset, _, group = accepted.work
    if len(global_size) != dimensions:
        return None
    x, y, z = (*global_size, 1, 1)[:3]
    parts = group or accepted.info.required_group_size or (1, 1, 1)
    for size, start, part in zip((x, y, z), offset, parts, strict=True):
        if type(size) is not int or size % part or not 0 < size < HUGE - start:
            return None
    return accepted.resized((x, y, z)) if x * y * z < _SIZE_LIMIT else None


def _tuple(sizes: Any) -> Any:
    """Python may give a range as a tuple, a list, an array, or just a number."""
    if sizes is None or type(sizes) is tuple:
        return sizes
    return tuple(sizes) if hasattr(sizes, "__len__") else (sizes,)


def _owners(kernel: Kernel) -> dict[int, object]:
    owners = kernel.gather_owners()
    if owners is None:
        released = next(each for each in kernel.memories.values() if not each.alive)
        raise CLError(
            CL_INVALID_KERNEL_ARGS,
            f"an argument of kernel {kernel.name} was released after it was set: {released}",
        )
    return owners


def launch_to_record(
    queue: CommandQueue, kernel: Kernel, sizes: Sequence[Any], executable: Executable
) -> tuple[Range, Command | None]:
    """`sizes` are the offset and the global and local size. No command while it lacks arguments."""
    require(
        not kernel.info.enqueues,
        CL_INVALID_OPERATION,
        f"kernel {kernel.name} uses device-side enqueue, which a command-buffer can't record",
    )
    offset, global_size, local_size = sizes
    global_size = 0 if global_size is None else global_size
    work = _validate_work(_tuple(offset), _tuple(global_size), _tuple(local_size))
    key, kind = (queue.device, work), CL_COMMAND_NDRANGE_KERNEL
    setup = kernel.find_setups().get(key) or _set_up(queue, kernel, key, work, executable)
    if kernel.unset:
        return work, None
    if not setup:
        return work, NoWork(kind)
    owners = _owners(kernel)  # which also finds the arguments that overlap
    return work, Launch(kind, setup, bytes(kernel.block), owners, kernel.overlapping)


def _no_code(kernel: Kernel, error: Exception) -> CLError:
    reason = f"kernel {kernel.name} could not be turned into machine code: {error}"
    return CLError(CL_OUT_OF_RESOURCES, reason)


def _enqueue_afresh(
    queue: CommandQueue, kernel: Kernel, setup: Setup, kind: int, wait_list: WaitList, event: bool
) -> Event | None:
    owners = kernel.owners or _owners(kernel)
    command: Command
    command = launch = Launch(kind, setup, bytes(kernel.block), owners, kernel.overlapping)
    if setup.info.enqueues:
        from clpy_runtime.core.family import Family  # Few programs need it.

        command = Family(queue, launch)
    try:
        return enqueue(queue, command, wait_list, event)
    except (BuildError, OSError) as error:
        raise _no_code(kernel, error) from None


@entry_point(since="1.0", spec="5.10")
def clEnqueueNDRangeKernel(
    command_queue: CommandQueue,
    kernel: Kernel,
    global_work_offset: Sizes | int | None,
    global_work_size: Sizes | int | None,
    local_work_size: Sizes | int | None = None,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Run the kernel, with its present arguments, once for each point of `global_work_size`.

    The range is cut into work-groups of `local_work_size`, or of a size that the runtime chooses.
    Only the work-items of one group can share local memory and meet at a barrier. From OpenCL C
    2.0 on, the size need not divide the range, and the last groups are then smaller.
    """
    kind, queue = CL_COMMAND_NDRANGE_KERNEL, command_queue
    if not (  # programs call this very often, so the usual case makes no further call
        type(queue) is CommandQueue
        and type(kernel) is Kernel
        and queue.alive
        and kernel.alive
        and kernel.context is queue.context
    ):
        member(Kernel, kernel, live(CommandQueue, queue).context)
    key = queue.device, global_work_offset, global_work_size, local_work_size
    try:
        setup = kernel.setups.get(key)
    except TypeError:  # the range is not given as tuples
        setup = None
    if setup is None:
        global_size = 0 if global_work_size is None else global_work_size
        sizes = _tuple(global_work_offset), _tuple(global_size), _tuple(local_work_size)
        setup = _find_setup(queue, kernel, *sizes)
        if setup is None:
            return enqueue(queue, NoWork(kind), event_wait_list, event)
        if setup.info.enqueues:
            return _enqueue_afresh(queue, kernel, setup, kind, event_wait_list, event)
    launch = kernel.launch
    if launch is None or launch.setup is not setup or launch.owners is not kernel.owners:
        owners = kernel.owners or _owners(kernel)
        launch = kernel.launch = Launch(kind, setup, b"" + kernel.block, owners, kernel.overlapping)
    after = wait_for(queue, event_wait_list) if event_wait_list else ()
    try:
        execution = submit(queue, launch, after)
    except (BuildError, OSError) as error:
        raise _no_code(kernel, error) from None
    return Event(queue, kind, execution) if event else None


@entry_point(since="1.0", spec="5.10")
def clEnqueueTask(
    command_queue: CommandQueue,
    kernel: Kernel,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Run the kernel as one work-item. Deprecated, since a range of (1,) does the same."""
    queue = live(CommandQueue, command_queue)
    setups = member(Kernel, kernel, queue.context).find_setups()
    setup = setups.get(queue.device) or _set_up(
        queue, kernel, queue.device, _ONE_ITEM, _validate_ready(queue, kernel)
    )
    assert setup
    return _enqueue_afresh(queue, kernel, setup, CL_COMMAND_TASK, event_wait_list, event)


@entry_point(since="1.0", spec="5.10")
def clEnqueueNativeKernel(
    command_queue: CommandQueue,
    user_func: Callable[[bytearray | None], object],
    args: HostMemory | None = None,
    mem_list: Sequence[Buffer] | None = None,
    args_mem_loc: Sequence[int] | None = None,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Call a host function in its turn, as a command. If it raises, the command fails.

    It gets a copy of `args` that has the address of `mem_list[i]` at the offset `args_mem_loc[i]`.
    """
    queue = live(CommandQueue, command_queue)
    require(callable(user_func), CL_INVALID_VALUE, "user_func must be a function")
    block = None if args is None else bytearray(bytes_of(args, CL_INVALID_VALUE, "args"))
    require(block is None or block, CL_INVALID_VALUE, "args is given, and is empty")
    buffers, places = mem_list or (), args_mem_loc or ()
    require(
        len(buffers) == len(places)
        and all(block and 0 <= place <= len(block) - _POINTER.size for place in places),
        CL_INVALID_VALUE,
        "args_mem_loc must hold a place inside args for each entry of mem_list",
    )
    for buffer, place in zip(buffers, places, strict=True):
        assert block
        member(Buffer, buffer, queue.context, "an entry of mem_list")
        _POINTER.pack_into(block, place, buffer.address)
    command = HostCall(CL_COMMAND_NATIVE_KERNEL, lambda: user_func(block), buffers)
    return enqueue(queue, command, event_wait_list, event)


@entry_point(since="3.1", spec="5.9.4")
def clGetKernelSuggestedLocalWorkSize(
    command_queue: CommandQueue,
    kernel: Kernel,
    global_work_offset: Sizes | int | None,
    global_work_size: Sizes | int,
) -> tuple[int, ...]:
    """Tell which work-group size a launch of this range gets if it names none."""
    queue = live(CommandQueue, command_queue)
    member(Kernel, kernel, queue.context)
    global_size = 0 if global_work_size is None else global_work_size
    work = _validate_range(_tuple(global_work_offset), _tuple(global_size))
    require(all(work.global_size), CL_INVALID_GLOBAL_WORK_SIZE, "global_work_size is empty")
    info = _validate_ready(queue, kernel).kernels[kernel.name]
    return suggest_local_size(info, work.global_size, queue.device.compute_units)[: work.dimensions]

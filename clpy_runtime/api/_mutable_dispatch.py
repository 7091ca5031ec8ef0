"""Changing the launches of a command-buffer (cl_khr_command_buffer_mutable_dispatch)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._info import answer, fixed
from clpy_runtime.api._kernel import clSetKernelArg
from clpy_runtime.api._launch import launch_to_record
from clpy_runtime.api._registry import ENTRY_POINTS, Query, entry_point
from clpy_runtime.api._svm import clSetKernelArgSVMPointer, clSetKernelExecInfo
from clpy_runtime.api._validate import live
from clpy_runtime.core.command_buffer import CommandBuffer, MutableCommand
from clpy_runtime.core.commands import Command
from clpy_runtime.core.constants import *
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.launch import Range

_EXTENSION = "cl_khr_command_buffer_mutable_dispatch"

# An update follows the rules of these calls, but their errors are reported as its own.
_set_argument, _set_pointer, _set_exec_info = (
    ENTRY_POINTS[each.__name__].function
    for each in (clSetKernelArg, clSetKernelArgSVMPointer, clSetKernelExecInfo)
)


class MutableDispatchConfig(NamedTuple):
    """C's cl_mutable_dispatch_config_khr: the changes to one launch. What is left out stays.

    An entry of a list is what follows the kernel in a call of clSetKernelArg, of
    clSetKernelArgSVMPointer, or of clSetKernelExecInfo.
    """

    command: Any
    work_dim: int = 0
    arg_list: Any = ()
    arg_svm_list: Any = ()
    exec_info_list: Any = ()
    global_work_offset: Any = None
    global_work_size: Any = None
    local_work_size: Any = None


_FIELDS = {
    "arg_list": CL_MUTABLE_DISPATCH_ARGUMENTS_KHR,
    "arg_svm_list": CL_MUTABLE_DISPATCH_ARGUMENTS_KHR,
    "exec_info_list": CL_MUTABLE_DISPATCH_EXEC_INFO_KHR,
    "global_work_offset": CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR,
    "global_work_size": CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR,
    "local_work_size": CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR,
}


def _sizes(work: Range) -> list[Sequence[int] | None]:
    triples = work.offset, work.global_size, work.local_size
    return [each and each[: work.dimensions] for each in triples]


_QUERIES = {
    CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR: Query("handle", lambda command: command.buffer.queue),
    CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR: Query("handle", lambda command: command.buffer),
    CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR: fixed("cl_uint", CL_COMMAND_NDRANGE_KERNEL),
    CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR: Query("properties[]", lambda c: c.properties),
    CL_MUTABLE_DISPATCH_KERNEL_KHR: Query("handle", lambda command: command.kernel),
    CL_MUTABLE_DISPATCH_DIMENSIONS_KHR: Query("cl_uint", lambda command: command.work.dimensions),
    CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR: Query("size_t[]", lambda c: _sizes(c.work)[0]),
    CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR: Query("size_t[]", lambda c: _sizes(c.work)[1]),
    CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR: Query(
        "size_t[]", lambda command: _sizes(command.work)[2] or [0] * command.work.dimensions
    ),
}


@entry_point(since=_EXTENSION, spec="5.17", queries=_QUERIES)
def clGetMutableCommandInfoKHR(command: MutableCommand, param_name: int) -> Any:
    """Answer a CL_MUTABLE_COMMAND_* or CL_MUTABLE_DISPATCH_* query."""
    return answer(_QUERIES, param_name, live(MutableCommand, command))


def _target(buffer: CommandBuffer, config: MutableDispatchConfig) -> MutableCommand:
    require(
        isinstance(config, MutableDispatchConfig),
        CL_INVALID_VALUE,
        "an entry of configs is NULL, or is no MutableDispatchConfig",
    )
    target = live(MutableCommand, config.command, "the command of a config")
    require(
        target.buffer is buffer,
        CL_INVALID_MUTABLE_COMMAND_KHR,
        "the command of a config belongs to another command-buffer",
    )
    for name, bit in _FIELDS.items():
        value = getattr(config, name)
        if not target.fields & bit and (value if name.endswith("_list") else value is not None):
            reason = f"{name} is not among the fields that the command was recorded to update"
            raise CLError(CL_INVALID_OPERATION, reason)
    return target


def _is_uniform(work: Range) -> bool:
    pairs = zip(work.global_size, work.local_size or (1, 1, 1), strict=True)
    return not any(size % part for size, part in pairs)


def _apply(
    target: MutableCommand, config: MutableDispatchConfig, state: Kernel, old: Range
) -> tuple[Range, Command | None]:
    require(
        config.work_dim in (0, old.dimensions),
        CL_INVALID_OPERATION,
        "the work_dim of a launch can't be changed",
    )
    for entry in config.arg_list or ():
        _set_argument(state, *entry)
    for entry in config.arg_svm_list or ():
        _set_pointer(state, *entry)
    for entry in config.exec_info_list or ():
        _set_exec_info(state, *entry)
    given = config.global_work_offset, config.global_work_size, config.local_work_size
    sizes = [kept if new is None else new for new, kept in zip(given, _sizes(old), strict=True)]
    queue = target.buffer.queue
    executable = state.program.executable_for(queue.device)
    assert executable, "a program that has kernels can't be built again"
    work, command = launch_to_record(queue, state, sizes, executable)
    require(
        _is_uniform(work) == _is_uniform(old),
        CL_INVALID_OPERATION,
        "the new sizes change whether all work-groups are of one size",
    )
    return work, command


@entry_point(since=_EXTENSION, spec="5.17")
def clUpdateMutableCommandsKHR(
    command_buffer: CommandBuffer,
    config_types: Sequence[int] | None,
    configs: Sequence[MutableDispatchConfig] | None,
) -> None:
    """Change launches for all later replays. If one change is refused, none is made.

    There is only one type of config, so Python may give None for `config_types`.
    """
    buffer = live(CommandBuffer, command_buffer)
    require(buffer.is_finalized, CL_INVALID_OPERATION, "command_buffer has not been finalized")
    require(
        buffer.is_mutable,
        CL_INVALID_OPERATION,
        "command_buffer was created without CL_COMMAND_BUFFER_MUTABLE_KHR",
    )
    require(
        all(each == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR for each in config_types or ()),
        CL_INVALID_VALUE,
        "config_types may hold only CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR",
    )
    states: dict[MutableCommand, Kernel] = {}
    launches: dict[MutableCommand, tuple[Range, Command | None]] = {}
    try:
        for config in configs or ():
            target = _target(buffer, config)
            if target not in states:
                states[target], launches[target] = target.state.clone(), (target.work, None)
            launches[target] = _apply(target, config, states[target], launches[target][0])
        for target, launch in launches.items():
            target.change(states.pop(target), *launch)
    finally:
        for state in states.values():
            state.release()

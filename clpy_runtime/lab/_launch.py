"""The host code that `launch` saves its caller: build, copy in, run, and copy out."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from clpy_runtime import api as cl
from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.debug.profiling.counter import WARP_SIZES
from clpy_runtime.debug.recording import Recorder
from clpy_runtime.lab import _arguments
from clpy_runtime.lab._arguments import Array
from clpy_runtime.lab._run import Run

Sizes = int | Sequence[int]
Arguments = Mapping[str, object] | Sequence[object]

_DEFAULT_DEVICE_QUEUE = (
    cl.CL_QUEUE_PROPERTIES,
    cl.CL_QUEUE_ON_DEVICE
    | cl.CL_QUEUE_ON_DEVICE_DEFAULT
    | cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
)


def launch(
    source: str | PathLike[str],
    args: Arguments,
    global_size: Sizes,
    local_size: Sizes | None = None,
    *,
    kernel: str | None = None,
    options: str = "",
    check: bool = True,
    profile: bool = True,
    warp: int = 32,
) -> Run:
    """Run a kernel once, on copies of the arrays in `args`.

    `source` is OpenCL C, or the `Path` of a file of it or of SPIR-V. `args` has a value for each
    parameter, by name or in order. `kernel` names the kernel, if there are several, and `options`
    are build options. `check` looks for bugs, and `profile` counts in warps of `warp`.

    Raises TypeError if an argument doesn't suit its parameter, ValueError if there is no such
    kernel, and CLError if the build or the launch fails.
    """
    if warp not in WARP_SIZES:
        raise ValueError(f"warp is {warp}, and must be 32 or 64")
    recorder = Recorder(check, warp if profile else 0)
    return launch_with(source, kernel, options, lambda _: args, global_size, local_size, recorder)


def launch_with(
    source: str | PathLike[str],
    name: str | None,
    options: str,
    arguments_for: Callable[[KernelInfo], Arguments],
    global_size: Sizes,
    local_size: Sizes | None,
    recorder: Recorder,
) -> Run:
    with ExitStack() as stack:
        own = stack.enter_context
        (device,) = cl.clGetDeviceIDs(None, cl.CL_DEVICE_TYPE_ALL)
        context = own(cl.clCreateContext(None, [device]))
        queue = own(cl.clCreateCommandQueueWithProperties(context, device))
        program = own(_program(context, source))
        cl.clBuildProgram(program, None, options)
        log = cl.clGetProgramBuildInfo(program, device, cl.CL_PROGRAM_BUILD_LOG)
        kernel = own(cl.clCreateKernel(program, _chosen(program, name)))
        if kernel.info.enqueues:
            own(cl.clCreateCommandQueueWithProperties(context, device, _DEFAULT_DEVICE_QUEUE))
        given = _arguments.by_name(kernel.info, arguments_for(kernel.info))
        buffers = _set_arguments(stack, kernel, given)

        with recorder.watching(queue):
            done = cl.clEnqueueNDRangeKernel(
                queue, kernel, None, global_size, local_size, event=True
            )
            assert done
            own(done)
            try:
                cl.clWaitForEvents([done])  # Any children start meanwhile.
            except cl.CLError:
                if not recorder.reports:  # Otherwise they say why the checks stopped it.
                    raise
        if recorder.counter:
            recorder.counter.release_workspace()
        for buffer, array in buffers.values():
            cl.clEnqueueReadBuffer(queue, buffer, True, 0, None, array)
        return Run(kernel.name, log, {key: array for key, (_, array) in buffers.items()}, recorder)


def _program(context: cl.Context, source: str | PathLike[str]) -> cl.Program:
    if isinstance(source, str):
        return cl.clCreateProgramWithSource(context, source)
    path = Path(source)
    content = path.read_bytes()
    if path.suffix == ".spv":
        return cl.clCreateProgramWithIL(context, content)
    # An included file keeps its name in messages, and finds the headers beside it.
    return cl.clCreateProgramWithSource(context, f'#include "{path.as_posix()}"')


def _chosen(program: cl.Program, name: str | None) -> str:
    names: list[str] = list(program.executables[0].kernels)
    if not names:
        raise ValueError("the source has no kernel; one starts with `kernel void`")
    if name is None and len(names) == 1:
        return names[0]
    if name is None or name not in names:
        problem = "say which kernel to run" if name is None else f"there is no kernel '{name}'"
        raise ValueError(f"{problem}; the source has: {', '.join(names)}")
    return name


def _set_arguments(
    stack: ExitStack, kernel: cl.Kernel, given: Mapping[str, object]
) -> dict[str, tuple[cl.Buffer, Array]]:
    buffers: dict[str, tuple[cl.Buffer, Array]] = {}
    by_identity: dict[int, tuple[cl.Buffer, Array]] = {}  # An array given twice is one buffer.
    for index, arg in enumerate(kernel.info.args):
        value = given[arg.name]
        if arg.kind == "value":
            cl.clSetKernelArg(kernel, index, _arguments.as_value(arg, value))
        elif arg.kind == "local":
            cl.clSetKernelArg(kernel, index, None, _arguments.local_bytes(arg, value))
        elif arg.kind == "buffer":
            array = _arguments.as_array(arg, value)
            key = id(value if isinstance(value, type(array)) else array)
            if key not in by_identity:
                buffer = cl.clCreateBuffer(kernel.context, cl.CL_MEM_COPY_HOST_PTR, None, array)
                by_identity[key] = stack.enter_context(buffer), array
            buffers[arg.name] = by_identity[key]
            cl.clSetKernelArg(kernel, index, by_identity[key][0])
        else:
            raise TypeError(f"{_arguments.declaration(arg)} needs host code: see clpy_runtime.api")
    return buffers

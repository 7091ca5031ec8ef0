"""In a worker: run one case on the OpenCL platform that the environment names."""

import functools
import os
import warnings
from typing import NamedTuple

from conformance.harness.platforms import NAME_VARIABLE
from tests.guarded import Guarded
from tools.spirv import RefusedError, compile_c

from .case import Local, Pointer

SPIRV_LEVEL = "RANDOM_KERNELS_SPIRV"  # in the worker's environment: go through clang at this level


class Result(NamedTuple):
    buffers: dict
    error: str = ""


def run(source, case, setting):
    import pyopencl as cl

    os.environ.update(CLPY_WIDTH=str(setting.width or ""), CLPY_CPU=setting.level)
    copies = {name: Guarded(a, at_start=case.guards_start) for name, a in case.buffers.items()}
    try:
        _launch(cl, source, case, {name: copy.array for name, copy in copies.items()})
    except cl.Error as error:
        return Result({}, str(error))
    if spoilt := [name for name, copy in copies.items() if not copy.is_intact]:
        return Result({}, f"it wrote outside {spoilt[0]}")
    return Result({name: copy.array for name, copy in copies.items()})


def _launch(cl, source, case, arrays):
    context, queue = _context_and_queue(cl)
    flags = cl.mem_flags.USE_HOST_PTR
    buffers = {name: cl.Buffer(context, flags, hostbuf=array) for name, array in arrays.items()}

    def argument(given):
        if isinstance(given, Pointer):
            whole = buffers[given.buffer]
            return (
                whole.get_sub_region(given.origin, whole.size - given.origin)
                if given.origin
                else whole
            )
        return cl.LocalMemory(given.size) if isinstance(given, Local) else given

    # The low-level classes skip PyOpenCL's caches and its generated argument setters.
    program = _program(cl._cl, context, source)
    program.build(f"-w {case.options}".encode())
    kernel, arguments = cl._cl.Kernel(program, "test"), list(map(argument, case.arguments))
    for position, each in enumerate(arguments):
        kernel.set_arg(position, each)
    cl.enqueue_nd_range_kernel(queue, kernel, *case.launch).wait()
    for name, buffer in buffers.items():
        cl.enqueue_copy(queue, arrays[name], buffer)


@functools.cache
def _context_and_queue(cl):
    warnings.simplefilter("ignore", cl.CompilerWarning)
    name = os.environ[NAME_VARIABLE].lower()
    platform = next(found for found in cl.get_platforms() if name in found.name.lower())
    context = cl.Context(platform.get_devices()[:1])
    return context, cl.CommandQueue(context)


def _program(binding, context, source):
    if SPIRV_LEVEL not in os.environ:
        return binding._Program(context, source)
    try:
        module = compile_c(source, os.environ[SPIRV_LEVEL])
    except RefusedError:
        print("llvm-spirv refused a kernel, so it runs at -O0", flush=True)
        module = compile_c(source, "-O0")
    return binding._create_program_with_il(context, module)

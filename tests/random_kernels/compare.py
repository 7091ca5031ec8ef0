"""Run a case on an OpenCL platform, compare it with the reference, and shrink it if it differs."""

import functools
import os
import warnings

import numpy as np

from tools.spirv import RefusedError, compile_c

from .isolation import WorkerLost
from .reference import InvalidKernel, expected_buffers
from .scope import render

SPIRV_LEVEL = "RANDOM_KERNELS_SPIRV"  # in the worker's environment: go through clang at this level
DEFAULT_WIDTH = 0
WIDTHS = (1, 2, 4, 8, 16, 32, 64)


def widths_for(seed):
    """The compiler's own choice, and each width in turn. Builds are most of a seed's cost."""
    return DEFAULT_WIDTH, WIDTHS[seed % len(WIDTHS)]


def faults(worker, case, widths):
    """What went wrong at each width where something did."""
    expected = expected_buffers(case)
    found = {width: _fault(worker, case, width, expected) for width in widths}
    return {width: fault for width, fault in found.items() if fault}


def _fault(worker, case, width, expected):
    try:
        actual = worker.call(_run, case, width)
    except WorkerLost as lost:
        return f"lost: {lost}"
    if isinstance(actual, str):
        return f"error: {actual}"
    for name, wanted in expected.items():
        if len(wrong := np.flatnonzero(actual[name] != wanted)):
            at = wrong[0]
            return (
                f"wrong: {name}[{at}] is {actual[name][at]}, not {wanted[at]} ({len(wrong)} differ)"
            )
    return None


@functools.cache
def _context_and_queue():
    import pyopencl as cl

    warnings.simplefilter("ignore", cl.CompilerWarning)
    name = os.environ["CONFORMANCE_PLATFORM"].lower()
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


def _run(case, width):
    """In the worker: the buffers after the launch, or the text of an error."""
    import pyopencl as cl

    os.environ.pop("CLPY_WIDTH", None)
    if width != DEFAULT_WIDTH:
        os.environ["CLPY_WIDTH"] = str(width)
    (context, queue), launch = _context_and_queue(), case.launch
    try:
        # The low-level classes skip PyOpenCL's caches and its generated argument setters.
        program = _program(cl._cl, context, render(case.statements, "opencl"))
        program.build(b"-w -cl-std=CL3.0" if launch.ragged else b"-w")
        kernel = cl.Kernel(program, "test")
        flags = cl.mem_flags.COPY_HOST_PTR
        buffers = [cl.Buffer(context, flags, hostbuf=a) for a in case.buffers.values()]
        spare = cl.LocalMemory(4 * launch.group_items)
        kernel.set_args(*buffers, *map(np.int32, case.scalars), spare)
        cl.enqueue_nd_range_kernel(queue, kernel, *launch).wait()
        for buffer, array in zip(buffers, case.buffers.values(), strict=True):
            cl.enqueue_copy(queue, array, buffer)
    except cl.Error as error:
        return str(error)
    return case.buffers


def shrink(worker, case, width):
    """Delete and unwrap statements of `case`, in place, while the same kind of fault remains."""

    def kind():
        try:
            return faults(worker, case, [width]).get(width, "").partition(":")[0]
        except InvalidKernel:
            return ""

    def reduce(body):
        changed = False
        for position in reversed(range(len(body))):
            statement = body[position]
            for replacement in [[], *([] if statement.rigid else statement.bodies)]:
                body[position : position + 1] = replacement
                if kind() == original:
                    changed = True
                    break
                body[position : position + len(replacement)] = [statement]
            else:
                changed |= sum(map(reduce, statement.bodies)) > 0
        return changed

    original = kind()
    while original and reduce(case.statements):
        pass

"""What `clpy info` tries. Each trial has a process of its own, since a broken one may crash."""

import importlib
import os
import subprocess
import sys
from array import array
from collections.abc import Callable
from subprocess import PIPE
from typing import NamedTuple

from clpy_runtime._toolchain.system import programs

NOT_LISTED = "not listed"

_TIME_LIMIT = 120
_ITEMS = 100
# It uses the preprocessor, our additions to C's grammar, and the library.
_SOURCE = """
#define SQUARE(x) ((x) * (x))
__attribute__((vec_type_hint(float2))) kernel void trial(global int *out) {
    float2 sides = (float2)(3, 4) * (float)get_global_id(0);
    out[get_global_id(0)] = convert_int_rte(hypot(sides.x, sides.y)) + SQUARE(2);
}
"""
_EXPECTED = array("i", (5 * item + 4 for item in range(_ITEMS)))
_MAIN = f"""
import sys
sys.path[:] = sys.argv[3:]
from {__name__} import _report
_report(*sys.argv[1:3])
"""


class Outcome(NamedTuple):
    has_passed: bool
    text: str  # what the trial returned, or why it failed


def attempt(trial: Callable[[str], str], argument: str = "") -> Outcome:
    command = [sys.executable, "-c", _MAIN, trial.__name__, argument, *sys.path]
    # A kernel that came from a cache would say nothing of the compiler.
    uncached = {"CLPY_CACHE": "off", "PYOPENCL_NO_CACHE": "1"}
    process = subprocess.Popen(
        command, env=os.environ | uncached, stdout=PIPE, stderr=PIPE, errors="replace"
    )
    try:
        output, errors = process.communicate(timeout=_TIME_LIMIT)
    except subprocess.TimeoutExpired:
        return Outcome(False, f"it was still running after {_TIME_LIMIT} s")
    finally:
        # On Windows, `subprocess.run` would now wait for every process that has inherited a pipe.
        process.kill()
    if not process.returncode:
        return Outcome(True, output.strip())
    death = programs.cause_of_death(process.returncode)
    return Outcome(False, "\n".join(filter(None, (errors.strip(), death))))


def _report(trial: str, argument: str) -> None:
    try:
        print(globals()[trial](argument))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")


def version_of(package: str) -> str:
    if package == "llvmlite":  # Its library is loaded only by this part.
        importlib.import_module("llvmlite.binding")
    return str(importlib.import_module(package).__version__)


def describe_device(_: str) -> str:
    """A line for each row of a table, with a tab after the title."""
    from clpy_runtime import api
    from clpy_runtime.core import cache

    (device,) = api.clGetDeviceIDs()
    entries = cache.entries()
    megabytes = sum(entry.size for entry in entries) / 2**20
    rows = {
        "Platform": api.clGetPlatformInfo(None, api.CL_PLATFORM_VERSION),
        "Device": api.clGetDeviceInfo(device, api.CL_DEVICE_NAME),
        "Threads": api.clGetDeviceInfo(device, api.CL_DEVICE_MAX_COMPUTE_UNITS),
        "Cache": f"{cache.directory()} ({len(entries)} entries, {megabytes:.1f} MB)",
    }
    return "\n".join(f"{title}\t{value}" for title, value in rows.items())


def run_through_api(_: str) -> str:
    from clpy_runtime import api

    result = array("i", bytes(4 * _ITEMS))
    context = api.clCreateContextFromType()
    queue = api.clCreateCommandQueue(context, api.clGetDeviceIDs()[0], 0)
    program = api.clCreateProgramWithSource(context, [_SOURCE])
    api.clBuildProgram(program)
    kernel = api.clCreateKernel(program, "trial")
    out = api.clCreateBuffer(context, size=4 * _ITEMS)
    api.clSetKernelArg(kernel, 0, out)
    api.clEnqueueNDRangeKernel(queue, kernel, None, _ITEMS)
    api.clEnqueueReadBuffer(queue, out, True, 0, None, memoryview(result))
    return _judged(result)


def run_through_pyopencl(_: str) -> str:
    cl = importlib.import_module("pyopencl")
    try:
        platform = next(each for each in cl.get_platforms() if "clpy" in each.name)
    except (cl.Error, StopIteration):
        return NOT_LISTED
    result = array("i", bytes(4 * _ITEMS))
    context = cl.Context(platform.get_devices())
    queue = cl.CommandQueue(context)
    out = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 4 * _ITEMS)
    cl.Kernel(cl.Program(context, _SOURCE).build(), "trial")(queue, (_ITEMS,), None, out)
    cl.enqueue_copy(queue, result, out)
    return _judged(result)


def _judged(result: "array[int]") -> str:
    if result != _EXPECTED:
        raise ArithmeticError("the kernel ran, and its result is wrong")
    return "builds and runs"

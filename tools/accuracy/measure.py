"""Runs one built-in on many arguments, and finds its worst error."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clpy_runtime import api
from tools.accuracy import arguments
from tools.accuracy.functions import TYPES, Function
from tools.accuracy.references import Array

_UNSIGNED = {"half": "ushort", "float": "uint", "double": "ulong"}
_SLOW_SHARE = 16
_GROUP = 256


class Measurement(NamedTuple):
    error: float  # in ULPs; infinite where a special value is wrong
    passed: bool
    worst_case: str


def kernel_source(function: Function, type_name: str) -> str:
    types = {name: "int" if name == "n" else type_name for name in function.parameters}
    result = "int" if function.gives_int else type_name
    buffers = "".join(f", global const {each} *all_{name}" for name, each in types.items())
    loads = "".join(f"{each} {name} = all_{name}[i]; " for name, each in types.items())
    return f"""
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef {_UNSIGNED[type_name]} unsigned_real;
        kernel void evaluate(global {result} *results{buffers}, uint length) {{
            size_t i = get_global_id(0);
            if (i >= length) return;
            {loads}{type_name} part; int count;
            results[i] = ({function.expression});
        }}
    """


def choose_arguments(function: Function, type_name: str, count: int, seed: int) -> list[Array]:
    count //= _SLOW_SHARE if function.slow else 1
    with np.errstate(all="ignore"):
        columns = arguments.choose(function.parameters, TYPES[type_name], count, seed)
        outside = np.isfinite(columns[0]) & (abs(columns[0]) > function.domain)
    return [column[~outside] for column in columns]


def evaluate(function: Function, type_name: str, columns: Sequence[Array]) -> Array:
    results = np.zeros(len(columns[0]), np.int32 if function.gives_int else TYPES[type_name])
    context, queue = _context_and_queue()
    program = api.clCreateProgramWithSource(context, [kernel_source(function, type_name)])
    api.clBuildProgram(program)
    kernel = api.clCreateKernel(program, "evaluate")
    buffers = [
        api.clCreateBuffer(context, api.CL_MEM_USE_HOST_PTR, host_ptr=array)
        for array in (results, *columns)
    ]
    for index, buffer in enumerate(buffers):
        api.clSetKernelArg(kernel, index, buffer)
    api.clSetKernelArg(kernel, len(buffers), len(results))
    # A length with no good divisor would get tiny work-groups, and so leave the SIMD lanes idle.
    api.clEnqueueNDRangeKernel(queue, kernel, None, -(-len(results) // _GROUP) * _GROUP, _GROUP)
    api.clFinish(queue)
    for buffer in buffers:
        api.clReleaseMemObject(buffer)
    api.clReleaseKernel(kernel)
    api.clReleaseProgram(program)
    return results


@functools.cache
def _context_and_queue() -> tuple[Any, Any]:
    devices = api.clGetDeviceIDs(api.clGetPlatformIDs()[0], api.CL_DEVICE_TYPE_ALL)
    context = api.clCreateContext(None, devices)
    return context, api.clCreateCommandQueueWithProperties(context, devices[0], None)


def measure(function: Function, type_name: str, count: int, seed: int) -> Measurement:
    columns = choose_arguments(function, type_name, count, seed)
    return judge(function, type_name, columns, evaluate(function, type_name, columns))


@np.errstate(all="ignore")
def judge(
    function: Function, type_name: str, columns: Sequence[Array], results: Array
) -> Measurement:
    wider = np.longdouble if type_name == "double" else np.float64
    truth = function.reference(
        *(
            each.astype(wider) if function.widened and each.dtype.kind == "f" else each
            for each in columns
        )
    ).astype(wider)
    rounded = truth.astype(results.dtype)
    same_sign = (np.signbit(results) == np.signbit(rounded)) | (not function.signs_zero)
    is_rounded = ((results == rounded) & same_sign) | (np.isnan(results) & np.isnan(rounded))
    bound = function.bounds[type_name]
    errors = np.where(is_rounded, 0, np.inf)
    if bound:
        prescribed = _is_special(truth) | np.any([_is_special(each) for each in columns], axis=0)
        overflowed = is_rounded & np.isinf(results)
        errors = np.where(prescribed | overflowed | np.isnan(results), errors, ulps(results, truth))
    row = int(np.argmax(errors))
    at = ", ".join(str(column[row]) for column in columns)
    worst_case = f"{type_name} {function.name}({at}) is {results[row]!s}, for {truth[row]!s}"
    error = float(errors[row])
    return Measurement(error, error <= bound and error < np.inf, worst_case)


def _is_special(values: Array) -> Array:
    return (values == 0) | ~np.isfinite(values)


def ulps(results: Array, truth: Array) -> Array:
    """The errors, in units of the gap between the two numbers that enclose the truth."""
    limits = np.finfo(results.dtype)
    fraction, exponent = np.frexp(truth)
    exponent -= abs(fraction) == 0.5  # at a power of two, the smaller gap counts
    gap_exponent = np.clip(exponent - 1, limits.minexp, limits.maxexp - 1) - limits.nmant
    overflow = np.ldexp(truth.dtype.type(1), limits.maxexp)  # what infinity counts as
    difference = np.clip(results.astype(truth.dtype), -overflow, overflow) - truth
    return np.ldexp(abs(difference), -gap_exponent)

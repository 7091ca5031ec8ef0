"""More of `mistakes`: programs, kernels and launches."""

import numpy as np

from clpy_runtime.api import *
from clpy_runtime.core import limits
from tests.api.mistakes import made, taking, wrong
from tests.api.world import ADD, binary_of, set_args

# Programs

BROKEN = made("program", lambda w: w.source("kernel void k() { oops }"))
LINKED = made("program", lambda w: clLinkProgram(w.context, None, None, [w.compiled()]))
UNBUILT = made("program", lambda w: w.source())


def headers(make):
    return lambda w: {"input_headers": [make(w)], "header_include_names": ["a.h"]}


wrong("clCreateProgramWithSource", CL_INVALID_VALUE, {"strings": [ADD, None]})
wrong("clCreateProgramWithBinary", CL_INVALID_VALUE, {"binaries": [b""]}, {"device_list": []})
wrong(
    "clCreateProgramWithBinary",
    CL_INVALID_BINARY,
    {"binaries": [b"\x7fELF"]},
    made("binaries", lambda w: [binary_of(w.program())[:-1]]),
)
wrong("clCreateProgramWithIL", CL_INVALID_VALUE, {"il": b""}, {"il": ADD.encode()})
wrong("clSetProgramSpecializationConstant", CL_INVALID_PROGRAM, UNBUILT)
wrong("clSetProgramSpecializationConstant", CL_INVALID_SPEC_ID, {"spec_id": 2})
wrong("clSetProgramSpecializationConstant", CL_INVALID_VALUE, {"spec_value": np.int16(1)})
wrong("clBuildProgram", CL_BUILD_PROGRAM_FAILURE, BROKEN)
wrong("clCompileProgram", CL_COMPILE_PROGRAM_FAILURE, BROKEN)
wrong(
    "clBuildProgram",
    CL_INVALID_BUILD_OPTIONS,
    {"options": "-bogus"},
    lambda w: {"program": w.loaded(binary_of(w.program())), "options": "-bogus"},
)
wrong("clCompileProgram", CL_INVALID_COMPILER_OPTIONS, {"options": "-bogus"})
wrong("clLinkProgram", CL_INVALID_LINKER_OPTIONS, {"options": "-bogus"})
wrong(
    "clBuildProgram clCompileProgram",
    CL_INVALID_OPERATION,
    LINKED,
    made("program", lambda w: w.kernel().program),
)
wrong("clCompileProgram", CL_INVALID_VALUE, {"header_include_names": ["a.h"]})
wrong("clCompileProgram", CL_INVALID_PROGRAM, headers(lambda w: w.queue))
wrong("clCompileProgram", CL_INVALID_CONTEXT, headers(lambda w: w.other.source()))
wrong("clCompileProgram", CL_INVALID_OPERATION, headers(lambda w: LINKED(w)["program"]))
wrong("clLinkProgram", CL_INVALID_CONTEXT, made("input_programs", lambda w: [w.other.compiled()]))
wrong(
    "clLinkProgram",
    CL_INVALID_OPERATION,
    made("input_programs", lambda w: [w.program()]),
    made("input_programs", lambda w: [w.compiled(), w.source()]),
)
wrong(
    "clLinkProgram",
    CL_LINK_PROGRAM_FAILURE,
    made("input_programs", lambda w: [w.compiled("void f(void); kernel void k() { f(); }")]),
)
wrong(
    "clGetProgramInfo",
    CL_INVALID_PROGRAM_EXECUTABLE,
    lambda w: UNBUILT(w) | {"param_name": CL_PROGRAM_NUM_KERNELS},
)

# Kernels

EVERY_KIND = """kernel void k(global int *buffer, local int *scratch, read_only image2d_t image,
                              sampler_t sampler, uchar small, write_only image2d_t out) {}"""


def argument(index, make, size=None):
    return lambda w: {
        "kernel": w.kernel(EVERY_KIND),
        "arg_index": index,
        "arg_value": make(w) if callable(make) else make,
        "arg_size": size,
    }


def built_differently(w):
    program = w.halves.source("kernel void k(T value) {}")
    for device, options in zip(w.halves.devices, ("-DT=int", "-DT=long"), strict=True):
        clBuildProgram(program, [device], options)
    return {"program": program}


def built_elsewhere(w):
    program = w.halves.program(devices=w.halves.devices[1:])
    kernel = set_args(clCreateKernel(program, "k"), w.halves.buffer(), 1)
    return {"command_queue": w.halves.queue, "kernel": kernel}


def argument_released(w):
    with w.buffer() as buffer:
        return {"kernel": w.kernel(ADD, buffer, 1)}


def greedy(w):
    kernel = w.kernel("kernel void k(local int *scratch) {}")
    clSetKernelArg(kernel, 0, None, limits.LOCAL_MEMORY_SIZE + 1)
    return {"kernel": kernel}


def needing_groups_of(size, **more):
    source = f"__attribute__((reqd_work_group_size({size}, 1, 1))) kernel void k() {{}}"
    return lambda w: {"kernel": w.kernel(source), **more}


wrong(
    "clCreateKernel clCreateKernelsInProgram",
    CL_INVALID_PROGRAM_EXECUTABLE,
    UNBUILT,
    made("program", lambda w: w.compiled()),
)
wrong("clCreateKernel", CL_INVALID_VALUE, {"kernel_name": None})
wrong("clCreateKernel", CL_INVALID_KERNEL_NAME, {"kernel_name": "K"})
wrong("clCreateKernel", CL_INVALID_KERNEL_DEFINITION, built_differently)
wrong(taking("arg_index"), CL_INVALID_ARG_INDEX, {"arg_index": 2}, {"arg_index": -1})
wrong(
    "clGetKernelSubGroupInfo",
    CL_INVALID_VALUE,
    {"param_name": CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE},
    {"param_name": CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, "input_value": (1, 1)},
)
wrong("clGetKernelWorkGroupInfo", CL_INVALID_VALUE, {"param_name": CL_KERNEL_GLOBAL_WORK_SIZE})
wrong(
    "clSetKernelArg",
    CL_INVALID_ARG_SIZE,
    argument(0, lambda w: w.buffer(), 4),
    argument(1, None),
    argument(3, lambda w: w.sampler(), 4),
    argument(4, np.int32(1)),
    argument(4, (1, 2)),
)
wrong(
    "clSetKernelArg",
    CL_INVALID_ARG_VALUE,
    argument(1, b"1234", 4),
    argument(2, lambda w: w.image(CL_MEM_WRITE_ONLY)),
    argument(5, lambda w: w.image(CL_MEM_READ_ONLY)),
    *(argument(4, bad) for bad in (None, 256, 1.5, "1")),
)
wrong(
    "clSetKernelArg",
    CL_INVALID_MEM_OBJECT,
    argument(0, np.zeros(4)),
    argument(0, lambda w: w.image()),
    argument(2, None),
    argument(2, lambda w: w.image(image_type=CL_MEM_OBJECT_IMAGE3D)),
)
wrong("clSetKernelArg", CL_INVALID_SAMPLER, argument(3, None), argument(3, lambda w: w.buffer()))
wrong("clSetKernelArg", CL_INVALID_CONTEXT, argument(0, lambda w: w.other.buffer()))

LAUNCHES = "clEnqueueNDRangeKernel clEnqueueTask"
SUGGEST = "clGetKernelSuggestedLocalWorkSize"
wrong(SUGGEST, CL_INVALID_PROGRAM_EXECUTABLE, built_elsewhere)
wrong(SUGGEST, CL_INVALID_KERNEL_ARGS, made("kernel", lambda w: w.kernel()))
wrong(SUGGEST, CL_INVALID_WORK_DIMENSION, {"global_work_size": ()})
wrong(
    SUGGEST, CL_INVALID_GLOBAL_WORK_SIZE, {"global_work_size": (4, 0)}, {"global_work_size": None}
)
wrong(SUGGEST, CL_INVALID_GLOBAL_OFFSET, {"global_work_offset": -1})
wrong(LAUNCHES, CL_INVALID_PROGRAM_EXECUTABLE, built_elsewhere)
wrong(LAUNCHES, CL_INVALID_KERNEL_ARGS, made("kernel", lambda w: w.kernel()), argument_released)
wrong(LAUNCHES, CL_OUT_OF_RESOURCES, greedy)
wrong(LAUNCHES, CL_INVALID_WORK_GROUP_SIZE, needing_groups_of(5))
for code, *changes in [
    (CL_INVALID_WORK_DIMENSION, {"global_work_size": ()}, {"global_work_size": (1,) * 4}),
    (CL_INVALID_WORK_DIMENSION, {"local_work_size": (1, 1)}),
    (CL_INVALID_GLOBAL_WORK_SIZE, {"global_work_size": -1}, {"global_work_size": (1 << 40,) * 2}),
    (CL_INVALID_GLOBAL_OFFSET, {"global_work_offset": (1 << 64) - 2}),
    (CL_INVALID_WORK_ITEM_SIZE, {"global_work_size": 8192, "local_work_size": 8192}),
    (CL_INVALID_WORK_GROUP_SIZE, {"local_work_size": 0}, {"local_work_size": 5}),
    (CL_INVALID_WORK_GROUP_SIZE, dict.fromkeys(("global_work_size", "local_work_size"), (99, 99))),
    (CL_INVALID_WORK_GROUP_SIZE, needing_groups_of(4, local_work_size=8)),
]:
    wrong("clEnqueueNDRangeKernel", code, *changes)

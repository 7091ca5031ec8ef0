"""In a worker: run one case on the OpenCL platform that the environment names."""

import os
from typing import NamedTuple

import pyopencl as cl

from conformance.harness.platforms import NAME_VARIABLE
from tests.running import KernelError, SubBuffer, shared_runtime
from tools.spirv import RefusedError, compile_c

from .case import Local, Pointer

SPIRV_LEVEL = "RANDOM_KERNELS_SPIRV"  # in the worker's environment: go through clang at this level


class Result(NamedTuple):
    buffers: dict
    error: str = ""


def run(source, case, setting):
    def argument(given):
        if isinstance(given, Pointer):
            array = case.buffers[given.buffer]
            return SubBuffer(array, given.origin) if given.origin else array
        return cl.LocalMemory(given.size) if isinstance(given, Local) else given

    size, group, offset = case.launch
    try:
        shared_runtime(os.environ[NAME_VARIABLE]).run(
            _through_clang(source) if SPIRV_LEVEL in os.environ else source,
            size,
            *map(argument, case.arguments),
            group=group,
            offset=offset,
            options=f"-w {case.options}",
            name="test",
            width=setting.width,
            cpu=setting.level,
            guards_start=case.guards_start,
        )
    except (cl.Error, KernelError) as error:
        return Result({}, str(error))
    return Result(case.buffers)


def _through_clang(source):
    try:
        return compile_c(source, os.environ[SPIRV_LEVEL])
    except RefusedError:
        print("llvm-spirv refused a kernel, so it runs at -O0", flush=True)
        return compile_c(source, "-O0")

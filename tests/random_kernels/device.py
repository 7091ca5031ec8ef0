"""In a worker: run one case on the OpenCL platform that the environment names."""

import functools
import gc
import os
from typing import NamedTuple

import pyopencl as cl

from clpy_runtime._toolchain import cpu, llvm
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.pipeline import OPTIMISATIONS
from conformance.harness.platforms import NAME_VARIABLE
from tests.running import KernelError, Runtime, SubBuffer
from tests.watching import watching
from tools.spirv import RefusedError, compile_c

from .case import Local, Pointer
from .seeds import DECISIONS

SPIRV_LEVEL = "RANDOM_KERNELS_SPIRV"  # in the worker's environment: go through clang at this level
# What a result may name as its optimisations.
COUNTED = (*OPTIMISATIONS, *(f"schedule.{name}" for name in DECISIONS))


class Result(NamedTuple):
    buffers: dict
    error: str = ""
    optimisations: frozenset[str] = frozenset()


def run(source, case, setting, checks_ir):
    def argument(given):
        if isinstance(given, Pointer):
            array = case.buffers[given.buffer]
            return SubBuffer(array, given.origin) if given.origin else array
        return cl.LocalMemory(given.size) if isinstance(given, Local) else given

    size, group, offset = case.launch
    # For a level that this CPU lacks, the compiler makes all its choices as it would there, and
    # LLVM then makes instructions that run here.
    runs_here = setting.level in cpu.levels()
    target = None if runs_here else llvm.LEVELS.get(setting.level)
    steering = {"general": setting.general, "huge": setting.huge, "forced": setting.forced}
    try:
        with watching(checks_ir=checks_ir, target=target, **steering) as builds:
            _runtime().run(
                _through_clang(source) if SPIRV_LEVEL in os.environ else source,
                size,
                *map(argument, case.arguments),
                group=group,
                offset=offset,
                options=f"-w {case.options}",
                name="test",
                width=setting.width,
                cpu=setting.level * runs_here,
                tier=setting.tier,
                guards_start=case.guards_start,
            )
    except (cl.Error, KernelError) as error:
        return Result({}, str(error))
    fired = frozenset(name for each in builds for name in _applied(each.build))
    return Result(case.buffers, optimisations=fired)


def _applied(build):
    yield from build.optimisations
    for name in DECISIONS:
        if getattr(build.schedule, name) != getattr(Schedule(), name):
            yield f"schedule.{name}"


@functools.cache
def _runtime():
    runtime = Runtime(os.environ[NAME_VARIABLE])
    gc.freeze()  # or else the collector searches the modules again and again
    return runtime


def _through_clang(source):
    try:
        return compile_c(source, os.environ[SPIRV_LEVEL])
    except RefusedError:
        print("llvm-spirv refused a kernel, so it runs at -O0", flush=True)
        return compile_c(source, "-O0")

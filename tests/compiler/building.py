"""Build a kernel with the IR verified after every pass, and run it on the engine alone."""

import functools
from typing import NamedTuple

import numpy as np

from clpy_runtime import engine
from clpy_runtime._toolchain import llvm
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract import abi
from clpy_runtime.compiler.contract.variants import MAX_VARIANTS, plan_launch
from clpy_runtime.compiler.ir.nodes import walk
from clpy_runtime.compiler.ir.parser import parse_function
from clpy_runtime.compiler.ir.printer import format_function
from clpy_runtime.compiler.manager import PassManager
from clpy_runtime.compiler.pipeline import KernelBuild


class Built(NamedTuple):
    build: KernelBuild
    stages: dict  # the operations after each stage
    outputs: list

    def ops(self, stage, *opcodes):
        return [op for op in self.stages[stage] if op.opcode in opcodes]


@functools.cache
def linked(source, options=""):
    unit = abi.Unit("opencl-c", source.encode(), options, {}, {})
    return driver.link([driver.compile_unit(unit)])


def run(source, size, group, args, *, width=0, cpu=None, general=False, huge=False, options=""):
    """Runs on copies of the arrays. Code shaped for `cpu` still becomes the host's instructions."""
    program, stages = linked(source, options), {}
    kernel = program.kernels[0]
    outputs = [arg.copy() for arg in args if isinstance(arg, np.ndarray)]
    addresses = (np.uint64(array.ctypes.data) for array in outputs)
    block = b"".join((next(addresses) if isinstance(a, np.ndarray) else a).tobytes() for a in args)
    plan = plan_launch(
        kernel,
        len(size),
        (0, 0, 0),
        (*size, 1, 1)[:3],
        group and (*group, 1, 1)[:3],
        block,
        threads=2,
        huge_buffers=huge,
        compiled=[None] * MAX_VARIANTS * general,
        width=width,
    )

    def observe(stage, function):
        text = format_function(function)
        assert format_function(parse_function(text)) == text
        stages.setdefault(stage, list(walk([function.body])))

    host = llvm.host_cpu()
    build = KernelBuild(
        program.program, kernel, plan.variant, cpu or host, PassManager(observe, verifies=True)
    )
    library = engine.link(llvm.compile_ir(build.text, host, build.schedule.llvm))
    code = engine.Code(library, abi.ENTRY_POINT)
    stream = engine.Stream(engine.team(None), True)
    command = stream.launch(
        (), None, code.handle, plan.header + block, plan.groups, build.scratch_size
    )
    command.wait()
    assert command.status == 0
    return Built(build, stages, outputs)


def same_as_one_lane(source, size, group, args, **options):
    """The code of width 1 is the oracle."""
    oracle = run(source, size, group, args, width=1).outputs
    built = run(source, size, group, args, **options)
    assert any(not np.array_equal(x, y) for x, y in zip(oracle, args, strict=False))
    for got, expected in zip(built.outputs, oracle, strict=True):
        np.testing.assert_array_equal(got, expected)
    return built


def numbers(count, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).integers(0, 100, count).astype(dtype)

"""Run a kernel with the IR checked after every pass, and keep what the compiler made of it."""

import functools
from typing import NamedTuple

import numpy as np

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract import abi
from clpy_runtime.compiler.pipeline import KernelBuild
from tests import running
from tests.watching import watching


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


def run(source, size, group, args, *, width=0, cpu=None, options="", **steering):
    """Runs on copies of the arrays. `cpu` and `steering` are for `watching`."""
    args = [arg.copy() for arg in args]
    name = linked(source, options).kernels[0].name
    with watching(target=cpu, **steering) as builds:
        running.run(source, size, *args, group=group, width=width, options=options, name=name)
    return Built(*builds[-1], [arg for arg in args if isinstance(arg, np.ndarray)])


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

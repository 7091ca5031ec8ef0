"""The benchmarks' kernels are right, in one lane and at the width that the compiler picks."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.compare import load_workloads
from clpy_runtime._toolchain import llvm
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.pipeline import KernelBuild
from tests.compiler.building import linked, run

WORKLOADS = load_workloads(Path(__file__).parents[2] / "benchmarks" / "workloads.py")


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(name):
    job = WORKLOADS[name](np.random.default_rng(1))
    for width in (1, 0):
        job.check(
            run(job.source, job.global_size, job.local_size, job.args, width=width).outputs[0]
        )


@pytest.mark.parametrize(
    ("cpu", "register"),
    [
        (llvm.Cpu("x86_64", "skylake-avx512", "+avx2,+fma,+avx512bw"), "%zmm"),
        (llvm.Cpu("x86_64", "haswell", "+avx2,+fma"), "%ymm"),
        (llvm.Cpu("x86_64", "x86-64"), "%xmm"),
        (llvm.Cpu("aarch64", "neoverse-n1"), ".4s"),
    ],
)
def test_each_cpu_gets_its_widest_registers(cpu, register):
    program = linked(WORKLOADS["mandelbrot"](np.random.default_rng(1)).source)
    build = KernelBuild(program.program, program.kernels[0], Variant(), cpu)
    assert register in llvm.listings(build.text, cpu, build.schedule.llvm)[1]

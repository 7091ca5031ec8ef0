"""Kernels that have no bug give no report, and the right results."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

from clpy_runtime import api as cl
from tests.checking.planted import INNOCENT, PLANTED
from tools import spirv

ROOT = Path(__file__).parents[2]
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "benchmarks")
    benchmark = importlib.import_module("checker")


@pytest.mark.parametrize("name", benchmark.MAKERS)
def test_a_benchmark_kernel_is_clean_and_right(lab, name):
    job = benchmark.reduced(name)
    args = [lab.buffer(arg) if np.ndim(arg) else arg for arg in job.args]
    kernel = lab.kernel(job.source, name="run")
    assert lab.launch(kernel, *args, size=job.global_size, group=job.local_size) == []
    job.check(lab.read(args[0], job.args[0]))


def test_the_scans_and_sorts_of_pyopencl_are_clean_and_right(run):
    script = Path(__file__).with_name("sort_and_scan.py")
    check = sys.executable, "-m", "clpy_runtime._cli", "check", "--"
    done = run(*check, sys.executable, script, timeout=280)
    assert done.stdout == "all right\n"
    assert done.stderr == "clpy check: 0 errors, 0 warnings\n"


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("in a helper", ["out-of-bounds"]),
        ("private array", ["out-of-bounds"]),
        ("no second barrier", ["race"]),
        ("early return", ["barrier-divergence"]),
        ("set on one path", ["uninitialised"]),
        ("half of a union", []),
        ("async copies", []),
        ("lock", []),
    ],
)
def test_spir_v_is_checked_like_source(lab, need, name, kinds):
    need(*spirv.COMPILERS)
    case = (PLANTED | INNOCENT)[name]
    program = lab.own(cl.clCreateProgramWithIL(lab.context, spirv.compile_c(case.source, "-O0")))
    cl.clBuildProgram(program)
    reports = lab.run(case, lab.own(cl.clCreateKernel(program, "k")))
    assert sorted({report.kind for report in reports}) == kinds

"""Launches that a second run would disturb run once."""

import numpy as np

from clpy_runtime import api as cl
from tests.verifying.test_verify import bench, w  # noqa: F401 (fixtures)


def test_a_kernel_with_a_pipe_runs_once(bench):  # noqa: F811
    source = "kernel void k(write_only pipe int p, global int *a) { *a += !write_pipe(p, a); }"
    program = cl.clCreateProgramWithSource(bench.w.context, source)
    cl.clBuildProgram(program, None, "-cl-std=CL2.0")
    kernel, count = cl.clCreateKernel(program, "k"), bench.w.buffer(np.zeros(1, "i4"))
    cl.clSetKernelArg(kernel, 0, cl.clCreatePipe(bench.w.context, 0, 4, 2))
    cl.clSetKernelArg(kernel, 1, count)
    for _ in range(3):
        bench.w.launch(kernel, 1)
    assert bench.w.read(count).tolist() == [2]
    assert "packets of its pipe" in bench.capfd.readouterr().err

"""In a context that asks for it, nothing that an earlier work-group left in memory can be seen."""

import numpy as np
import pytest

from clpy_runtime.api import *

SOURCE = """
typedef struct { char tag; long wide[9]; short odd[3]; } Mixed;

__attribute__((noinline)) long in_a_callee(int n) {
    Mixed m;
    long found = m.tag + m.wide[n] + m.odd[n % 3];
    for (int i = 0; i <= n; i++) m.wide[i] = m.odd[i % 3] = m.tag = n + 1;
    return found + m.wide[n / 2] - n - 1;
}

kernel void k(global long *out, local float *first, local char *second, int n) {
    local int counter;
    local short table[5][7];
    int id = get_local_id(0) + get_local_size(0) * get_local_id(1), scalar;
    long found = counter + table[id % 5][id % 7] + first[id] + second[id] + scalar;
    found += in_a_callee(n) + in_a_callee(n - 1);
    goto inside;
    {
        int skipped[40];
    inside:
        found += skipped[id % 40];
        for (int i = 0; i < 5 * n; i++) skipped[i] = 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        found += skipped[id % 40] - 3;
    }
    atomic_inc(&counter);
    table[id % 5][id % 7] = first[id] = second[id] = 9;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = found + counter + table[0][0] + first[0] + second[0];
}
"""


@pytest.mark.parametrize(("width", "options"), [("", ""), ("1", ""), ("16", ""), ("", "-g")])
def test_every_kind_of_variable_starts_at_zero(monkeypatch, width, options):
    if width:
        monkeypatch.setenv("CLPY_WIDTH", width)
    out = np.zeros((12, 23), np.int64)
    with (
        clCreateContextFromType([CL_CONTEXT_MEMORY_INITIALIZE_KHR, 3]) as context,
        clCreateCommandQueue(context, *clGetDeviceIDs(), 0) as queue,
        clCreateProgramWithSource(context, SOURCE) as program,
    ):
        clBuildProgram(program, None, f"-cl-std=CL3.0 {options}")
        with clCreateKernel(program, "k") as kernel:
            clSetKernelArgSVMPointer(kernel, 0, out)
            for argument in (1, None, 80), (2, None, 20), (3, 8):
                clSetKernelArg(kernel, *argument)
            clEnqueueNDRangeKernel(queue, kernel, None, (23, 12), (5, 4))
        clFinish(queue)
    assert out.tolist() == [[27 + 20] * 20 + [27 + 12] * 3] * 12

"""Programs and kernels: from source text to a launch."""

import numpy as np
from common import session

from clpy_runtime import api as cl

SOURCE = """
kernel void scale(global int *values, int factor) {
    values[get_global_id(0)] *= factor + EXTRA;
}
"""

with session() as s:
    program = s.own(cl.clCreateProgramWithSource(s.context, [SOURCE]))
    try:
        cl.clBuildProgram(program)
    except cl.CLError:
        (device,) = cl.clGetProgramInfo(program, cl.CL_PROGRAM_DEVICES)
        print(cl.clGetProgramBuildInfo(program, device, cl.CL_PROGRAM_BUILD_LOG).splitlines()[0])
    cl.clBuildProgram(program, None, "-D EXTRA=1")

    values = s.buffer(np.arange(6, dtype=np.int32))
    kernel = s.own(cl.clCreateKernel(program, "scale"))
    cl.clSetKernelArg(kernel, 0, values)
    cl.clSetKernelArg(kernel, 1, np.int32(9))
    cl.clEnqueueNDRangeKernel(s.queue, kernel, None, (6,))
    print(s.integers(values, 6))

from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest

from clpy_runtime import api as cl
from clpy_runtime.debug.checking.checker import Checker
from clpy_runtime.debug.checking.reporter import Reporter, parse_checks
from tests.checking import planted

SIZE = 256


class Lab:
    """A context and a queue under the checker."""

    def __init__(self, stack, checks, timeout=None):
        self.own = stack.enter_context
        self._later = stack.callback
        self.checker = Checker(Reporter(parse_checks(checks)), timeout)
        self.checker.start()
        stack.callback(self.checker.stop)
        (device,) = cl.clGetDeviceIDs(None, cl.CL_DEVICE_TYPE_ALL)
        self.context = self.own(cl.clCreateContext(None, [device]))
        self.queue = self.own(cl.clCreateCommandQueue(self.context, device, 0))

    def buffer(self, data=None, flags=0):
        flags |= 0 if data is None else cl.CL_MEM_COPY_HOST_PTR
        return self.own(
            cl.clCreateBuffer(self.context, flags, SIZE if data is None else None, data)
        )

    def kernel(self, source, options="", name="k"):
        program = self.own(cl.clCreateProgramWithSource(self.context, [source]))
        cl.clBuildProgram(program, None, options)
        return self.own(cl.clCreateKernel(program, name))

    def launch(self, kernel, *args, size=(64,), group=(16,)):
        for index, arg in enumerate(args):
            cl.clSetKernelArg(kernel, index, arg)
        cl.clEnqueueNDRangeKernel(self.queue, kernel, None, size, group)
        return self.reports()

    def reports(self):
        return list(self.checker.settle().reports.values())

    def read(self, buffer, like):
        result = np.empty_like(like)
        cl.clEnqueueReadBuffer(self.queue, buffer, True, 0, None, result)
        return result

    def run(self, case, kernel=None, *, reads=False):
        kernel = kernel or self.kernel(case.source, case.options)
        made = {}
        for index, param in enumerate(case.params.split(",")):
            name = param.replace("*", " ").split()[-1]
            how = case.buffers.get(name, 0)
            if param.strip().startswith("local"):
                cl.clSetKernelArg(kernel, index, None, SIZE)
            elif how == planted.SVM:
                start = cl.clSVMAlloc(self.context, 0, SIZE)
                self._later(cl.clSVMFree, self.context, start)
                cl.clSetKernelArgSVMPointer(kernel, index, cl.Address(start + 4))
            else:
                made[name] = made.get(how) or self._argument(how)
                cl.clSetKernelArg(kernel, index, made[name])
        cl.clEnqueueNDRangeKernel(self.queue, kernel, None, case.size, case.group)
        if reads and "a" in made:
            self.read(made["a"], np.zeros(SIZE, np.uint8))
        return self.reports()

    def _argument(self, how):
        if isinstance(how, planted.Picture):
            format = cl.ImageFormat(cl.CL_RGBA, getattr(cl, f"CL_{how.channels}"))
            type = cl.CL_MEM_OBJECT_IMAGE2D_ARRAY if how.is_array else cl.CL_MEM_OBJECT_IMAGE2D
            shape = cl.ImageDesc(type, 8, 8, image_array_size=2 * how.is_array)
            zeros = np.zeros(2 * 8 * 8 * 4, np.int32)
            flags = cl.CL_MEM_COPY_HOST_PTR
            return self.own(cl.clCreateImage(self.context, flags, format, shape, zeros))
        if how in (planted.NULL, planted.NEVER_WRITTEN):
            return None if how == planted.NULL else self.buffer()
        buffer = self.buffer(np.zeros(SIZE, np.uint8), max(how, 0))
        purposes = {
            planted.MAPPED_TO_READ: cl.CL_MAP_READ,
            planted.MAPPED_TO_WRITE: cl.CL_MAP_WRITE,
        }
        if how in purposes:
            self.own(cl.clEnqueueMapBuffer(self.queue, buffer, True, purposes[how]))
        return buffer


@pytest.fixture
def open_lab():
    with ExitStack() as stack:
        yield partial(Lab, stack)


@pytest.fixture
def lab(open_lab):
    return open_lab("all")

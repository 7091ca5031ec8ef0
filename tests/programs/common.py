"""The steps that the programs in this folder begin with. The tools' tests run them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from clpy_runtime import api as cl


class Session:
    """A context and a queue. `own` releases an object when the session ends."""

    def __init__(self, stack: ExitStack, queue_flags: int) -> None:
        self.own = stack.enter_context
        (device,) = cl.clGetDeviceIDs(None, cl.CL_DEVICE_TYPE_ALL)
        self.context = self.own(cl.clCreateContext(None, [device]))
        self.queue = self.own(cl.clCreateCommandQueue(self.context, device, queue_flags))

    def buffer(self, data: np.ndarray) -> cl.Buffer:
        return self.own(cl.clCreateBuffer(self.context, cl.CL_MEM_COPY_HOST_PTR, None, data))

    def kernel(self, source: str, *arguments: object) -> cl.Kernel:
        program = self.own(cl.clCreateProgramWithSource(self.context, [source]))
        cl.clBuildProgram(program)
        (kernel,) = map(self.own, cl.clCreateKernelsInProgram(program))
        for index, argument in enumerate(arguments):
            cl.clSetKernelArg(kernel, index, argument)
        return kernel

    def integers(self, buffer: cl.Buffer, count: int) -> list[int]:
        result = np.empty(count, np.int32)
        cl.clEnqueueReadBuffer(self.queue, buffer, True, 0, None, result)
        return result.tolist()


@contextmanager
def session(queue_flags: int = 0) -> Iterator[Session]:
    with ExitStack() as stack:
        yield Session(stack, queue_flags)

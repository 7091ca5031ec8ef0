"""A context and a queue, with short ways to make objects that are released after the test."""

import time
from functools import cached_property

import numpy as np

from clpy_runtime.api import *
from clpy_runtime.core.objects import LIVE_OBJECTS

ADD = "kernel void k(global int *data, int n) { data[get_global_id(0)] += n; }"
RGBA8 = ImageFormat(CL_RGBA, CL_UNSIGNED_INT8)


class World:
    def __init__(self, devices=None):
        self.before = set(LIVE_OBJECTS)
        self.messages = []
        self.devices = devices or clGetDeviceIDs()
        self.device = self.devices[0]
        self.context = clCreateContext(None, self.devices, self._notify)
        self.queue = self.new_queue()

    def _notify(self, message, _):
        self.messages.append(message)

    @cached_property
    def other(self):
        """Another context, whose objects must not mix with these."""
        return World()

    @cached_property
    def halves(self):
        """A context of two sub-devices."""
        return World(clCreateSubDevices(self.device, [CL_DEVICE_PARTITION_BY_COUNTS, 1, 1]))

    def new_queue(self, flags=0, device=None):
        return clCreateCommandQueue(self.context, device or self.device, flags)

    def device_queue(self, flags=0):
        flags |= CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        properties = [CL_QUEUE_PROPERTIES, flags]
        return clCreateCommandQueueWithProperties(self.context, self.device, properties)

    def buffer(self, content=256, flags=0):
        """`content` is a size or an array."""
        if isinstance(content, int):
            content = np.zeros(content, np.uint8)
        return clCreateBuffer(self.context, flags | CL_MEM_COPY_HOST_PTR, None, content)

    def image(self, flags=0, image_format=RGBA8, image_type=CL_MEM_OBJECT_IMAGE2D, **fields):
        desc = ImageDesc(image_type, 4, 4, 4, 4)._replace(**fields)
        return clCreateImage(self.context, flags, image_format, desc)

    def sampler(self):
        return clCreateSamplerWithProperties(self.context)

    def gate(self, status=None):
        event = clCreateUserEvent(self.context)
        if status is not None:
            clSetUserEventStatus(event, status)
        return event

    def source(self, text=ADD):
        return clCreateProgramWithSource(self.context, text)

    def program(self, text=ADD, options=None, devices=None):
        program = self.source(text)
        clBuildProgram(program, devices, options)
        return program

    def compiled(self, text=ADD, options=None):
        program = self.source(text)
        clCompileProgram(program, None, options)
        return program

    def loaded(self, binary):
        return clCreateProgramWithBinary(self.context, [self.device], [binary])

    def kernel(self, text=ADD, *args, options=None):
        with self.program(text, options) as program:
            return set_args(clCreateKernel(program, "k"), *args)

    def launch(self, kernel, size, group=None, after=None, queue=None):
        return clEnqueueNDRangeKernel(queue or self.queue, kernel, None, size, group, after, True)

    def command_buffer(self, queue=None):
        flags = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR]
        return clCreateCommandBufferKHR([queue or self.queue], flags)

    def dispatch(self, kernel=None, properties=None):
        """A mutable launch of 16 work-items, alone in a finalized command-buffer."""
        buffer, kernel = self.command_buffer(), kernel or self.kernel(ADD, self.buffer(), 1)
        launch = kernel, None, 16, None, None, True
        _, command = clCommandNDRangeKernelKHR(buffer, None, properties, *launch)
        clFinalizeCommandBufferKHR(buffer)
        return command

    def read(self, buffer, dtype=np.int32):
        data = np.empty(buffer.size, np.uint8)
        clEnqueueReadBuffer(self.queue, buffer, True, 0, None, data)
        return data.view(dtype)

    def created(self):
        return [each for each in LIVE_OBJECTS.copy() if each not in self.before]

    def close(self):
        """Release all that the test made, and check that nothing outlives that."""
        streams = [each.stream for each in self.created() if isinstance(each, CommandQueue)]
        for each in self.created():
            while each.alive and each.references:
                each.release()
        for stream in streams:
            stream.finish()
        eventually(lambda: not self.created())


def set_args(kernel, *args):
    for index, value in enumerate(args):
        clSetKernelArg(kernel, index, value)
    return kernel


def status_of(event):
    return clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)


def binary_of(program):
    return clGetProgramInfo(program, CL_PROGRAM_BINARIES)[0]


def eventually(condition):
    """For what happens on the runtime's own thread."""
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, list(LIVE_OBJECTS)
        time.sleep(0.001)

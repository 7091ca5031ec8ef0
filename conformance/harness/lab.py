"""The `lab` fixture: the usual objects, each made when a test first asks for it."""

import contextlib
import functools
import time
from functools import cached_property

import numpy as np
import pytest

from . import device, spirv
from .binding import Error, ImageDesc, cl, out
from .calls import BUFFER_SIZE, CALLS, RGBA8, SOURCE, USUAL_ARGUMENTS, resolve
from .header import PROTOTYPES
from .images import KINDS
from .queries import query

_RELEASES = {
    "cl_context": cl.ReleaseContext,
    "cl_command_queue": cl.ReleaseCommandQueue,
    "cl_mem": cl.ReleaseMemObject,
    "cl_sampler": cl.ReleaseSampler,
    "cl_program": cl.ReleaseProgram,
    "cl_kernel": cl.ReleaseKernel,
    "cl_event": cl.ReleaseEvent,
}


@functools.cache
def _shared_context(which):
    return cl.CreateContext(None, 1, [device.device()], None, None)


@functools.cache
def _shared_program(context, source, options):
    program = cl.CreateProgramWithSource(context, 1, [source], None)
    try:
        cl.BuildProgram(program, 0, None, options, None, None)
    except Error as error:
        error.add_note(query("PROGRAM_BUILD_LOG", program, device.device()))
        raise
    return program


@contextlib.contextmanager
def fails_with(*codes):
    """The block must fail with one of `codes`. There are several where the spec allows a choice."""
    with pytest.raises(Error) as caught:
        yield caught
    assert caught.value.name in codes, f"{caught.value}, not CL_{' or CL_'.join(codes)}"


def eventually(condition):
    """Whether `condition()` comes true: callbacks may run late, on another thread."""
    deadline = time.monotonic() + 5
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return bool(condition())


def status(event):
    return query("EVENT_COMMAND_EXECUTION_STATUS", event)


class Lab:
    """Contexts and built programs are shared by all tests; the rest goes when the test ends."""

    limit = staticmethod(device.limit)
    size_of = staticmethod(len)
    query = staticmethod(query)

    def __init__(self, which_context=0):
        self.platform, self.device = device.platform(), device.device()
        self.context = _shared_context(which_context)
        self._owned = {}
        self._gates = []

    def call(self, function, /, **changes):
        """The valid call of `function` in `CALLS`, with `changes` to its arguments."""
        if CALLS[function].feature:
            device.needs(CALLS[function].feature)
        return self.call_anyway(function, **changes)

    def call_anyway(self, function, /, **changes):
        result_type, parameters = PROTOTYPES[function]
        names = [name for name, _ in parameters if name != "errcode_ret"]
        assert changes.keys() <= set(names), f"cl{function} takes {names}"
        given = USUAL_ARGUMENTS | CALLS[function].arguments | changes
        values = [resolve(given.get(name), self) for name in names]
        for at, name in enumerate(names[:-1]):
            if name.startswith(("num_", "count")) and name not in given:
                values[at] = len(values[at + 1]) if isinstance(values[at + 1], list) else 0
        result = getattr(cl, function)(*values)
        if result_type in _RELEASES:
            self._owned[result] = result_type
        return result

    def enqueue(self, function, /, **changes):
        """Like `call`, but returns the command's event."""
        event = out()
        self.call(function, event=event, **changes)
        return self.adopt(int(event[0]), "cl_event")

    def adopt(self, handle, type):
        """It is released when the test ends."""
        self._owned[handle] = type
        return handle

    def release(self, handle):
        _RELEASES[self._owned.pop(handle)](handle)

    def close(self):
        for gate in self._gates:
            if gate in self._owned and status(gate) > cl.COMPLETE:
                cl.SetUserEventStatus(gate, cl.COMPLETE)
        for handle, type in self._owned.items():
            if type == "cl_command_queue":
                with contextlib.suppress(Error):  # the spec leaves a queue's state open after a
                    cl.Finish(handle)  # command has failed, and device queues can't be finished
        for handle in reversed(list(self._owned)):
            self.release(handle)
        if "foreign" in vars(self):
            self.foreign.close()

    def retained(self, kind, handle):
        getattr(cl, f"Retain{kind}")(handle)
        return handle

    @cached_property
    def foreign(self):
        """The same objects, in another context."""
        return Lab(which_context=1)

    # Queues and events

    @cached_property
    def queue(self):
        return self.new_queue(cl.QUEUE_PROFILING_ENABLE)

    def new_queue(self, properties=0):
        if properties & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE:
            device.needs("out-of-order queues")
        return self.call("CreateCommandQueue", properties=properties)

    @cached_property
    def device_queue(self):
        flags = cl.QUEUE_ON_DEVICE | cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        return self.call(
            "CreateCommandQueueWithProperties", properties=[cl.QUEUE_PROPERTIES, flags, 0]
        )

    @cached_property
    def event(self):
        """That of a command that has completed."""
        return self.completed(self.queue)

    def completed(self, queue):
        event = self.enqueue("EnqueueWriteBuffer", command_queue=queue, buffer=self.other_buffer)
        cl.WaitForEvents(1, [event])
        return event

    @cached_property
    def gate(self):
        """A user event, to hold commands back."""
        self._gates.append(self.call("CreateUserEvent"))
        return self._gates[-1]

    def ended(self, final_status):
        event = self.call("CreateUserEvent")
        cl.SetUserEventStatus(event, final_status)
        return event

    # Memory

    @cached_property
    def host(self):
        return np.zeros(BUFFER_SIZE, np.uint8)

    @cached_property
    def buffer(self):
        return self.upload(np.zeros(BUFFER_SIZE, np.uint8))

    @cached_property
    def other_buffer(self):
        return self.upload(np.zeros(BUFFER_SIZE, np.uint8))

    def upload(self, array):
        array = np.ascontiguousarray(array)
        return self.call(
            "CreateBuffer", flags=cl.MEM_COPY_HOST_PTR, size=array.nbytes, host_ptr=array
        )

    def download(self, buffer, dtype=np.uint8):
        array = np.empty(query("MEM_SIZE", buffer), np.uint8)
        self.call("EnqueueReadBuffer", buffer=buffer, size=array.size, ptr=array)
        return array.view(dtype)

    @cached_property
    def image(self):
        return self.call("CreateImage")

    @cached_property
    def other_image(self):
        return self.call("CreateImage")

    def new_image(self, kind, *, format=RGBA8, flags=0, pixels=None, **sizes):
        description = ImageDesc(getattr(cl, f"MEM_OBJECT_IMAGE{kind}"), **sizes)
        flags |= 0 if pixels is None else cl.MEM_COPY_HOST_PTR
        return self.call(
            "CreateImage", flags=flags, image_format=format, image_desc=description, host_ptr=pixels
        )

    def image_of(self, kind, pixels, format=RGBA8):
        """An image with the sizes in `KINDS`."""
        storage = {"mem_object": self.upload(pixels)} if kind == "1D_BUFFER" else {"pixels": pixels}
        return self.new_image(kind, format=format, **KINDS[kind], **storage)

    @cached_property
    def sampler(self):
        return self.call("CreateSampler")

    @cached_property
    def pipe(self):
        return self.call("CreatePipe")

    @cached_property
    def svm(self):
        return self.call("SVMAlloc")

    @cached_property
    def mapped_svm(self):
        self.call("EnqueueSVMMap")
        return self.svm

    # Programs and kernels

    def unbuilt(self, source=SOURCE):
        return self.call("CreateProgramWithSource", strings=[source])

    def compiled(self, source=SOURCE, **changes):
        program = self.unbuilt(source)
        self.call("CompileProgram", program=program, **changes)
        return program

    def built(self, source=SOURCE, options="-cl-kernel-arg-info"):
        return _shared_program(self.context, source, options)

    @property
    def program(self):
        return self.built()

    def binary_of(self, program):
        binary = out(np.uint8, *query("PROGRAM_BINARY_SIZES", program))
        cl.GetProgramInfo(program, cl.PROGRAM_BINARIES, 8, [binary.ctypes.data], None)
        return binary.tobytes()

    @cached_property
    def binary(self):
        return self.binary_of(self.program)

    il = spirv.add_kernel()

    @cached_property
    def il_program(self):
        return self.call("CreateProgramWithIL")

    @property
    def built_in_kernel(self):
        return self.limit("BUILT_IN_KERNELS").split(";")[0]

    @cached_property
    def kernel(self):
        """One that adds 1 to the ints of `buffer`."""
        return self.kernel_of(self.program, self.buffer, np.int32(1), name="add")

    def kernel_of(self, program, *arguments, name="test", options=""):
        """`program` may be source. An argument is a handle, a NumPy value, or ("local", size)."""
        program = self.built(program, options) if isinstance(program, str) else program
        kernel = self.call("CreateKernel", program=program, kernel_name=name)
        for index, argument in enumerate(arguments):
            if isinstance(argument, tuple | list):
                cl.SetKernelArg(kernel, index, argument[1], None)
            else:
                value = np.array(argument, np.uintp if isinstance(argument, int) else None)
                cl.SetKernelArg(kernel, index, value.nbytes, value)
        return kernel

    def launch(self, kernel, size, group=None, offset=None, **changes):
        return self.enqueue(
            "EnqueueNDRangeKernel",
            kernel=kernel,
            work_dim=len(size),
            global_work_offset=offset,
            global_work_size=size,
            local_work_size=group,
            **changes,
        )

    def run(self, program, *arguments, size=(1,), group=None, offset=None, **how):
        """Run a kernel to its end. Arrays among `arguments` are buffers, and are read back."""
        arrays = {at: a for at, a in enumerate(arguments) if isinstance(a, np.ndarray) and a.ndim}
        passed = [self.upload(a) if at in arrays else a for at, a in enumerate(arguments)]
        event = self.launch(self.kernel_of(program, *passed, **how), size, group, offset)
        cl.WaitForEvents(1, [event])
        for at, array in arrays.items():
            array[...] = self.download(passed[at], array.dtype).reshape(array.shape)

"""cl_khr_command_buffer through ctypes. The system's headers may have an older, other form of it.

`Recording(lab).CopyBuffer(...)` takes the parameters that are particular to a clCommand* function.
"""

import functools

import numpy as np
import pytest

from . import extensions
from .binding import out
from .device import limit, needs

EXTENSION = "cl_khr_command_buffer"
MUTABLE_DISPATCH = f"{EXTENSION}_mutable_dispatch"
INVALID_COMMAND_BUFFER, INVALID_SYNC_POINTS, INVALID_MUTABLE_COMMAND = "-1138", "-1139", "-1141"
FLAGS, SIMULTANEOUS_USE, MUTABLE = 0x1293, 1, 2

# Before these versions, the functions had other parameters.
_LEAST_VERSIONS = {EXTENSION: (0, 9, 5), MUTABLE_DISPATCH: (0, 9, 2)}


def version(extension):
    needs(extension)
    packed = dict(limit("EXTENSIONS_WITH_VERSION"))[extension]
    return packed >> 22, packed >> 12 & 0x3FF, packed & 0xFFF


def needs_version(extension, least=None):
    if version(extension) < (least or _LEAST_VERSIONS[extension]):
        pytest.skip(f"the device has only version {version(extension)} of {extension}")


def call(lab, name, *arguments, creates=False):
    return extensions.call(lab, f"{name}KHR", *arguments, creates=creates)


def ask(lab, function, handle, number, dtype):
    return extensions.answer(functools.partial(call, lab, function), handle, number, dtype=dtype)


class Recording:
    """A command-buffer, for use in `with`."""

    def __init__(self, lab, queue=None, flags=0):
        needs_version(EXTENSION)
        if flags & MUTABLE:
            needs_version(MUTABLE_DISPATCH)
        self.lab = lab
        properties = [FLAGS, flags, 0] if flags else None
        queues = [queue or lab.queue]
        self.handle = call(lab, "CreateCommandBuffer", 1, queues, properties, creates=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        call(self.lab, "ReleaseCommandBuffer", self.handle)

    def __getattr__(self, name):
        def record(*own, after=(), queue=None, properties=None, handle=None):
            points, point = np.array(after, np.uint32) if after else None, out(np.uint32)
            head, tail = (self.handle, queue, properties), (len(after), points, point, handle)
            call(self.lab, f"Command{name}", *head, *own, *tail)
            return int(point[0])

        return record

    def launch(self, kernel, size, group=None, **how):
        return self.NDRangeKernel(kernel, 1, None, [size], group and [group], **how)

    def mutable_launch(self, *what, **how):
        self.launch(*what, handle=(handle := out()), **how)
        return int(handle[0])

    def finalize(self):
        call(self.lab, "FinalizeCommandBuffer", self.handle)

    def enqueue(self, queue=None, after=(), event=None):
        queues, waits = [queue] if queue else None, list(after) or None
        head = int(bool(queue)), queues, self.handle
        call(self.lab, "EnqueueCommandBuffer", *head, len(after), waits, event)

    def ask(self, number, dtype):
        return ask(self.lab, "GetCommandBufferInfo", self.handle, number, dtype)

    def update(self, *configs):
        types = np.zeros(len(configs), np.uint32)
        call(self.lab, "UpdateMutableCommands", self.handle, len(configs), types, list(configs))


def config(command, args=(), pointers=(), work_dim=0, offset=None, size=None, group=None):
    """The words of a cl_mutable_dispatch_config_khr. An argument is an index and an array."""
    arg_list = [word for index, value in args for word in (index, value.nbytes, value)]
    svm_list = [word for index, address in pointers for word in (index, 0, address)]
    counts = len(args) | len(pointers) << 32, work_dim << 32
    return [command, *counts, arg_list or None, svm_list or None, None, offset, size, group]

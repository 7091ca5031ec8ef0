"""Commands are records, which observers see and anyone may submit again."""

import numpy as np
import pytest

from clpy_runtime.api import *
from clpy_runtime.core.commands import memory_of
from clpy_runtime.core.observers import Observer
from clpy_runtime.core.submission import submit
from tests.api.world import ADD, set_args


class Spy(Observer):
    def __init__(self):
        self.calls, self.commands = [], []

    def returned(self, call):
        self.calls.append((call.name, call.arguments, call.error))

    def submitted(self, queue, command, after, execution):
        self.commands.append(command)


@pytest.fixture
def spy(w):
    spy = Spy()
    spy.start()
    yield spy
    spy.stop()
    vars(spy).clear()


def test_an_observer_hears_of_each_call_once_and_only_while_it_is_on(w, spy):
    clFlush(w.queue)
    with pytest.raises(CLError) as caught:
        clFinish(command_queue=None)
    spy.stop()
    clFinish(w.queue)
    spy.start()
    assert spy.calls == [
        ("clFlush", {"command_queue": w.queue}, None),
        ("clFinish", {"command_queue": None}, caught.value),
    ]


def test_a_launch_can_be_submitted_again_with_the_arguments_that_it_had(w, spy):
    buffer = w.buffer(16)
    kernel = w.kernel(ADD, buffer, 5)
    w.launch(kernel, 4)
    clReleaseKernel(set_args(kernel, w.buffer(), 100))
    submit(
        w.new_queue(), spy.commands[0], (w.launch(w.kernel(ADD, buffer, 1), 4).execution,)
    ).wait()
    assert w.read(buffer).tolist() == [11] * 4


def test_a_command_says_which_bytes_it_reads_and_writes(w, spy):
    a, b, host = w.buffer(), w.buffer(), np.zeros(8, np.uint8)
    clEnqueueCopyBuffer(w.queue, a, b, 8, 16, 32)
    clEnqueueFillBuffer(w.queue, a, b"\0", 4, 12)
    clEnqueueReadBuffer(w.queue, b, True, 100, None, host)
    w.launch(w.kernel("kernel void k(global const int *a, global int *b) {}", a, b), 1)

    def describe(access):
        memory = memory_of(access.owner)
        start = access.box.address - (memory.address if memory else host.ctypes.data)
        return memory, start, access.box.span, access.writes

    assert [[describe(each) for each in command.accesses()] for command in spy.commands] == [
        [(b, 16, 32, True), (a, 8, 32, False)],
        [(a, 4, 12, True)],
        [(None, 0, 8, True), (b, 100, 8, False)],
        [(a, 0, 256, False), (b, 0, 256, True)],
    ]


def test_an_error_that_is_kept_keeps_no_buffer(w):
    buffer, gone = w.buffer(), []
    clSetMemObjectDestructorCallback(buffer, lambda *_: gone.append(True))
    with pytest.raises(CLError) as caught:
        clEnqueueFillBuffer(w.queue, buffer, b"\0", 0, 4, [None])
    clReleaseMemObject(buffer)
    assert gone and caught.value.code == CL_INVALID_EVENT_WAIT_LIST


def test_a_launch_is_used_again_only_while_nothing_has_changed(w, spy):
    first, second = w.buffer(16), w.buffer(16)
    kernel = w.kernel(ADD, first, 1)
    for args, size in [((), 4), ((), 4), ((), 2), ((second,), 2), ((second, 10), 2)]:
        w.launch(set_args(kernel, *args), size)
    assert spy.commands[0] is spy.commands[1] and len(set(spy.commands)) == 4
    assert (w.read(first).tolist(), w.read(second).tolist()) == ([3, 3, 2, 2], [11, 11, 0, 0])
    clReleaseMemObject(second)
    with pytest.raises(CLError, match="CL_INVALID_KERNEL_ARGS"):
        w.launch(kernel, 2)

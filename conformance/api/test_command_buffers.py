"""Command-buffers, and changing the launches in them."""

import numpy as np
import pytest

from conformance.harness import command_buffers as khr
from conformance.harness.binding import cl, out, view
from conformance.harness.command_buffers import MUTABLE, Recording, config
from conformance.harness.device import needs
from conformance.harness.lab import fails_with, status
from conformance.harness.queries import query
from conformance.harness.rules import case, rule

STEP = "kernel void test(global int *a, int n) { int i = get_global_id(0); a[i] = 2 * a[i] + n; }"
NUM_QUEUES, QUEUES, REFERENCES, STATE, PROPERTIES, CONTEXT = 0x1295, 0x1294, *range(0x1296, 0x129A)
RECORDING, EXECUTABLE, FINALIZED = range(3)
UPDATABLE_FIELDS, ARGUMENTS = 0x12B1, 8
SEVEN = np.array([7], np.int32)


def zeros(lab):
    return lab.upload(np.zeros(8, np.int32))


def ints(lab, buffer):
    return lab.download(buffer, np.int32).tolist()


def stepping(lab, buffer, n):
    return lab.kernel_of(STEP, buffer, np.int32(n))


@rule("5.17", "Recording runs nothing. Each replay runs every command, with the arguments it had.")
def test_replay(lab):
    kernel = stepping(lab, data := zeros(lab), 1)
    with Recording(lab) as buffer:
        buffer.launch(kernel, 8)
        cl.SetKernelArg(kernel, 1, 4, SEVEN)
        buffer.launch(kernel, 4)
        buffer.finalize()
        assert ints(lab, data) == [0] * 8
        for _ in range(2):
            buffer.enqueue()
            cl.Finish(lab.queue)
    assert ints(lab, data) == [45] * 4 + [3] * 4


@rule("5.17", "Recorded for an out-of-order queue, commands follow sync-points and barriers.")
def test_sync_points(lab):
    queue, data = lab.new_queue(cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), zeros(lab)
    with Recording(lab, queue) as buffer:
        filled = buffer.FillBuffer(data, SEVEN, 4, 0, 16)
        buffer.launch(stepping(lab, data, 1), 4, after=[filled])
        buffer.BarrierWithWaitList()
        buffer.CopyBuffer(data, data, 0, 16, 8)
        buffer.finalize()
        buffer.enqueue()
        cl.Finish(queue)
    assert ints(lab, data) == [15] * 6 + [0] * 2


@rule("5.17", "Copies of rectangles and of images, and fills of images, can be recorded.")
def test_rectangles_and_images(lab):
    needs("images")
    pixels = np.arange(64, dtype=np.uint8)
    source, target, result = lab.upload(pixels), lab.upload(0 * pixels), lab.upload(0 * pixels)
    first, second = (lab.new_image("2D", width=4, height=4) for _ in range(2))
    start, whole = [0, 0, 0], [4, 4, 1]
    with Recording(lab) as buffer:
        buffer.CopyBufferToImage(source, first, 0, start, whole)
        buffer.FillImage(first, np.full(4, 99, np.uint32), [1, 1, 0], [1, 1, 1])
        buffer.CopyImage(first, second, start, start, whole)
        buffer.CopyImageToBuffer(second, target, start, whole, 0)
        buffer.CopyBufferRect(target, result, [4, 0, 0], start, [4, 4, 1], 16, 0, 4, 0)
        buffer.finalize()
        buffer.enqueue()
        cl.Finish(lab.queue)
    pixels[20:24] = 99
    assert lab.download(result)[:16].tolist() == pixels.reshape(4, 16)[:, 4:8].ravel().tolist()


@rule("5.17", "Copies and fills of shared virtual memory can be recorded.")
def test_shared_memory(lab):
    with Recording(lab) as buffer:
        buffer.SVMMemFill(lab.svm, SEVEN, 4, 16)
        buffer.SVMMemcpy(lab.svm + 16, lab.svm, 16)
        buffer.finalize()
        buffer.enqueue()
        assert view(lab.mapped_svm, 8, np.int32).tolist() == [7] * 8


@rule("5.17", "A replay is one command, with a wait list and an event, on any like queue.")
def test_events_and_other_queues(lab):
    data, gate, event, other = zeros(lab), lab.gate, out(), lab.new_queue()
    with Recording(lab) as buffer:
        buffer.FillBuffer(data, SEVEN, 4, 0, 32)
        buffer.finalize()
        buffer.enqueue(other, [gate], event)
        handle = int(event[0])
        assert status(handle) > cl.COMPLETE and ints(lab, data) == [0] * 8
        cl.SetUserEventStatus(gate, cl.COMPLETE)
        cl.WaitForEvents(1, [handle])
    assert query("EVENT_COMMAND_TYPE", handle) == 0x12A8
    assert query("EVENT_COMMAND_QUEUE", handle) == other
    assert ints(lab, data) == [7] * 8
    cl.ReleaseEvent(handle)


@rule("5.17", "A command-buffer tells its queue, context, properties, references and state.")
def test_queries(lab):
    with Recording(lab, flags=MUTABLE) as buffer:
        khr.call(lab, "RetainCommandBuffer", buffer.handle)
        assert [buffer.ask(name, np.uint32) for name in (NUM_QUEUES, REFERENCES)] == [[1], [2]]
        khr.call(lab, "ReleaseCommandBuffer", buffer.handle)
        assert buffer.ask(QUEUES, np.uintp) == [lab.queue]
        assert buffer.ask(CONTEXT, np.uintp) == [lab.context]
        assert buffer.ask(PROPERTIES, np.uint64) == [khr.FLAGS, MUTABLE, 0]
        assert buffer.ask(STATE, np.uint32) == [RECORDING]
        buffer.finalize()
        assert buffer.ask(STATE, np.uint32) == [EXECUTABLE]


def finalized(buffer):
    buffer.finalize()
    return buffer


def refusal(id, sentence, code, action):
    return case("5.17", sentence, code, action, id=id)


@pytest.mark.parametrize(
    ("code", "action"),
    [
        refusal("no queue", "A command-buffer needs a queue.", "INVALID_VALUE",
                lambda lab, b: khr.call(lab, "CreateCommandBuffer", 0, None, None, creates=True)),
        refusal("property", "A command-buffer's properties must be known.", "INVALID_VALUE",
                lambda lab, b: khr.call(
                    lab, "CreateCommandBuffer", 1, [lab.queue], [1, 1, 0], creates=True)),
        refusal("handle", "A command-buffer must be valid.", khr.INVALID_COMMAND_BUFFER,
                lambda lab, b: khr.call(lab, "FinalizeCommandBuffer", None)),
        refusal("too early", "Only a finalized command-buffer can be enqueued.",
                "INVALID_OPERATION", lambda lab, b: b.enqueue()),
        refusal("too late", "A finalized command-buffer takes no more commands.",
                "INVALID_OPERATION", lambda lab, b: finalized(b).BarrierWithWaitList()),
        refusal("twice", "A command-buffer is finalized once.", "INVALID_OPERATION",
                lambda lab, b: finalized(b).finalize()),
        refusal("sync-point", "A sync-point must be one of the command-buffer's.",
                khr.INVALID_SYNC_POINTS, lambda lab, b: b.BarrierWithWaitList(after=[77])),
        refusal("queue", "A command can't be recorded for a queue that isn't the buffer's.",
                "INVALID_COMMAND_QUEUE",
                lambda lab, b: b.BarrierWithWaitList(queue=lab.new_queue())),
        refusal("mutable copy", "Only a launch has a mutable handle.", "INVALID_VALUE",
                lambda lab, b: b.CopyBuffer(lab.buffer, lab.other_buffer, 0, 0, 4, handle=out())),
        refusal("overlap", "A recorded copy obeys the rules of an enqueued one.",
                "MEM_COPY_OVERLAP", lambda lab, b: b.CopyBuffer(lab.buffer, lab.buffer, 0, 4, 8)),
        refusal("context", "A command's objects belong to the command-buffer's context.",
                "INVALID_CONTEXT", lambda lab, b: b.FillBuffer(lab.foreign.buffer, SEVEN, 4, 0, 4)),
        refusal("other queue", "A replay's queue belongs to the command-buffer's context.",
                "INVALID_CONTEXT", lambda lab, b: finalized(b).enqueue(lab.foreign.queue)),
    ],
)  # fmt: skip
def test_refusal(lab, code, action):
    with Recording(lab) as buffer, fails_with(code):
        action(lab, buffer)


@rule("5.17", "An update changes a launch's arguments and range, and leaves its kernel alone.")
def test_update(lab):
    first, second = zeros(lab), zeros(lab)
    kernel = stepping(lab, first, 1)
    with Recording(lab, flags=MUTABLE) as buffer:
        command = buffer.mutable_launch(kernel, 8, 2)
        finalized(buffer).enqueue()
        cl.Finish(lab.queue)
        args = [(0, np.array([second], np.uintp)), (1, SEVEN)]
        buffer.update(config(command, args, work_dim=1, offset=[2], size=[4], group=[1]))
        buffer.enqueue()
        lab.launch(kernel, [8])
        cl.Finish(lab.queue)
        sizes = [
            khr.ask(lab, "GetMutableCommandInfo", command, n, np.uintp)
            for n in range(0x12A5, 0x12A8)
        ]
    assert sizes == [[2], [4], [1]]
    assert (ints(lab, first), ints(lab, second)) == ([3] * 8, [0, 0, 7, 7, 7, 7, 0, 0])


@rule("5.17", "An update can set an argument to shared virtual memory.")
def test_update_to_shared_memory(lab):
    with Recording(lab, flags=MUTABLE) as buffer:
        buffer.SVMMemFill(lab.svm, SEVEN, 4, 32)
        command = buffer.mutable_launch(stepping(lab, zeros(lab), 1), 8)
        finalized(buffer).update(config(command, pointers=[(0, lab.svm)]))
        buffer.enqueue()
        assert view(lab.mapped_svm, 8, np.int32).tolist() == [15] * 8


@rule("5.17", "With simultaneous use, an update doesn't reach a replay that is already queued.")
def test_update_while_queued(lab):
    data, gate = zeros(lab), lab.gate
    with Recording(lab, flags=MUTABLE | khr.SIMULTANEOUS_USE) as buffer:
        command = buffer.mutable_launch(stepping(lab, data, 1), 8)
        finalized(buffer).enqueue(after=[gate])
        buffer.update(config(command, [(1, SEVEN)]))
        buffer.enqueue()
        cl.SetUserEventStatus(gate, cl.COMPLETE)
        assert ints(lab, data) == [9] * 8


@rule("5.17", "A launch may get its arguments after finalizing, and is executable only then.")
def test_arguments_that_come_late(lab):
    khr.needs_version(khr.MUTABLE_DISPATCH, (0, 9, 5))
    with Recording(lab, flags=MUTABLE) as buffer:
        command = buffer.mutable_launch(lab.kernel_of(STEP, data := zeros(lab)), 8)
        assert finalized(buffer).ask(STATE, np.uint32) == [FINALIZED]
        with fails_with("INVALID_OPERATION"):
            buffer.enqueue()
        buffer.update(config(command, [(1, SEVEN)]))
        buffer.enqueue()
        assert ints(lab, data) == [7] * 8


@pytest.mark.parametrize(
    ("code", "action"),
    [
        refusal("command", "An update names a launch of its command-buffer.",
                khr.INVALID_MUTABLE_COMMAND, lambda command: config(None)),
        refusal("field", "An update changes only the fields that were recorded as updatable.",
                "INVALID_OPERATION", lambda command: config(command, size=[4])),
        refusal("work_dim", "An update can't change the number of dimensions.",
                "INVALID_OPERATION", lambda command: config(command, work_dim=2)),
        refusal("argument", "An update obeys the rules of clSetKernelArg.",
                "INVALID_ARG_INDEX", lambda command: config(command, [(2, SEVEN)])),
    ],
)  # fmt: skip
def test_a_refused_update_changes_nothing(lab, code, action):
    kernel = stepping(lab, data := zeros(lab), 1)
    with Recording(lab, flags=MUTABLE) as buffer:
        command = buffer.mutable_launch(kernel, 8, properties=[UPDATABLE_FIELDS, ARGUMENTS, 0])
        with fails_with(code):
            finalized(buffer).update(config(command, [(1, SEVEN)]), action(command))
        buffer.enqueue()
        assert ints(lab, data) == [1] * 8

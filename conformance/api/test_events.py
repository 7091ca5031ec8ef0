"""Events, and the order in which commands run."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.lab import eventually, fails_with, status
from conformance.harness.queries import query
from conformance.harness.rules import rule

OUT_OF_ORDER = cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE


def fill(lab, number, **changes):
    return lab.enqueue("EnqueueFillBuffer", pattern=np.array([number], np.int32), **changes)


def opened(lab):
    """The buffer's first number, after the gate has opened and the queue has finished."""
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    cl.Finish(lab.queue)
    return lab.download(lab.buffer, np.int32)[0]


@rule("5.11", "A user event starts as submitted, and belongs to no queue.")
def test_user_event(lab):
    names = ("COMMAND_EXECUTION_STATUS", "COMMAND_TYPE", "COMMAND_QUEUE")
    answers = [query(f"EVENT_{name}", lab.gate) for name in names]
    assert answers == [cl.SUBMITTED, cl.COMMAND_USER, 0]


@rule("5.11", "When a user event fails, the commands that wait for it fail and don't run.")
def test_failure_spreads(lab):
    queue = lab.new_queue()
    first = fill(lab, 1, command_queue=queue, event_wait_list=[lab.gate])
    second = fill(lab, 2, command_queue=queue, event_wait_list=[first])
    cl.SetUserEventStatus(lab.gate, -99)
    with fails_with("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        cl.WaitForEvents(1, [second])
    assert status(lab.gate) == -99
    assert max(status(first), status(second)) < 0
    assert not lab.download(lab.buffer).any()


@rule("5.11", "A callback runs once for its status, also if the command is already past it.")
@pytest.mark.parametrize("late", [False, True])
def test_callbacks(lab, late):
    event, calls = fill(lab, 1, event_wait_list=[lab.gate]), []
    if late:
        opened(lab)
    for stage in (cl.SUBMITTED, cl.RUNNING, cl.COMPLETE):
        cl.SetEventCallback(event, stage, lambda *given: calls.append(given), stage + 10)
    if not late:
        opened(lab)
    assert eventually(lambda: len(calls) == 3)
    assert sorted(calls) == [(event, stage, stage + 10) for stage in range(3)]


@rule("5.11", "A callback for completion is told of a failure.")
def test_callback_of_a_failure(lab):
    calls = []
    cl.SetEventCallback(lab.gate, cl.COMPLETE, lambda _, code, __: calls.append(code), None)
    cl.SetUserEventStatus(lab.gate, -7)
    assert eventually(lambda: calls == [-7]), calls


@rule("5.11", "A callback may call the API, and runs even if its event has been released.")
def test_callback_calls_the_api(lab):
    next_gate = lab.call("CreateUserEvent")
    event = fill(lab, 1, event_wait_list=[lab.gate])
    cl.SetEventCallback(event, cl.COMPLETE, lambda *_: cl.SetUserEventStatus(next_gate, 0), None)
    lab.release(event)
    fill(lab, 2, event_wait_list=[next_gate])
    assert opened(lab) == 2


@rule("5.1", "In an in-order queue, each command waits for the one before it.")
def test_in_order(lab):
    fill(lab, 5, event_wait_list=[lab.gate])
    lab.launch(lab.kernel, [1])
    assert opened(lab) == 6


@rule("5.11", "A command can wait for an event of another queue.")
def test_across_queues(lab):
    other = lab.new_queue()
    filled = fill(lab, 5, command_queue=other, event_wait_list=[lab.gate])
    cl.Flush(other)
    lab.launch(lab.kernel, [1], event_wait_list=[filled])
    assert opened(lab) == 6


@rule("5.14", "In an out-of-order queue, wait lists decide the order.")
def test_out_of_order(lab):
    lab.queue = lab.new_queue(OUT_OF_ORDER)
    waits = [fill(lab, 5, event_wait_list=[lab.gate])]
    for _ in range(20):
        waits = [lab.launch(lab.kernel, [1], event_wait_list=waits)]
    assert opened(lab) == 25


@rule("5.12", "A barrier holds back the later commands of an out-of-order queue.")
@pytest.mark.parametrize("function", ["Barrier", "BarrierWithWaitList", "WaitForEvents"])
def test_barriers(lab, function):
    lab.queue = lab.new_queue(OUT_OF_ORDER)
    filled = fill(lab, 5, event_wait_list=[lab.gate])
    lab.call(f"Enqueue{function}", **{"event_list": [filled]} if "For" in function else {})
    lab.launch(lab.kernel, [1])
    cl.Flush(lab.queue)
    assert opened(lab) == 6


@rule("5.12", "A marker with no list completes after all the commands before it.")
@pytest.mark.parametrize("function", ["EnqueueMarker", "EnqueueMarkerWithWaitList"])
def test_markers(lab, function):
    lab.queue = lab.new_queue(OUT_OF_ORDER)
    filled, marker = fill(lab, 5, event_wait_list=[lab.gate]), lab.enqueue(function)
    cl.Flush(lab.queue)
    assert status(marker) > cl.COMPLETE
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    cl.WaitForEvents(1, [marker])
    assert status(filled) == cl.COMPLETE


@rule("5.15", "The times of a command are in order, and so are the commands of an in-order queue.")
def test_profiling(lab):
    events = [lab.launch(lab.kernel, [1024]), fill(lab, 1), lab.enqueue("EnqueueCopyBuffer")]
    cl.Finish(lab.queue)
    stages, previous_end = ("QUEUED", "SUBMIT", "START", "END", "COMPLETE"), 1
    for event in events:
        times = [query(f"PROFILING_COMMAND_{stage}", event) for stage in stages]
        assert times == sorted(times)
        assert times[2] >= previous_end
        previous_end = times[3]


@rule("5.16", "After a flush, or the release of their queue, commands complete with no wait.")
@pytest.mark.parametrize("release", [False, True])
def test_flush(lab, release):
    event = lab.launch(lab.kernel, [16])
    (lab.release if release else cl.Flush)(lab.queue)
    assert eventually(lambda: status(event) == cl.COMPLETE)


@rule("5.16", "Threads may share a queue, and clFinish waits for the commands of them all.")
def test_threads(lab):
    launch = (lab.queue, lab.kernel, 1, None, [16], None, 0, None, None)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: cl.EnqueueNDRangeKernel(*launch), range(200)))
    cl.Finish(lab.queue)
    lab.queue = lab.new_queue()
    assert lab.download(lab.buffer, np.int32)[0] == 200

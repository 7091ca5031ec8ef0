"""cl_khr_semaphore."""

import functools

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.device import needs
from conformance.harness.extensions import answer, call, enqueue
from conformance.harness.lab import fails_with, status
from conformance.harness.queries import query
from conformance.harness.rules import case, rule

INVALID_SEMAPHORE = "-1142"
PLATFORM_TYPES, DEVICE_TYPES, DEVICES, BINARY = 0x2036, 0x204C, 0x2053, 1
CONTEXT, REFERENCES, PROPERTIES, PAYLOAD, TYPE = range(0x2039, 0x203E)
WAIT, SIGNAL = 0x2042, 0x2043


class Semaphores:
    def __init__(self, lab):
        self.lab, self.made = lab, []

    def new(self, properties=(TYPE, BINARY, 0), context=None):
        given = context or self.lab.context, properties and list(properties)
        self.made.append(call(self.lab, "CreateSemaphoreWithPropertiesKHR", *given, creates=True))
        return self.made[-1]

    def _enqueue(self, verb, *semaphores, **how):
        listed = len(semaphores), list(semaphores) or None, None
        return enqueue(self.lab, f"Enqueue{verb}SemaphoresKHR", *listed, **how)

    signal = functools.partialmethod(_enqueue, "Signal")
    wait = functools.partialmethod(_enqueue, "Wait")

    def ask(self, semaphore, number, dtype=np.uintp):
        function = functools.partial(call, self.lab, "GetSemaphoreInfoKHR")
        return answer(function, semaphore, number, dtype=dtype)


@pytest.fixture
def semaphores(lab):
    needs("cl_khr_semaphore")
    yield (semaphores := Semaphores(lab))
    for each in semaphores.made:
        call(lab, "ReleaseSemaphoreKHR", each)


@rule("5.13", "The platform and the device have binary semaphores.")
def test_types(lab, semaphores):
    assert BINARY in answer(cl.GetPlatformInfo, lab.platform, PLATFORM_TYPES, dtype=np.uint32)
    assert BINARY in answer(cl.GetDeviceInfo, lab.device, DEVICE_TYPES, dtype=np.uint32)


@rule("5.13", "A semaphore tells its context, device, type, references and properties as given.")
def test_queries(lab, semaphores):
    one = semaphores.new(properties := [DEVICES, lab.device, 0, TYPE, BINARY, 0])
    call(lab, "RetainSemaphoreKHR", one)
    assert [semaphores.ask(one, each, np.uint32) for each in (TYPE, REFERENCES)] == [[BINARY], [2]]
    call(lab, "ReleaseSemaphoreKHR", one)
    answers = [semaphores.ask(one, each) for each in (CONTEXT, DEVICES, PROPERTIES)]
    assert answers == [[lab.context], [lab.device], properties]


@rule("5.13", "A signal sets the payload to 1, and a wait resets it, any number of times.")
def test_payload(semaphores):
    one, seen = semaphores.new(), []
    for command in [semaphores.signal, semaphores.wait] * 2:
        seen += semaphores.ask(one, PAYLOAD)
        cl.WaitForEvents(1, [event := command(one)])
        seen.append(query("EVENT_COMMAND_TYPE", event))
    assert seen == [0, SIGNAL, 1, WAIT] * 2


@rule("5.13", "A wait holds its queue back until every semaphore is signalled by another queue.")
@pytest.mark.parametrize("waits_first", [False, True])
def test_across_queues(lab, semaphores, waits_first):
    first, second, other = semaphores.new(), semaphores.new(), lab.new_queue()
    result = np.zeros(1, np.int32)

    def produce():
        cl.WaitForEvents(1, [semaphores.signal(first, queue=other)])
        lab.launch(lab.kernel, [1], command_queue=other, event_wait_list=[lab.gate])
        semaphores.signal(second, queue=other)

    def consume():
        semaphores.wait(first, second)
        return lab.enqueue("EnqueueReadBuffer", blocking_read=False, size=4, ptr=result)

    _ = lab.kernel
    events = [step() for step in ((consume, produce) if waits_first else (produce, consume))]
    (read,) = filter(None, events)
    assert status(read) > cl.COMPLETE
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    cl.Flush(other)
    cl.WaitForEvents(1, [read])
    assert result.tolist() == [1]


def refused(code, sentence, mistake, id):
    name = "INVALID_SEMAPHORE_KHR" if code == INVALID_SEMAPHORE else code
    return case("5.13", f"{sentence} is CL_{name}.", code, mistake, id=id)


@pytest.mark.parametrize(
    ("code", "mistake"),
    [
        refused("INVALID_VALUE", "A semaphore with no properties", lambda s: s.new(None), "null"),
        refused("INVALID_VALUE", "A semaphore of no type", lambda s: s.new([0]), "no-type"),
        refused("INVALID_PROPERTY", "An unknown type", lambda s: s.new([TYPE, 99, 0]), "type"),
        refused(
            "INVALID_DEVICE",
            "A list of two devices",
            lambda s: s.new([TYPE, BINARY, DEVICES, s.lab.device, s.lab.device, 0, 0]),
            "devices",
        ),
        refused("INVALID_VALUE", "An unknown query", lambda s: s.ask(s.new(), 0x7777), "query"),
        refused(INVALID_SEMAPHORE, "Asking about NULL", lambda s: s.ask(None, TYPE), "ask-null"),
        refused(INVALID_SEMAPHORE, "Signalling NULL", lambda s: s.signal(None), "signal-null"),
        refused("INVALID_VALUE", "Waiting for no semaphores", lambda s: s.wait(), "empty"),
        refused(
            "INVALID_CONTEXT",
            "Signalling a semaphore of another context",
            lambda s: s.signal(s.new(context=s.lab.foreign.context)),
            "context",
        ),
        refused(
            "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
            "A signal after an event that has failed",
            lambda s: s.signal(s.new(), after=[s.lab.ended(-1)]),
            "failed",
        ),
    ],
)
def test_mistake(semaphores, code, mistake):
    with fails_with(code):
        mistake(semaphores)

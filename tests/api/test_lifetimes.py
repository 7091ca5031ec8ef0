"""Random runs of create, retain, release, enqueue and wait, against a simple model."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from clpy_runtime.api import *
from clpy_runtime.core.objects import LIVE_OBJECTS
from tests.api.world import eventually, set_args, status_of

SOURCE = "kernel void k(global uint *x, uint n) { *x = *x * 3 + n; }"
CALLS = {
    "context": (clRetainContext, clReleaseContext, clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT),
    "queue": (
        clRetainCommandQueue,
        clReleaseCommandQueue,
        clGetCommandQueueInfo,
        CL_QUEUE_REFERENCE_COUNT,
    ),
    "buffer": (clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT),
    "program": (clRetainProgram, clReleaseProgram, clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT),
    "kernel": (clRetainKernel, clReleaseKernel, clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT),
    "event": (clRetainEvent, clReleaseEvent, clGetEventInfo, CL_EVENT_REFERENCE_COUNT),
}
CALLS["gate"] = CALLS["event"]
PICK = st.integers(0, 99)


@dataclass(eq=False)
class Model:
    """An object, or a command that has no event."""

    kind: str
    real: object
    parents: list  # the objects that it keeps alive
    references: int = 1
    status: int | None = None  # of a command or a gate, once it is known
    follows: list = field(default_factory=list)  # in order, without passing on a failure
    needs: list = field(default_factory=list)  # its wait list
    uses: list = field(default_factory=list)
    effect: object = None
    destroyed: int = 0


class Lifetimes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.before = set(LIVE_OBJECTS)
        self.objects, self.commands, self.values = [], [], []
        self.device = clGetDeviceIDs()[0]

    def add(self, kind, real, *parents):
        model = Model(kind, real, list(parents))
        self.objects.append(model)
        watch = {
            "context": clSetContextDestructorCallback,
            "buffer": clSetMemObjectDestructorCallback,
        }
        if kind in watch:
            watch[kind](real, lambda *_: setattr(model, "destroyed", model.destroyed + 1))
        return model

    def owned(self, *kinds):
        return [each for each in self.objects if each.references and each.kind in (kinds or CALLS)]

    def pick(self, index, *kinds):
        choices = self.owned(*kinds)
        return choices[index % len(choices)]

    def pending(self):
        return [command for command in self.commands if command.status is None]

    def exists(self, model):
        return self.valid(model) or any(model in command.uses for command in self.pending())

    def valid(self, model):
        children = (each for each in self.objects if model in each.parents)
        return bool(model.references) or any(map(self.exists, children))

    def settle(self):
        """Run, in the model, each command that nothing holds back."""
        for command in self.pending():
            if all(each.status is not None for each in command.follows + command.needs):
                command.status = -1 if any(each.status for each in command.needs) else CL_COMPLETE
                if command.status == CL_COMPLETE:
                    command.effect()

    @initialize()
    def start(self):
        self.context = self.add("context", clCreateContext(None, [self.device]))
        self.create_queue()
        self.create_buffer()
        self.create_kernel()

    @precondition(lambda self: self.context.references)
    @rule()
    def create_queue(self):
        self.add("queue", clCreateCommandQueue(self.context.real, self.device), self.context)

    @precondition(lambda self: self.context.references)
    @rule()
    def create_buffer(self):
        memory = np.zeros(1, np.uint32)
        real = clCreateBuffer(self.context.real, CL_MEM_USE_HOST_PTR, None, memory)
        buffer = self.add("buffer", real, self.context)
        buffer.cell = {"memory": memory, "value": 0, "last": None}
        self.values.append(buffer.cell)

    @precondition(lambda self: any(len(each.parents) == 1 for each in self.owned("buffer")))
    @rule()
    def create_sub_buffer(self):
        parent = next(each for each in self.owned("buffer") if len(each.parents) == 1)
        real = clCreateSubBuffer(parent.real, 0, CL_BUFFER_CREATE_TYPE_REGION, (0, 4))
        self.add("buffer", real, parent, self.context).cell = parent.cell

    @precondition(lambda self: self.context.references)
    @rule()
    def create_kernel(self):
        real = clCreateProgramWithSource(self.context.real, SOURCE)
        clBuildProgram(real)
        self.add("kernel", clCreateKernel(real, "k"), self.add("program", real, self.context))

    @precondition(lambda self: self.context.references)
    @rule()
    def create_gate(self):
        self.add("gate", clCreateUserEvent(self.context.real), self.context)

    @precondition(lambda self: self.owned())
    @rule(index=PICK)
    def retain(self, index):
        model = self.pick(index)
        CALLS[model.kind][0](model.real)
        model.references += 1

    @precondition(lambda self: self.owned())
    @rule(index=PICK)
    def release(self, index):
        model = self.owned()[::-1][index % len(self.owned())]
        CALLS[model.kind][1](model.real)
        model.references -= 1
        if model.kind == "gate" and not model.references and model.status is None:
            model.status = -1

    @precondition(lambda self: any(not each.references for each in self.objects))
    @rule(index=PICK)
    def release_too_often(self, index):
        spent = [each for each in self.objects if not each.references]
        model = spent[index % len(spent)]
        with pytest.raises(CLError, match="CL_INVALID_"):
            CALLS[model.kind][1](model.real)

    @precondition(lambda self: all(map(self.owned, ("queue", "buffer", "kernel"))))
    @rule(index=PICK, waits=st.lists(PICK, max_size=2), number=st.integers(1, 9))
    def launch(self, index, waits, number):
        queue, buffer, kernel = (self.pick(index, kind) for kind in ("queue", "buffer", "kernel"))
        cell = buffer.cell
        same_queue = [command for command in self.commands if queue in command.uses]
        if cell["last"] and cell["last"].status is None and cell["last"] not in same_queue:
            return  # it would race with a command of another queue
        needs = [self.pick(at, "event", "gate") for at in waits if self.owned("event", "gate")]
        set_args(kernel.real, buffer.real, number)
        wait_list = [each.real for each in needs]
        real = clEnqueueNDRangeKernel(queue.real, kernel.real, None, 1, None, wait_list, True)
        command = cell["last"] = self.add("event", real, queue)
        command.follows, command.needs, command.uses = same_queue[-1:], needs, [queue, buffer]
        command.effect = lambda: cell.update(value=(cell["value"] * 3 + number) % 2**32)
        self.commands.append(command)

    @precondition(lambda self: any(each.status is None for each in self.owned("gate")))
    @rule(status=st.sampled_from([CL_COMPLETE, CL_COMPLETE, -1]))
    def open_gate(self, status):
        gate = next(each for each in self.owned("gate") if each.status is None)
        clSetUserEventStatus(gate.real, status)
        gate.status = status

    @invariant()
    def agrees(self):
        already = set(self.pending())
        self.settle()
        for command in already - set(self.pending()):
            assert (command.real.execution.wait() < 0) == (command.status < 0)
        for event in self.owned("event"):
            assert (status_of(event.real) > CL_RUNNING) == (event.status is None)
            if event.status == CL_COMPLETE:
                clWaitForEvents([event.real])
        assert [int(cell["memory"][0]) for cell in self.values] == [c["value"] for c in self.values]

        expected = {each.real for each in self.objects if self.exists(each)}
        eventually(lambda: LIVE_OBJECTS.keys() - self.before == expected)
        for model in self.objects:
            _, _, query, name = CALLS[model.kind]
            if self.valid(model):
                assert query(model.real, name) == model.references
            else:
                with pytest.raises(CLError, match="CL_INVALID_"):
                    query(model.real, name)
            if model.kind in ("context", "buffer"):
                assert model.destroyed == (not self.exists(model))

    def teardown(self):
        while self.owned():
            self.release(0)
        eventually(lambda: LIVE_OBJECTS.keys() <= self.before)


TestLifetimes = Lifetimes.TestCase
TestLifetimes.settings = settings(
    max_examples=60,
    stateful_step_count=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

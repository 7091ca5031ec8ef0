"""cl_intel_unified_shared_memory."""

import functools
import threading

import numpy as np
import pytest

from conformance.harness.binding import cl, view
from conformance.harness.command_buffers import MUTABLE, Recording, config
from conformance.harness.device import limit, needs
from conformance.harness.extensions import answer, call, enqueue
from conformance.harness.lab import fails_with, status
from conformance.harness.queries import query
from conformance.harness.rules import case, rule

DEVICE_CAPABILITIES, ACCESS = 0x4191, 1
FLAGS, WRITE_COMBINED, PLACE_ON_DEVICE, PLACE_ON_HOST = 0x4195, 1, 2, 4
UNKNOWN, HOST, DEVICE, SHARED, TYPE, BASE, SIZE, OWNER = range(0x4196, 0x419E)
INDIRECT_SHARED, POINTERS, FILL, COPY, MIGRATE, ADVISE = range(0x4202, 0x4208)
MAKERS = {HOST: "Host", DEVICE: "Device", SHARED: "Shared"}
ADD = "kernel void test(global int *a, int n) { a[get_global_id(0)] += n; }"
FOLLOW = "kernel void test(ulong a) { ((global int *)a)[get_global_id(0)] = 5; }"
SEVEN = np.array([7], np.int32)

every_kind = pytest.mark.parametrize("kind", MAKERS, ids=MAKERS.values())


class Heap:
    def __init__(self, lab):
        self.lab, self.live = lab, set()

    def allocate(self, kind=SHARED, size=64, alignment=0, properties=None, **owners):
        context = owners.get("context", self.lab.context)
        device = [owners.get("device", self.lab.device)] * (kind != HOST)
        name, rest = f"{MAKERS[kind]}MemAllocINTEL", (properties, size, alignment)
        self.live.add(pointer := call(self.lab, name, context, *device, *rest, creates=True))
        return pointer

    def free(self, pointer, function="MemFreeINTEL"):
        call(self.lab, function, self.lab.context, pointer)
        self.live.discard(pointer)

    def ask(self, pointer, number):
        function = functools.partial(call, self.lab, "GetMemAllocInfoINTEL", self.lab.context)
        return answer(function, pointer, number, dtype=np.uint32 if number == TYPE else np.uintp)[0]

    def fill(self, pointer, pattern=SEVEN, size=64, **how):
        what = pointer, pattern, 4 if pattern is None else pattern.nbytes, size
        return enqueue(self.lab, "EnqueueMemFillINTEL", *what, **how)

    def copy(self, target, source, size, blocking=True, **how):
        return enqueue(self.lab, "EnqueueMemcpyINTEL", blocking, target, source, size, **how)

    def ints(self, pointer):
        self.copy(result := np.zeros(16, np.int32), pointer, 64)
        return result.tolist()

    def adding(self, pointer, index=0):
        kernel = self.lab.kernel_of(ADD, self.lab.buffer, np.int32(2))
        call(self.lab, "SetKernelArgMemPointerINTEL", kernel, index, pointer)
        return kernel


@pytest.fixture
def heap(lab):
    needs("cl_intel_unified_shared_memory")
    yield (heap := Heap(lab))
    cl.Finish(lab.queue)
    for pointer in list(heap.live):
        heap.free(pointer)


@rule("5.6", "A device with unified shared memory can use its own allocations.")
def test_capabilities(lab, heap):
    assert answer(cl.GetDeviceInfo, lab.device, DEVICE_CAPABILITIES, dtype=np.uint64)[0] & ACCESS


@rule("5.6", "Any pointer into an allocation tells its type, start, size, device and flags.")
@every_kind
def test_queries(lab, heap, kind):
    pointer = heap.allocate(kind, 100, properties=[FLAGS, WRITE_COMBINED, 0])
    expected = [kind, pointer, 100, 0 if kind == HOST else lab.device, WRITE_COMBINED]
    assert pointer % 128 == 0
    for inside in (pointer, pointer + 99):
        assert [heap.ask(inside, each) for each in (TYPE, BASE, SIZE, OWNER, FLAGS)] == expected


@rule("5.6", "A shared allocation may belong to no device.")
def test_shared_with_all(heap):
    pointer = heap.allocate(device=None, properties=[FLAGS, PLACE_ON_HOST, 0])
    assert [heap.ask(pointer, each) for each in (TYPE, OWNER)] == [SHARED, 0]


@rule("5.6", "Other memory, freed memory and NULL are of unknown type, and that is no error.")
def test_unknown_pointers(lab, heap):
    heap.free(freed := heap.allocate())
    heap.free(None)
    for pointer in (lab.host, freed, None):
        answers = [heap.ask(pointer, each) for each in (TYPE, BASE, SIZE, OWNER, FLAGS)]
        assert answers == [UNKNOWN, 0, 0, 0, 0]


@rule("5.6", "Fills, copies and kernels work on any part of an allocation of any type.")
@every_kind
def test_commands(lab, heap, kind):
    pointer = heap.allocate(kind)
    filled = heap.fill(pointer)
    copied = heap.copy(pointer + 4, np.arange(3, dtype=np.int32), 12)
    enqueue(lab, "EnqueueMemsetINTEL", pointer + 60, 1, 4)
    lab.launch(heap.adding(pointer + 8), [4])
    assert heap.ints(pointer) == [7, 0, 3, 4, 9, 9, *[7] * 9, 0x01010101]
    assert [query("EVENT_COMMAND_TYPE", each) for each in (filled, copied)] == [FILL, COPY]


@rule("5.6", "The host uses host and shared allocations directly, with no map.")
@pytest.mark.parametrize("kind", [HOST, SHARED], ids=["Host", "Shared"])
def test_host_access(lab, heap, kind):
    data = view(pointer := heap.allocate(kind), 16, np.int32)
    data[:] = range(16)
    cl.WaitForEvents(1, [lab.launch(heap.adding(pointer), [16])])
    assert data.tolist() == list(range(2, 18))


@rule("5.6", "A kernel reaches an allocation that is no argument if it is listed, or all are.")
@pytest.mark.parametrize("is_listed", [True, False])
def test_indirect_access(lab, heap, is_listed):
    pointer = heap.allocate()
    kernel = lab.kernel_of(FOLLOW, np.uint64(pointer))
    if is_listed:
        cl.SetKernelExecInfo(kernel, POINTERS, 8, [pointer])
    else:
        cl.SetKernelExecInfo(kernel, INDIRECT_SHARED, 4, np.ones(1, np.uint32))
    lab.launch(kernel, [16])
    assert heap.ints(pointer) == [5] * 16


@rule("5.6", "A migration and advice take their turn, and leave the contents alone.")
def test_hints(lab, heap):
    filled = heap.fill(pointer := heap.allocate(), after=[lab.gate])
    flags = cl.MIGRATE_MEM_OBJECT_HOST
    migrated = enqueue(lab, "EnqueueMigrateMemINTEL", pointer, 64, flags, after=[filled])
    advised = enqueue(lab, "EnqueueMemAdviseINTEL", pointer, 64, 0, after=[migrated])
    assert status(advised) > cl.COMPLETE
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    assert heap.ints(pointer) == [7] * 16
    assert [query("EVENT_COMMAND_TYPE", each) for each in (migrated, advised)] == [MIGRATE, ADVISE]


@rule("5.6", "A blocking free waits for the commands that may use the allocation.")
@pytest.mark.parametrize("is_indirect", [False, True])
def test_blocking_free(lab, heap, is_indirect):
    pointer = heap.allocate()
    kernel = lab.kernel_of(FOLLOW, np.uint64(pointer)) if is_indirect else heap.adding(pointer)
    if is_indirect:
        cl.SetKernelExecInfo(kernel, INDIRECT_SHARED, 4, np.ones(1, np.uint32))
    launched = lab.launch(kernel, [16], event_wait_list=[lab.gate])
    opener = threading.Timer(0.05, cl.SetUserEventStatus, [lab.gate, cl.COMPLETE])
    opener.start()
    heap.free(pointer, "MemBlockingFreeINTEL")
    reached = status(launched)
    opener.join()
    assert reached == cl.COMPLETE


@rule("5.17", "A command-buffer takes unified shared memory wherever it takes SVM.")
def test_command_buffer(lab, heap):
    first, second = heap.allocate(), heap.allocate()
    with Recording(lab, flags=MUTABLE) as buffer:
        buffer.SVMMemFill(first, SEVEN, 4, 64)
        buffer.SVMMemcpy(second, first, 64)
        launch = buffer.mutable_launch(heap.adding(first), 16)
        buffer.finalize()
        buffer.update(config(launch, pointers=[(0, second)]))
        buffer.enqueue()
        assert (heap.ints(first), heap.ints(second)) == ([7] * 16, [9] * 16)


def refused(code, sentence, *values, id):
    return case("5.6", f"{sentence} is CL_{code}.", code, *values, id=id)


@every_kind
@pytest.mark.parametrize(
    ("code", "change"),
    [
        refused("INVALID_CONTEXT", "Allocating in no context", {"context": None}, id="context"),
        refused("INVALID_BUFFER_SIZE", "An allocation of no bytes", {"size": 0}, id="empty"),
        refused("INVALID_VALUE", "An alignment of 24", {"alignment": 24}, id="odd"),
        refused("INVALID_PROPERTY", "An unknown property", {"properties": [7, 1, 0]}, id="unknown"),
        refused(
            "INVALID_PROPERTY",
            "A repeated property",
            {"properties": [FLAGS, 0, FLAGS, 0, 0]},
            id="repeated",
        ),
        refused(
            "INVALID_PROPERTY",
            "Placing an allocation on both sides",
            {"properties": [FLAGS, PLACE_ON_DEVICE | PLACE_ON_HOST, 0]},
            id="placement",
        ),
    ],
)
def test_wrong_allocation(heap, kind, code, change):
    with fails_with(code) as caught:
        heap.allocate(kind, **change)
    assert not caught.value.result


@pytest.mark.parametrize(
    ("code", "mistake"),
    [
        refused(
            "INVALID_BUFFER_SIZE",
            "An allocation beyond the device's limit",
            lambda heap, _: heap.allocate(size=limit("MAX_MEM_ALLOC_SIZE") + 1),
            id="huge",
        ),
        refused(
            "INVALID_DEVICE",
            "A device allocation for no device",
            lambda heap, _: heap.allocate(DEVICE, device=None),
            id="device",
        ),
        refused(
            "INVALID_PROPERTY",
            "A placement for a host allocation",
            lambda heap, _: heap.allocate(HOST, properties=[FLAGS, PLACE_ON_HOST, 0]),
            id="placement",
        ),
        refused("INVALID_VALUE", "Freeing from the middle", lambda h, p: h.free(p + 4), id="free"),
        refused("INVALID_VALUE", "An unknown query", lambda h, p: h.ask(p, 0x7777), id="query"),
        refused("INVALID_VALUE", "Filling NULL", lambda h, _: h.fill(None), id="fill-null"),
        refused("INVALID_VALUE", "A NULL pattern", lambda h, p: h.fill(p, None), id="pattern"),
        refused(
            "INVALID_VALUE",
            "A fill that is not aligned to its pattern",
            lambda heap, pointer: heap.fill(pointer + 2, size=8),
            id="fill-start",
        ),
        refused(
            "INVALID_VALUE",
            "A fill that ends inside its pattern",
            lambda heap, pointer: heap.fill(pointer, size=6),
            id="fill-size",
        ),
        refused("INVALID_VALUE", "A copy from NULL", lambda h, p: h.copy(p, None, 4), id="copy"),
        refused(
            "MEM_COPY_OVERLAP",
            "A copy onto its own source",
            lambda heap, pointer: heap.copy(pointer, pointer + 4, 8),
            id="overlap",
        ),
        refused(
            "INVALID_VALUE",
            "A migration with unknown flags",
            lambda heap, pointer: enqueue(heap.lab, "EnqueueMigrateMemINTEL", pointer, 64, 1 << 9),
            id="migrate",
        ),
        refused(
            "INVALID_ARG_INDEX",
            "A pointer for a parameter that doesn't exist",
            lambda heap, pointer: heap.adding(pointer, 2),
            id="index",
        ),
        refused(
            "INVALID_ARG_VALUE",
            "A pointer for a scalar parameter",
            lambda heap, pointer: heap.adding(pointer, 1),
            id="scalar",
        ),
    ],
)
def test_mistake(heap, code, mistake):
    pointer = heap.allocate()
    with fails_with(code):
        mistake(heap, pointer)

"""Pipes, from the host and from kernels."""

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.device import needs
from conformance.harness.lab import fails_with
from conformance.harness.queries import query
from conformance.harness.rules import case, rule

SOURCE = """
kernel void put(write_only pipe int line, global int *data) {
    int i = get_global_id(0), packet = data[i];
    data[i] = write_pipe(line, &packet);
}
kernel void take(read_only pipe int line, global int *data) {
    int packet;
    data[get_global_id(0)] = read_pipe(line, &packet) ? -1 : packet;
}
kernel void count(read_only pipe int line, global int *data) {
    data[0] = get_pipe_num_packets(line), data[1] = get_pipe_max_packets(line);
}
typedef struct { char tag; double numbers[20]; } Large;
kernel void put_large(write_only pipe Large line, global int *data) {
    Large packet = {data[0]};
    packet.numbers[19] = data[1];
    write_pipe(line, &packet);
}
kernel void take_large(pipe Large line, global int *data) {
    Large packet;
    read_pipe(line, &packet);
    data[0] = packet.tag, data[1] = packet.numbers[19];
}
"""
# Each work-item has three packets of a reservation that SHARERS make together.
RESERVING = """
kernel void put(write_only pipe int line, global int *data) {
    reserve_id_t id = SCOPE(reserve_write_pipe)(line, 3 * SHARERS);
    global int *own = data + 3 * get_global_id(0);
    if (is_valid_reserve_id(id)) {
        for (int k = 2; k >= 0; k--) own[k] = write_pipe(line, id, 3 * PLACE + k, own + k);
        SCOPE(commit_write_pipe)(line, id);
    }
}
kernel void take(read_only pipe int line, global int *data) {
    reserve_id_t id = SCOPE(reserve_read_pipe)(line, 3 * SHARERS);
    if (is_valid_reserve_id(id)) {
        for (int k = 0; k < 3; k++) read_pipe(line, id, 3 * PLACE + k, data + 3 * get_global_id(0) + k);
        SCOPE(commit_read_pipe)(line, id);
    }
}
"""  # noqa: E501
SCOPES = {
    "work_item": ("name", "1", "0"),
    "work_group": ("work_group_##name", "get_local_size(0)", "get_local_id(0)"),
    "sub_group": ("sub_group_##name", "get_sub_group_size()", "get_sub_group_local_id()"),
}


def reserving(scope):
    names = ("SCOPE(name)", "SHARERS", "PLACE")
    lines = (f"#define {name} {body}\n" for name, body in zip(names, SCOPES[scope], strict=True))
    return "".join(lines) + RESERVING


def new_pipe(lab, capacity, size=4):
    return lab.call("CreatePipe", pipe_packet_size=size, pipe_max_packets=capacity)


def run(lab, name, pipe, values, items=None, group=None, source=SOURCE):
    data = np.array(values, np.int32)
    size = (items or len(data),)
    lab.run(source, pipe, data, size=size, group=group, name=name, options="-cl-std=CL3.0")
    return data.tolist()


@rule("6.15.18", "Packets leave a pipe in the order in which they came, however often it wraps.")
def test_order(lab):
    pipe = new_pipe(lab, 3)
    run(lab, "put", pipe, [0])
    for number in range(1, 500):
        assert run(lab, "put", pipe, [number]) == [0]
        assert run(lab, "take", pipe, [0]) == [number - 1]


@rule("6.15.18", "A full pipe refuses a write, and an empty one a read. No packet is lost.")
def test_full_and_empty(lab):
    pipe = new_pipe(lab, 3000)
    statuses = run(lab, "put", pipe, range(4096))
    accepted = [number for number, status in enumerate(statuses) if status == 0]
    assert len(accepted) == 3000 and max(statuses) == 0
    assert sorted(run(lab, "take", pipe, [0] * 4096)) == [-1] * 1096 + accepted


@rule("6.15.18", "A kernel can ask how many packets a pipe has, and how many fit.")
def test_counts(lab):
    pipe = new_pipe(lab, 10)
    run(lab, "put", pipe, range(7))
    run(lab, "take", pipe, [0, 0])
    assert run(lab, "count", pipe, [0, 0], 1) == [5, 10]


@rule("6.15.18", "A packet may be a struct.")
def test_structs(lab):
    pipe = new_pipe(lab, 2, 168)
    run(lab, "put_large", pipe, [7, 9], 1)
    assert run(lab, "take_large", pipe, [0, 0], 1) == [7, 9]


@pytest.mark.parametrize(
    "scope",
    [
        case("6.15.18", f"The packets that a {each} reserves stay together.", each, id=each)
        for each in SCOPES
    ],
)
def test_reservations(lab, scope):
    needs(*["sub-groups"] * (scope == "sub_group"))
    pipe, how = new_pipe(lab, 200), {"items": 64, "group": (4,), "source": reserving(scope)}
    length = 3 if scope == "work_item" else 12
    for _ in range(2):  # The second round goes over the end of the ring.
        assert run(lab, "put", pipe, range(192), **how) == [0] * 192
        runs = np.reshape(run(lab, "take", pipe, [-1] * 192, **how), (-1, length)).tolist()
        assert sorted(runs) == np.arange(192).reshape(-1, length).tolist()


@rule("6.15.18", "A reservation fails unless all its packets are there.")
def test_reserving_too_many(lab):
    pipe, source = new_pipe(lab, 4), reserving("work_item")
    run(lab, "put", pipe, [5, 6])
    assert run(lab, "take", pipe, [-1] * 3, 1, source=source) == [-1] * 3
    assert run(lab, "put", pipe, [1, 2, 3], 1, source=source) == [1, 2, 3]
    assert run(lab, "count", pipe, [0, 0], 1) == [2, 4]


@rule("5.4", "A pipe is a memory object that the host can't read.")
def test_as_a_memory_object(lab):
    assert query("MEM_TYPE", lab.pipe) == cl.MEM_OBJECT_PIPE
    assert query("MEM_FLAGS", lab.pipe) == cl.MEM_READ_WRITE | cl.MEM_HOST_NO_ACCESS
    with fails_with("INVALID_MEM_OBJECT", "INVALID_OPERATION"):
        lab.call("EnqueueReadBuffer", buffer=lab.pipe, size=4)


@rule("5.4", "Only the access flags that a pipe has by default may be given, and no property.")
def test_creation_errors(lab):
    for changes in ({"flags": cl.MEM_READ_ONLY}, {"properties": [1, 1, 0]}):
        with fails_with("INVALID_VALUE"):
            lab.call("CreatePipe", **changes)
    for shape in ((0, 4), (1, lab.limit("PIPE_MAX_PACKET_SIZE") + 1)):
        with fails_with("INVALID_PIPE_SIZE"):
            new_pipe(lab, *shape)


@rule("5.9.4", "A pipe parameter has the pipe qualifier, and an access qualifier.")
def test_parameter(lab):
    needs("pipes")
    kernel = lab.kernel_of(SOURCE, name="put", options="-cl-std=CL3.0 -cl-kernel-arg-info")
    assert query("KERNEL_ARG_TYPE_QUALIFIER", kernel, 0) == cl.KERNEL_ARG_TYPE_PIPE
    assert query("KERNEL_ARG_ACCESS_QUALIFIER", kernel, 0) == cl.KERNEL_ARG_ACCESS_WRITE_ONLY

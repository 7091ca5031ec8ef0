"""Pipes and device-side enqueue, as clang writes them."""

import numpy as np
import pytest

from clpy_runtime import api as cl
from tests.api.world import World
from tests.spirv.modules import checked, module
from tools.spirv import compile_c

each_level = pytest.mark.parametrize("level", ["-O0", "-O2"])


@pytest.fixture
def w():
    world = World()
    yield world
    world.close()


def program_of(w, *sources, level="-O0"):
    modules = [checked(compile_c(each, level, "-cl-std=CL2.0")) for each in sources]
    programs = [cl.clCreateProgramWithIL(w.context, each) for each in modules]
    for each in programs:
        cl.clCompileProgram(each)
    return cl.clLinkProgram(w.context, None, "", programs)


def launch(w, program, name, items, numbers, *args):
    """The kernel's first argument is a buffer that holds `numbers`."""
    buffer = cl.clCreateBuffer(w.context, cl.CL_MEM_COPY_HOST_PTR, numbers.nbytes, numbers)
    kernel = cl.clCreateKernel(program, name)
    for index, arg in enumerate([buffer, *args]):
        cl.clSetKernelArg(kernel, index, arg)
    cl.clEnqueueNDRangeKernel(w.queue, kernel, None, (items,), (min(items, 4),))
    cl.clEnqueueReadBuffer(w.queue, buffer, True, 0, numbers.nbytes, numbers)
    return numbers.tolist()


PIPES = """
typedef struct { int whole; float half_of_it; } pair;
kernel void put(global int *out, write_only pipe pair p) {
    int i = get_global_id(0);
    pair own = {i + 1, (i + 1) * 0.5f};
    reserve_id_t id = work_group_reserve_write_pipe(p, get_local_size(0));
    out[i] = !is_valid_reserve_id(id) + is_valid_reserve_id(CLK_NULL_RESERVE_ID);
    if (is_valid_reserve_id(id)) {
        out[i] += write_pipe(p, id, get_local_id(0), &own);
        work_group_commit_write_pipe(p, id);
    }
}
kernel void take(global int *out, read_only pipe pair p) {
    pair got;
    out[0] = get_pipe_num_packets(p), out[1] = get_pipe_max_packets(p);
    reserve_id_t id = reserve_read_pipe(p, 2);
    read_pipe(p, id, 1, &got);
    commit_read_pipe(p, id);
    out[2] = got.whole;
    for (int k = 3; k < 6; k++)
        out[k] = read_pipe(p, &got) ? -1 : (int)(got.half_of_it * 20);
}"""


@each_level
def test_packets_come_out_in_order_and_a_full_pipe_gives_no_reservation(w, level):
    program, pipe = program_of(w, PIPES, level=level), cl.clCreatePipe(w.context, 0, 8, 6)
    assert launch(w, program, "put", 4, np.full(4, 9, "i4"), pipe) == [0] * 4
    assert launch(w, program, "put", 4, np.full(4, 9, "i4"), pipe) == [1] * 4
    assert launch(w, program, "take", 1, np.zeros(6, "i4"), pipe) == [4, 6, 2, 30, 40, -1]


BLOCKS = """
kernel void k(global int *out, queue_t given) {
    int n = out[0];
    size_t size[] = {2, 2};
    clk_event_t gate = create_user_event(), filled, marked;
    out[4] = enqueue_kernel(
        get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(size), 1, &gate, &filled,
        ^{ out[get_global_linear_id()] = n + get_global_linear_id(); });
    out[5] = enqueue_marker(given, 1, &filled, &marked);
    void (^reverse)(local void *) = ^(local void *room) {
        local int *shared = room;
        int i = get_local_id(0);
        shared[i] = out[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = shared[3 - i];
    };
    enqueue_kernel(given, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(4, 4), 1, &marked, 0, reverse, 16u);
    out[6] = is_valid_event(filled) + 2 * is_valid_event(CLK_NULL_EVENT) + 4 * (marked == filled);
    out[7] = get_kernel_work_group_size(reverse);
    retain_event(gate), release_event(gate), set_user_event_status(gate, CL_COMPLETE);
    release_event(gate), release_event(filled), release_event(marked);
}"""


@each_level
def test_blocks_run_in_the_order_of_their_events(w, level):
    program, queue = (
        program_of(w, BLOCKS, level=level),
        w.device_queue(cl.CL_QUEUE_ON_DEVICE_DEFAULT),
    )
    assert cl.clGetProgramInfo(program, cl.CL_PROGRAM_KERNEL_NAMES) == "k"
    found = launch(w, program, "k", 1, np.full(8, 10, "i4"), queue)
    assert found == [13, 12, 11, 10, 0, 0, 1, 4096]


def test_a_block_may_enqueue_itself(w):
    source = """
    void count(global int *out, int n) {
        out[n] = n + 1;
        if (n < 2)
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ count(out, n + 1); });
    }
    kernel void k(global int *out) { count(out, 0); }"""
    w.device_queue(cl.CL_QUEUE_ON_DEVICE_DEFAULT)
    assert launch(w, program_of(w, source), "k", 1, np.zeros(4, "i4")) == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = OpReadPipe %int %sink %out %i4 %i4", "must be a read_only pipe"),
        ("%r = OpWritePipe %int %sink %out %one %i4", "must be a constant"),
        ("OpCommitWritePipe %sink %l0 %i4 %i4", "where 'reserve_id_t' is needed"),
        ("%r = OpEnqueueMarker %int %sink %i0 %out %out", "where 'queue_t' is needed"),
        ("%r = OpGetKernelNDrangeSubGroupCount %int %out %k %out %i4 %i4", "must be an ndrange_t"),
    ],
)
def test_a_wrong_operand_is_named(w, body, message):
    declarations = "%pipe = OpTypePipe WriteOnly; %sink = OpUndef %pipe"
    program = cl.clCreateProgramWithIL(w.context, module(body, declarations=declarations))
    with pytest.raises(cl.CLError, match=message):
        cl.clBuildProgram(program)

"""What is particular to our command-buffers. The conformance suite has the extension's rules."""

import sys

import numpy as np

from clpy_runtime.api import *
from tests.api.test_costs import steps
from tests.api.world import ADD, eventually, status_of

SCALE_AND_ADD = (
    "kernel void k(global uint *a, uint n) { size_t i = get_global_id(0); a[i] = 3 * a[i] + n; }"
)


def record(buffer, kernel, size, **options):
    return clCommandNDRangeKernelKHR(buffer, None, None, kernel, None, size, **options)


def replay(buffer, after=None):
    return clEnqueueCommandBufferKHR(None, buffer, after, True)


def test_steps_of_every_size_run_in_turn_on_all_threads(w):
    expected = np.zeros(1 << 17, "u4")
    data, buffer = w.buffer(expected), w.command_buffer()
    kernel, sizes = w.kernel(SCALE_AND_ADD, data), [1, 1 << 17, 0, 64, 5000, 1 << 17, 0]
    clCommandCopyBufferKHR(buffer, None, None, data, data, 0, 4, 4)
    for n, size in enumerate(sizes):
        clSetKernelArg(kernel, 1, n)
        record(buffer, kernel, size)
        clCommandBarrierWithWaitListKHR(buffer)
    clCommandCopyBufferKHR(buffer, None, None, data, data, 0, 1 << 18, 1 << 18)
    clFinalizeCommandBufferKHR(buffer)
    for _ in range(50):
        clEnqueueCommandBufferKHR(None, buffer)
        expected[1] = expected[0]
        for n, size in enumerate(sizes):
            expected[:size] = 3 * expected[:size] + n
        expected[1 << 16 :] = expected[: 1 << 16]
    assert (w.read(data, "u4") == expected).all()


def test_a_replay_runs_no_python_for_each_command(w):
    def cost(launches):
        kernel, buffer = w.kernel(ADD, w.buffer(), 1), w.command_buffer()
        for _ in range(launches):
            record(buffer, kernel, 64)
        clFinalizeCommandBufferKHR(buffer)
        clWaitForEvents([replay(buffer)])
        return steps(lambda: clWaitForEvents([replay(buffer)]))

    assert cost(1000) == cost(1)


def test_a_crash_names_its_kernel_and_ends_the_replay(w):
    data, buffer = w.buffer(), w.command_buffer()
    program = w.program("kernel void wild(long n) { *(global int *)n = 1; }")
    wild, add = clCreateKernel(program, "wild"), w.kernel(ADD, data, 1)
    clSetKernelArg(wild, 0, 8)
    for kernel in (add, wild, add):
        record(buffer, kernel, 1)
    clFinalizeCommandBufferKHR(buffer)
    event = replay(buffer)
    assert w.read(data)[0] == 1 and status_of(event) == CL_OUT_OF_RESOURCES
    eventually(lambda: w.messages)
    assert w.messages[0].startswith("kernel wild accessed invalid memory")


def test_a_queued_replay_outlives_all_that_it_uses_and_then_lets_go(w):
    array, gone, gate = np.zeros(4, "i4"), [], w.gate()
    data = clCreateBuffer(w.context, CL_MEM_USE_HOST_PTR, None, array)
    clSetMemObjectDestructorCallback(data, lambda *_: gone.append(array.tolist()))
    queue, kernel = w.new_queue(), w.kernel(ADD, data, 7)
    with w.command_buffer(queue) as buffer:
        record(buffer, kernel, 4, mutable_handle=True)
        clFinalizeCommandBufferKHR(buffer)
        event = replay(buffer, [gate])
    for each in (kernel, data, queue):
        each.release()
    assert not gone
    clSetUserEventStatus(gate, CL_COMPLETE)
    clWaitForEvents([event])
    eventually(lambda: gone == [[7] * 4])


def test_an_update_can_give_a_launch_other_local_memory_and_images(w):
    source = """kernel void k(global uint *out, local uint *a, local uint *b, image2d_t m) {
        int i = get_local_id(0);
        a[i] = read_imageui(m, (int2)(1, 0)).x, b[i] = 100;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = a[get_local_size(0) - 1 - i] + b[0];
    }"""
    out, command = w.buffer(1024), w.dispatch(w.kernel(source))
    for items, kind, value in [(16, CL_UNSIGNED_INT8, 5), (256, CL_UNSIGNED_INT16, 300)]:
        image = w.image(image_format=ImageFormat(CL_R, kind))
        clEnqueueFillImage(w.queue, image, (value, 0, 0, 0), (0, 0), (4, 4))
        args = [(0, out), (1, None, 4 * items), (2, None, 4 * items), (3, image)]
        config = MutableDispatchConfig(
            command, arg_list=args, global_work_size=items, local_work_size=items
        )
        clUpdateMutableCommandsKHR(command.buffer, None, [config])
        replay(command.buffer)
        assert (w.read(out)[:items] == value + 100).all()


def test_an_update_that_makes_arguments_overlap_gets_code_that_allows_for_it(w):
    source = """kernel void k(global int *sum, global int *terms, int n) {
        int i = get_global_id(0);
        for (int j = 0; j < n; j++) sum[i] += terms[i];
    }"""
    a, b = (w.buffer(np.ones(16, "i4")) for _ in range(2))
    command = w.dispatch(w.kernel(source, a, b, 3))
    replay(command.buffer)
    config = MutableDispatchConfig(command, arg_list=[(1, a)])
    clUpdateMutableCommandsKHR(command.buffer, None, [config])
    replay(command.buffer)
    assert (w.read(a) == 4 * 2**3).all()


SCRIPT = """if 1:
    import sys, numpy
    from clpy_runtime.api import *
    (device,) = clGetDeviceIDs()
    context = clCreateContext(None, [device])
    queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    data = clCreateBuffer(context, 0, 64)
    source = "kernel void more(global int *a) { a[get_global_id(0)]++; }"
    program = clCreateProgramWithSource(context, source)
    clBuildProgram(program)
    clSetKernelArg(kernel := clCreateKernel(program, "more"), 0, data)
    buffer, is_right = clCreateCommandBufferKHR([queue]), len(sys.argv) > 1
    filled = clCommandFillBufferKHR(buffer, None, None, data, numpy.int32(4), 0, 64)
    items, after = (16, [filled]) if is_right else (17, None)
    clCommandNDRangeKernelKHR(buffer, None, None, kernel, None, items, None, after)
    clFinalizeCommandBufferKHR(buffer)
    done, result = clEnqueueCommandBufferKHR(None, buffer, None, True), numpy.zeros(16, "i4")
    clEnqueueReadBuffer(queue, data, True, 0, None, result, [done])
    print(result.sum())
"""
CLPY = sys.executable, "-m", "clpy_runtime._cli"


def test_clpy_check_sees_each_command_and_a_missing_sync_point(run):
    check = *CLPY, "check", "--checks", "memory,races,uninitialised", "--", sys.executable, "-c"
    done = run(*check, SCRIPT, "right")
    assert done.stdout == "80\n" and "0 errors" in done.stderr
    printed = run(*check, SCRIPT, status=1).stderr
    assert "[out-of-bounds]" in printed
    assert "kernel 'more' (through 'a') writes bytes that the recorded CL_COMMAND_FILL" in printed


def test_clpy_trace_shows_the_calls_and_each_command(run, tmp_path):
    trace = *CLPY, "trace", "--timeline", tmp_path / "t.json", "--", sys.executable, "-c"
    done = run(*trace, SCRIPT, "right")
    assert done.stdout == "80\n" and "sync_point_wait_list=[1]) = 2\n" in done.stderr
    timeline = (tmp_path / "t.json").read_text()
    assert '"name": "more"' in timeline and '"name": "CL_COMMAND_FILL_BUFFER"' in timeline

"""Rules about memory objects that CPU runtimes have got wrong, as PyOpenCL sees them."""

import resource
from pathlib import Path

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal

from tests.api.world import ADD
from tests.running import noise

MF = cl.mem_flags

COMPLETE = cl.command_execution_status.COMPLETE


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def test_objects_released_while_a_command_waits(rt):
    """A queued command keeps its input buffer, kernel and program alive."""
    source = """kernel void k(global int *out, global int *in) {
        int i = get_global_id(0);
        out[i] = -in[i];
    }"""
    data = np.arange(1 << 16, dtype=np.int32)
    given, out, gate = rt.buffer(data), rt.buffer(0 * data), cl.UserEvent(rt.context)
    rt.kernel(source)(rt.queue, data.shape, None, out, given, wait_for=[gate])
    given.release()
    others = [rt.buffer(np.full_like(data, 99)) for _ in range(4)]
    gate.set_status(COMPLETE)
    assert_array_equal(rt.read(out, np.int32), -data)
    assert_array_equal(rt.read(others[0], np.int32), np.full_like(data, 99))


def test_two_sub_buffers_of_one_parent_as_arguments(rt):
    """Writes through a sub-buffer land at its origin in the parent and nowhere else."""
    source = """kernel void k(global uchar *a, global uchar *b) {
        int i = get_global_id(0);
        a[i] ^= b[i];
    }"""
    step = rt.device.mem_base_addr_align // 8
    data = noise(6, 4 * step, 0, 256, np.uint8)
    parent, n = rt.buffer(data), step - 3
    rt.run(source, (n,), parent.get_sub_region(3 * step, n), parent.get_sub_region(step, n))
    data[3 * step : 3 * step + n] ^= data[step : step + n]
    assert_array_equal(rt.read(parent, np.uint8), data)


def test_mapping_a_buffer_that_uses_host_memory(rt):
    """A map of host-backed storage points into that storage and shows the latest values."""
    host = np.arange(101, dtype=np.int32)[1:]
    buffer = cl.Buffer(rt.context, MF.READ_WRITE | MF.USE_HOST_PTR, hostbuf=host)
    rt.run(ADD, (100,), buffer, np.int32(1000))
    view, _ = cl.enqueue_map_buffer(
        rt.queue, buffer, cl.map_flags.READ | cl.map_flags.WRITE, 40, (5,), np.int32
    )
    assert view.ctypes.data == host.ctypes.data + 40
    assert view.tolist() == [1011, 1012, 1013, 1014, 1015]
    view[:] = 0
    view.base.release(rt.queue)
    rt.run(ADD, (100,), buffer, np.int32(1))
    want = np.arange(1002, 1102)
    want[10:15] = 1
    assert_array_equal(rt.read(buffer, np.int32), want)


def test_rectangular_copy_with_different_pitches(rt):
    """A box copy honours each side's origin and pitches, up to the very last byte."""
    given, want = noise(7, (4, 6, 11), 1, 256, np.uint8), np.zeros((5, 7, 9), np.uint8)
    target = rt.buffer(want)
    cl.enqueue_copy(
        rt.queue,
        target,
        rt.buffer(given),
        src_origin=(6, 3, 2),
        dst_origin=(1, 2, 3),
        region=(5, 3, 2),
        src_pitches=(11, 66),
        dst_pitches=(9, 63),
    )
    want[3:5, 2:5, 1:6] = given[2:, 3:, 6:]
    assert_array_equal(rt.read(target, np.uint8), want.ravel())


def test_released_buffers_give_their_memory_back(rt):
    """A buffer used by a finished kernel is freed on release, even if its event is kept."""
    add, block, events = rt.kernel(ADD), np.ones(2 << 20, np.int32), []
    rt.run(ADD, (8,), block, np.int32(1))
    before = resident_megabytes()
    for _ in range(150):
        buffer = rt.buffer(block)
        events.append(add(rt.queue, (8,), None, buffer, np.int32(1)))
        rt.queue.finish()
        buffer.release()
    assert resident_megabytes() - before < 300

"""Barriers under conditions, in loops, and with much to keep across them."""

import itertools

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal

from tests.running import noise, run


def test_barriers_under_uniform_conditions_in_nested_loops():
    """Code around conditional barriers in nested loops runs once per iteration."""
    source = """
    kernel void k(global uint *out, int rows, int cols, int every) {
        local uint ring[12];
        uint me = get_local_id(0), v = get_global_id(0);
        for (int r = 0; r < rows; r++)
            for (int c = 0; c < cols; c++) {
                if ((r + c) % every == 0) {
                    ring[me] = v;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    v = v * 3 + ring[(me + 1) % 12];
                }
                if (every > 0) barrier(CLK_LOCAL_MEM_FENCE);
                v += r;
            }
        out[get_global_id(0)] = v;
    }"""
    out = np.zeros((3, 12), np.uint32)
    run(source, (36,), out, np.int32(3), np.int32(4), np.int32(2), group=(12,))
    want = np.arange(36, dtype=np.uint32).reshape(3, 12)
    for r, c in itertools.product(range(3), range(4)):
        if (r + c) % 2 == 0:
            want = want * 3 + np.roll(want, -1, axis=1)
        want += r
    assert_array_equal(out, want)


def test_barrier_after_a_return_taken_by_whole_groups():
    """A return taken by every item of a group does not disturb the other groups."""
    source = """
    kernel void k(global int *out, global const int *skip) {
        local int tile[10];
        if (skip[get_global_id(0)]) return;
        tile[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[9 - get_local_id(0)] + 100 * get_global_id(0);
    }"""
    skip = np.repeat(np.int32([0, 1, 0, 0, 1]), 10)
    out = np.full(50, -1, np.int32)
    run(source, (50,), out, skip, group=(10,))
    ids = np.arange(50)
    assert_array_equal(out, np.where(skip, -1, ids.reshape(5, 10)[:, ::-1].ravel() + 100 * ids))


def test_reduction_with_guards_between_barriers():
    """Items that skip the work of an iteration still meet at its barrier."""
    source = """
    kernel void k(global int *out, global const int *in, local int *part) {
        int me = get_local_id(0), n = get_local_size(0);
        part[me] = in[get_global_id(0)];
        for (int gap = 1; gap < n; gap += gap) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me % (2 * gap)) continue;
            part[me] += me + gap < n ? part[me + gap] : 0;
        }
        if (me == 0) out[get_group_id(0)] = part[0];
    }"""
    data, out = noise(1, (4, 37), -999, 999, np.int32), np.zeros(4, np.int32)
    run(source, (148,), out, data, cl.LocalMemory(37 * 4), group=(37,))
    assert_array_equal(out, data.sum(axis=1))


def test_many_conditional_barriers_in_a_row():
    """Sixteen optional barrier stages make 65,536 paths, too many to build one by one."""
    stage = """
        if (mask >> {0} & 1) {{
            ring[me] = v; barrier(CLK_LOCAL_MEM_FENCE);
            v += ring[(me + {0}) & 7]; barrier(CLK_LOCAL_MEM_FENCE);
        }}"""
    source = f"""
    kernel void k(global uint *out, uint mask) {{
        local uint ring[8];
        uint me = get_local_id(0), v = me * me;
        {"".join(stage.format(s) for s in range(16))}
        out[me] = v;
    }}"""
    out = np.zeros(8, np.uint32)
    run(source, (8,), out, np.uint32(0xB6D3), group=(8,))
    want = np.arange(8) ** 2
    for s in range(16):
        if 0xB6D3 >> s & 1:
            want = want + np.roll(want, -s)
    assert_array_equal(out, want)


def test_large_private_array_kept_across_a_barrier():
    """Every item keeps its own 16 KB array across a barrier in a group of 128."""
    source = """
    kernel void k(global uint *out, global const uint *pick) {
        uint own[4096], i = get_global_id(0);
        for (uint j = 0; j < 4096; j++) own[j] = i * 5000 + j;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = own[pick[i]];
    }"""
    pick, out = noise(5, 256, 0, 4096, np.uint32), np.zeros(256, np.uint32)
    run(source, (256,), out, pick, group=(128,))
    assert_array_equal(out, np.arange(256) * 5000 + pick)


def test_barrier_after_a_loop_made_of_gotos():
    """Items that go round different numbers of times still meet at the barrier that follows."""
    source = """
    kernel void k(global int *out) {
        local int turns[16];
        int me = get_local_id(0), n = 0;
    again:
        turns[me] = ++n;
        if (get_local_size(0) > 1) {
            if (n <= me % 4) goto again;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[me] = turns[15 - me];
    }"""
    out = np.zeros(16, np.int32)
    run(source, (16,), out, group=(16,))
    assert out.tolist() == [4, 3, 2, 1] * 4

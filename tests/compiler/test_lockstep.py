"""CLPY_LOCKSTEP: kernels that leave out barriers, as code for GPUs does within a warp."""

import numpy as np
import pyopencl as cl
import pytest

from tests.running import noise, run

GROUP = 128


@pytest.fixture(params=[32, 64])
def warp(request, monkeypatch):
    monkeypatch.setenv("CLPY_LOCKSTEP", str(request.param))
    return request.param


@pytest.mark.parametrize("volatile", ["volatile", ""])
@pytest.mark.parametrize("tier", ["quick", "best"])
def test_a_reduction_finishes_without_barriers(warp, volatile, tier):
    source = f"""
    void finish({volatile} local int *t, int i) {{
        for (int s = {warp}; s; s /= 2) t[i] += t[i + s];
    }}
    kernel void k(global int *x, global int *sums) {{
        local int t[{GROUP}];
        int i = get_local_id(0);
        t[i] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int s = {GROUP} / 2; s > {warp}; s /= 2) {{
            if (i < s) t[i] += t[i + s];
            barrier(CLK_LOCAL_MEM_FENCE);
        }}
        if (i < {warp}) finish(t, i);
        if (i == 0) sums[get_group_id(0)] = t[0];
    }}"""
    x, sums = noise(1, (3, GROUP), 0, 1000, np.int32), np.zeros(3, np.int32)
    run(source, (x.size,), x, sums, group=(GROUP,), tier=tier)
    assert (sums == x.sum(axis=1)).all()


@pytest.mark.parametrize("group", [(GROUP, 1), (8, 16), (16, 8)])
@pytest.mark.parametrize("space", ["local", "global"])
def test_a_scan_needs_no_barrier_within_a_run_of_linear_ids(warp, group, space):
    source = f"""
    kernel void k(global int *x, local int *spare) {{
        int i = get_local_id(1) * get_local_size(0) + get_local_id(0);
        {space} int *t = {"x" if space == "global" else "spare"};
        t[i] = x[i];
        for (int s = 1; s < {warp}; s *= 2)
            if (i % {warp} >= s) t[i] += t[i - s];
        x[i] = t[i];
    }}"""
    x = noise(2, (GROUP // warp, warp), 0, 1000, np.int32)
    expected = x.cumsum(axis=1)
    run(source, group, x, cl.LocalMemory(x.nbytes), group=group)
    assert (x == expected).all()


def test_a_place_that_a_loop_keeps_using_stays_in_memory(warp):
    source = """
    kernel void k(global int *restrict x, int steps) {
        int i = get_global_id(0);
        for (int step = 0; step < steps; step++) x[i + 1] += x[i];
    }"""
    x = noise(3, warp + 1, 0, 100, np.int32)
    expected = x.copy()
    for _ in range(5):
        expected[1:] += expected[:-1].copy()
    run(source, (warp,), x, np.int32(5), group=(warp,))
    assert (x == expected).all()


def test_neighbouring_accesses_keep_their_order(warp):
    source = """
    kernel void k(global int *x, global int *seen) {
        int i = get_global_id(0);
        int before = x[i];
        x[i + 2] = i;
        x[i + 3] = -i;
        seen[i] = 1000 * before + x[i + 1];
    }"""
    x, seen, ids = np.full(warp + 3, 7, np.int32), np.zeros(warp, np.int32), np.arange(warp)
    expected = x.copy()
    expected[ids + 2], expected[ids + 3] = ids, -ids
    run(source, (warp,), x, seen, group=(warp,))
    assert (x == expected).all()
    assert (seen == 7000 + expected[ids + 1]).all()


def test_a_loop_on_a_volatile_tag_keeps_its_lanes(warp):
    """Items that hit one bin all write, and those whose tag didn't stick try again."""
    source = """
    kernel void k(global uint *keys, volatile global uint *bins) {
        uint i = get_local_id(0), count;
        do {
            count = (bins[keys[i]] & 0xffff) + 1 | i << 16;
            bins[keys[i]] = count;
        } while (bins[keys[i]] != count);
    }"""
    keys, bins = noise(4, warp, 0, 5, np.uint32), np.zeros(5, np.uint32)
    run(source, (warp,), keys, bins, group=(warp,))
    assert (bins & 0xFFFF == np.bincount(keys, minlength=5)).all()


@pytest.mark.parametrize("required", [0, 16])
def test_the_runs_are_the_sub_groups_unless_a_size_is_required(warp, required):
    attribute = f"__attribute__((intel_reqd_sub_group_size({required})))" if required else ""
    source = f"""{attribute} kernel void k(global int *x) {{
        x[get_global_id(0)] = 100 * get_max_sub_group_size() + sub_group_reduce_add(1);
    }}"""
    x = np.zeros(GROUP, np.int32)
    run(source, (GROUP,), x, group=(GROUP,))
    assert (x == 101 * (required or warp)).all()

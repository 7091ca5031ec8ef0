"""Sub-groups of each size that a kernel can require, from source and from SPIR-V."""

import shutil

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from clpy_runtime._toolchain.cpu import levels
from tests.running import KernelError, noise, run, shared_runtime
from tools.spirv import COMPILERS, compile_c

CL3 = "-cl-std=CL3.0"
ITEMS = 128
SIZES = [(4, "source"), (16, "SPIR-V"), (32, "source"), (64, "source")]


def program(size, form, params, body):
    source = f"""
    __attribute__((intel_reqd_sub_group_size({size}))) kernel void k({params}) {{
        uint i = get_local_linear_id(), lane = get_sub_group_local_id();
        {body}
    }}"""
    if form == "source":
        return source
    if not all(map(shutil.which, COMPILERS)):
        pytest.skip("a tool for SPIR-V is missing")
    return compile_c(source, "-O0")


def check(size, form, references, *, group=(ITEMS,), guard="true", is_active=lambda x: x == x):
    """Each reference maps a sub-group's active values and their lanes to the expression's."""
    items = int(np.prod(group))
    stores = "".join(f"out[{n * items} + i] = {text};" for n, text in enumerate(references))
    body = f"int x = xs[i]; if ({guard}) {{ {stores} }}"
    xs, out = noise(size, items, -3, 9, np.int32), np.zeros((len(references), items), np.int32)
    kernel = program(size, form, "global int *xs, global int *out", body)
    run(kernel, group, xs, out, group=group, options=CL3)
    for actual, (text, reference) in zip(out, references.items(), strict=True):
        for start in range(0, items, size):
            lanes = np.flatnonzero(is_active(xs[start : start + size]))
            if len(lanes):
                expected = np.array(reference(xs[start + lanes], lanes)).astype(np.int32)
                assert_array_equal(actual[start + lanes], expected, text)


@pytest.mark.parametrize(("size", "form"), SIZES)
def test_shape_and_ballots_with_a_short_last_sub_group(size, form):
    ballot = "sub_group_ballot(x & 1)"
    references = {
        "lane": lambda x, lanes: lanes,
        "get_sub_group_size()": lambda x, lanes: len(x),
        "get_max_sub_group_size()": lambda x, lanes: size,
        "get_num_sub_groups()": lambda x, lanes: -(-105 // size),
        f"get_sub_group_id() - i / {size}": lambda x, lanes: 0,
        "sub_group_scan_inclusive_add(x)": lambda x, lanes: np.cumsum(x),
        "sub_group_shuffle(x, get_sub_group_size() - 1 - lane)": lambda x, lanes: x[::-1],
        f"{ballot}.y": lambda x, lanes: sum((x[32:] & 1) << (lanes[32:] - 32)),
        f"sub_group_ballot_inclusive_scan({ballot})": lambda x, lanes: np.cumsum(x & 1),
        "sub_group_ballot_find_msb(sub_group_ballot(1))": lambda x, lanes: len(x) - 1,
        "sub_group_ballot_bit_count(get_sub_group_ge_mask())": lambda x, lanes: size - lanes,
    }
    check(size, form, references, group=(15, 7))


def clusters(combine, size):
    return lambda x, lanes: [combine(x[lanes // size == lane // size]) for lane in lanes]


@pytest.mark.parametrize(("size", "form"), SIZES)
def test_only_active_items_take_part(size, form):
    some = "sub_group_non_uniform"
    references = {
        "sub_group_elect()": lambda x, lanes: lanes == lanes[0],
        f"{some}_all(x)": lambda x, lanes: all(x),
        f"{some}_any(2 * (x == 7))": lambda x, lanes: 7 in x,
        f"{some}_all_equal(x & 1)": lambda x, lanes: len(set(x & 1)) == 1,
        f"{some}_all_equal(x < 5 ? 0.f : -0.f)": lambda x, lanes: 1,
        f"{some}_reduce_mul(x | 1)": lambda x, lanes: np.prod(x | 1),
        f"{some}_reduce_min((uint)x)": lambda x, lanes: min(x.astype(np.uint32)),
        f"{some}_scan_inclusive_add((float)x)": lambda x, lanes: np.cumsum(x),
        f"{some}_scan_inclusive_xor(x)": lambda x, lanes: np.bitwise_xor.accumulate(x),
        f"{some}_scan_exclusive_logical_and(x)": lambda x, lanes: [1, *np.cumprod(x != 0)[:-1]],
        f"{some}_reduce_logical_xor(x)": lambda x, lanes: np.count_nonzero(x) & 1,
        "sub_group_clustered_reduce_max(x, 1)": lambda x, lanes: x,
        "sub_group_clustered_reduce_add(x, 4)": clusters(sum, 4),
        f"sub_group_clustered_reduce_min((float)x, {size // 2})": clusters(min, size // 2),
        "sub_group_clustered_reduce_logical_and(x, 2)": clusters(all, 2),
    }
    check(size, form, references, guard="x % 3 != 2", is_active=lambda x: np.fmod(x, 3) != 2)


@pytest.mark.parametrize(("size", "form"), SIZES)
def test_intel_shuffles(size, form):
    references = {
        "intel_sub_group_shuffle((int4)(0, x, 0, 0), 3).y": lambda x, lanes: x[3],
        "intel_sub_group_shuffle_xor(x, 1)": lambda x, lanes: x[lanes ^ 1],
        "intel_sub_group_shuffle_down(x, x + 50, 3)": lambda x, lanes: [*x[3:], *x[:3] + 50],
        "intel_sub_group_shuffle_up(x + 50, x, 1)": lambda x, lanes: [x[-1] + 50, *x[:-1]],
    }
    check(size, form, references)


@pytest.mark.parametrize(("size", "form"), SIZES)
@pytest.mark.parametrize(("name", "suffix"), [("uint", ""), ("ushort", "_us")])
def test_a_block_gives_each_item_every_nth_element(size, form, name, suffix):
    body = f"""
        uint start = 2 * (i - lane);
        {name}2 pair = intel_sub_group_block_read{suffix}2(given + start);
        own[i] = pair;
        intel_sub_group_block_write{suffix}2(out + start, pair.yx);"""
    given = np.arange(2 * ITEMS, dtype={"uint": "u4", "ushort": "u2"}[name])
    own, out = np.zeros((2, 2 * ITEMS), given.dtype)
    params = f"global const {name} *given, global {name}2 *own, global {name} *out"
    run(program(size, form, params, body), (ITEMS,), given, own, out, group=(ITEMS,), options=CL3)
    blocks = given.reshape(-1, 2, size)
    assert_array_equal(own, blocks.transpose(0, 2, 1).ravel())
    assert_array_equal(out, blocks[:, ::-1].ravel())


@pytest.mark.parametrize("form", ["source", "SPIR-V"])
def test_image_blocks_are_raw_bytes_and_stop_at_the_edges(form):
    rt, texels = shared_runtime(), noise(1, (3, 6), 0, 2**32, np.uint32)
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
    source, target = (
        cl.create_image(rt.context, cl.mem_flags.COPY_HOST_PTR, format, (6, 3), hostbuf=each)
        for each in (texels, 0 * texels)
    )
    body = """
        uint2 rows = intel_sub_group_block_read2(source, (int2)(-4, 2));
        out[i] = rows.x;
        out[8 + i] = rows.y;
        out[16 + i] = intel_sub_group_block_read_us(source, (int2)(3, 1));
        intel_sub_group_block_write2(target, (int2)(4, -1), rows);"""
    params = "read_only image2d_t source, write_only image2d_t target, global uint *out"
    out, written = np.zeros((3, 8), np.uint32), np.zeros_like(texels)
    run(program(8, form, params, body), (8,), source, target, out, group=(8,), options=CL3)
    cl.enqueue_copy(rt.queue, written, target, origin=(0, 0), region=(6, 3))
    clamped = texels[2, np.clip(np.arange(-1, 7), 0, 5)]
    assert_array_equal(out, [clamped, clamped, texels[1].view("u1")[3:19].view("u2")])
    assert_array_equal(written, [[0, *clamped[:5]], [0] * 6, [0] * 6])


def test_one_helper_serves_kernels_of_different_sizes():
    source = """
    __attribute__((noinline)) int f() { return 100 * get_max_sub_group_size() + sub_group_reduce_add(1); }
    #define KERNEL(name, size) size kernel void name(global int *out) { out[get_global_id(0)] = f(); }
    KERNEL(wide, __attribute__((intel_reqd_sub_group_size(32))))
    KERNEL(plain, )"""  # noqa: E501
    for name, expected in (("wide", 3232), ("plain", 808)):
        out = np.zeros(96, np.int32)
        run(source, (96,), out, name=name)
        assert set(out) == {expected}


@pytest.mark.parametrize("form", ["source", "SPIR-V"])
def test_any_other_size_is_refused(form):
    with pytest.raises(KernelError, match="size 12 is not one of 4, 8, 16, 32, 64"):
        shared_runtime().kernel(program(12, form, "", ""), CL3)


@pytest.mark.parametrize(("size", "cpu"), [(16, ""), (64, ""), (32, "sse2")])
def test_a_sum_of_rows_by_teams_across_a_barrier(size, cpu):
    """Hosts and kernels look for the extensions by name, and choose their constants by them."""
    if cpu and cpu not in levels():
        pytest.skip(f"this CPU can't run {cpu}")
    assert "cl_intel_subgroups" in shared_runtime().device.extensions.split()
    source = f"""
    #if defined(cl_intel_required_subgroup_size)
    #define TEAM {size}
    #endif
    __attribute__((intel_reqd_sub_group_size(TEAM)))
    kernel void k(global const int *rows, global int *sums) {{
        local int parts[128 / TEAM];
        int part = 0;
        for (int i = get_local_id(0); i < 300; i += 128) part += rows[get_group_id(0) * 300 + i];
        for (int step = get_max_sub_group_size() / 2; step; step /= 2)
            part += sub_group_shuffle_xor(part, step);
        if (sub_group_elect()) parts[get_sub_group_id()] = part;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint lane = get_sub_group_local_id();
        part = sub_group_reduce_add(lane < get_num_sub_groups() ? parts[lane] : 0);
        if (get_local_id(0) == 127) sums[get_group_id(0)] = part;
    }}"""
    rows, sums = noise(2, (4, 300), -99, 99, np.int32), np.zeros(4, np.int32)
    run(source, (512,), rows, sums, group=(128,), cpu=cpu)
    assert_array_equal(sums, rows.sum(axis=1))

"""Indices that look like a pattern which the compiler knows, and are something else."""

import numpy as np
import pyopencl as cl
import pytest

from tests.running import run

i32, u32 = np.int32, np.uint32
WIDTHS = [0, 4, 16]


@pytest.mark.parametrize(
    ("narrow", "wide"), [("uchar", "int"), ("ushort", "long"), ("int", "long"), ("uchar", "short")]
)
@pytest.mark.parametrize("group", [8, 16])
def test_a_narrowing_store_by_one_lane_spares_its_neighbours(narrow, wide, group):
    source = f"""kernel void k(global {narrow} *o, global const {wide} *a) {{
        size_t i = get_global_id(0);
        if (get_local_id(0) == 0) o[i] = a[i];
    }}"""
    dtypes = {"uchar": "u1", "ushort": "u2", "short": "i2", "int": "i4", "long": "i8"}
    out = np.full(group, 9, dtypes[narrow])
    run(source, (group,), out, np.ones(group, dtypes[wide]), group=(group,))
    assert out.tolist() == [1] + [9] * (group - 1)


@pytest.mark.parametrize(
    ("index", "model"),
    [
        ("abs(j)", abs),
        ("max(j, 0)", lambda j: max(j, 0)),
        ("min(j + 7, 9)", lambda j: min(j + 7, 9)),
        ("(uchar)(j + 256) & 31", lambda j: j & 31),
        ("(uchar)(j + 256) / 8", lambda j: (j & 255) // 8),
        ("(j + 7) ^ 1", lambda j: (j + 7) ^ 1),
        ("(j + 7) % 5", lambda j: (j + 7) % 5),
        ("j < 0 ? -j : j + 8", lambda j: -j if j < 0 else j + 8),
    ],
)
def test_an_index_that_does_not_walk_along_its_row(index, model):
    source = f"""kernel void k(global int *o, global const int *w, int n, int r) {{
        int i = get_global_id(0), sum = 0;
        for (int j = -r; j <= r; j++) sum += w[i * n + ({index})];
        o[i] = sum;
    }}"""
    out, w = np.zeros(64, i32), np.arange(64 * 32, dtype=i32).reshape(64, 32) ** 2
    run(source, (64,), out, w, i32(32), i32(7), width=8)
    assert out.tolist() == w[:, [model(j) for j in range(-7, 8)]].sum(1).tolist()


def test_a_row_walk_ends_where_its_counter_wraps():
    source = """kernel void k(global int *o, global const int *w, uint first, ulong end) {
        int i = get_global_id(0), sum = 0;
        for (uint j = 0; (ulong)(int)(first + j) < end; j++) sum += w[i * 6 + j];
        o[i] = sum;
    }"""
    out, w = np.zeros(16, i32), np.arange(16 * 6, dtype=i32).reshape(16, 6)
    run(source, (16,), out, w, u32(2**31 - 6), np.uint64(2**40), width=8)
    assert out.tolist() == w.sum(1).tolist()


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("condition", ["1", "get_global_id(0) % 4"])
@pytest.mark.parametrize("bias", [0xC0A80000, 0x7FFFFFF8, 0xFFFFFF00])
@pytest.mark.parametrize("place", ["o[(size_t)u - BIAS]", "(o - (size_t)first)[u]"])
def test_an_unsigned_index_less_a_large_bias(place, bias, condition, width):
    source = f"""kernel void k(global int *o, uint first) {{
        uint u = first + (uint)get_global_id(0);
        if ({condition}) {place} = 7;
    }}"""
    out = np.zeros(256, i32)
    run(source, (256,), out, u32(bias), options=f"-DBIAS={bias}u", width=width)
    assert out.tolist() == [7 * (condition == "1" or i % 4 > 0) for i in range(256)]


@pytest.mark.parametrize("width", WIDTHS)
def test_a_signed_index_that_wraps_in_a_lane_that_is_off(width):
    source = """kernel void k(global int *o, uint first) {
        int i = first + (uint)get_global_id(0);
        if (get_global_id(0) > 1) o[(long)i + 0x80000000L] = 7;
    }"""
    out = np.zeros(30, i32)
    run(source, (32,), out, u32(2**31 - 2), width=width)
    assert (out == 7).all()


@pytest.mark.parametrize("width", WIDTHS)
def test_a_pitch_that_makes_sense_in_one_lane_alone(width):
    source = """kernel void k(global int *o, uint pitch) {
        uint i = get_global_id(0);
        if (i == 3) o[i * pitch] = 7;
    }"""
    out = np.zeros(4, i32)
    run(source, (16,), out, u32(0x55555556), width=width)
    assert out.tolist() == [0, 0, 7, 0]


@pytest.mark.parametrize("space", ["global", "local"])
def test_stores_keep_their_order_across_a_sub_group_barrier(space):
    source = f"""kernel void k(global int *o) {{
        local int l[32];
        {space} int *p = {"o + 8" if space == "global" else "l"};
        int i = get_sub_group_local_id();
        p[2 * i] = 1;
        p[2 * i + 1] = 2;
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
        p[2 * i + 2] = 3;
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
        o[i] = p[2 * i];
    }}"""
    out = np.zeros(40, i32)
    run(source, (8,), out, group=(8,), options="-cl-std=CL3.0")
    assert out[:8].tolist() == [1] + [3] * 7


def test_members_updated_through_two_names_of_one_buffer():
    source = """kernel void k(global int *a, global int *b) {
        int i = 4 * get_global_id(0);
        a[i] += b[i + 1]; a[i + 1] += b[i]; a[i + 2] += b[i + 1]; b[i + 3] = a[i + 2];
    }"""
    data = np.tile(i32([1, 10, 100, 0]), 32)
    run(source, (32,), data, data, width=8)
    assert data.tolist() == [11, 21, 121, 121] * 32


@pytest.mark.parametrize("access", ["*p = 1", "x[1] = *p", "p[get_global_id(0)] = 1"])
def test_a_null_pointer_that_the_compiler_can_see_fails_the_event(access):
    source = f"kernel void k(global int *x) {{ global int *p = 0; x[0] = 5; {access}; }}"
    with pytest.raises(cl.RuntimeError, match="EXEC_STATUS_ERROR"):
        run(source, (1,), np.zeros(4, i32))

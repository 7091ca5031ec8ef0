"""Every way of loading and storing, against the code of width 1."""

import random
import re

import numpy as np
import pytest

from clpy_runtime._toolchain.llvm import LEVELS, Cpu
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.pipeline import KernelBuild
from tests.compiler.building import linked, numbers, run, same_as_one_lane

CPUS = [
    None,
    Cpu("x86_64", "skylake-avx512", "+avx2,+fma,+avx512bw"),
    Cpu("x86_64", "nehalem", ""),
    Cpu("aarch64"),
]
TYPES = {"uchar": "u1", "short": "i2", "int": "i4", "float": "f4", "long": "i8", "double": "f8"}
# Each gives different items different places.
ONE_TO_ONE = [
    "i",
    "i + n",
    "2 * i + 1",
    "3 * i",
    "1000 - i",
    "i * n",
    "i ^ n",
    "i ^ 5",
    "(i ^ 64) + 3",
    "(size_t)(uint)(i + n) * 2",
    "(i + 7 * n) % 300",
    "(i + n) & 511",
    "i / n * 16 + i % n",
    "i / 4 * 9 + i % 4",
    "i * 37 % 1009",
    "y * 40 * n + x",
    "x * 16 + y",
]
ANY = [*ONE_TO_ONE, "i / 2", "i >> 5", "i / n", "clamp(i - 9, 0, 150)", "(uchar)(i + 250)", "y"]
MIRRORED = ["abs(i - 21)", "i < 21 ? 41 - i : i", "max(i - n, n - i)", "min(600 - i, i + 300)"]
CONDITIONS = ["1", "i < 171", "i >= n", "x != 3", "keys[i] & 1", "i % 16 == 2"]


def case(seed):
    pick = random.Random(seed).choice
    element, length = pick(list(TYPES)), pick(["", "", "", "2", "3", "4", "8", "16"])
    space = pick(["global", "global", "local"])
    target = "out" if space == "global" else "shared"
    source = f"""
    typedef {element}{length} T;
    kernel void k(global T *out, global const T *in, global const int *keys, int n) {{
        local T shared[{2048 if space == "local" else 1}];
        int x = get_local_id(0), y = get_local_id(1), i = y * get_local_size(0) + x;
        int items = get_local_size(0) * get_local_size(1);
        {"for (int j = i; j < 2048; j += items) shared[j] = 0;" * (space == "local")}
        barrier(CLK_LOCAL_MEM_FENCE);
        if ({pick(CONDITIONS)}) {target}[{(place := pick(ONE_TO_ONE))}] = in[{pick(ANY)}] + (T)1;
        barrier(CLK_LOCAL_MEM_FENCE);
        {"for (int j = i; j < 2048; j += items) out[j] = shared[j];" * (space == "local")}
    }}"""
    groups = [(16, 12), (4, 8), (37, 5), (8, 8)] + [(256, 1), (200, 1)] * ("x" not in place)
    group = pick([each for each in groups if "y" not in place or each[1] <= 8])
    data = numbers(4096 * 16, TYPES[element])
    return source, group, group, [np.zeros_like(data), data, numbers(256, "i4"), np.int32(6)]


@pytest.mark.parametrize("seed", range(60))
def test_random_pattern(seed):
    pick = random.Random(-seed).choice
    options = {"general": seed % 7 == 0, "huge": seed % 5 == 0, "cpu": pick(CPUS)}
    same_as_one_lane(*case(seed), width=pick([2, 4, 8, 16, 32]), **options)


def layouts(index, size=(256,)):
    source = f"""kernel void k(global float *out, global const float *in, int n) {{
        int i = get_global_id(0);
        out[i] = in[{index}];
    }}"""
    built = run(source, size, None, [numbers(256), numbers(4096), np.int32(9)], width=8)
    return [op.attr for op in built.ops("plan_lanes", "load_lanes")]


@pytest.mark.parametrize(
    ("index", "steps"),
    [
        ("i + n", range(0, 32, 4)),
        ("(uint)i + (uint)n", range(0, 32, 4)),
        ("min(i + 1, n)", range(0, 32, 4)),
        ("i % n", range(0, 32, 4)),
        *((index, range(0, 32, 4)) for index in MIRRORED),
        ("i ^ n", range(0, 32, 4)),
        ("300 - i", range(0, -32, -4)),
        ("3 * i", range(0, 96, 12)),
        ("i / n", [0] * 8),
    ],
)
def test_these_indices_need_no_gather(index, steps):
    assert [layout.steps for layout in layouts(index)] == [tuple(steps)]


@pytest.mark.parametrize("width", [4, 16])
@pytest.mark.parametrize("index", [*MIRRORED, "255 - abs(255 - abs(i - n) - 40)"])
def test_an_index_that_is_mirrored_at_the_edges(index, width):
    source = f"""kernel void k(global float *out, global const float *in, int n) {{
        int i = get_global_id(0);
        out[i] = in[{index}];
    }}"""
    same_as_one_lane(source, (256,), None, [numbers(256), numbers(999), np.int32(9)], width=width)


def test_an_index_that_a_loop_mirrors_is_tested_and_then_contiguous():
    source = """kernel void k(global float *out, global const float *in, int n) {
        int i = get_global_id(0), at = i - 20;
        if (n == 1) at = 0;
        else while (at < 0 || at >= n) at = at < 0 ? -at : 2 * n - 2 - at;
        out[i] = in[at];
    }"""
    for n in (1, 9, 200):
        arguments = [numbers(256), numbers(256), np.int32(n)]
        assert same_as_one_lane(source, (256,), None, arguments).ops("plan_lanes", "load_lanes")


def test_the_id_of_a_groups_only_row_parts_no_items_at_a_barrier():
    source = """kernel void k(global float *out, int rows) {
        local float row[64];
        for (int i = get_global_id(1); i < rows; i++) {
            row[get_local_id(0)] = i + get_local_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(1) * 64 + get_local_id(0)] += row[63 - get_local_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }"""
    built = same_as_one_lane(source, (64, 4), (64, 1), [numbers(256), np.int32(3)])
    assert not [op for op in built.ops("add_item_loops", "store") if op.attr.disjoint]


def test_an_index_that_is_not_linear_is_gathered():
    assert layouts("i * i & 1023") == []


@pytest.mark.parametrize("count", [2, 3, 4, 8, 16])
@pytest.mark.parametrize(("type", "dtype"), [("char", "i1"), ("ushort", "u2"), ("half", "f2")])
def test_vectors_of_small_elements_are_gathered(type, dtype, count):
    source = f"""kernel void k(global {type} *out, global const {type} *in) {{
        int i = get_global_id(0);
        vstore{count}(vload{count}(0, in + i * i % 61), i, out);
    }}"""
    data = (numbers(60 + count, int) * 331).astype(dtype)
    built = run(source, (24,), None, [np.zeros(24 * count, dtype), data], width=8)
    starts = np.arange(24) ** 2 % 61
    assert built.outputs[0].tolist() == data[starts[:, None] + np.arange(count)].ravel().tolist()


def test_members_of_a_struct_move_together():
    source = """
    typedef struct { float x, y; int count; float z; short a, b; } P;
    kernel void k(global P *out, global const P *in) {
        P p = in[get_global_id(0)];
        p.count += p.a; p.x *= p.z; p.b--;
        out[get_global_id(0)] = p;
    }"""
    built = same_as_one_lane(source, (101,), None, [numbers(505), numbers(505, seed=1)], width=8)
    assert [
        len(op.results)
        for op in built.ops("prefetch_next_group", "load")
        if op.attr.space == "global"
    ] == [
        4,
        2,
    ]
    assert len(built.ops("prefetch_next_group", "store")) == 2


def test_stores_that_may_overlap_keep_their_order():
    source = """kernel void k(global int *out, int n) {
        int i = 4 * get_global_id(0);
        out[i] = 1; out[i + n] = 2; out[i + 1] = 3; out[i + 2] = out[i] + 4; out[i + 1] += 5;
    }"""
    (out,) = run(source, (32,), None, [np.zeros(128, "i4"), np.int32(0)], width=8).outputs
    assert out.tolist() == [2, 8, 6, 0] * 32


def test_a_store_whose_lanes_would_be_far_apart():
    source = """kernel void k(global int *out) {
        size_t i = get_global_id(0);
        if (i == 0) out[i << 40] = 7;
    }"""
    assert run(source, (16,), None, [np.zeros(1, "i4")], width=8).outputs[0] == 7


@pytest.mark.parametrize(("type", "picks"), [("int", 8), ("uint", 24)])
def test_gathers_from_the_planes_of_one_array_share_their_lanes(type, picks):
    """An unsigned sum may wrap, so its parts can't be extended one by one."""
    source = f"""kernel void k(global float *x, global {type} *next, {type} n) {{
        {type} i = next[get_global_id(0)] ^ next[get_global_id(0) + n];
        x[get_global_id(0)] = x[i + n] + x[i + 2 * n] + x[i + 3 * n];
    }}"""
    program, variant = linked(source), Variant((8, 1, 1), 8, width=8)
    text = KernelBuild(program.program, *program.kernels, variant, LEVELS["avx2"]).text
    assert len(set(re.findall(r"extractelement <8 x i32> .*", text))) == picks

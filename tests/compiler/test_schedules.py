"""The choice of lanes and the reshaping of loops: each rule applies, and changes no result."""

import numpy as np
import pytest

from clpy_runtime._toolchain.llvm import Cpu
from tests.compiler.building import numbers, run, same_as_one_lane

i32 = np.int32

PRODUCT = """kernel void k(global float *c, global const float *a, global const float *b, int n) {
    int row = get_global_id(%d), column = get_global_id(%d);
    float sum = 0;
    for (int j = 0; j < n; j++) sum += a[row * n + j] * b[j * n + column];
    c[row * n + column] = sum;
}"""


@pytest.mark.parametrize("n", [64, 45])
@pytest.mark.parametrize("dense", [0, 1])
@pytest.mark.parametrize("cpu", [None, Cpu("aarch64")])
def test_lanes_lie_along_the_dimension_that_is_dense_in_memory(dense, n, cpu):
    a, b = numbers((n, n)), numbers((n, n), seed=1)
    built = run(PRODUCT % (1 - dense, dense), (n, n), None, [0 * a, a, b, i32(n)], cpu=cpu)
    assert (built.build.schedule.dimension, built.build.schedule.strips) == (dense, True)
    np.testing.assert_array_equal(built.outputs[0], a @ b)


@pytest.mark.parametrize("group", [(3, 16), (8, 4), (5, 13)])
def test_values_cross_barriers_when_the_lanes_lie_along_dimension_1(group):
    source = """kernel void k(global int *out, global const int *in, int n) {
        local int tile[8][16];
        int x = get_local_id(0), y = get_local_id(1), i = get_global_id(0) * n + get_global_id(1);
        int own[3] = {in[i], in[i + 1], in[i + 2]}, kept = in[i + n];
        tile[x][y] = kept;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = own[n % 3] + kept * tile[x][(y + 1) % get_local_size(1)];
    }"""
    size = (2 * group[0], 2 * group[1])
    same_as_one_lane(source, size, group, [numbers(999, i32), numbers(999, i32), i32(size[1])])


@pytest.mark.parametrize("n", [0, 1, 3, 4, 5, 23])
@pytest.mark.parametrize("loop", ["int j = 0; j < n; j++", "uint j = 1; n >= j; ++j"])
def test_a_walk_along_a_row_loads_four_steps_at_once(loop, n):
    source = f"""kernel void k(global int *out, global int *a, global uchar *b, int n) {{
        int i = get_global_id(0), sum = 1;
        for ({loop}) sum = (sum & 0xFFF) * 3 + a[i * n + j] - b[i * 32 + j];
        out[i] = sum;
    }}"""
    args = [np.zeros(40, i32), numbers(1024, i32), numbers(2048, "u1"), i32(n)]
    built = same_as_one_lane(source, (40,), None, args, width=8)
    assert [len(op.results) for op in built.ops("prefetch_next_group", "load")].count(4) == 2


def test_a_loop_with_too_many_values_is_split():
    source = """kernel void k(global float16 *out, global const float16 *in, int n) {
        float16 x = in[get_global_id(0)], y = 1;
        for (int i = 0; i < n; i++) { y = y * 0.5f + x; y.s01 = y.s10; }
        out[get_global_id(0)] = y;
    }"""
    built = same_as_one_lane(source, (64,), None, [numbers(1024), numbers(1024), i32(5)], width=16)
    assert len(built.ops("prefetch_next_group", "loop")) > 1


@pytest.mark.parametrize(
    ("size", "group", "n"), [(256, 64, 1000), (77, None, 5), (300, None, 4001)]
)
def test_a_grid_stride_loop_is_run_step_by_step(size, group, n):
    source = """kernel void k(global int *sums, global int *data, int n) {
        int sum = 0;
        for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += data[i]++;
        sums[get_global_id(0)] = sum;
    }"""
    data = numbers(n, i32)
    built = run(source, (size,), group and (group,), [np.ones(size, i32), data, i32(n)])
    assert built.ops("interchange_strided_loops", "interleave")
    assert built.outputs[0].tolist() == [data[i::size].sum() for i in range(size)]
    np.testing.assert_array_equal(built.outputs[1], data + 1)


def test_the_rare_path_of_a_math_function_leaves_a_loop_grid_stride():
    source = """kernel void k(global float *x, int n) {
        for (int i = get_global_id(0); i < n; i += get_global_size(0)) x[i] = sin(x[i]);
    }"""
    built = same_as_one_lane(source, (64,), (32,), [numbers(300) ** 4, i32(300)])
    assert built.ops("interchange_strided_loops", "interleave")


@pytest.mark.parametrize("attribute", ["", "__attribute__((noinline))"])
def test_an_item_that_holds_a_lock_finishes_its_grid_stride_loop(attribute):
    source = f"""{attribute} void lock(global int *p) {{ while (atomic_cmpxchg(p, 0, 1)); }}
    kernel void k(global int *data, global int *mutex, int n) {{
        lock(mutex);
        for (int i = get_global_id(0); i < n; i += get_global_size(0)) data[i] += 2;
        atomic_xchg(mutex, 0);
    }}"""
    built = run(source, (64,), (32,), [np.zeros(200, i32), np.zeros(1, i32), i32(200)])
    assert built.outputs[0].tolist() == [2] * 200


def test_a_sub_group_barrier_alone_makes_the_lanes_a_sub_group():
    source = """kernel void k(global int *x) {
        int i = get_global_id(0);
        x[i] = i;
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        x[64 + i] = x[i ^ 1];
    }"""
    (out,) = run(source, (64,), (16,), [np.zeros(128, i32)], width=1).outputs
    assert out[64:].tolist() == [i ^ 1 for i in range(64)]


SWAP = "atomic_cmpxchg(p, seen, seen + 3)"
RETRIES = [
    f"do seen = *p; while ({SWAP} != seen);",
    f"for (found = *p; seen = found, (found = {SWAP}) != seen;);",
    f"seen = *p; while ((found = {SWAP}) != seen) seen = found;",
    f"do {{ seen = *p; if (seen < 0) break; }} while (as_float({SWAP}) != as_float(seen));",
    "seen = 0; while (!atomic_compare_exchange_weak((global atomic_int *)p, &seen, seen + 3));",
]
LOCK = "volatile global int *lock = p + 4;"
UNLOCK = "*p += 3; atomic_xchg(lock, 0);"
WAITS = [
    "do seen = *lock & ~1; while (atomic_cmpxchg(lock, seen, 1) != seen);",
    "do seen = *lock; while (seen || atomic_cmpxchg(lock, seen, 1) != seen);",
    "do seen = *lock; while (atomic_cmpxchg(lock, seen, 1) != seen || seen);",
    "do seen = lock[8]; while (atomic_cmpxchg(lock, seen, 1) != seen);",
    "do { do seen = *lock; while (atomic_cmpxchg(lock, seen, 1) != seen); } while (seen);",
    "do for (found = 0; !(seen = *lock);) if (atomic_cmpxchg(lock, seen, 1) == seen) "
    "{ found = 1; break; } while (!found);",
    "do seen = 0; while (!atomic_compare_exchange_weak((global atomic_int *)lock, &seen, 1));",
]


@pytest.mark.parametrize(
    ("update", "lanes"),
    [*((each, 8) for each in RETRIES), *((f"{LOCK} {each} {UNLOCK}", 1) for each in WAITS)],
)
def test_lanes_may_retry_a_compare_and_swap_but_not_wait_on_one(update, lanes):
    source = f"""kernel void k(volatile global int *counts, int n) {{
        volatile global int *p = counts + get_global_id(0) % 2;
        for (int seen, found, j = 0; j < n; j++) {{ {update} }}
    }}"""
    args = [np.zeros(16, i32), i32(2)]
    built = run(source, (500,), None, args, width=8, options="-cl-std=CL3.0")
    assert (built.build.schedule.lanes, built.outputs[0][:2].tolist()) == (lanes, [1500, 1500])


@pytest.mark.parametrize("attribute", ["", "__attribute__((noinline))"])
def test_a_spin_lock_runs_in_one_lane(attribute):
    source = f"""{attribute} void lock(global int *p) {{ while (atomic_cmpxchg(p, 0, 1)); }}
    kernel void k(volatile global int *total, global int *mutex) {{
        lock(mutex); *total += 2; atomic_xchg(mutex, 0);
    }}"""
    built = run(source, (500,), None, [np.zeros(1, i32), np.zeros(1, i32)], width=8)
    assert (built.build.schedule.lanes, built.outputs[0][0]) == (1, 1000)


def test_rows_of_different_lengths_with_little_arithmetic_run_in_one_lane():
    source = """kernel void k(global int *out, global const int *next) {
        int at = get_global_id(0);
        while (next[at] > at) at = next[next[at]];
        out[get_global_id(0)] = next[at] + next[at * at & 63];
    }"""
    built = run(source, (64,), None, [numbers(64, i32), np.zeros(128, i32)])
    assert built.build.schedule.lanes == 1


def test_an_array_indexed_by_loop_counters_ends_up_in_registers():
    source = """kernel void k(global int *out) {
        int a[4][3], i = get_global_id(0), sum = 0;
        for (int r = 0; r < 4; r++) for (int c = 0; c < 3; c++) a[r][c] = i * r + c;
        for (int r = 3; r >= 0; r--) for (int c = 0; c < r; c++) sum += a[r][c];
        out[i] = sum;
    }"""
    built = run(source, (32,), None, [np.zeros(32, i32)])
    assert not built.ops("split_inductions", "loop", "declare")
    assert built.outputs[0].tolist() == [14 * i + 4 for i in range(32)]


@pytest.mark.parametrize("general", [False, True])
def test_items_that_return_before_a_barrier_leave_the_others_to_go_on(general):
    source = """kernel void k(global int *out, int n) {
        local int ring[32];
        int i = get_global_id(0), me = get_local_id(0), v = i;
        if (i >= n) return;
        for (int step = 0; step < 3; step++) {
            ring[me] = v;
            barrier(CLK_LOCAL_MEM_FENCE);
            v += ring[me / 2];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[i] = v;
    }"""
    (out,) = run(source, (96,), (32,), [np.zeros(96, i32), i32(41)], general=general).outputs
    expected = np.arange(96).reshape(3, 32)
    for _ in range(3):
        expected = expected + expected[:, np.arange(32) // 2]
    assert out.tolist() == [*expected.ravel()[:41], *[0] * 55]


@pytest.mark.parametrize("huge", [False, True])
@pytest.mark.parametrize("group", [(1, 1), (4, 1), (3, 2)])
def test_lanes_span_small_groups_that_share_nothing(group, huge):
    source = """kernel void k(global int *out) {
        int x = get_group_id(0) * get_local_size(0) + get_local_id(0), y = get_global_id(1);
        out[y * 48 + x] = get_group_id(0) + 100 * get_local_id(1) + 1000 * get_num_groups(1);
    }"""
    built = run(source, (48, 6), group, [np.zeros((6, 48), i32)], huge=huge)
    y, x = np.indices((6, 48))
    assert built.build.schedule.lanes > group[0] * group[1]
    expected = x // group[0] + 100 * (y % group[1]) + 6000 // group[1]
    np.testing.assert_array_equal(built.outputs[0], expected)


def test_the_code_grows_linearly_with_the_barriers():
    def lines(stages):
        stage = "if (n >> %d & 1) { t[i] = v; barrier(1); v += t[i ^ 1]; barrier(1); }"
        source = f"""kernel void k(global int *out, int n) {{
            local int t[8]; int i = get_local_id(0), v = out[i];
            {"".join(stage % each for each in range(stages))}
            out[i] = v;
        }}"""
        return run(source, (8,), (8,), [numbers(8, i32), i32(5)]).build.text.count("\n")

    assert lines(20) <= 10 * lines(2)


@pytest.mark.parametrize(("type", "one_at_a_time"), [("float", False), ("float16", True)])
def test_vectors_that_fill_registers_are_not_transposed_for_little_work(type, one_at_a_time):
    source = f"""kernel void k(global {type} *out, global const {type} *in) {{
        int i = get_global_id(0);
        out[i] = in[i] * in[i + 1] + in[i + 2];
    }}"""
    built = same_as_one_lane(source, (256,), None, [numbers(4200), numbers(4200, seed=1)])
    assert (built.build.schedule.lanes == 1) == one_at_a_time


@pytest.mark.parametrize(("type", "dtype"), [("half", "f2"), ("float", "f4"), ("double", "f8")])
def test_a_work_group_sum_rounds_alike_at_every_width(type, dtype):
    source = f"""kernel void k(global {type} *x) {{
        x[get_global_id(0)] = work_group_reduce_add(x[get_global_id(0)]);
    }}"""
    terms = (numbers(111) / 7).astype(dtype)
    (sums,) = run(source, (111,), (37,), [terms], width=16, options="-cl-std=CL3.0").outputs
    assert sums[::37].tolist() == terms.reshape(3, 37).cumsum(1)[:, -1].tolist()

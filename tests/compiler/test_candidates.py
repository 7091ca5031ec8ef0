"""The shapes of kernels for which the schedule takes a tile, or fewer lanes, or gathers."""

import numpy as np
import pyopencl as cl
import pytest

from clpy_runtime._toolchain.llvm import LEVELS
from tests import running
from tests.compiler.building import numbers, run, same_as_one_lane
from tests.watching import watching

AVX2, i32 = LEVELS["avx2"], np.int32
PRODUCT = """kernel void k(global float *c, global const float *a, global const float *b, int n) {
    int x = get_group_id(0) * get_local_size(0) + get_local_id(0), y = get_global_id(1);
    float sum = 0;
    for (int j = 0; j < %s; j++) sum += a[y * n + j] * b[%s];
    c[y * n + x] = sum;
}"""


@pytest.mark.parametrize(
    ("bound", "index", "rows"),
    [
        ("n", "j * n + x", 4),
        ("n", "x * n + j", 4),
        ("y", "j * n + x", 1),
        ("8", "y * n + x + j", 1),
    ],
)
@pytest.mark.parametrize("group", [(32, 8), (16, 16)])
def test_rows_that_load_the_same_data_form_a_tile(group, bound, index, rows):
    args = [numbers(64 * 65, seed=seed) for seed in range(3)] + [i32(64)]
    built = same_as_one_lane(PRODUCT % (bound, index), (64, 64), group, args, cpu=AVX2)
    assert built.build.schedule.rows == rows


@pytest.mark.parametrize(("limit", "lanes"), [(16, 16), (8, 8), (32, 32), (5, 32)])
def test_a_team_with_a_loop_of_its_own_gets_whole_vectors(limit, lanes):
    source = f"""kernel void k(global float *x, int n) {{
        float v = x[get_global_id(0)];
        if (get_local_id(0) < {limit}) for (int j = 0; j < n; j++) v = v * 0.5f + 1;
        x[get_global_id(0)] = v;
    }}"""
    built = same_as_one_lane(source, (128,), (64,), [numbers(128), i32(9)], cpu=AVX2)
    assert built.build.schedule.lanes == lanes


@pytest.mark.parametrize(("row", "lanes"), [(21, 8), (32, 16), (500, 16)])
def test_short_rows_within_a_flat_index_get_fewer_lanes(row, lanes):
    source = f"""kernel void k(global float *out, global const float *in, int n) {{
        int i = get_global_id(0);
        out[i] = in[i / {row} * n + i % {row}];
    }}"""
    built = same_as_one_lane(
        source, (256,), None, [numbers(256, seed=1), numbers(999), i32(40)], cpu=AVX2
    )
    assert built.build.schedule.lanes == lanes


def test_a_long_callee_counts_against_the_width():
    steps = "x = x * 3 ^ x >> 5;" * 200
    source = f"""__attribute__((noinline)) uint stir(uint x) {{ {steps} return x; }}
    kernel void k(global uint *x) {{ x[get_global_id(0)] = stir(x[get_global_id(0)]); }}"""
    built = same_as_one_lane(source, (256,), None, [numbers(256, "u4")], cpu=AVX2)
    assert built.build.schedule.lanes == 8


@pytest.mark.parametrize(("chains", "steps", "lanes"), [(1, 200, 32), (1, 1100, 8), (16, 20, 8)])
def test_a_long_chain_gets_more_registers_while_it_fits(chains, steps, lanes):
    names = [f"v{n}" for n in range(chains)]
    body = "".join(f"{name} = {name} * 3 ^ {name} >> 5;" for name in names) * steps
    source = f"""kernel void k(global uint *x) {{
        uint {", ".join(f"{name} = x[get_global_id(0)] + {n}" for n, name in enumerate(names))};
        {body} x[get_global_id(0)] = {" + ".join(names)};
    }}"""
    built = same_as_one_lane(source, (256,), None, [numbers(256, "u4")], cpu=AVX2)
    assert built.build.schedule.lanes == lanes


@pytest.mark.parametrize(("pull", "lanes"), [("exp(-d * d) * d", 32), ("d", 16)])
def test_a_loop_with_a_long_chain_gets_four_registers(pull, lanes):
    source = f"""kernel void k(global float4 *out, global const float *x, int n) {{
        float own = x[get_global_id(0)];
        float4 sum = 0;
        for (int j = 0; j < n; j++) {{
            float d = x[j] - own;
            sum += {pull} * (float4)(1, 2, 3, 4);
        }}
        out[get_global_id(0)] = sum;
    }}"""
    arguments = [numbers(1024, "f4"), numbers(256, "f4"), i32(9)]
    assert same_as_one_lane(source, (256,), None, arguments, cpu=AVX2).build.schedule.lanes == lanes


@pytest.mark.parametrize(("space", "stays_call"), [("private", False), ("global", True)])
def test_a_long_helper_is_inlined_for_its_callers_variables(space, stays_call):
    place = "&own" if space == "private" else "x + get_global_id(0)"
    source = f"""void stir({space} uint *p) {{ uint v = *p; {"v = v * 3 ^ v >> 5;" * 400} *p = v; }}
    kernel void k(global uint *x) {{
        uint own = x[get_global_id(0)];
        {f"stir({place});" * 3} x[get_global_id(0)] += own;
    }}"""
    with watching() as builds:
        running.run(source, (64,), numbers(64, "u4"), tier="quick")
    assert any(op.opcode == "call" for op in builds[0].stages["inline"]) == stays_call


def test_a_callee_gets_the_loop_passes():
    source = """__attribute__((noinline)) int total(global const int *row, int n) {
        int sum = 0;
        for (int j = 0; j < n; j++) sum += row[j];
        return sum;
    }
    kernel void k(global int *out, global const int *a, int n) {
        out[get_global_id(0)] = total(a + get_global_id(0) * n, n);
    }"""
    args = [numbers(32, i32), numbers(32 * 11, i32), i32(11)]
    built = same_as_one_lane(source, (32,), None, args, width=8)
    assert "merge_row_loads" in built.build.optimisations


@pytest.mark.parametrize("gathers", [False, True])
@pytest.mark.parametrize(("type", "dtype"), [("float", "f4"), ("long", "i8")])
def test_a_gather_reads_only_for_the_active_lanes(type, dtype, gathers):
    source = f"""kernel void k(global {type} *out, global const {type} *in, global const int *at) {{
        int i = get_global_id(0);
        if (at[i] < 100) out[i] = in[at[i]];
    }}"""
    at = np.where(np.arange(64) % 3, numbers(64, i32), 1 << 30).astype(i32)
    args = [np.zeros(64, dtype), np.arange(100, dtype=dtype), at]
    built = run(source, (64,), None, args, width=8, cpu=AVX2, forced=f"gathers={gathers:d}")
    assert ("masked.gather" in built.build.text) == gathers
    assert built.outputs[0].tolist() == np.where(at < 100, at, 0).tolist()


@pytest.mark.parametrize(
    ("order", "is_plain"), [("relaxed", True), ("release", True), ("seq_cst", False)]
)
def test_only_a_sequentially_consistent_store_is_an_exchange(order, is_plain):
    source = f"""kernel void k(global atomic_float *x) {{
        atomic_store_explicit(x + get_global_id(0), 2.5f, memory_order_{order});
    }}"""
    built = run(source, (16,), None, [np.zeros(16, "f4")], options="-cl-std=CL3.0")
    assert ("store atomic" in built.build.text, "xchg" in built.build.text) == (
        is_plain,
        not is_plain,
    )
    assert built.outputs[0].tolist() == [2.5] * 16


def test_a_callee_is_compiled_for_the_format_of_each_image_that_it_is_given():
    source = """__attribute__((noinline)) uint red(read_only image2d_t image, int x) {
        return read_imageui(image, (int2)(x, 0)).x;
    }
    kernel void k(global uint *out, read_only image2d_t bytes, read_only image2d_t words) {
        int x = get_global_id(0);
        out[x] = red(bytes, x) + red(words, x) + red(bytes, 15 - x);
    }"""
    context, out = running.shared_runtime().context, np.zeros(16, "u4")
    rows = [np.arange(16, dtype="u1") * 9, np.arange(16, dtype="u4") << 20]
    images = [cl.image_from_array(context, row.reshape(1, 16), 1) for row in rows]
    with watching() as builds:
        running.run(source, (16,), out, *images, width=8)
    assert out.tolist() == (rows[1] + 135).tolist()
    functions = builds[-1][0].text.split("define internal")[1:]
    assert len(functions) == 2 and all(each.count("\n") < 600 for each in functions)

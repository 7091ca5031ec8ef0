"""What the shared analyses say about kernels, once those are simplified."""

import pytest

from clpy_runtime._toolchain.llvm import Cpu
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.analysis.addresses import RUN_TIME
from clpy_runtime.compiler.analysis.context import PassContext, Setting
from clpy_runtime.compiler.contract.abi import Unit, Variant
from clpy_runtime.compiler.contract.target import target_of
from clpy_runtime.compiler.ir.parser import parse_function
from clpy_runtime.compiler.ir.printer import format_function
from clpy_runtime.compiler.manager import PassManager
from clpy_runtime.compiler.pipeline import SCALAR_PASSES, KernelBuild

CPU = Cpu("x86_64", "haswell", "+avx2,+fma")
PARAMS = "global int *a, global int *b, global int *restrict r, local int *l, int n"


def build(body, helpers="", manager=None, **variant):
    source = f"{helpers} kernel void k({PARAMS}) {{ int i = get_global_id(0); {body} }}"
    unit = Unit("opencl-c", source.encode(), "-cl-std=CL3.0", {}, {})
    linked = driver.link([driver.compile_unit(unit)])
    variant = Variant(**{"group_size": (64, 1, 1), "capacity": 64, "width": 8} | variant)
    return KernelBuild(linked.program, linked.kernels[0], variant, CPU, manager)


def simplified(body, **variant):
    stages = {}
    manager = PassManager(lambda name, f: stages.update({name: format_function(f)}))
    build(body, manager=manager, **variant)
    function = parse_function(stages[SCALAR_PASSES[-1].__name__])
    return PassContext(function, Setting(Variant(), target_of(CPU)))


def stores(context):
    return [op for op in context.structure.ops if op.opcode == "store"]


@pytest.mark.parametrize(
    ("header", "step", "reaches_bound"),
    [
        ("int j = 0; j < n; j++", 1, False),
        ("int j = 0; n > j; j += 2", 2, False),
        ("int j = 0; !(j > n); j = 3 + j", 3, True),
        ("int j = 0; j != n; j++", 1, False),
        ("int j = n; j >= 0; j--", -1, True),
        ("int j = 0; j + 4 <= n; j += 4", 4, True),
        ("uint j = 0; j < get_local_size(1) + n; j++", 1, False),
        ("int j = i; j < n; j += get_global_size(0)", RUN_TIME, False),
        ("global int *p = b; p != b + n; p++", 4, False),
    ],
)
def test_a_counter_is_found_in_any_spelling(header, step, reaches_bound):
    (info,) = simplified(f"for ({header}) atomic_inc(a);").loops
    counter = info.counter(info.only_exit)
    assert (counter.step, counter.reaches_bound) == (step, reaches_bound)


@pytest.mark.parametrize(
    "header",
    [
        "int j = 1; j < n; j *= 2",
        "int j = 0; j < n; j--",
        "int j = 0; j < b[0]; j++",
        "int j = 0; abs(j) < n; j++",
        "uint j = 0; (long)j + 5 < n; j++",
    ],
)
def test_these_loops_have_no_counter(header):
    (info,) = simplified(f"for ({header}) atomic_inc(a);").loops
    assert info.counter(info.only_exit) is None


@pytest.mark.parametrize(
    ("header", "trips"),
    [
        ("int j = 0; j < 5; j++", 5),
        ("int j = 64; j; j >>= 1", 7),
        ("int j = 0; j < 0 * n; j++", 0),
        ("int j = 0; j < 99; j++", None),
        ("int j = 0; j < n; j++", None),
    ],
)
def test_trips_are_counted_from_constants(header, trips):
    (info,) = simplified(f"for ({header}) atomic_inc(a);").loops
    assert info.trips(lambda value: value, 32) == trips


@pytest.mark.parametrize(
    ("index", "steps"),
    [
        ("y * n + i + 2 * j", (4, RUN_TIME, 8)),
        ("i * n + (j << 2) - y", (RUN_TIME, -4, 16)),
        ("j * (size_t)n + 3 * i", (12, 0, RUN_TIME)),
        ("i * i + abs(j)", (None, 0, None)),
        ("min(i, n) + (short)j", (4, 0, None)),
    ],
)
def test_steps_along_lanes_rows_and_iterations(index, steps):
    body = f"int y = get_global_id(1); for (int j = 0; j < n; j++) a[{index}] = 0;"
    context = simplified(body, group_size=(8, 8, 1))
    pointer = stores(context)[0].args[0]
    axes = context.steps_along(0), context.steps_along(1), context.loops[0]
    assert tuple(axis.step(pointer) for axis in axes) == steps


@pytest.mark.parametrize(
    ("first", "second", "may_overlap"),
    [
        ("a[i]", "b[i + 1]", True),
        ("a[i]", "a[n]", True),
        ("a[2 * i + 2]", "a[2 * (i + 1)]", True),
        ("a[i]", "((global char *)(a + i))[3]", True),
        ("a[(uint)i - 1]", "a[(size_t)(uint)i + 0xFFFFFFFFu]", True),
        ("(n ? a : r)[i]", "r[n]", True),
        ("(*(global int *global *)a)[i]", "r[n]", True),
        ("*(int *)(n ? (int *)l : (int *)a)", "l[i]", True),
        ("a[i]", "a[i + 1]", False),
        ("a[4 * i]", "a[(i << 2) + 3]", False),
        ("a[i]", "((global char *)(a + i))[4]", False),
        ("a[i]", "r[n]", False),
        ("(n ? a : b)[i]", "r[n]", False),
        ("a[i]", "l[i]", False),
        ("own[i]", "l[i]", False),
    ],
)
def test_aliasing(first, second, may_overlap):
    context = simplified(f"local int own[64]; {first} = 1; {second} = 2;")
    x, y = stores(context)
    assert context.aliasing.may_overlap(x, y) == context.aliasing.may_overlap(y, x) == may_overlap


KEPT = "__attribute__((noinline))"


@pytest.mark.parametrize(
    "body",
    [
        "count(a);",
        "for (int j = 0; j < n; j++) b[next(a)] = j;",
        "for (int job; (job = atomic_inc(a)) < n;) b[job] = 1;",
        "for (int job = atomic_inc(a); job < n; job = atomic_inc(a)) if (b[job]++) break;",
        "while (atomic_sub(a, 4) > 0) b[i]++;",
        "for (int j = 0; j < n; j++) if (b[j]) { if (atomic_inc(a) >= n) return; r[j] = 1; }",
        "for (int j = 0; j < n; j++) if (atomic_min(a + j, i) > i) r[j] = b[j];",
    ],
)
def test_atomics_that_are_no_wait_keep_the_lanes(body):
    helpers = f"""{KEPT} void count(global int *p) {{ atomic_inc(p); }}
    {KEPT} int next(global int *p) {{ return atomic_inc(p); }}"""
    assert build(body, helpers).schedule.lanes == 8


def test_a_call_that_only_reads_is_made_once_for_uniform_arguments():
    helpers = f"{KEPT} int look_up(global int *p, int at) {{ return p[at] * 3; }}"
    assert "fastcc {i32}" in build("a[i] = look_up(b, n);", helpers).text
    assert "fastcc {<8 x i32>}" in build("a[i] = look_up(b, i);", helpers).text
    assert "fastcc" not in build("look_up(b, i);", helpers).text


@pytest.mark.parametrize(
    "loop",
    [
        "for (int j = 0; j != n; j++) s += b[i * n + j];",
        "for (int j = n - 1; j >= 0; j--) s += b[i * n + j];",
        "for (size_t j = 0; j < n; ++j) s += b[i * n + j];",
        "for (global int *p = b + i * n, *q = b + n; q != b; q--) s += *p++;",
    ],
)
def test_a_row_walk_in_another_spelling(loop):
    assert "merge_row_loads" in build(f"int s = 0; {loop} a[i] = s;").optimisations


@pytest.mark.parametrize(
    ("loop", "interleaved"),
    [
        ("for (int j = 0; j < n; j++) a[i + j * get_global_size(0)]++;", True),
        ("for (int j = 0, g = get_num_groups(0) * 64; j != n; j++) a[i + j * g]++;", True),
        ("for (int j = 0; i + j * n < 9999; j++) a[i + j * n]++;", True),
        ("for (global int *p = a + i; p < a + n; p += get_global_size(0)) ++*p;", True),
        ("for (int j = 0; j < n; j++) a[i + j * n]++;", False),
        ("for (int j = i; j < n; j += 2) a[j]++;", False),
    ],
)
def test_a_grid_stride_loop_in_another_spelling(loop, interleaved):
    built = build(loop)
    assert ("interchange_strided_loops" in built.optimisations) == interleaved
    assert built.schedule.interleaved == interleaved


def test_a_forced_schedule_is_obeyed_where_it_is_legal():
    forced = (("lanes", 32), ("llvm", ("sroa",)), ("skipped", ("plan_lanes",)))
    built = build("a[i] = 1;", forced=forced)
    assert (built.schedule.lanes, built.schedule.llvm, built.optimisations) == (32, ("sroa",), ())
    assert build("while (atomic_xchg(a, 1));", forced=forced).schedule.lanes == 1
    assert build("a[i] = sub_group_reduce_add(i);", forced=forced).schedule.lanes == 8

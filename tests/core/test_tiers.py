"""A first launch gets quick code. Hot kernels get the best code, and the cache keeps it."""

import sys
import time

import numpy as np
import pytest

from clpy_runtime import engine
from clpy_runtime._toolchain import llvm
from clpy_runtime.api import *
from clpy_runtime.compiler import drafts, driver
from clpy_runtime.compiler.contract.abi import Unit, Variant
from clpy_runtime.compiler.contract.requests import Optimise
from clpy_runtime.compiler.contract.variants import general_variant, serves
from clpy_runtime.compiler.pipeline import KernelBuild
from clpy_runtime.compiler.schedule.quick import QUICK_LLVM
from clpy_runtime.core import arrears, background, compilers, prefetch, tiers
from tests.api.world import eventually, set_args
from tests.running import run

ITEMS = 1 << 16
SPIN = """kernel void k(global float *x, int turns) {
    float value = get_global_id(0);
    for (int i = 0; i < turns; i++) value = value * 0.999f + 1.5f;
    x[get_global_id(0)] = value;
}"""
SHORT_RUN = f"""
import os, sys, time
from clpy_runtime.api import *
from clpy_runtime.core import arrears, tiers
arrears.PATIENCE = (0, 0, 0) if sys.argv[1] == "hurried" else (0, 60, 60)
optimise, watch, watched = tiers._Promotion._optimise, tiers._Promotion.watch, []
tiers._Promotion.watch = lambda self: (watched.append(1), watch(self))
# The process ends before the work in the background does.
tiers._Promotion._optimise = lambda _: time.sleep(1000 * (sys.argv[1] == "stuck"))
context = clCreateContextFromType()
queue = clCreateCommandQueue(context, clGetDeviceIDs()[0])
program = clCreateProgramWithSource(context, {SPIN!r})
clBuildProgram(program)
kernel = clCreateKernel(program, "k")
clSetKernelArg(kernel, 0, clCreateBuffer(context, 0, 4 * {ITEMS}))
clSetKernelArg(kernel, 1, (2000).to_bytes(4, "little"))
clEnqueueNDRangeKernel(queue, kernel, None, {ITEMS})
clFinish(queue)
(loaded,) = program.executables[0].variants("k").values()
"""


def spin(world, turns, size=ITEMS, group=None, kernel=None):
    kernel = kernel or world.kernel(SPIN, world.out, np.int32(turns))
    world.launch(kernel, size, group)
    result = world.read(world.out)
    tiers.settle()
    return kernel, result


def test_a_hot_kernel_is_optimised_in_the_background_and_gives_the_same_bits(world, builds):
    kernel, first = spin(world, 2000)
    assert builds == [("k", "quick", False), ("k", "best", True)]
    (loaded,) = kernel.program.executables[0].variants("k").values()
    assert not loaded.code.is_provisional
    assert first.any() and (spin(world, 2000, kernel=kernel)[1] == first).all()
    assert (spin(world, 2000)[1] == first).all()  # A new program finds the best code in the cache.
    assert len(builds) == 2


@pytest.mark.parametrize("reason", ["earned", "idle"])
def test_fair_code_takes_no_core_from_the_kernels_without_a_reason(
    world, builds, monkeypatch, reason
):
    pause, asked = [0], []
    monkeypatch.setattr(engine, "idle_seconds", lambda: asked.append(1) or pause[0])
    monkeypatch.setattr(tiers, "_FAIR_PRICE", {"earned": 1, "idle": 1e6}[reason])
    kernel = world.kernel(SPIN, world.out, np.int32(50))

    def launch():
        world.launch(kernel, ITEMS)
        world.read(world.out)

    eventually(lambda: launch() or asked)
    if reason == "idle":
        eventually(lambda: launch() or len(asked) > 3)
        assert builds == [("k", "quick", False)]
        pause[0] = 1000
    eventually(lambda: launch() or builds == [("k", "quick", False), ("k", "best", True)])
    tiers.settle()


def test_the_engine_tells_how_long_it_has_been_idle(world):
    began = time.monotonic()
    spin(world, 1)
    assert 0 < engine.idle_seconds() < time.monotonic() - began


def test_a_kernel_that_stays_cold_is_built_once(world, builds, monkeypatch):
    monkeypatch.setattr(tiers, "_LEAST_HEAT", 1000)
    spin(world, 1), spin(world, 1)
    assert builds == [("k", "quick", False)]


def test_a_few_groups_run_fair_code_until_they_prove_hot(world, builds):
    spin(world, 1_000_000, 16, 16)
    assert builds == [("k", "quick", False), ("k", "best", True)]


def test_a_few_groups_that_may_be_long_never_run_rough_code(world, builds, monkeypatch):
    def roughly(source, kernel, request, seconds, generate=compilers.generate):
        if isinstance(request, compilers.Generate):
            request = request._replace(hasty=False)
        return generate(source, kernel, request, seconds)._replace(is_fair=False)

    monkeypatch.setattr(compilers, "generate", roughly)
    monkeypatch.setattr(tiers, "_LEAST_HEAT", 1000)
    source = SPIN.replace("get_global_id(0);", "get_group_id(0);")
    kernel = world.kernel(source, world.out, np.int32(1))
    spin(world, 1, ITEMS, 16, kernel)
    spin(world, 1, 16, 16, kernel)
    spin(world, 1, 8, 8, kernel)
    assert [tier for _, tier, _ in builds] == ["quick", "best", "best"]
    variants = kernel.program.executables[0].variants("k")
    assert not any(loaded.code.is_provisional for loaded in variants.values())


@pytest.mark.parametrize("variable", ["CLPY_TIER=best", "CLPY_COMPILERS=1"])
def test_the_best_code_comes_first_without_a_background(world, builds, monkeypatch, variable):
    monkeypatch.setenv(*variable.split("="))
    spin(world, 1)
    assert builds == [("k", "best", False)]


@pytest.mark.parametrize(
    ("endings", "history"),
    [
        ("stuck stuck stuck", ["quick", "best", "best"]),
        ("hurried hurried hurried hurried", ["quick", "quick", "quick", "best"]),
    ],
)
@pytest.mark.usefixtures("world")
def test_a_program_of_short_runs_gets_the_best_code(run, endings, history):
    """Exit would hang if it waited. The next build makes up for it, or in the end a launch."""
    script = SHORT_RUN + "print('quick' if watched else 'best')"
    runs = [run(sys.executable, "-c", script, ending).stdout.strip() for ending in endings.split()]
    assert runs == history


def test_a_build_waits_for_the_code_that_an_earlier_run_needed(world, builds, monkeypatch):
    monkeypatch.setattr(arrears, "PATIENCE", (0, 1e6, 1e6))
    with monkeypatch.context() as first_run:
        first_run.setattr(tiers._Promotion, "_optimise", lambda _: None)
        _, first = spin(world, 2000)
    kernel = world.kernel(SPIN, world.out, np.int32(2000))
    assert builds == [("k", "quick", False), ("k", "best", False)]
    assert (spin(world, 2000, kernel=kernel)[1] == first).all() and len(builds) == 2


def test_a_kernel_is_created_with_the_code_that_an_earlier_run_launched(world, monkeypatch):
    _, first = spin(world, 2000)
    kernel = world.kernel(SPIN, world.out, np.int32(2000))
    assert not kernel.program.executables[0].variants("k")  # They would use up its allowance.
    monkeypatch.delattr(tiers, "load")
    monkeypatch.delattr(tiers, "improve")
    assert (spin(world, 2000, kernel=kernel)[1] == first).all()


@pytest.mark.usefixtures("world")
def test_a_helper_that_expects_drafts_can_still_compile(host):
    script = """
        head_start._early[os.geteuid()] = head_start.start_helper("optimiser")
        print(evaluate("6 * 7"), len(compilers.process_ids()), len(head_start._early))"""
    assert host(script, CLPY_TIER="best").split() == ["42", "1", "0"]


@pytest.mark.usefixtures("world")
def test_a_child_that_is_forked_during_the_optimisation_does_its_own(run):
    script = f"""{SHORT_RUN}
from clpy_runtime import engine
engine.report_hot_code()
if not (child := os.fork()):
    tiers._Promotion._optimise = optimise
    clEnqueueNDRangeKernel(queue, kernel, None, {ITEMS})
    clFinish(queue)
    tiers.settle()
    os._exit(loaded.code.is_provisional)
print(os.waitpid(child, 0)[1], loaded.code.is_provisional, flush=True)
os._exit(0)"""
    assert run(sys.executable, "-c", script, "stuck").stdout.endswith("0 True\n")


def test_kernels_that_are_created_together_are_built_ahead(world, builds, monkeypatch):
    monkeypatch.setattr(tiers, "_LEAST_HEAT", 1000)
    monkeypatch.setattr(prefetch, "_latest", None)
    program = world.program("""
        kernel void tiled(global int *x) { x[get_global_id(0)] = 1; }
        kernel void grouped(global int *x) {
            local int ids[64];
            ids[get_local_id(0)] = get_local_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            x[get_global_id(0)] += ids[get_local_size(0) - 1];
        }
        kernel void last(global int *x) { x[get_global_id(0)] *= 2; }
        kernel void unused(global int *x) {}""")
    names = ("tiled", "grouped", "last")
    tiled, grouped, last = (set_args(clCreateKernel(program, n), world.out) for n in names)
    eventually(lambda: len(builds) == 3)
    for kernel, group in ((tiled, None), (grouped, 10), (grouped, 50), (last, None)):
        world.launch(kernel, 1000, group)
    assert set(world.read(world.out)[:1000]) == {(1 + 9 + 49) * 2}
    assert sorted(builds) == [(name, "quick", True) for name in sorted(names)]


def test_a_kernel_that_is_launched_at_once_is_not_guessed_at(world, monkeypatch):
    monkeypatch.setattr(prefetch, "_latest", None)
    jobs = []
    monkeypatch.setattr(background, "start", lambda _, is_guess=False: jobs.append(is_guess))
    for value in range(3):
        world.launch(
            world.kernel(f"kernel void k(global int *x) {{ *x = {value}; }}", world.out), 1
        )
    assert world.read(world.out)[0] == 2 and not any(jobs)


def linked(source):
    return driver.link([driver.compile_unit(Unit("opencl-c", source.encode(), "", {}, {}))])


@pytest.mark.parametrize(
    ("wanted", "is_served"),
    [
        (Variant((8, 8, 1), 64), True),
        (Variant((0, 1, 1), 256, (8, 1, 1)), True),
        (Variant((512, 1, 1), 512), False),
        (Variant(capacity=64, huge=True), False),
        (Variant(capacity=64, merged_size=(2, 1, 1)), False),
        (Variant(capacity=64, width=4), False),
    ],
)
def test_general_code_stands_in_only_where_it_is_valid(wanted, is_served):
    (kernel,) = linked("kernel void k(global int *x) { *x = get_local_id(0); }").kernels
    assert serves(general_variant(kernel, 0), wanted) == is_served


def test_the_draft_of_quick_code_leads_to_the_very_same_best_code():
    program = linked(SPIN)
    draft = program.generate("k", Variant(quick=True)).draft
    best = drafts.optimise(Optimise(drafts.pack(draft), 0))
    assert best.library == engine.link(program.generate("k", Variant()).object_code)
    assert program.generate("k", Variant(), hasty=True).draft == draft


@pytest.mark.parametrize(("steps", "is_fair"), [(1, True), (700, True), (4000, False)])
def test_only_huge_code_is_rough(steps, is_fair):
    body = "v = (v * v + 3) ^ v >> 7;" * steps
    program = linked(f"""kernel void k(global uint *x) {{
        uint v = get_global_id(0); {body} x[get_global_id(0)] = v; }}""")
    assert program.generate("k", Variant(quick=True)).is_fair == is_fair


def test_haste_does_not_cost_a_scalar_loop_its_vectoriser():
    program = linked("kernel void k(global int *x, int n) { while (n--) x[n] += n; }")
    assert not program.generate("k", Variant((1, 1, 1), 1), hasty=True).draft


def test_quick_code_keeps_its_lanes_unless_it_would_be_huge():
    def schedules(source):
        program = linked(source)
        builds = (
            KernelBuild(program.program, *program.kernels, Variant(quick=q), llvm.LEVELS["avx2"])
            for q in (False, True)
        )
        return [driver.run_job(lambda: next(builds)).schedule for _ in range(2)]

    best, quick = schedules(SPIN)
    assert best.lanes == quick.lanes > 8 and quick.best_llvm == best.llvm
    look_ups = "v = (v * v + 3) * t[v & 255] ^ t[v >> 24] * (v + 7) * (v - 9);" * 400
    best, quick = schedules(f"""kernel void k(global uint *x, constant uchar *t) {{
        uint v = get_global_id(0); {look_ups} x[get_global_id(0)] = v; }}""")
    assert best.lanes > quick.lanes == 1 and not quick.best_llvm


@pytest.mark.parametrize("type", [np.float32, np.float64])
def test_both_tiers_give_the_same_bits_for_special_values(type, monkeypatch):
    special = [0.0, -0.0, 1.0, -1.5, 1e-40, 3e38, np.inf, -np.inf, np.nan, 0.1, 12345.678]
    x, y = (each.ravel() for each in np.meshgrid(type(special), type(special)))
    forms = ["a * b + a", "a / b", "a < b ? a : b", "sqrt(a)", "rint(a)", "sin(a)"]
    forms += [f"{name}(a, b)" for name in ("fmin", "fmax", "min", "max", "fmod", "pow")]
    lines = "".join(f"out[{n} * {len(x)} + i] = {form};" for n, form in enumerate(forms))
    source = f"""kernel void k(global T *out, global T *x, global T *y) {{
        int i = get_global_id(0); T a = x[i], b = y[i]; {lines} }}"""
    results = []
    for tier, forced in (("best", ""), ("quick", ""), ("best", f"llvm={','.join(QUICK_LLVM)}")):
        monkeypatch.setenv("_CLPY_SCHEDULE", forced)
        out = np.zeros(len(forms) * len(x), type)
        options = f"-DT={'float' if type is np.float32 else 'double'}"
        run(source, x.shape, out, x, y, options=options, tier=tier)
        results.append(
            np.where(np.isnan(out), np.nan, out).view(f"u{out.itemsize}")
        )  # NaNs may differ.
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])

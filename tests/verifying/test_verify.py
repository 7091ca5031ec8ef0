"""CLPY_VERIFY. A miscompile is staged by running another program's code as the ordinary code."""

import sys
from pathlib import Path

import numpy as np
import pytest

from clpy_runtime import api as cl
from clpy_runtime.debug.verifying import Verifier
from tests.api.conftest import w  # noqa: F401 (a fixture)
from tests.api.world import status_of

ROOT = Path(__file__).parents[2]


class Bench:
    def __init__(self, world, capfd, monkeypatch):
        self.w, self.capfd, self._monkeypatch = world, capfd, monkeypatch

    def kernel(self, params, body, *args, miscompiled=None, before=""):
        def build(body):
            source = f"{before} kernel void k({params}) {{ int i = get_global_id(0); {body} }}"
            return self.w.kernel(source, options="-cl-std=CL3.0")

        kernel = build(body)
        if miscompiled:
            (right,), (wrong,) = kernel.program.executables, build(miscompiled).program.executables
            load = right.load

            def stage(name, variant, *rest, **_):
                return (load if variant.reference else wrong.load)(name, variant, *rest)

            self._monkeypatch.setattr(right, "load", stage)
        for index, arg in enumerate(args):
            is_pointer = isinstance(arg, cl.Address | np.ndarray)
            (cl.clSetKernelArgSVMPointer if is_pointer else cl.clSetKernelArg)(kernel, index, arg)
        return kernel

    def run(self, *args, **options):
        """What was printed to standard error."""
        cl.clWaitForEvents([self.w.launch(self.kernel(*args, **options), 64)])
        return self.capfd.readouterr().err


@pytest.fixture
def bench(w, capfd, monkeypatch):  # noqa: F811
    monkeypatch.setattr("clpy_runtime.core.log._repeats", {})
    verifier = Verifier()
    verifier.start()
    yield Bench(w, capfd, monkeypatch)
    verifier.stop()


def test_a_wrong_kernel_is_reported_once_and_the_program_gets_its_result(bench):
    a, out = bench.w.buffer(np.arange(64, dtype="i4")), bench.w.buffer()
    kernel = bench.kernel(
        "global const int *a, global int *out",
        "out[i] += a[i];",
        a,
        out,
        miscompiled="out[i] += a[i] + (i > 40);",
    )
    for _ in range(3):
        bench.w.launch(kernel, 64)
    assert bench.w.read(out)[40:42].tolist() == [120, 126]
    message, _causes = bench.capfd.readouterr().err.splitlines()
    assert message == (
        "clpy: verify: kernel k differs from its reference run: "
        "argument 1 'out' has 42 at index 41, byte 164, where the reference has 41."
    )


def test_a_stray_store_to_an_input_is_found(bench):
    params, buffers = "global const char *a, global int *b", (bench.w.buffer(), bench.w.buffer())
    wrong = "b[i] = 1; ((global char *)a)[255] = 9;"
    assert "'a' has 9 at index 255" in bench.run(params, "b[i] = 1;", *buffers, miscompiled=wrong)


def test_arguments_that_share_bytes_share_them_in_the_copy(bench):
    whole = bench.w.buffer(512)
    part = cl.clCreateSubBuffer(whole, 0, cl.CL_BUFFER_CREATE_TYPE_REGION, (256, 256))
    params = "global int *a, global int *b, global int *c"
    assert bench.run(params, "a[64 + i] += i; b[i] *= 2; c[i] += 1;", whole, part, part) == ""
    assert bench.w.read(part).tolist() == [2 * i + 1 for i in range(64)]


def test_a_kernel_prints_once(bench):
    kernel = bench.kernel("global int *a", 'a[i] = printf("item %d;", i);', bench.w.buffer())
    cl.clWaitForEvents([bench.w.launch(kernel, 1)])
    assert bench.capfd.readouterr() == ("item 0;", "")


def test_barriers_sub_groups_and_sums_by_atomics_agree(bench):
    body = """local int first; if (!get_local_id(0)) first = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        a[i] = sub_group_scan_inclusive_add(i) + first; atomic_add(sum, i);"""
    buffers = bench.w.buffer(), bench.w.buffer()
    assert bench.run("global int *a, global int *sum", body, *buffers) == ""


def test_images(bench):
    params, body = "write_only image2d_t m", "if (i < 4) write_imageui(m, (int2)(i, 1), %d);"
    assert bench.run(params, body % 5, bench.w.image()) == ""
    assert "'m' has 6 at" in bench.run(params, body % 5, bench.w.image(), miscompiled=body % 6)


def test_shared_memory_and_arrays(bench):
    shared, array = cl.clSVMAlloc(bench.w.context, 0, 512), np.zeros(64, "i4")
    shared.view(512)[:] = 0
    params, body = "global int *s, global int *a", "s[i - 1] += 2; a[i] += 3;"
    assert bench.run(params, body, shared + 4, array) == ""
    assert (shared.view(64, "i4") == 2).all() and (array == 3).all()
    printed = bench.run(params, body, shared + 4, array, miscompiled="a[i] += 3;")
    assert "'s' has 2 at index -1, byte -4, where the reference has 4" in printed


def test_the_variables_of_a_program_change_once(bench):
    out, before = bench.w.buffer(), "global int counts[64];"
    kernel = bench.kernel("global int *out", "out[i] = ++counts[i];", out, before=before)
    for _ in range(3):
        bench.w.launch(kernel, 64)
    assert (bench.w.read(out) == 3).all()
    assert bench.capfd.readouterr().err == ""
    printed = bench.run("", "counts[i] = 1;", before=before, miscompiled="counts[i] = i < 2;")
    assert "the program's variables has 0 at byte 8" in printed


@pytest.mark.parametrize(
    ("params", "body", "other", "matters"),
    [
        ("global float *a", "a[i] = as_float(0x7fc00001);", "a[i] = as_float(0xffc00002);", False),
        ("global float *a", "a[i] = as_float(0x7fc00001);", "a[i] = INFINITY;", True),
        ("global float *a", "a[i] = 0.0f;", "a[i] = -0.0f;", True),
        ("global int *a", "a[i] = 0x7fc00001;", "a[i] = 0x7fc00002;", True),
        ("global int3 *a", "((global int4 *)a)[i].w = 1;", "((global int4 *)a)[i].w = 2;", False),
        ("global ulong *a", "a[i] = (ulong)(a + i);", None, False),
    ],
)
def test_which_differences_matter(bench, params, body, other, matters):
    printed = bench.run(params, body, bench.w.buffer(1024), miscompiled=other)
    assert "differs" in printed if matters else printed == ""


def test_a_kernel_that_follows_stored_pointers_runs_once(bench):
    node, target = (cl.clSVMAlloc(bench.w.context, 0, 256) for _ in range(2))
    node.view(1, "u8")[0], target.view(256)[:] = target, 0
    printed = bench.run("global ulong *node", "((global int *)node[0])[i]++;", node)
    assert printed.startswith("clpy: verify: skipping a launch of kernel k: its input holds point")
    assert (target.view(64, "i4") == 1).all()


def test_host_memory_of_unknown_size_is_not_verified(bench):
    array = np.zeros(64, "i4")
    assert "unknown size" in bench.run("global int *a", "a[i]++;", cl.Address(array.ctypes.data))
    assert (array == 1).all()


def test_commands_that_share_a_buffer_at_the_same_time_cause_no_report(bench):
    queue = bench.w.new_queue(cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    buffer, gate = bench.w.buffer(8 * 256), bench.w.gate()
    kernel = bench.kernel("global int *a, int at", "a[at + i] = at;", buffer)
    for at in range(0, 8 * 64, 64):
        cl.clSetKernelArg(kernel, 1, at)
        bench.w.launch(kernel, 64, after=[gate], queue=queue)
    cl.clSetUserEventStatus(gate, cl.CL_COMPLETE)
    cl.clFinish(queue)
    assert bench.w.read(buffer).tolist() == [i // 64 * 64 for i in range(8 * 64)]
    assert bench.capfd.readouterr().err == ""


def test_failures_reach_the_event_as_they_do_unverified(bench):
    kernel = bench.kernel("global int *a, long n", "*(global int *)n = 1;", bench.w.buffer(), 8)
    crashed = bench.w.launch(kernel, 1)
    abandoned = bench.w.launch(kernel, 1, after=[crashed])
    cl.clFinish(bench.w.queue)
    assert status_of(crashed) == cl.CL_OUT_OF_RESOURCES
    assert status_of(abandoned) == cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    (line,) = bench.capfd.readouterr().err.splitlines()
    assert "kernel k accessed invalid memory" in line


def test_the_variable_finds_a_race_and_is_silent_on_sound_programs(run):
    script = """if 1:
        import numpy
        from common import cl, session
        with session() as s:
            source = "kernel void k(global int *a) { int i = get_global_id(0); a[i + 1] += a[i]; }"
            kernel = s.kernel(source, s.buffer(numpy.ones(65, "i4")))
            cl.clEnqueueNDRangeKernel(s.queue, kernel, None, (64,), (64,))
            cl.clFinish(s.queue)
    """
    on, programs = {"CLPY_VERIFY": 1}, ROOT / "tests/programs"
    assert "argument 0 'a'" in run(sys.executable, "-c", script, env=on, cwd=programs).stderr
    assert "verify" not in run(sys.executable, ROOT / "examples/demo.py", env=on).stderr

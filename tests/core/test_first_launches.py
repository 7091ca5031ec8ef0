"""The host goes on while a first launch's code is built, and a new program gets a head start."""

import sys
import threading

import numpy as np
import pytest

from clpy_runtime.api import *
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.core import compilers, tiers
from tests.api.world import eventually
from tests.core.test_helpers import has_ended
from tests.core.test_tiers import SPIN, linked

ADD = "kernel void k(global int *x) {{ x[get_global_id(0)] = x[get_global_id(0)] * 10 + {}; }}"


@pytest.fixture
def permission(monkeypatch):
    """No code is generated until it is set."""
    permission, generate = threading.Event(), compilers.generate
    monkeypatch.setattr(compilers, "generate", lambda *a: permission.wait() and generate(*a))
    yield permission
    permission.set()


def test_launches_are_enqueued_before_their_code_is_built_and_run_in_order(
    world, builds, permission
):
    out = world.buffer(np.int32([0] * 64))
    one, two = (world.kernel(ADD.format(digit), out) for digit in (1, 2))
    for kernel in (one, two, one):
        world.launch(kernel, 64)
    assert not builds
    permission.set()
    assert set(world.read(out)) == {121}


def test_a_launch_on_another_queue_waits_for_the_same_build(world, builds, permission):
    out, other = (world.buffer(np.int32([0])) for _ in range(2))
    kernel = world.kernel(ADD.format(3), out)
    world.launch(kernel, 1)
    clSetKernelArg(kernel, 0, other)
    queue = clCreateCommandQueue(world.context, clGetDeviceIDs()[0])
    event = clEnqueueNDRangeKernel(queue, kernel, None, 1, event=True)
    assert clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_RUNNING
    permission.set()
    clWaitForEvents([event])
    assert world.read(out)[0] == world.read(other)[0] == 3
    assert builds.count(("k", "quick", False)) == 1
    clReleaseEvent(event), clReleaseCommandQueue(queue)


def test_a_failed_build_fails_its_launch_and_the_next_enqueue(
    world, permission, monkeypatch, capsys
):
    def fail(*_):
        permission.wait()
        raise BuildError("error: out of luck")

    kernel = world.kernel(ADD.format(4), world.out)
    monkeypatch.setattr(compilers, "generate", fail)
    event = clEnqueueNDRangeKernel(world.queue, kernel, None, 1, event=True)
    permission.set()
    with pytest.raises(CLError, match="CL_EXEC_STATUS_ERROR"):
        clWaitForEvents([event])
    assert "kernel k could not be turned into machine code: error: out" in capsys.readouterr().err
    with pytest.raises(CLError, match=r"CL_OUT_OF_RESOURCES.*out of luck"):
        world.launch(kernel, 1)
    clReleaseEvent(event)


def test_a_child_that_is_forked_during_a_build_gets_its_result(host):
    script = """
        parent, generate = os.getpid(), compilers.generate
        compilers.generate = lambda *a: time.sleep(1000 * (os.getpid() == parent)) or generate(*a)
        finish = clFinish
        def clFinish(queue):
            if child := os.fork():
                os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            finish(queue)
        print(evaluate(5))
    """
    assert host(script, CLPY_TIER="auto") == "5\n"


def test_the_second_helper_is_a_fork_that_knows_the_program_and_ends_with_the_host(host):
    script = """
        connections._Compiler._translate, translate = (
            lambda *a: count.append(1) or translate(*a), connections._Compiler._translate
        )
        count, run = [], compilers._pool.run
        def on_second_helper(source, request, seconds=None):
            return run(source, request, 1.0 if isinstance(request, compilers.Generate) else seconds)
        compilers._pool.run = on_second_helper
        assert evaluate(6) == 6
        first, second = compilers.process_ids()
        assert f"PPid:\\t{first}\\n" in open(f"/proc/{second}/status").read()
        print(len(count), second)
    """
    translations, second = host(script, CLPY_TIER="auto", CLPY_COMPILERS=2).split()
    assert translations == "1"
    eventually(lambda: has_ended(second))


def test_builds_go_on_after_a_fork_has_left_and_after_all_helpers_are_killed(host):
    script = """
        head_start._SCRIPT = head_start._SCRIPT.replace(
            "main(", "sys.modules[main.__module__]._SPARE_IDLE_SECONDS = 0.2; main("
        )
        evaluate(1), evaluate(2)
        _, fork = compilers.process_ids()
        while os.path.exists(f"/proc/{fork}/cwd"):
            time.sleep(0.01)
        compilers._pool.helpers.reverse()  # The next request goes to the one that has left.
        three = evaluate(3)
        for helper in compilers.process_ids():
            os.kill(helper, signal.SIGKILL)
        print(three, evaluate(4))
    """
    assert host(script, CLPY_TIER="auto", CLPY_COMPILERS=2) == "3 4\n"


@pytest.mark.parametrize(
    ("source", "items", "is_quick"),
    [(SPIN, 1 << 19, True), (SPIN, 1 << 21, False), (ADD.format(1), 1 << 21, True)],
)
def test_a_launch_that_plainly_repays_better_code_gets_no_rough_code(source, items, is_quick):
    (kernel,) = linked(source).kernels
    assert tiers.suits_quick_code(kernel, 1024, 2, items) == is_quick
    assert not tiers.suits_quick_code(kernel, 1024, 2, items << 6)


def test_a_binary_finds_the_translation_of_its_source(world, monkeypatch, tmp_path):
    (tmp_path / "digit.h").write_text("#define DIGIT 7\n#warning once\n")
    source = f'#include "{tmp_path}/digit.h"\n' + ADD.format("DIGIT")
    (binary,) = clGetProgramInfo(world.program(source), CL_PROGRAM_BINARIES)
    (tmp_path / "digit.h").unlink()
    monkeypatch.delattr(compilers, "translate")
    program = world.loaded(binary)
    clBuildProgram(program)
    assert not clGetProgramBuildInfo(program, clGetDeviceIDs()[0], CL_PROGRAM_BUILD_LOG)
    out, kernel = world.buffer(np.int32([0])), clCreateKernel(program, "k")
    clSetKernelArg(kernel, 0, out)
    world.launch(kernel, 1)
    assert world.read(out)[0] == 7


@pytest.mark.usefixtures("world")
def test_only_a_program_that_has_not_run_gets_a_helper_early(run, tmp_path):
    program = tmp_path / "program.py"

    def starts_early(more=""):
        if more:
            program.write_text(
                f"import clpy_runtime.icd.start\nfrom clpy_runtime.core import head_start\n"
                f"print(len(head_start._early))\n{more}"
            )
        return run(sys.executable, str(program)).stdout == "1\n"

    assert starts_early("pass") and not starts_early()
    assert starts_early("head_start.repeat_next_time()") and starts_early()

import json
import sys

import pytest

from tests.checking.planted import SYNC, A, Case
from tests.checking.test_planted import assert_found
from tests.checking.twins import version

ENDLESS = {
    "counter never falls below zero": Case(
        A, "for (<<uint|int>> n = 9; n >= 0; n--) // timeout\na[i] += n;", "this loop"
    ),
    "outer loop around a short one": Case(
        A,
        "for (int n = 0; n < 9; n += <<l|1>>) { // timeout\n"
        "for (int m = 0; m < 1000; m++)\na[i] += m;\n}",
    ),
    "inner loop, in a helper": Case(
        A,
        "for (int n = 0; n < 9; n++)\na[i] += steps(i<<| + 1>>);",
        "'steps' is called here",
        "int steps(int x) {\nint n = 0;\nfor (; x != 1; n++) // timeout\nx /= 2;\nreturn n;\n}",
    ),
    "loop with a barrier": Case(
        A, f"for (int s = 8; s <<>=|>>> 0; s /= 2) // timeout\n{SYNC}", size=(16,)
    ),
}


@pytest.mark.parametrize(
    ("name", "checks"), [*((name, "all") for name in ENDLESS), ("loop with a barrier", "memory")]
)
def test_an_endless_kernel_is_stopped_at_its_loop(open_lab, name, checks):
    lab = open_lab(checks, timeout=0.6)
    wrong, right = (version(ENDLESS[name], mended=each) for each in (False, True))
    assert_found(wrong, lab.run(wrong))
    assert lab.run(right) == []


def test_the_command_reports_it_and_fails(run):
    script = """
from clpy_runtime import api as cl
context = cl.clCreateContext(None, devices := cl.clGetDeviceIDs(None, cl.CL_DEVICE_TYPE_ALL))
queue = cl.clCreateCommandQueue(context, devices[0], 0)
program = cl.clCreateProgramWithSource(context, ["kernel void k() {\\nwhile (1) {}\\n}"])
cl.clBuildProgram(program)
cl.clEnqueueNDRangeKernel(queue, cl.clCreateKernel(program, "k"), None, (1,))
cl.clFinish(queue)
"""
    check = sys.executable, "-m", "clpy_runtime._cli", "check", "--checks", "calls", "--json", "-"
    done = run(*check, "--timeout", "0.2", "--", sys.executable, "-c", script, status=1)
    (report,) = json.loads(done.stdout)["reports"]
    assert (report["kind"], report["line"]) == ("timeout", 2)
    assert "kernel k was stopped after 0.2 seconds" in done.stderr


@pytest.mark.parametrize("seconds", ["0", "soon", "nan"])
def test_a_timeout_must_be_a_positive_number(run, seconds):
    check = sys.executable, "-m", "clpy_runtime._cli", "check", "--timeout", seconds
    assert "is not a timeout" in run(*check, "--", "true", status=2).stderr

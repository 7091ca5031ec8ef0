"""Programs that have no Python of their own, through the system's loader."""

import re
import signal
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOST = Path(__file__).parent / "clients/host.c"
CASES = re.findall(r"^    CASE\((\w+)\)", HOST.read_text(), re.MULTILINE)
CRASHING = ("each_fault_reaches_its_owner", "faults_may_be_blocked")


@pytest.fixture(scope="module")
def host(c_program):
    return c_program(HOST)


@pytest.mark.parametrize("case", [case for case in CASES if case != "own_crash_is_fatal"])
def test_host(run, host, case):
    process = run(host, case, env={"LC_ALL": "C.UTF-8", "PYTHONHOME": "/nowhere"})
    crash = "clpy: kernel wild accessed invalid memory .*\n"  # It is printed once, however often.
    assert process.stdout == "ok\n"
    assert re.fullmatch(crash if case in CRASHING else "", process.stderr)


def test_the_hosts_own_crash_is_still_fatal(run, host):
    assert run(host, "own_crash_is_fatal", status=None).returncode == -signal.SIGSEGV


def test_clinfo_prints_the_whole_device(need, run):
    need("clinfo")
    process = run("clinfo")
    assert re.search(r"Number of platforms +1\n +Platform Name +clpy", process.stdout)
    assert re.search(r"Preferred work group size multiple \(kernel\) +\d+", process.stdout)
    assert not re.findall(r"<.*(?:error|size mismatch).*>", process.stdout)
    assert not process.stderr


def test_overhead_benchmark_loses_no_launch(run, c_program):
    figures = run(c_program(ROOT / "benchmarks/overhead.c")).stdout
    assert "blocking_read_us" in figures


def test_goroutines(need, run):
    need("go", "cc", "/usr/include/CL/cl.h")
    assert "all results are right" in run("go", "run", ".", cwd=ROOT / "examples/go").stdout


def test_a_warm_start_loads_no_compiler(run_python):
    script = """
        import sys
        from clpy_runtime.api import *
        import clpy_runtime.icd.start
        context = clCreateContextFromType()
        queue = clCreateCommandQueue(context, clGetDeviceIDs()[0], 0)
        program = clCreateProgramWithSource(context, ["kernel void warm() {}"])
        clBuildProgram(program)
        clEnqueueTask(queue, clCreateKernel(program, "warm"))
        clFinish(queue)
        print(*sorted({"llvmlite", "numpy", "pycparser", "dataclasses"} & set(sys.modules)))
    """
    assert "llvmlite" in run_python(script, env={"CLPY_COMPILERS": 0})
    assert run_python(script, env={"CLPY_COMPILERS": 0}) == "\n"


@pytest.mark.parametrize(
    ("example", "ending"), [("demo", "is right"), ("dask_cluster", "on 2 workers")]
)
def test_example(run, example, ending):
    assert run(sys.executable, ROOT / f"examples/{example}.py").stdout.endswith(f"{ending}\n")

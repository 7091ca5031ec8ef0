"""Hosts that start, stop or nest Pythons of their own, and unusual builds of Python."""

import sys
import sysconfig
from pathlib import Path

import pytest

from clpy_runtime._toolchain.system.vendors import libpython

ROOT = Path(__file__).parents[2]
SOURCE = Path(__file__).parent / "clients/embedder.c"
# This lets any Python import the package. The dependencies that C programs need are plain Python.
IMPORTABLE = {"PYTHONPATH": f"{ROOT}:{sysconfig.get_path('platlib')}"}
# These need extension modules, which must not be the ones that the platform has loaded.
SAY_SEVEN = "import ctypes, math, struct, zlib; print(math.isqrt(49), flush=True)"
USE_THE_API = """
import threading
from clpy_runtime.api import *
context = clCreateContextFromType()
queue = clCreateCommandQueue(context, clGetDeviceIDs()[0], 0)
program = clCreateProgramWithSource(context, ["kernel void k() {}"])
clBuildProgram(program)
has_ended = threading.Event()
event = clEnqueueTask(queue, clCreateKernel(program, "k"), event=True)
clSetEventCallback(event, CL_COMPLETE, lambda *_: has_ended.set())
print(has_ended.wait(30), flush=True)
"""


@pytest.fixture(scope="module")
def embedder(c_program):
    return c_program(SOURCE, "-rdynamic")


@pytest.fixture(scope="module")
def library(c_program):
    return c_program(SOURCE, "-shared", "-fPIC")


@pytest.fixture(params=["this", "python3.14", "python3.11d"])
def python(request, need):
    if request.param == "this":
        return sys.executable
    need(request.param)
    return request.param


@pytest.fixture
def embedding(run, python):
    """The variables with which `embedder` starts that Python."""
    script = "import sys, clpy_runtime._toolchain.system.vendors as v"
    script += "; print(v.libpython(), sys.base_prefix)"
    library, home = run(python, "-c", script, env=IMPORTABLE).stdout.split()
    return {"LIBPYTHON": library, "PYTHONHOME": home, **IMPORTABLE}


@pytest.fixture
def registered(run, python, tmp_path):
    """The variables with which a program finds the platform, as that Python registers it."""
    run(python, "-m", "clpy_runtime._cli", "install", "--dir", tmp_path, env=IMPORTABLE)
    return {"OCL_ICD_VENDORS": tmp_path}


def test_host_starts_its_python_after_listing_platforms(run, embedder, embedding):
    steps = ("list_platforms", "start_python", SAY_SEVEN, "launch", "stop_python", "launch")
    process = run(embedder, *steps, env=embedding)
    assert (process.stdout, process.stderr) == ("7\n42\n42\n", "")


def test_objects_outlive_a_restart_of_the_hosts_python(run, embedder, embedding):
    life = ("start_python", "launch", "print(7, flush=True)", "stop_python")
    process = run(embedder, *life, *life, env=embedding)
    assert (process.stdout, process.stderr) == ("42\n7\n" * 2, "")


def test_host_that_is_linked_with_libpython(run, c_program):
    linked = c_program(SOURCE, "-rdynamic", "-Wl,--no-as-needed", libpython())
    variables = {"LIBPYTHON": libpython(), "PYTHONHOME": sys.base_prefix}
    variables["LD_LIBRARY_PATH"] = Path(libpython()).parent
    steps = ("launch", "start_python", SAY_SEVEN, "stop_python", "launch")
    assert run(linked, *steps, env=variables).stdout == "42\n7\n42\n"


def test_restarting_the_python_that_runs_the_platform_is_a_clear_error(run, embedder):
    variables = {"LIBPYTHON": libpython(), "PYTHONHOME": sys.base_prefix, **IMPORTABLE}
    steps = ("start_python", "import clpy_runtime", "launch", "stop_python", "start_python")
    process = run(embedder, *steps, "launch", env=variables, status=3)
    assert process.stdout == "42\nerror -5\n" and "has been restarted" in process.stderr


@pytest.mark.parametrize("first", ["launch_in_sub_interpreter", "launch"])
def test_sub_interpreter(run, python, library, first):
    script = f"""import ctypes; host = ctypes.PyDLL({str(library)!r})
host.{first}(); host.launch_in_sub_interpreter(); host.launch()"""
    process = run(python, "-c", script, env=IMPORTABLE, timeout=60)
    assert set(process.stdout.split()) == {"42"} and not process.stderr


def test_python_of_an_environment_that_lacks_the_package(run, python, library):
    script = f"""import ctypes, importlib.util, os, sys
host, path = ctypes.PyDLL({str(library)!r}), sys.path.copy()
host.launch()
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
host.launch()
assert sys.path == path and not any(map(importlib.util.find_spec, ["clpy_runtime", "llvmlite"]))"""
    allow_fork = "-Wignore::DeprecationWarning"  # Python warns of any fork beside threads.
    process = run(python, "-I", "-S", allow_fork, "-c", script)
    assert (process.stdout, process.stderr) == ("42\n" * 3, "")


def test_a_host_with_dpctl_may_hold_its_gil_while_another_thread_calls(run_python, library):
    script = f"""import ctypes, sys, types
sys.modules["dpctl"] = types.ModuleType("dpctl")
host = ctypes.PyDLL({str(library)!r})
host.launch()
libc, thread = ctypes.PyDLL(None), ctypes.c_void_p()  # Calls through it keep the GIL.
libc.pthread_create(ctypes.byref(thread), None, host.launch, None)
libc.pthread_join(thread, None)"""
    assert run_python(script, timeout=60) == "42\n" * 2


def test_pyopencl_in_a_sub_interpreter(run_python):
    inner = f"import runpy; runpy.run_path({str(ROOT / 'examples/demo.py')!r})"
    script = f"import _testcapi; _testcapi.run_in_subinterp({inner!r})"
    assert "is right" in run_python(script, env={"PYTHONUNBUFFERED": 1}, timeout=60)


def test_python_api_in_sub_interpreters(run_python):
    script = f"""import _testcapi; code = {USE_THE_API!r}
_testcapi.run_in_subinterp(code); exec(code); _testcapi.run_in_subinterp(code); exec(code)"""
    assert run_python(script) == "True\n" * 4


def test_python_api_after_a_restart(run, embedder, embedding):
    life = ("start_python", USE_THE_API, "stop_python")
    assert run(embedder, *life, *life, env=embedding).stdout == "True\n" * 2


def test_releasing_on_a_fibre_frees_memory(run, embedder, registered):
    steps = ("connect_device", "churn_on_a_fibre", "launch")
    megabytes, *results = run(embedder, *steps, env=registered).stdout.split()
    assert int(megabytes) < 100 and results == ["42", "42"]

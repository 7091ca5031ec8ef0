"""What a user of Windows does: PyOpenCL, C programs, and the `clpy` command."""

import json
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOST = Path(__file__).parent / "clients/host.c"
OVERRUN = """
import numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue, x = cl.CommandQueue(context), cl.Buffer(context, 0, 64)
program = cl.Program(context, "kernel void k(global int *x) {\\n x[get_global_id(0) + 1] = 1; }")
program.build().k(queue, (16,), None, x).wait()
"""


@pytest.fixture(scope="module")
def host(c_client):
    return c_client(HOST)


@pytest.fixture
def overrun(windows, tmp_path):
    (tmp_path / "overrun.py").write_text(OVERRUN)
    return ["--", "python", windows.path(tmp_path / "overrun.py")]


def test_quick_demo(windows):
    assert windows.python(ROOT / "examples/demo.py").stdout.endswith("is right\n")


def test_quick_c_program(windows, host):
    process = windows.run(host, env={"PYTHONHOME": "C:\\nowhere"})
    assert process.stdout == "ok\n"
    assert "kernel wild accessed invalid memory" in process.stderr


def test_a_c_program_runs_our_exit_hooks(windows, host):
    process = windows.clpy("check", "--checks", "leaks", "--", windows.path(host), status=None)
    assert "clCreateContext" in process.stderr


def test_check_finds_a_planted_bug(windows, overrun):
    report = json.loads(windows.clpy("check", "--json", "-", *overrun, status=1).stdout)
    assert report["errors"] == 1 and '"line": 2' in json.dumps(report["reports"][0])


def test_the_checkers_variable_fails_the_program(windows, overrun):
    windows.python(overrun[-1], env={"CLPY_CHECK": "all"}, status=1)


def test_trace(windows, overrun, tmp_path):
    process = windows.clpy("trace", "--timeline", windows.path(tmp_path / "times"), *overrun)
    assert "clEnqueueNDRangeKernel(" in process.stderr
    assert "k" in {
        event["name"] for event in json.loads((tmp_path / "times").read_text())["traceEvents"]
    }


def test_profile(windows, overrun):
    process = windows.clpy("profile", *overrun)
    assert "x[get_global_id(0) + 1] = 1;" in process.stdout + process.stderr


def test_explain(windows, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }")
    assert "read x: contiguous" in windows.clpy("explain", windows.path(tmp_path / "k.cl")).stdout


def test_run_names_the_library_in_the_loaders_variable(windows, host):
    assert windows.clpy("run", "--", windows.path(host), "by variable").stdout == "ok\n"
    crash = "import os; os._exit(0xC0000005 - 2**32)"
    process = windows.clpy("run", "--", "python", "-c", crash, status=5)
    assert "python: accessed invalid memory (0xc0000005)" in process.stderr


def test_install_in_a_folder(windows, host, tmp_path):
    folder = windows.path(tmp_path / "Zoë's files")
    library = f"{folder}\\clpy.dll"
    windows.clpy("install", "--dir", folder, env={"PYTHONUTF8": 1})
    assert windows.run(host, "by variable", env={"OCL_ICD_FILENAMES": library}).stdout == "ok\n"
    windows.clpy("uninstall", "--dir", folder, env={"PYTHONUTF8": 1})
    assert not any((tmp_path / "Zoë's files").iterdir())


def test_pip_alone_tells_pyopencls_loader_where_the_platform_is(windows):
    windows.script(
        r"""
        import ctypes, os
        assert os.environ["OCL_ICD_FILENAMES"] == "C:\\other.dll"
        import pyopencl
        other, ours = os.environ["OCL_ICD_FILENAMES"].split(";")
        count = ctypes.c_uint()
        assert not ctypes.CDLL(ours).clIcdGetPlatformIDsKHR(0, None, ctypes.byref(count))
        assert (other, count.value) == ("C:\\other.dll", 1)
        """,
        env={"OCL_ICD_FILENAMES": "C:\\other.dll"},
    )


def test_the_same_python_without_our_package_is_told_why_it_has_no_platform(windows):
    script = """
        import ctypes
        count = ctypes.c_uint()
        ctypes.CDLL("OpenCL.dll").clGetPlatformIDs(0, None, ctypes.byref(count))
        print(count.value)
    """
    process = windows.python("-S", "-c", textwrap.dedent(script))
    assert process.stdout == "0\n"
    assert "can't import it" in process.stderr and "Windows loads only one" in process.stderr


def test_without_the_registry_an_elevated_process_is_told_why_it_has_no_platform(windows):
    assert "PyOpenCL         builds and runs" in windows.clpy("info").stdout
    windows.clpy("uninstall", "--system")
    try:
        report = windows.clpy("info").stdout
        warning = windows.clpy("run", "--", "cmd", "/c", "exit").stderr
    finally:
        windows.clpy("install", "--system")
    assert "does not list the platform, because OpenCL's loader ignores OCL_ICD_FILENAMES" in report
    assert "elevated" in warning and "--system" in warning

"""`clpy run`, `install`, `uninstall` and `info`, in folders of the test's own."""

import functools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from clpy_runtime import _cli
from clpy_runtime._toolchain import generated
from clpy_runtime.icd import registration, settings

CLPY = (sys.executable, "-m", "clpy_runtime._cli")
LIST_PLATFORMS = "import pyopencl; print(*[p.name for p in pyopencl.get_platforms()], sep='\\n')"


@pytest.fixture
def clpy(run):
    return functools.partial(run, *CLPY)


def test_run_selects_this_platform_and_passes_the_status_on(clpy):
    elsewhere = {"OCL_ICD_VENDORS": "/nowhere"}
    assert clpy("run", "--", sys.executable, "-c", LIST_PLATFORMS, env=elsewhere).stdout == (
        "clpy-runtime\n"
    )
    clpy("run", "sh", "-c", "exit 7", status=7)
    assert "Segmentation" in clpy("run", "sh", "-c", "kill -SEGV $$", status=139).stderr
    assert "no-such-program" in clpy("run", "--", "no-such-program", status=127).stderr
    assert "name a command" in clpy("run", status=2).stderr


def test_run_hides_pyopencls_other_platforms_in_words_that_every_loader_knows(
    monkeypatch, tmp_path
):
    """Khronos's loader ignores a file in OCL_ICD_VENDORS, and PyOpenCL's needs one."""
    monkeypatch.setattr(registration, "pyopencl_folder", lambda: tmp_path)
    variables = {"OCL_ICD_FILENAMES": "librival.so"}
    registration.select_alone(tmp_path / "ours", variables)
    assert variables == {"OCL_ICD_VENDORS": f"{tmp_path}/ours/"}
    (tmp_path / "rival.icd").touch()
    registration.select_alone(tmp_path / "ours", variables)
    first, second = (Path(variables[name]) for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"))
    assert first != second
    assert first.read_bytes() == second.read_bytes() == settings.configured_library()


def test_run_forwards_signals():
    script = "import time; print(flush=True); time.sleep(60)"
    command = [*CLPY, "run", sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM


def test_install_in_a_folder_and_undo_it(clpy, need, run, tmp_path):
    need("clinfo")
    folder = tmp_path / "my vendörs"
    assert str(folder) in clpy("install", "--dir", folder.name, cwd=tmp_path).stdout
    assert "clpy" in run("clinfo", "-l", env={"OCL_ICD_VENDORS": folder}).stdout
    (folder / "other.icd").touch()
    clpy("uninstall", "--dir", folder)
    assert os.listdir(folder) == ["other.icd"]
    assert "not registered" in clpy("uninstall", "--dir", folder).stdout


def test_install_for_the_system(monkeypatch, tmp_path):
    monkeypatch.setattr(registration, "SYSTEM_FOLDER", tmp_path)
    assert _cli.main(["install", "--system"]) == 0
    assert registration.registered_library(tmp_path).exists()
    assert _cli.main(["uninstall", "--system"]) == 0
    assert not os.listdir(tmp_path)


def test_install_in_a_conda_environment(monkeypatch, tmp_path):
    (tmp_path / "conda-meta").mkdir()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(registration, "pyopencl_folder", lambda: tmp_path / "pyopencl")
    assert _cli.main(["install"]) == 0
    assert registration.registered_library(tmp_path / "etc/OpenCL/vendors").exists()
    assert _cli.main(["uninstall"]) == 0
    assert not list(tmp_path.rglob("*clpy*"))


def test_several_registrations_are_listed_once(need, run, run_python, tmp_path):
    need("clinfo")
    for name in "ab":
        registration.register(tmp_path / name)
        (tmp_path / f"{name}.icd").write_text(f"{tmp_path}/{name}/libclpy.so\n")
    vendors = {"OCL_ICD_VENDORS": tmp_path}
    assert run("clinfo", "-l", env=vendors).stdout.count("Platform") == 1
    assert run_python(LIST_PLATFORMS, env=vendors) == "clpy-runtime\n"


@pytest.mark.parametrize(
    ("lost", "complaint"), [(0, "libpython can't be loaded"), (1, "environment has gone")]
)
def test_a_moved_environment_is_diagnosed(clpy, need, run, monkeypatch, tmp_path, lost, complaint):
    need("clinfo")
    moved = settings.current_settings()
    moved[lost] = "/moved/away"
    monkeypatch.setattr(settings, "current_settings", lambda: moved)
    registration.register(tmp_path)
    vendors = {"OCL_ICD_VENDORS": tmp_path}
    process = run("clinfo", "-l", env=vendors)
    assert complaint in process.stderr and "clpy" not in process.stdout
    report = clpy("info", env=vendors, status=1).stdout
    assert "/moved/away" in report and f"To mend it: clpy install --dir {tmp_path}" in report
    clpy("install", "--dir", tmp_path)
    assert "broken" not in clpy("info", env=vendors).stdout


def test_a_python_that_neither_has_the_package_nor_can_be_served_is_told_why(need, run, tmp_path):
    need("clinfo")
    (tmp_path / "clpy.icd").write_text(generated.library_path("boot"))  # as in a wheel
    script = """import ctypes; count = ctypes.c_uint()
ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(count)); print(count.value)"""
    process = run(sys.executable, "-I", "-S", "-c", script, env={"OCL_ICD_VENDORS": tmp_path})
    assert process.stdout == "0\n" and "No module named 'clpy_runtime'" in process.stderr
    assert "use `clpy install`" in process.stderr


def test_other_systems_get_a_clear_message(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert _cli.main(["info"]) == 1
    assert "needs 64-bit Linux on x86-64 or AArch64" in capsys.readouterr().err


def test_a_read_only_checkout_generates_its_libraries_in_memory(monkeypatch):
    monkeypatch.setattr(generated, "FOLDER", "/proc/read-only")
    assert Path(generated.library_path("boot")).read_bytes().startswith(b"\x7fELF")


def test_lives_beside_pocl(need, run_python, tmp_path):
    pocl = Path(os.environ.get("POCL_ICD", "/etc/OpenCL/vendors/pocl.icd"))
    need(str(pocl))
    registration.register(tmp_path)
    (tmp_path / pocl.name).write_bytes(pocl.read_bytes())
    script = """
        import numpy as np, pyopencl as cl, pyopencl.array
        for platform in cl.get_platforms() * 2:
            queue = cl.CommandQueue(cl.Context(platform.get_devices()))
            print((cl.array.arange(queue, 5, dtype=np.int32) * 3).get().sum())
    """
    assert run_python(script, env={"OCL_ICD_VENDORS": tmp_path}) == "30\n" * 4

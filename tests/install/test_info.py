"""`clpy info` builds and runs a kernel, and names what is wrong."""

import functools
import sys
import tomllib
from pathlib import Path

import pytest

from clpy_runtime import _cli
from clpy_runtime._cli import _trials
from clpy_runtime._toolchain.system import vendors
from clpy_runtime.icd import DEPENDENCIES


@pytest.fixture
def info(run):
    return functools.partial(run, sys.executable, "-m", "clpy_runtime._cli", "info")


def test_a_sound_installation_runs_the_kernel_both_ways(info, need):
    need("clinfo")  # It brings the system's loader.
    report = info().stdout
    assert report.count("builds and runs") == 2 and report.endswith("No problems found.\n")


def test_wrong_dependencies_are_named(info, tmp_path):
    (tmp_path / "pycparser.py").write_text("__version__ = '2.21'")
    (tmp_path / "llvmlite.py").write_text("raise OSError('libllvmlite.so is missing')")
    report = info(env={"PYTHONPATH": tmp_path}, status=1).stdout
    assert "pycparser is version 2.21" in report and "pip install 'pycparser>=3." in report
    assert "llvmlite can't be imported:\n    OSError: libllvmlite.so is missing" in report
    assert "A test kernel fails" in report and "No problems" not in report


def test_a_trial_that_crashes_is_reported(monkeypatch, tmp_path):
    (tmp_path / "crasher.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path)
    assert _trials.attempt(_trials.version_of, "crasher") == (False, "Aborted")


def test_missing_parts_are_named_and_are_no_failure(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(vendors, "LOADER", "no-such-loader")
    monkeypatch.setattr(vendors, "libpython", lambda: None)
    (tmp_path / "other.icd").write_text("no-such-platform\n")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "other.icd"))
    assert _cli.main(["info"]) == 0
    report = capsys.readouterr().out
    assert "apt install ocl-icd-libopencl1" in report and "apt install libpython3" in report
    assert "PyOpenCL does not list the platform, because OCL_ICD_VENDORS" in report


def test_the_versions_that_it_expects_are_those_that_pip_installs():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == [
        f"{name}>={oldest},<{too_new}" if too_new else f"{name}>={oldest}"
        for name, (oldest, too_new) in DEPENDENCIES.items()
    ]

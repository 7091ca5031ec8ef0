"""These tests run on Linux, and start programs under Wine. `make test-windows` sets that up."""

import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("WINDOWS_PYTHON")

collect_ignore_glob = [] if PYTHON else ["*"]


class Windows:
    """A Windows with a wheel of this checkout installed. Programs run outside the checkout."""

    def __init__(self, run, folder):
        self._run, self.folder = run, folder
        self.site_packages = Path(PYTHON).parent / "Lib/site-packages"
        self.python_command = ["wine", PYTHON]
        unset = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"]
        unset.append("PYTEST_ADDOPTS")  # It is meant for the pytest on this side.
        self.variables = dict.fromkeys(unset) | {"OPENBLAS_NUM_THREADS": 1}

    @staticmethod
    def path(path):
        return "Z:" + str(path).replace("/", "\\")

    def run(self, *command, env=None, **options):
        """Python needs every standard stream to be a pipe."""
        options = {"cwd": self.folder, "input": "", "timeout": 600, **options}
        return self._run("wine", *command, env=self.variables | (env or {}), **options)

    def python(self, *arguments, **options):
        return self.run(PYTHON, *arguments, **options)

    def script(self, text, **options):
        return self.python("-c", textwrap.dedent(text), **options)

    def clpy(self, *arguments, **options):
        return self.run(Path(PYTHON).parent / "Scripts/clpy.exe", *arguments, **options)


@pytest.fixture(scope="session")
def windows(run, tmp_path_factory):
    windows = Windows(run, tmp_path_factory.mktemp("windows"))
    source = windows.folder / "source"
    ignored = shutil.ignore_patterns("__pycache__", "_generated")
    shutil.copytree(ROOT / "clpy_runtime", source / "clpy_runtime", ignore=ignored)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")
    pip = ("-m", "pip", "--isolated", "install", "--force-reinstall", "--no-compile")
    windows.python(*pip, *offline, windows.path(source))
    shutil.rmtree(source)
    windows.clpy("install", "--system")  # Under Wine, every process is elevated.
    return windows


@pytest.fixture(scope="session")
def c_client(windows):
    """Compiles a program with mingw-w64, against Khronos's loader."""
    headers = windows.folder / "include"
    shutil.copytree("/usr/include/CL", headers / "CL")
    shutil.copy(Path(PYTHON).parent / "OpenCL.dll", windows.folder)  # Wine has one of its own.

    def c_client(source, *flags):
        program = windows.folder / f"{source.stem}{len(flags)}.exe"
        command = [
            "x86_64-w64-mingw32-gcc",
            "-O1",
            "-w",
            f"-I{headers}",
            source,
            "-o",
            program,
            *flags,
        ]
        subprocess.run([*command, f"-L{windows.folder}", "-l:OpenCL.dll"], check=True)
        return program

    return c_client

"""Every test sees this platform alone, and a cache of the test run's own."""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from clpy_runtime.icd.registration import select_alone


def pytest_configure(config):
    """Runs before test modules are imported, because a loader reads its variables only once."""
    scratch = tempfile.TemporaryDirectory(prefix="clpy-tests-")
    config.add_cleanup(scratch.cleanup)
    os.environ["XDG_CACHE_HOME"] = f"{scratch.name}/cache"
    os.environ["PYOPENCL_NO_CACHE"] = "1"
    os.environ.setdefault("CLPY_TIER", "best")  # Most kernels here would never get hot.
    select_alone(Path(scratch.name, "vendors"), os.environ)


@pytest.fixture
def rt():
    """A PyOpenCL context and queue of the test's own."""
    from tests.running import Runtime  # PyOpenCL must see the variables that are set above

    return Runtime()


@pytest.fixture(scope="session")
def need():
    """`need("clinfo")` or `need("/usr/include/CL/cl.h")` skips without it. Under CI it fails."""

    def need(*names):
        for name in names:
            if not (os.path.exists(name) if os.path.isabs(name) else shutil.which(name)):
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return need


@pytest.fixture(scope="session")
def run():
    """Runs a command, checks its exit status (unless that is None), and returns the process."""

    def run(*command, status=0, env=None, timeout=120, **options):
        process = subprocess.run(
            [str(word) for word in command],
            env={k: str(v) for k, v in (os.environ | (env or {})).items() if v is not None},
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert status in (None, process.returncode), process.stdout + process.stderr
        return process

    return run


@pytest.fixture(scope="session")
def run_python(run):
    """Runs a script in a fresh interpreter, and returns what it printed."""
    return lambda script, **options: (
        run(sys.executable, "-c", textwrap.dedent(script), **options).stdout
    )


@pytest.fixture(scope="session")
def c_program(need, run, tmp_path_factory):
    """Compiles a C client against the system's OpenCL loader, and returns the executable."""

    def c_program(source, *flags):
        need("cc", "/usr/include/CL/cl.h")
        executable = tmp_path_factory.mktemp("client") / Path(source).stem
        run("cc", "-O1", source, "-o", executable, "-lOpenCL", "-pthread", "-lm", *flags)
        return executable

    return c_program

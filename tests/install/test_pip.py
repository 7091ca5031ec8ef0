"""After `pip install` alone, PyOpenCL finds the platform. These tests need a package index."""

import os
import re
import shutil
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from clpy_runtime._toolchain import generated
from clpy_runtime.compiler import ready_library

ROOT = Path(__file__).parents[2]
NOTHING_SET = dict.fromkeys(["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "PYTHONPATH"])
NO_OTHER_VENDORS = {**NOTHING_SET, "OPENCL_VENDOR_PATH": "/var/empty"}
COUNT_PLATFORMS = """
import pyopencl as cl
try:
    print(sum("clpy" in platform.name for platform in cl.get_platforms()))
except cl.Error:
    print(0)
"""
BESIDE_NUMBA = """
import numba, runpy, sys
twice = numba.njit(lambda x: 2 * x)
assert twice(2) == 4
runpy.run_path(sys.argv[1])
assert twice(0.25) == 0.5
"""
# PYTHONS="python3.12 python3.13" tries those too, as `make test-pythons` does.
PYTHONS = ["/usr/bin/python3", *os.environ.get("PYTHONS", "").split()]


@pytest.fixture(scope="module")
def repository(need, run, tmp_path_factory):
    need("git")
    folder = tmp_path_factory.mktemp("repository")
    by_products = shutil.ignore_patterns("__pycache__", "_generated")
    shutil.copytree(ROOT / "clpy_runtime", folder / "clpy_runtime", ignore=by_products)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Snapshot"]):
        run(*git, *command)
    return folder


@pytest.fixture(scope="module")
def wheel(run, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    url = f"git+{repository.as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, url, timeout=280)
    (wheel,) = folder.iterdir()
    return wheel


def test_the_wheel_has_a_tag_that_an_index_accepts(wheel):
    assert re.fullmatch(r"clpy_runtime-[\d.]+-py3-none-manylinux_2_28_\w+\.whl", wheel.name)


def test_the_sdist_holds_what_its_readme_uses_and_builds(run, tmp_path):
    source = tmp_path / "source"
    by_products = shutil.ignore_patterns(".[!c]*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, source, ignore=by_products)
    pip = (sys.executable, "-m", "pip")
    run(*pip, "install", "--no-compile", "--target", tmp_path / "tools", "setuptools>=77")
    script = f"from setuptools import build_meta; build_meta.build_sdist({str(tmp_path)!r})"
    run(sys.executable, "-c", script, cwd=source, env={"PYTHONPATH": tmp_path / "tools"})
    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        files = {name.partition("/")[2] for name in archive.getnames()}
    links = re.findall(r"\]\(([\w./-]+)[#)]", (ROOT / "README.md").read_text())
    assert {*links, "Makefile", "examples/demo.py", "tests/icd/clients/host.c"} <= files
    assert not [name for name in files if name.endswith(".so")]
    run(*pip, "wheel", "--no-deps", "--no-cache-dir", "-w", tmp_path, sdist, timeout=280)
    assert list(tmp_path.glob("clpy_runtime-*.whl"))


@pytest.mark.timeout(900)
@pytest.mark.parametrize("interpreter", PYTHONS)
def test_pip_alone(need, run, wheel, tmp_path, interpreter):
    need(interpreter, "clinfo")
    if run(
        interpreter, "-c", "import sys; exit(sys.version_info < (3, 11))", status=None
    ).returncode:
        need(f"{interpreter} of version 3.11 or later")
    run(interpreter, "-m", "venv", "--without-pip", tmp_path / "env")
    python, clpy = tmp_path / "env/bin/python", tmp_path / "env/bin/clpy"
    pip = (sys.executable, "-m", "pip", "--python", python)
    bare = {"cwd": tmp_path, "env": {**NO_OTHER_VENDORS, "PATH": "/nowhere"}}  # so, no C compiler

    run(*pip, "install", "--no-compile", wheel, "pyopencl", "numba", timeout=600)
    assert run(python, "-c", COUNT_PLATFORMS, **bare).stdout == "1\n"
    assert "is right" in run(python, "-c", BESIDE_NUMBA, ROOT / "examples/demo.py", **bare).stdout
    libraries = list(tmp_path.glob("env/lib/*/site-packages/clpy_runtime/_generated/*"))
    # None had to be made after the wheel. The extra one is the built-in library's IR.
    assert len(libraries) == len(generated.SOURCES) + 1
    assert ready_library.file_name() in {each.name for each in libraries}
    clinfo = run(clpy, "run", "clinfo", cwd=tmp_path)
    diagnosis = run(clpy, "info", **bare).stdout
    assert diagnosis.count("builds and runs") == 2
    if "no shared libpython" in diagnosis:
        assert "libpython can't be loaded" in clinfo.stderr
    else:
        assert "clpy-runtime" in clinfo.stdout and "<getWGsizes" not in clinfo.stdout
        # Without `site`, the Python of these tests has PyOpenCL and lacks our package.
        its_packages = f"PYTHONPATH={sysconfig.get_path('platlib')}"
        demo = ("env", its_packages, sys.executable, "-S", ROOT / "examples/demo.py")
        assert "is right" in run(clpy, "run", *demo, cwd=tmp_path).stdout

    run(clpy, "uninstall", **bare)
    assert run(python, "-c", COUNT_PLATFORMS, **bare).stdout == "0\n"
    run(clpy, "install", **bare)
    assert run(clpy, "run", python, "-c", COUNT_PLATFORMS, **bare).stdout == "1\n"
    assert run(python, "-c", COUNT_PLATFORMS, **bare).stdout == "1\n"

    (libraries,) = tmp_path.glob("env/lib/*/site-packages/pyopencl/.libs")
    (libraries / "rival.icd").write_text("librival.so\n")
    traced = {**NOTHING_SET, "OCL_ICD_DEBUG": 7}
    assert "librival" in run(python, "-c", COUNT_PLATFORMS, cwd=tmp_path, env=traced).stderr
    alone = run(clpy, "run", python, "-c", COUNT_PLATFORMS, cwd=tmp_path, env=traced)
    assert alone.stdout == "1\n" and "librival" not in alone.stderr

    run(*pip, "uninstall", "--yes", "clpy-runtime")
    process = run(python, "-c", COUNT_PLATFORMS, **bare)
    assert (process.stdout, process.stderr) == ("0\n", "")

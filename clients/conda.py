"""A conda-forge environment, with conda's own Python, PyOpenCL and loader."""

import shutil

from clients.workshop import ROOT

PACKAGES = ("python=3.13", "pip", "pyopencl", "mako")
# Only what a user installs may lead the loader to the platform, and Python to the package.
NOTHING_SET = dict.fromkeys(["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "PYTHONPATH"])


def job(workshop, name):
    """Run the demo after `pip install` alone, and the PyOpenCL job after `clpy install`."""
    prefix = workshop.conda_environment("conda", *PACKAGES)
    python, clpy = prefix / "bin/python", prefix / "bin/clpy"
    # pip builds in the folder that it is given, and that must not be the checkout.
    source = workshop.folder / "conda-source"
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(ROOT / "clpy_runtime", source / "clpy_runtime")
    for file in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)

    for command in [
        (python, "-m", "pip", "install", source),
        (python, ROOT / "examples/demo.py"),
        (clpy, "uninstall"),
        (clpy, "install"),
        (clpy, "info"),
        (python, ROOT / "clients/jobs/pyopencl_algorithms.py"),
    ]:
        passed, summary = workshop.run(name, *command, variables=NOTHING_SET)
        if not passed:
            break
    return passed, summary

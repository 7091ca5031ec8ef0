"""Run real clients and outside test suites on this platform."""

import argparse
import functools
import os
import subprocess
import sys
import time
from pathlib import Path

from clients import conda, differences, gromacs, suites, sycl
from clients.workshop import Workshop
from conformance.harness.platforms import OURS, platform_environment

JOBS = Path(__file__).with_name("jobs")
PYOPENCL = f"pyopencl=={suites.PYOPENCL_VERSION}"


def python_job(module, packages, variables, workshop, name):
    if packages:
        workshop.install(*packages)
    python = workshop.python if packages else sys.executable
    return workshop.run(name, python, "-m", f"clients.jobs.{module}", variables=variables)


def c_job(library, workshop, name):
    executable = workshop.folder / name
    libraries = [f"-l{library}", "-lOpenCL", "-lm"]
    subprocess.run(["cc", "-O1", JOBS / f"{name}.c", "-o", executable, *libraries], check=True)
    return workshop.run(name, executable)


def java_job(workshop, name):
    """The paths are those of Debian's liblwjgl-java."""
    library = ["-cp", "/usr/share/java/lwjgl.jar", "-Djava.library.path=/usr/lib/jni"]
    return workshop.run(name, "java", *library, JOBS / "Lwjgl.java")


def suite(outcomes_of, workshop, name):
    return suites.verdict(name, outcomes_of(workshop))


def _python(module, *packages, **variables):
    return functools.partial(python_job, module, packages, variables)


RUNS = {
    "pyopencl": _python("pyopencl_algorithms", PYOPENCL, "mako"),
    "tinygrad": _python("tinygrad_training", "tinygrad==0.14.0", DEV="CL"),
    "loopy": _python("loopy_transforms", PYOPENCL, "loopy==2025.2", "islpy==2025.2.5"),
    "opencv": _python(
        "opencv_umat", "opencv-python-headless==5.1.0.95", OPENCV_OPENCL_DEVICE=":CPU:"
    ),
    "clblast": functools.partial(c_job, "clblast"),
    "clfft": functools.partial(c_job, "clFFT"),
    "ffmpeg": _python("ffmpeg_filters"),
    "java": java_job,
    "conda": conda.job,
    "dpctl": functools.partial(sycl.job, "dpctl_kernels"),
    "dpnp": functools.partial(sycl.job, "dpnp_arrays"),
    "gromacs": gromacs.job,
    "pyopencl-tests": functools.partial(suite, suites.pyopencl_tests),
    "piglit": functools.partial(suite, suites.piglit),
}
QUICK = ("pyopencl", "opencv", "clblast", "clfft", "java")


def attempt(workshop, name, is_verifying):
    log = workshop.log(name)
    log.unlink(missing_ok=True)
    try:
        passed, summary = RUNS[name](workshop, name)
    except (OSError, subprocess.CalledProcessError) as error:
        return False, f"it can't be set up (see docs/conformance.md): {error}"
    if is_verifying:
        is_clean, findings = differences.verdict(name, log.read_text(errors="replace"))
        passed, summary = passed and is_clean, f"{summary}\n    {findings}"
    return passed, summary if passed else f"{summary}\n    The log is {log}"


def main():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(prog="python -m clients", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(RUNS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help=f"only {', '.join(QUICK)}")
    parser.add_argument(
        "--verify", action="store_true", help="run under CLPY_VERIFY=1, and fail on a difference"
    )
    parser.add_argument(
        "--folder",
        type=Path,
        default=cache / "clpy-clients",
        help="where packages, downloads and logs go (default: %(default)s)",
    )
    options = parser.parse_args()
    if unknown := set(options.names) - RUNS.keys():
        parser.error(f"unknown names: {', '.join(sorted(unknown))}")

    all_passed = True
    with platform_environment(OURS) as environment:
        verifying = {"CLPY_VERIFY": "1"} if options.verify else {}
        workshop = Workshop(options.folder.resolve(), environment | verifying)
        for name in options.names or (QUICK if options.quick else RUNS):
            print(f"{name:<15}", end="", flush=True)
            start = time.monotonic()
            passed, summary = attempt(workshop, name, options.verify)
            print(f"{'ok' if passed else 'FAILED':<7}{time.monotonic() - start:5.0f} s  {summary}")
            all_passed &= passed
    return not all_passed


if __name__ == "__main__":
    sys.exit(main())

"""Show the device and its registrations, build and run a kernel, and diagnose what is wrong.

The exit status is 1 if the kernel fails, a dependency is unusable or a registration is broken.
"""

import argparse
import ctypes
import os
import re
import sys
import textwrap
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from clpy_runtime import __version__
from clpy_runtime._cli import _trials
from clpy_runtime._cli.install import as_root
from clpy_runtime._toolchain.system import vendors
from clpy_runtime.icd import DEPENDENCIES, registration, settings


class Place(NamedTuple):
    title: str
    folder: Path
    install: str  # the command that registers the platform there


class Problem(NamedTuple):
    text: str
    remedy: str | None
    is_fault: bool = True  # False for a missing part that some users don't need


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> int:
    print(f"clpy {__version__}, on Python {sys.version.split()[0]} at {sys.executable}\n")
    # Each of these prints its part of the report as it goes.
    problems = [*_device(), *_dependencies(), *_registrations(), *_kernels(), *_missing_parts()]
    for problem in problems:
        print(f"\n{problem.text}")
        if problem.remedy:
            print(f"  To mend it: {problem.remedy}")
    if not problems:
        print("\nNo problems found.")
    return int(any(problem.is_fault for problem in problems))


def _row(title: str, value: object) -> None:
    print(f"{title:<18} {value}", flush=True)


def _failure(what: str, outcome: _trials.Outcome, remedy: str | None = None) -> Problem:
    return Problem(f"{what}:\n{textwrap.indent(outcome.text, '    ')}", remedy)


def _device() -> Iterator[Problem]:
    outcome = _trials.attempt(_trials.describe_device)
    if not outcome.has_passed:
        yield _failure("The platform can't start", outcome)
        return
    for line in outcome.text.splitlines():
        _row(*line.partition("\t")[::2])


def _dependencies() -> Iterator[Problem]:
    print("\nDependencies")
    for name, (oldest, too_new) in DEPENDENCIES.items():
        outcome = _trials.attempt(_trials.version_of, name)
        _row(f"  {name}", outcome.text if outcome.has_passed else "unusable")
        wanted = f">={oldest},<{too_new}" if too_new else f">={oldest}"
        install = [sys.executable, "-m", "pip", "install", f"{name}{wanted}"]
        if not outcome.has_passed:
            remedy = vendors.command_line([*install, "--force-reinstall"])
            yield _failure(f"{name} can't be imported", outcome, remedy)
        elif not _is_between(outcome.text, oldest, too_new):
            text = f"{name} is version {outcome.text}, and clpy-runtime needs {wanted}."
            yield Problem(text, vendors.command_line(install))


def _is_between(version: str, oldest: str, too_new: str | None) -> bool:
    def numbers(text: str) -> list[int]:
        return [int(digits) for digits in re.findall(r"\d+", text)]

    return numbers(oldest) <= numbers(version) and not (
        too_new and numbers(version) >= numbers(too_new)
    )


def _registrations() -> Iterator[Problem]:
    print("\nRegistration")
    for place in _places():
        library = registration.registered_library(place.folder)
        fault = library and _fault_of(library)
        state = "broken" if fault else "registered" if library else "not registered"
        hint = "" if library else f"; to register: {place.install}"
        _row(f"  {place.title}", f"{state} in {place.folder}{hint}")
        if fault:
            yield Problem(f"The registration in {place.folder} {fault}.", place.install)


def _places() -> Iterator[Place]:
    yield Place("PyOpenCL", registration.pyopencl_folder(), "clpy install")
    if folder := registration.conda_folder():
        yield Place("conda", folder, "clpy install")
    yield Place("System", registration.SYSTEM_FOLDER, as_root("install"))
    for chosen in vendors.selected_folders():
        install = vendors.command_line(["clpy", "install", "--dir", chosen])
        yield Place(vendors.VARIABLE, Path(chosen), install)


def _fault_of(library: Path) -> str | None:
    if not library.exists():
        return f"names {library}, which has been moved or removed"
    needed = settings.settings_of(library.read_bytes())
    gone = [path for path in needed if os.path.isabs(path) and not os.path.exists(path)]
    return f"needs {gone[0]}, which has been moved or removed" if gone else None


def _kernels() -> Iterator[Problem]:
    print("\nA test kernel")
    outcome = _trials.attempt(_trials.run_through_api)
    _row("  Python API", outcome.text if outcome.has_passed else "fails")
    if not outcome.has_passed:
        yield _failure("A test kernel fails", outcome)
    elif not ((spec := find_spec("pyopencl")) and spec.origin):
        text = "PyOpenCL is not installed in this environment."
        yield Problem(text, "pip install pyopencl", is_fault=False)
    else:
        yield from _kernel_through_pyopencl()


def _kernel_through_pyopencl() -> Iterator[Problem]:
    outcome = _trials.attempt(_trials.run_through_pyopencl)
    _row("  PyOpenCL", outcome.text if outcome.has_passed else "fails")
    if not outcome.has_passed:
        yield _failure("A test kernel fails through PyOpenCL", outcome)
    elif outcome.text == _trials.NOT_LISTED:
        text, remedy = "PyOpenCL does not list the platform", "clpy install"
        has_own_loader = any(registration.pyopencl_folder().glob(vendors.PRIVATE_LOADERS))
        if reason := vendors.why_variable_is_ignored():
            text += f", because {reason}"
            remedy = f"use an ordinary prompt, or {as_root('install')}"
        elif os.environ.get("OCL_ICD_VENDORS"):
            text += ", because OCL_ICD_VENDORS sends its loader elsewhere"
            remedy = "unset that variable, or use `clpy run -- COMMAND`"
        elif not has_own_loader and not registration.conda_folder():
            text += ", because it uses the system's loader"
            remedy = as_root("install")
        yield Problem(f"{text}.", remedy, is_fault=False)


def _missing_parts() -> Iterator[Problem]:
    if reason := vendors.why_variable_is_ignored():
        yield Problem(
            f"{reason}. Only the system's registration counts here.", None, is_fault=False
        )
    try:
        ctypes.CDLL(vendors.LOADER)
    except OSError:
        text = f"The system has no OpenCL loader ({vendors.LOADER}), which C and Go programs need."
        yield Problem(text, vendors.INSTALL_LOADER, is_fault=False)
    if not vendors.libpython():
        text = "This Python has no shared libpython, so only its own programs can use the platform."
        yield Problem(text, vendors.INSTALL_LIBPYTHON, is_fault=False)

"""Show the device, where it is registered and the cache, and diagnose what is wrong.

The exit status is 1 if a registration is broken.
"""

import argparse
import ctypes
import os
import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from clpy_runtime import __version__, api
from clpy_runtime._cli.install import as_root
from clpy_runtime.core import cache
from clpy_runtime.icd import registration, settings


class Place(NamedTuple):
    title: str
    folder: Path
    install: str  # the command that registers the platform there


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> int:
    (device,) = api.clGetDeviceIDs()
    threads = api.clGetDeviceInfo(device, api.CL_DEVICE_MAX_COMPUTE_UNITS)
    entries = cache.entries()
    megabytes = sum(entry.size for entry in entries) / 2**20
    print(f"clpy {__version__}, on Python {sys.version.split()[0]} at {sys.executable}\n")
    _row("Platform", api.clGetPlatformInfo(None, api.CL_PLATFORM_VERSION))
    _row("Device", api.clGetDeviceInfo(device, api.CL_DEVICE_NAME))
    _row("Threads", threads)
    _row("Cache", f"{cache.directory()} ({len(entries)} entries, {megabytes:.1f} MB)")

    print("\nRegistration")
    faults = []
    for place in _places():
        library = registration.registered_library(place.folder)
        fault = library and _fault_of(library)
        state = "broken" if fault else "registered" if library else "not registered"
        hint = "" if library else f"; to register: {place.install}"
        _row(f"  {place.title}", f"{state} in {place.folder}{hint}")
        if fault:
            faults.append((f"The registration in {place.folder} {fault}.", place.install))

    problems = [*faults, *_missing_parts()]
    for problem, remedy in problems:
        print(f"\n{problem}\n  To mend it: {remedy}")
    if not problems:
        print("\nNo problems found.")
    return 1 if faults else 0


def _row(title: str, value: object) -> None:
    print(f"{title:<19}{value}")


def _places() -> Iterator[Place]:
    yield Place("PyOpenCL", registration.pyopencl_folder(), "clpy install")
    yield Place("System", registration.SYSTEM_FOLDER, as_root("install"))
    if os.path.isdir(chosen := os.environ.get("OCL_ICD_VENDORS", "")):
        yield Place("OCL_ICD_VENDORS", Path(chosen), f"clpy install --dir {shlex.quote(chosen)}")


def _fault_of(library: Path) -> str | None:
    if not library.exists():
        return f"names {library}, which has been moved or removed"
    needed = settings.settings_of(library.read_bytes())
    gone = [path for path in needed if os.path.isabs(path) and not os.path.exists(path)]
    return f"needs {gone[0]}, which has been moved or removed" if gone else None


def _missing_parts() -> Iterator[tuple[str, str]]:
    """Some users need none of these, so they don't count as failures."""
    spec = find_spec("pyopencl")
    if not (spec and spec.origin):
        yield "PyOpenCL is not installed in this environment.", "pip install pyopencl"
    elif not any(registration.pyopencl_folder().glob("libOpenCL*")):
        yield "This PyOpenCL uses the system's loader, not one of its own.", as_root("install")
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        yield (
            "The system has no OpenCL loader (libOpenCL.so.1), which C and Go programs need.",
            "sudo apt install ocl-icd-libopencl1",
        )
    if not settings.libpython():
        yield (
            "This Python has no shared libpython, so only Python programs can use the platform.",
            f"sudo apt install libpython3.{sys.version_info.minor}, "
            "or use a Python that was built with --enable-shared",
        )

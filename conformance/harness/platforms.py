"""Turn a `--platform` argument into the environment of a process that uses that platform."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

OURS = "clpy"
NAME_VARIABLE = "CONFORMANCE_PLATFORM"
_CLPY = [sys.executable, "-m", "clpy_runtime._cli"]


@contextlib.contextmanager
def platform_environment(platform):
    """`platform` is a vendors folder, or part of the name of an installed platform.

    Ours needs no installing. Caches start empty, so that every kernel is really compiled.
    """
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        environment = os.environ | {"XDG_CACHE_HOME": scratch, NAME_VARIABLE: platform}
        if platform == OURS:
            vendors = f"{scratch}/vendors"
            subprocess.run([*_CLPY, "install", "--dir", vendors], check=True, capture_output=True)
            environment["OCL_ICD_VENDORS"] = vendors
            if sys.platform == "win32":
                environment["OCL_ICD_FILENAMES"] = f"{vendors}/clpy.dll"
        elif os.sep in platform:
            environment |= {"OCL_ICD_VENDORS": str(Path(platform).resolve()), NAME_VARIABLE: ""}
        yield environment


def describe(platform):
    """The name and version of `platform`, asked for in a process of their own."""
    with platform_environment(platform) as environment:
        command = [sys.executable, "-m", "conformance.harness.device"]
        root = Path(__file__).parents[2]
        process = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if process.returncode:
        raise LookupError(f"{platform}: {process.stderr.strip().rpartition(chr(10))[2]}")
    return json.loads(process.stdout)

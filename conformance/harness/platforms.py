"""Turn a `--platform` argument into the environment of a process that uses that platform."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

OURS = "clpy"
NAME_VARIABLE = "CONFORMANCE_PLATFORM"
_CLPY = [sys.executable, "-c", "import sys, clpy_runtime._cli as cli; sys.exit(cli.main())"]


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
        elif os.sep in platform:
            environment |= {"OCL_ICD_VENDORS": str(Path(platform).resolve()), NAME_VARIABLE: ""}
        yield environment

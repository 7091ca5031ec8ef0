"""Where OpenCL loaders look for platforms, and what a registration needs of the system."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Sequence

LIBRARY = "libclpy.so"
LOADER = "libOpenCL.so.1"
PRIVATE_LOADERS = "libOpenCL*"  # It matches the copy that PyOpenCL's wheel brings.
SYSTEM_FOLDER = "/etc/OpenCL/vendors"
CONDA_FOLDER = "etc/OpenCL/vendors"  # It is relative to the environment.
LOADERS_FOLDER = "$ORIGIN"  # In the name of a library, it stands for the folder of the loader.
VARIABLE = "OCL_ICD_VENDORS"

INSTALL_LOADER = "sudo apt install ocl-icd-libopencl1"
INSTALL_LIBPYTHON = (
    f"sudo apt install libpython3.{sys.version_info.minor}, "
    "or use a Python that was built with --enable-shared"
)


def libpython_name() -> str:
    return f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"


def libpython() -> str | None:
    """The shared library of this interpreter. Some builds of Python have none."""
    names = (libpython_name(), libpython_name().removesuffix(".1.0"))
    folders = (f"{sys.base_prefix}/lib", sysconfig.get_config_var("LIBDIR"))
    paths = (f"{folder}/{name}" for folder in folders for name in names)
    return next(filter(os.path.exists, paths), None)


def selection(folder: str) -> str:
    """The value of VARIABLE that leads a loader to the registration in a folder."""
    return os.path.join(folder, "")


def selected_folders() -> list[str]:
    return list(filter(os.path.isdir, [os.environ.get(VARIABLE, "")]))


def why_variable_is_ignored() -> str | None:
    return None


def site_files() -> dict[str, bytes]:
    """PyOpenCL's loader reads its folder without being told."""
    return {}


def tell_system(*, is_registered: bool) -> None:
    """The system's loader reads SYSTEM_FOLDER without being told."""


def command_line(words: Sequence[str], *, as_administrator: bool = False) -> str:
    """What a user would type."""
    return shlex.join(["sudo", *words] if as_administrator else words)


def assignment(variable: str, value: str) -> str:
    """What a user would type to set an environment variable."""
    return f"export {variable}={shlex.quote(value)}"

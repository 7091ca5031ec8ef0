"""Tell ICD loaders where we are. A loader reads each `*.icd` file in a vendors folder, and opens
the library that it names."""

import os
import sysconfig
from collections.abc import MutableMapping
from importlib.util import find_spec
from pathlib import Path

from clpy_runtime._toolchain.generated import write_atomically
from clpy_runtime.icd.settings import configured_library

ICD_FILE = "clpy.icd"
LIBRARY = "libclpy.so"
SYSTEM_FOLDER = Path("/etc/OpenCL/vendors")


def pyopencl_folder() -> Path:
    """The extra vendors folder that the loader in PyOpenCL's wheel reads, or will when it comes."""
    spec = find_spec("pyopencl")
    if spec and spec.origin:
        return Path(spec.origin).parent / ".libs"
    return Path(sysconfig.get_path("platlib"), "pyopencl", ".libs")


def register(folder: Path) -> None:
    library = folder.absolute() / LIBRARY
    _write_if_changed(library, configured_library())
    _write_if_changed(folder / ICD_FILE, os.fsencode(library) + b"\n")


def select_alone(folder: Path, environment: MutableMapping[str, str]) -> None:
    """Register in an empty folder, and make loaders read only that."""
    register(folder)
    # Every loader takes a folder. PyOpenCL's then reads its own too, unless it is given a file.
    has_rivals = any(path.name != ICD_FILE for path in pyopencl_folder().glob("*.icd"))
    environment["OCL_ICD_VENDORS"] = f"{folder}/{ICD_FILE if has_rivals else ''}"
    environment.pop("OCL_ICD_FILENAMES", None)


def _write_if_changed(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        write_atomically(str(path), data)


def unregister(folder: Path) -> bool:
    """False if there was nothing to remove."""
    was_registered = (folder / ICD_FILE).exists()
    for name in (ICD_FILE, LIBRARY):
        (folder / name).unlink(missing_ok=True)
    return was_registered


def registered_library(folder: Path) -> Path | None:
    try:
        text = os.fsdecode((folder / ICD_FILE).read_bytes()).strip()
    except OSError:
        return None
    return Path(os.path.normpath(text.replace("$ORIGIN", str(folder))))

"""Tell ICD loaders where we are. A loader reads each `*.icd` file in a vendors folder, and opens
the library that it names."""

import os
import sys
import sysconfig
from collections.abc import MutableMapping
from importlib.util import find_spec
from pathlib import Path

from clpy_runtime._toolchain.generated import write_atomically
from clpy_runtime._toolchain.system import vendors
from clpy_runtime.icd.settings import configured_library

ICD_FILE = "clpy.icd"
SYSTEM_FOLDER = Path(vendors.SYSTEM_FOLDER)
# A wheel can't know where it will be installed, so it tells conda's loader a relative path.
CONDA_ENTRY = f"{vendors.LOADERS_FOLDER}/../{vendors.CONDA_FOLDER}/{vendors.LIBRARY}"


def pyopencl_folder() -> Path:
    """The extra vendors folder that the loader in PyOpenCL's wheel reads, or will when it comes."""
    spec = find_spec("pyopencl")
    if spec and spec.origin:
        return Path(spec.origin).parent / ".libs"
    return Path(sysconfig.get_path("platlib"), "pyopencl", ".libs")


def conda_folder() -> Path | None:
    """The vendors folder of conda's loader, if this environment or its PyOpenCL is conda's."""
    prefix = next(
        filter(pyopencl_folder().is_relative_to, (sys.prefix, sys.base_prefix)), sys.prefix
    )
    return (
        Path(prefix, vendors.CONDA_FOLDER)
        if vendors.CONDA_FOLDER and Path(prefix, "conda-meta").is_dir()
        else None
    )


def environment_folders() -> list[Path]:
    """Where the loaders that belong to this environment look."""
    return [folder for folder in (pyopencl_folder(), conda_folder()) if folder]


def register(folder: Path) -> None:
    library = folder.absolute() / vendors.LIBRARY
    _write_if_changed(library, configured_library())
    _write_if_changed(folder / ICD_FILE, os.fsencode(library) + b"\n")
    for path, data in _site_files(folder).items():
        _write_if_changed(path, data)
    if folder == SYSTEM_FOLDER:
        vendors.tell_system(is_registered=True)


def select_alone(folder: Path, environment: MutableMapping[str, str]) -> None:
    """Register in an empty folder, and make loaders read only that."""
    register(folder)
    environment.pop("OCL_ICD_FILENAMES", None)
    environment[vendors.VARIABLE] = vendors.selection(str(folder))
    if any(path.name != ICD_FILE for path in pyopencl_folder().glob("*.icd")):
        # Every loader takes a folder, but PyOpenCL's then reads its own too, so we name a library.
        # Khronos's loader wants that in another variable. Some loaders read both, and would list
        # one library twice, while a second copy knows to stay silent.
        register(folder / "copy")
        environment["OCL_ICD_VENDORS"] = str(registered_library(folder))
        environment["OCL_ICD_FILENAMES"] = str(registered_library(folder / "copy"))


def _site_files(folder: Path) -> dict[Path, bytes]:
    files = vendors.site_files() if folder == pyopencl_folder() else {}
    return {folder.parent.parent / name: data for name, data in files.items()}


def _write_if_changed(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        write_atomically(str(path), data)


def unregister(folder: Path) -> bool:
    """False if there was nothing to remove."""
    was_registered = (folder / ICD_FILE).exists()
    if was_registered and folder == SYSTEM_FOLDER:
        vendors.tell_system(is_registered=False)
    for path in (folder / ICD_FILE, folder / vendors.LIBRARY, *_site_files(folder)):
        path.unlink(missing_ok=True)
    return was_registered


def registered_library(folder: Path) -> Path | None:
    try:
        text = os.fsdecode((folder / ICD_FILE).read_bytes()).strip()
    except OSError:
        return None
    if text == CONDA_ENTRY:
        return folder / vendors.LIBRARY
    return Path(os.path.normpath(text.replace(vendors.LOADERS_FOLDER, str(folder))))

"""Give the system's loader a shared library that exists only in memory."""

import contextlib
import os
import sys
from collections.abc import Iterator

from clpy_runtime._toolchain.system.windows import files

# A DLL names the Python that it calls.
SUFFIX = ".cp{}{}.dll".format(*sys.version_info[:2])
SUIT_EVERY_PYTHON = False
CAN_BE_DEBUGGED = False  # The linker drops debug information.
MOST_LISTED = 0  # Each would leave a file behind, so kernels are never given to the loader.


def kernel_file(library: bytes, name: str, folder: str) -> contextlib.AbstractContextManager[str]:
    return as_file(library)


def store(folder: str, name: str, data: bytes) -> str:
    raise OSError("no debugger reads kernels on Windows")


def line_at(library: bytes, address: int) -> tuple[str, int] | None:
    return None


@contextlib.contextmanager
def as_file(library: bytes) -> Iterator[str]:
    yield as_lasting_file(library)


def as_lasting_file(library: bytes) -> str:
    """A file in the user's own folder, named by its contents."""
    from hashlib import sha256

    path, name = (
        os.path.join(files.cache_home(), "clpy-libraries"),
        sha256(library).hexdigest()[:32],
    )
    with files.PrivateFolder(path, create=True) as folder:
        if f"{name}.dll" not in folder.names():
            temporary = os.urandom(8).hex()
            folder.append(temporary, library)
            with contextlib.suppress(PermissionError):  # Another process has loaded its copy.
                folder.rename(temporary, f"{name}.dll")
            folder.remove(temporary)
    return os.path.join(path, f"{name}.dll")

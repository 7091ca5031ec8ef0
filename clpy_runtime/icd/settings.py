"""What the boot library must know to start a private Python.

The settings are C strings in a fixed block of the library: libpython, the interpreter, the folder
that holds this package, and those that hold its dependencies. Filling them in needs no compiler.
"""

import os
import sys
from importlib.util import find_spec

from clpy_runtime._toolchain.generated import PACKAGE, library_path
from clpy_runtime._toolchain.system import vendors
from clpy_runtime.icd import DEPENDENCIES

MARK = b"\0clpy settings:\0"
BLANK_SETTINGS = MARK.ljust(16 << 10, b"\0")


def current_settings() -> list[str]:
    origins = (spec.origin for spec in map(find_spec, DEPENDENCIES) if spec and spec.origin)
    folders = (os.path.dirname(os.path.dirname(origin)) for origin in origins)
    return [
        vendors.libpython() or vendors.libpython_name(),  # The system may yet find it by name.
        sys.executable,
        os.path.dirname(PACKAGE),
        *dict.fromkeys(folders),
    ]


def configured_library() -> bytes:
    """The boot library, set to start this interpreter."""
    with open(library_path("boot"), "rb") as file:
        blank = file.read()
    settings = b"".join(os.fsencode(text) + b"\0" for text in current_settings())
    return blank.replace(BLANK_SETTINGS, (MARK + settings).ljust(len(BLANK_SETTINGS), b"\0"))


def settings_of(library: bytes) -> list[str]:
    block = library.partition(MARK)[2].partition(b"\0\0")[0]
    return [os.fsdecode(text) for text in block.split(b"\0") if text]

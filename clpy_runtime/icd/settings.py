"""What the boot library must know to start Python in a program that has none.

The settings are C strings in a fixed block of the library: libpython, the interpreter, the folder
that holds this package, and those that hold its dependencies. Filling them in needs no compiler.
"""

import os
import sys
import sysconfig
from importlib.util import find_spec

from clpy_runtime._toolchain.generated import PACKAGE, library_path
from clpy_runtime.icd import DEPENDENCIES

MARK = b"\0clpy settings:\0"
BLANK_SETTINGS = MARK.ljust(16 << 10, b"\0")


def libpython() -> str | None:
    """The shared library of this interpreter. Some builds of Python have none."""
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so"
    folders = (f"{sys.base_prefix}/lib", sysconfig.get_config_var("LIBDIR"))
    paths = (f"{folder}/{name}{suffix}" for folder in folders for suffix in (".1.0", ""))
    return next(filter(os.path.exists, paths), None)


def current_settings() -> list[str]:
    origins = (spec.origin for spec in map(find_spec, DEPENDENCIES) if spec and spec.origin)
    folders = (os.path.dirname(os.path.dirname(origin)) for origin in origins)
    missing = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"  # dlopen may yet find it
    return [
        libpython() or missing,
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

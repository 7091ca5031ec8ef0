"""The IR of the built-in library, ready-made. Reading it is five times as fast as compiling it.

One file holds every function as text, in SSA form. Like the native libraries, the file is named by
a hash of all that went into it. A wheel brings it, and a checkout makes it on first use.
"""

import contextlib
import functools
import os
import zlib

from clpy_runtime._toolchain import generated
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.frontends import opencl_c
from clpy_runtime.compiler.ir.nodes import Function
from clpy_runtime.compiler.language import library
from clpy_runtime.compiler.passes.scalar.promote import promote

_SOURCES = (
    *("analysis", "contract", "frontends/opencl_c", "ir", "language", "rewriting"),
    *("passes/scalar/promote.py", "ready_library.py"),
)
_HEADING = "\n;; "  # A function's name follows it.


@functools.cache
def library_function(name: str) -> Function | None:
    """The function that a call to `name` reaches. It is shared by all builds: don't change it."""
    if not name.startswith(library.PREFIX):
        return None
    if texts := _stored_texts():
        from clpy_runtime.compiler.ir.parser import parse_function  # Many programs never need it.

        return parse_function(texts[name]) if name in texts else None
    return _compiled(name) if library.defines(name) else None


def load_if_ready() -> None:
    """Do now what the first `library_function` would have to, short of making the file."""
    if os.path.exists(os.path.join(generated.FOLDER, file_name())):
        for name in list(_stored_texts())[:1]:
            library_function(name)


def _compiled(name: str) -> Function:
    unit = Unit("opencl-c", library.source(name).encode(), "", {}, {})
    return promote(opencl_c.translate(unit, library=True).module.functions[name])


def file_name() -> str:
    checksum = 0
    for source in _SOURCES:
        for path in _files(os.path.join(os.path.dirname(__file__), source)):
            with open(path, "rb", buffering=0) as file:
                checksum = zlib.crc32(file.readall(), checksum)
    return f"library-{checksum:08x}.ir"


def _files(path: str) -> list[str]:
    if path.endswith((".py", ".cl")):
        return [path]
    if path.endswith("__pycache__") or not os.path.isdir(path):
        return []
    return [each for name in sorted(os.listdir(path)) for each in _files(f"{path}/{name}")]


def generate() -> bytes:
    from clpy_runtime.compiler.ir.printer import format_function

    names = library.function_names()
    return "".join(
        f"{_HEADING}{name}\n{format_function(_compiled(name))}" for name in names
    ).encode()


def ensure_file() -> str:
    """The file's path. Raises OSError if there is none, and it can't be written."""
    path = os.path.join(generated.FOLDER, file_name())
    if not os.path.exists(path):
        os.makedirs(generated.FOLDER, exist_ok=True)
        if not os.access(generated.FOLDER, os.W_OK):  # Don't spend a second in vain.
            raise PermissionError(f"can't write to {generated.FOLDER}")
        generated.write_atomically(path, generate())
    return path


@functools.cache
def _stored_texts() -> dict[str, str]:
    """Empty in a read-only checkout, where each function is compiled when it is needed."""
    with contextlib.suppress(OSError), open(ensure_file(), encoding="utf-8") as file:
        sections = (each.partition("\n") for each in file.read().split(_HEADING)[1:])
        return {name: text for name, _, text in sections}
    return {}

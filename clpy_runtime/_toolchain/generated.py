"""Keep the native libraries that are generated from this package's own source.

They are treated as Python treats bytecode. Each is named by a hash of its source and made when it
is first needed. A wheel brings them ready-made. Using one that exists does not load LLVM.
"""

import _imp
import functools
import os
import sys

from clpy_runtime._toolchain.system import NAME, is_supported, libraries, machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
FOLDER = os.path.join(PACKAGE, "_generated")

# For each library: the module whose EXPORTS make it, then the rest of its source.
SOURCES = {
    "engine": ("engine/native/module.py", "engine/native", "engine/status.py"),
    "services": (f"_toolchain/system/{NAME}/extension.py",),
    "bridge": ("icd/native/bridge.py", "icd/native", "icd/signatures.py", "icd/kinds.py"),
    "boot": ("icd/native/boot.py", "icd/native", "icd/settings.py"),
}
# Every library is made by these too.
_TOOLS = (
    "_toolchain",
    "_toolchain/native",
    "_toolchain/system",
    f"_toolchain/system/{NAME}",
    f"_toolchain/system/{NAME}/native",
)


def require_supported_system() -> None:
    if not is_supported():
        import platform

        raise ImportError(
            "clpy-runtime needs 64-bit Linux on x86-64 or AArch64, or 64-bit Windows on x86-64, "
            f"and this is {platform.system()} on {platform.machine()}"
        )
    if "free-threading" in sys.version:
        raise ImportError("clpy-runtime needs a Python that has the GIL, not a free-threaded one")


def file_name(name: str) -> str:
    checksum = _checksum(SOURCES[name], _checksum(_TOOLS))
    return f"{name}-{machine.architecture()}-{checksum:08x}{libraries.SUFFIX}"


def source_files(sources: tuple[str, ...]) -> list[str]:
    """A source is a file, or a folder without its subfolders."""
    found = []
    for source in sources:
        path = f"{PACKAGE}/{source}"
        paths = [path] if path.endswith(".py") else [f"{path}/{each}" for each in os.listdir(path)]
        found += sorted(path for path in paths if path.endswith(".py"))
    return found


@functools.cache
def _checksum(sources: tuple[str, ...], checksum: int = 0) -> int:
    from zlib import crc32

    for path in source_files(sources):
        with open(path, "rb", buffering=0) as file:
            checksum = crc32(file.readall(), checksum)
    return checksum


def generate(name: str, target: str) -> bytes:
    """The library, for any processor of the architecture `target`."""
    import importlib

    from clpy_runtime._toolchain.llvm import Cpu, compile_ir
    from clpy_runtime._toolchain.native.translate import Target, translate
    from clpy_runtime._toolchain.system import linker

    module = SOURCES[name][0].removesuffix(".py").replace("/", ".")
    rules = Target(target, linker.FUNCTION_ATTRIBUTES, linker.IMPORTED_DATA)
    text = translate(importlib.import_module(f"clpy_runtime.{module}").EXPORTS, rules)
    return linker.shared_library(compile_ir(text, Cpu(target)), is_kernel=False)


@functools.cache
def library_path(name: str) -> str:
    require_supported_system()
    path = os.path.join(FOLDER, file_name(name))
    if not os.path.exists(path):
        library = generate(name, machine.architecture())
        try:
            write_atomically(path, library)
        except OSError:  # a read-only checkout
            return libraries.as_lasting_file(library)
    return path


def load_extension(name: str) -> "Any":
    return _load(name, library_path(name))


def load_copy_of_extension(name: str) -> "Any":
    """The copy shares no state with any that is already loaded."""
    with open(library_path(name), "rb") as file, libraries.as_file(file.read()) as path:
        return _load(name, path)


def _load(name: str, path: str) -> "Any":
    from importlib.machinery import ModuleSpec

    return _imp.create_dynamic(ModuleSpec(name, None, origin=path))


def write_atomically(path: str, data: bytes) -> None:
    """Readers see the old file or the new one, and those who have mapped the old one keep it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.remove(temporary)

"""Make a shared library of LLVM's object code, and map one without the system's loader."""

from clpy_runtime._toolchain.system.linux.linker import shared_library, triple
from clpy_runtime._toolchain.system.linux.mapped import MappedLibrary

__all__ = ["MappedLibrary", "shared_library", "triple"]

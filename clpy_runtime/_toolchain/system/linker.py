"""What LLVM's object code must look like on this system, and how it becomes a shared library."""

from clpy_runtime._toolchain.system.linux.linker import shared_library, triple

__all__ = ["shared_library", "triple"]

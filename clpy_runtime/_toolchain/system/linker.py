"""Make a shared library of LLVM's object code, and map one without the system's loader."""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.linker import *
    from clpy_runtime._toolchain.system.windows.mapped import *
else:
    from clpy_runtime._toolchain.system.linux.linker import *
    from clpy_runtime._toolchain.system.linux.mapped import *

__all__ = ["FUNCTION_ATTRIBUTES", "IMPORTED_DATA", "MappedLibrary", "shared_library", "triple"]

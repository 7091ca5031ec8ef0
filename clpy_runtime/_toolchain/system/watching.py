"""See what the host does to its own memory, without changing that memory or taking a signal."""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.watching import *
else:
    from clpy_runtime._toolchain.system.linux.watching import *

__all__ = ["Watchpoint", "read_memory"]

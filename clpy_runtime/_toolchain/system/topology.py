"""Which cores share a cache, or a node of memory."""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.topology import neighbourhoods
else:
    from clpy_runtime._toolchain.system.linux.topology import neighbourhoods

__all__ = ["neighbourhoods"]

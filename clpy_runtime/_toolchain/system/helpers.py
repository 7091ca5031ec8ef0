"""Helper processes: other Pythons that the host can't see, and that end when it does."""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.helpers import *
else:
    from clpy_runtime._toolchain.system.linux.helpers import *

__all__ = ["Channel", "connect_to_host", "preload", "start_helper"]

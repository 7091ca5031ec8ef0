"""The system's half of `_toolchain.services`, which is what others call."""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.services import *
else:
    from clpy_runtime._toolchain.system.linux.services import *

__all__ = ["Extension", "before_exit", "emulated_features", "fail_at_exit"]

"""Wait for another program as this system's shell would."""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.programs import *
else:
    from clpy_runtime._toolchain.system.linux.programs import *

__all__ = ["cause_of_death", "exit_status", "wait"]

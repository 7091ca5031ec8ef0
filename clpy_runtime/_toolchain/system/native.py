"""The system, as native Python sees it.

embedding   run a private Python inside another program
faults      run a function so that its crash is survived, or so that another thread can finish it
loading     open shared libraries, and find their symbols
memory      reserve and commit pages
process     hooks for fork and exit
threads     threads, semaphores, the clock and the floating-point mode
"""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.native import (
        embedding,
        faults,
        loading,
        memory,
        process,
        threads,
    )
else:
    from clpy_runtime._toolchain.system.linux.native import (
        embedding,
        faults,
        loading,
        memory,
        process,
        threads,
    )

__all__ = ["embedding", "faults", "loading", "memory", "process", "threads"]

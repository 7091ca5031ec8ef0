"""See what the host does to its own memory, without changing that memory or taking a signal."""

from clpy_runtime._toolchain.system.linux.watching import Watchpoint, read_memory

__all__ = ["Watchpoint", "read_memory"]

"""What needs native code of ours: threads with large stacks, the start of exit, and CPUID."""

from clpy_runtime._toolchain.system.linux.services import (
    allow_frames,
    before_exit,
    emulated_features,
    start_thread,
)

__all__ = ["allow_frames", "before_exit", "emulated_features", "start_thread"]

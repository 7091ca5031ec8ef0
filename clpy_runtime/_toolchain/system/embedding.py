"""What native Python needs of this system to run an interpreter inside another program."""

from clpy_runtime._toolchain.system.linux.embedding import (
    HOST,
    can_run,
    find_private_python,
    is_python_command,
    keeping_interrupt_action,
    library_at,
    load_error,
    load_private_python,
    never_unload,
    stack_bottom,
    symbol,
)

__all__ = [
    "HOST",
    "can_run",
    "find_private_python",
    "is_python_command",
    "keeping_interrupt_action",
    "library_at",
    "load_error",
    "load_private_python",
    "never_unload",
    "stack_bottom",
    "symbol",
]

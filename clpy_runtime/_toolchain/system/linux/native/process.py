"""Hooks for fork and exit."""

from clpy_runtime._toolchain.native.language import NULL
from clpy_runtime._toolchain.system.linux import libc


def on_fork(before: object, in_parent: object, in_child: object) -> None:
    libc.__register_atfork(before, in_parent, in_child, NULL)


def on_exit(function: object) -> None:
    """The function is called with one argument, which means nothing."""
    libc.__cxa_atexit(function, NULL, NULL)

"""Hooks for exit. Windows has no fork."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import NULL, call, word
from clpy_runtime._toolchain.system.windows import kernel32, ntdll, ucrt

_exit_hook = c.Cell()


def on_fork(before: object, in_parent: object, in_child: object) -> None:
    pass


def on_exit(function: object) -> None:
    """The function is called with one argument, which means nothing. A library may have only one.

    It runs if the host exits through one of the system's two C libraries. After that it is too
    late: the other threads have been killed, whatever locks they held.
    """
    _exit_hook.value = word(function)
    ucrt._crt_atexit(_run_exit_hook)
    if older_library := kernel32.GetModuleHandleA(b"msvcrt.dll"):
        call(kernel32.GetProcAddress(older_library, b"_onexit"), _run_exit_hook)


def is_ending() -> bool:
    """Whether this thread holds the loader lock, and is the only one left."""
    return ntdll.RtlDllShutdownInProgress() & 0xFF != 0


def _run_exit_hook() -> None:
    if not is_ending():
        call(_exit_hook.value, NULL)

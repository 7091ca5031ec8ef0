# mypy: disable-error-code="empty-body"
"""The parts of ntdll.dll that native code uses. The linker finds imports by these names."""

from clpy_runtime._toolchain.native.language import extern


@extern
def __chkstk() -> None:
    """LLVM calls it to touch each page of a large frame in turn."""


@extern
def RtlDllShutdownInProgress() -> int:
    """Its low byte says whether the process is ending, and this thread holds the loader lock."""

"""Reserve addresses, and put pages behind them."""

from clpy_runtime._toolchain.system.windows import kernel32


def reserve(address: int, size: int) -> int:
    """Inaccessible pages at `address`, or anywhere if that is 0. Returns 0 if there is no room."""
    return kernel32.VirtualAlloc(address, size, kernel32.MEM_RESERVE, kernel32.PAGE_NOACCESS)


def release(address: int, size: int) -> None:
    """Undo one whole `reserve`."""
    kernel32.VirtualFree(address, 0, kernel32.MEM_RELEASE)


def commit(address: int, size: int) -> bool:
    """Make reserved pages readable and writable. They hold zeros."""
    return kernel32.VirtualAlloc(address, size, kernel32.MEM_COMMIT, kernel32.PAGE_READWRITE) != 0


def discard(address: int, size: int) -> None:
    """Give back the memory behind committed pages. They stay usable, and their bytes are lost."""
    kernel32.VirtualAlloc(address, size, kernel32.MEM_RESET, kernel32.PAGE_READWRITE)


def prefer_huge_pages(address: int, size: int, wanted: bool) -> None:
    """Windows gives large pages only to accounts with a special privilege, so we don't ask."""

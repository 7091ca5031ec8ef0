"""Reserve addresses, and put pages behind them."""

from clpy_runtime._toolchain.system.linux import libc


def reserve(address: int, size: int) -> int:
    """Inaccessible pages at `address`, or anywhere if that is 0. Returns 0 if there is no room."""
    flags = libc.MAP_PRIVATE_ANONYMOUS | (libc.MAP_FIXED_NOREPLACE if address else 0)
    start = libc.mmap(address, size, libc.PROT_NONE, flags, -1, 0)
    return 0 if start == libc.MAP_FAILED else start


def release(address: int, size: int) -> None:
    """Undo one whole `reserve`."""
    libc.munmap(address, size)


def commit(address: int, size: int) -> bool:
    """Make reserved pages readable and writable. They hold zeros."""
    return not libc.mprotect(address, size, libc.PROT_READ_WRITE)


def discard(address: int, size: int) -> None:
    """Give back the memory behind committed pages. They stay usable, and their bytes are lost."""
    libc.madvise(address, size, libc.MADV_DONTNEED)


def prefer_huge_pages(address: int, size: int, wanted: bool) -> None:
    libc.madvise(address, size, libc.MADV_HUGEPAGE if wanted else libc.MADV_NOHUGEPAGE)

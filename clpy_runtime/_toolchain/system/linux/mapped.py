"""Load a kernel's library without the dynamic loader, at a cost that others don't add to.

It reads only what our own linker writes. A kernel has no data that changes, so the whole image is
made executable, and Linux joins neighbours that are alike into one of its limited mappings.
"""

import ctypes
import functools
import mmap
import struct
from typing import Any

from clpy_runtime._toolchain.system.linux import elf
from clpy_runtime._toolchain.system.linux.linker import KERNELS_NEED, SEGMENTS

_libc = ctypes.CDLL(None, use_errno=True)


class MappedLibrary:
    """It is unmapped when the last reference goes. Raises OSError.

    Here C's libraries have all that a kernel calls, so our own, at `services`, is not needed.
    """

    __slots__ = ("_exports", "_pages", "start")

    def __init__(self, library: bytes, services: str) -> None:
        segments = _records(library, elf.SEGMENT, elf.HEADER.size, SEGMENTS * elf.SEGMENT.size)
        size = max(start + size for _, _, start, _, _, _, size, _ in segments)
        pages = self._pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        pages.write(library)
        self.start = ctypes.addressof(ctypes.c_char.from_buffer(pages))

        (dynamic,) = (segment for segment in segments if segment[0] == elf.PT_DYNAMIC)
        tags = dict(_records(library, elf.DYNAMIC, dynamic[2], dynamic[5]))
        _, count = struct.unpack_from("<II", library, tags[elf.DT_HASH])
        self._exports: dict[bytes, int] = {}
        addresses = [self.start]  # Symbol 0 stands for the library itself.
        table = tags[elf.DT_SYMTAB] + elf.SYMBOL.size, (count - 1) * elf.SYMBOL.size
        for name_offset, _, _, section, offset, _ in _records(library, elf.SYMBOL, *table):
            name_offset += tags[elf.DT_STRTAB]
            name = library[name_offset : library.index(0, name_offset)]
            if section:
                self._exports[name] = self.start + offset
            addresses.append(self._exports[name] if section else _import(name.decode()))
        table = tags[elf.DT_RELA], tags[elf.DT_RELASZ]
        for place, _, symbol, addend in _records(library, elf.RELOCATION, *table):
            struct.pack_into("<q", pages, place, addresses[symbol] + addend)

        executable = mmap.PROT_READ | mmap.PROT_EXEC
        if _libc.mprotect(ctypes.c_void_p(self.start), ctypes.c_size_t(size), executable):
            raise OSError(ctypes.get_errno(), "can't make a kernel's code executable")

    def find(self, symbol: str) -> int:
        if symbol.encode() not in self._exports:
            raise OSError(f"undefined symbol: {symbol}")
        return self._exports[symbol.encode()]


def _records(image: bytes, layout: struct.Struct, start: int, size: int) -> list[Any]:
    return list(layout.iter_unpack(image[start : start + size]))


@functools.cache
def _import(name: str) -> int:
    for library in (None, *KERNELS_NEED):
        if function := getattr(ctypes.CDLL(library), name, None):
            return ctypes.cast(function, ctypes.c_void_p).value or 0
    raise OSError(f"undefined symbol: {name}")

"""Load a kernel's DLL from memory, since Windows loads only files, and can't delete those in use.

It reads only what our own linker writes. A kernel has no data that changes, so the whole image is
made executable.
"""

import ctypes
import functools
import struct
from collections.abc import Iterator

from clpy_runtime._toolchain.system.windows import coff, winapi

_RELEASE = 0x8000


class MappedLibrary:
    """It is unmapped when the last reference goes. Raises OSError.

    `services` is the path of our library that has `support`, the functions that Windows lacks.
    """

    __slots__ = ("_exports", "_functions", "start")
    _call = staticmethod(winapi.call)

    def __init__(self, library: bytes, services: str) -> None:
        self.start = self._functions = 0
        self.start = winapi.allocate(len(library))
        self._exports = dict(_exports(library))
        image = bytearray(library)
        for place in _fixups(library):
            (address,) = struct.unpack_from("<q", image, place)
            struct.pack_into("<q", image, place, address - coff.PREFERRED_BASE + self.start)
        for slot, provider, name in _imports(library):
            struct.pack_into("<q", image, slot, _import(name.decode(), services, provider.decode()))
        winapi.fill_with_code(self.start, bytes(image))
        table, size = _directory(library, coff.FUNCTIONS)
        if count := size // coff.FUNCTION.size:
            self._call(
                "RtlAddFunctionTable", self.start + table, count, self.start, result=ctypes.c_bool
            )
            self._functions = self.start + table

    def find(self, symbol: str) -> int:
        if symbol.encode() not in self._exports:
            raise OSError(f"undefined symbol: {symbol}")
        return self.start + self._exports[symbol.encode()]

    def __del__(self) -> None:
        if self._functions:
            self._call("RtlDeleteFunctionTable", self._functions, result=ctypes.c_bool)
        if self.start:
            self._call("VirtualFree", self.start, 0, _RELEASE)


def _directory(library: bytes, index: int) -> tuple[int, int]:
    return coff.DIRECTORY.unpack_from(library, coff.DIRECTORIES + index * coff.DIRECTORY.size)


def _exports(library: bytes) -> Iterator[tuple[bytes, int]]:
    table, _ = _directory(library, coff.EXPORTS)
    *_, count, addresses, names, _ = coff.EXPORT_TABLE.unpack_from(library, table)
    columns = (struct.unpack_from(f"<{count}I", library, column) for column in (names, addresses))
    for name, address in zip(*columns, strict=True):
        yield coff.string_at(library, name), address


def _fixups(library: bytes) -> Iterator[int]:
    block, size = _directory(library, coff.FIXUPS)
    end = block + size
    while block < end:
        page, size = coff.BASE_RELOCATIONS.unpack_from(library, block)
        entries = library[block + coff.BASE_RELOCATIONS.size : block + size]
        yield from (page + entry % coff.PAGE for entry in memoryview(entries).cast("H") if entry)
        block += size


def _imports(library: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    start, size = _directory(library, coff.IMPORTS)
    for *_, provider, slot in coff.IMPORT_TABLE.iter_unpack(library[start : start + size]):
        while slot and (entry := struct.unpack_from("<Q", library, slot)[0]):
            yield slot, coff.string_at(library, provider), coff.string_at(library, entry + 2)
            slot += 8


@functools.cache
def _import(name: str, *libraries: str) -> int:
    for library in libraries:
        try:
            return ctypes.cast(ctypes.CDLL(library)[name], ctypes.c_void_p).value or 0
        except AttributeError:
            continue
    raise OSError(f"undefined symbol: {name}")

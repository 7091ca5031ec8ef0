"""The parts of a library that only debuggers and profilers read: functions' names, and DWARF."""

from collections.abc import Iterator, Mapping

from clpy_runtime._toolchain.system.linux import elf
from clpy_runtime._toolchain.system.linux.relocations import BY_MACHINE

_TEXT = 1  # The library's one section of code has this number.


def symbol_table(
    source: elf.ObjectFile, addresses: Mapping[int, int], is_kernel: bool
) -> tuple[bytes, bytes]:
    """The table and its strings. `addresses` says where each of the object's sections has gone.

    Every kernel exports the same symbol, since its own name may be that of a function of C's. That
    name comes as the object's file name, and takes the symbol's place here. The other functions
    lose the suffixes that set their copies apart.
    """
    file = next((each.name for each in source.symbols if each.type == elf.STT_FILE), b"")
    table, strings = bytearray(elf.SYMBOL.size), bytearray(1)
    for symbol in source.symbols:
        if symbol.type == elf.STT_FUNC and symbol.section:
            name = file if is_kernel and symbol.is_global else symbol.name
            address = addresses[symbol.section] + symbol.offset
            table += elf.SYMBOL.pack(len(strings), elf.STT_FUNC, 0, _TEXT, address, symbol.size)
            strings += (name.partition(b".")[0] if is_kernel else name) + b"\0"
    return bytes(table), bytes(strings)


def debug_patches(
    source: elf.ObjectFile, addresses: Mapping[int, int]
) -> Iterator[tuple[int, int, bytes]]:
    """(section, offset, bytes) for the DWARF's addresses, and its offsets into itself."""
    for section, offset, kind, symbol, addend in source.debug_relocations:
        size = 8 if kind == BY_MACHINE[source.machine].absolute else 4
        value = addresses.get(symbol.section, 0) + symbol.offset + addend
        yield section, offset, value.to_bytes(size, "little")

"""The records of COFF objects and of DLLs, and a reader for the objects that LLVM emits."""

import struct
from typing import NamedTuple

FILE_HEADER = struct.Struct("<HHIIIHH")
OPTIONAL_HEADER = struct.Struct("<HBBIIIIIQIIHHHHHHIIIIHHQQQQII")
DIRECTORY = struct.Struct("<II")
SECTION = struct.Struct("<8sIIIIIIHHI")
SYMBOL = struct.Struct("<8sIhHBB")
RELOCATION = struct.Struct("<IIH")
EXPORT_TABLE = struct.Struct("<IIHHIIIIIII")
IMPORT_TABLE = struct.Struct("<IIIII")
BASE_RELOCATIONS = struct.Struct("<II")
FUNCTION = struct.Struct("<III")  # Its start, its end, and how to unwind it.

AMD64 = 0x8664
PAGE = 1 << 12
# Every DLL of ours has these at the same places.
PE_SIGNATURE = 64
DIRECTORIES = PE_SIGNATURE + 4 + FILE_HEADER.size + OPTIONAL_HEADER.size
PREFERRED_BASE = 0x1_8000_0000
DIRECTORY_COUNT = 16
EXPORTS, IMPORTS, FUNCTIONS, FIXUPS, IMPORT_SLOTS = 0, 1, 3, 5, 12
ADDR64, ADDR32NB, REL32, REL32_5 = 1, 3, 4, 9
FIXUP_64 = 10
CODE, INITIALISED, UNINITIALISED = 0x20, 0x40, 0x80
DISCARDABLE, EXECUTE, READ, WRITE = 1 << 25, 1 << 29, 1 << 30, 1 << 31
_FOR_THE_LINKER, _MANY_RELOCATIONS = 0x800, 1 << 24
_EXTERNAL = 2


class Section(NamedTuple):
    name: bytes
    flags: int
    alignment: int
    data: bytes


class Symbol(NamedTuple):
    name: bytes
    is_global: bool
    section: int  # 0 if another library defines it
    offset: int


class Relocation(NamedTuple):
    """Its addend is at the place itself."""

    section: int
    offset: int
    type: int
    symbol: Symbol


class ObjectFile(NamedTuple):
    sections: dict[int, Section]  # By number, those that the program needs in memory.
    symbols: list[Symbol]
    relocations: list[Relocation]


def read_object(image: bytes) -> ObjectFile:
    machine, section_count, _, table, count, _, _ = FILE_HEADER.unpack_from(image)
    if machine != AMD64:
        raise ValueError("not a COFF object for x86-64")
    symbols = _read_symbols(image, table, count)
    sections, relocations = {}, []
    headers = image[FILE_HEADER.size :][: section_count * SECTION.size]
    for number, header in enumerate(SECTION.iter_unpack(headers), 1):
        name, _, _, size, start, table, _, count, _, flags = header
        if flags & (DISCARDABLE | _FOR_THE_LINKER):
            continue
        data = bytes(size) if flags & UNINITIALISED else image[start : start + size]
        alignment = 1 << max((flags >> 20 & 0xF) - 1, 0)
        sections[number] = Section(name.rstrip(b"\0"), flags, alignment, data)
        if flags & _MANY_RELOCATIONS:  # The first one holds their number, and counts itself.
            count = RELOCATION.unpack_from(image, table)[0] - 1
            table += RELOCATION.size
        records = RELOCATION.iter_unpack(image[table : table + count * RELOCATION.size])
        relocations += [Relocation(number, at, kind, symbols[index]) for at, index, kind in records]
    return ObjectFile(sections, list(symbols.values()), relocations)


def _read_symbols(image: bytes, table: int, count: int) -> dict[int, Symbol]:
    symbols, index = {}, 0
    strings = table + count * SYMBOL.size
    while index < count:
        name, offset, section, _, kind, extra = SYMBOL.unpack_from(
            image, table + index * SYMBOL.size
        )
        if not any(name[:4]):
            name = string_at(image, strings + int.from_bytes(name[4:], "little"))
        symbols[index] = Symbol(name.rstrip(b"\0"), kind == _EXTERNAL, section, offset)
        index += 1 + extra
    return symbols


def string_at(image: bytes, offset: int) -> bytes:
    return image[offset : image.index(0, offset)]

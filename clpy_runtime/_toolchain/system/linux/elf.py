"""The records of a 64-bit little-endian ELF file, and a reader for the objects that LLVM emits."""

import struct
from typing import NamedTuple

HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SEGMENT = struct.Struct("<IIQQQQQQ")
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
RELOCATION = struct.Struct("<QIIq")
DYNAMIC = struct.Struct("<QQ")

IDENTIFICATION = b"\x7fELF\x02\x01\x01"
ET_DYN = 3
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA = 1, 2, 3, 4
SHT_DYNAMIC, SHT_NOBITS, SHT_DYNSYM = 6, 8, 11
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR = 1, 2, 4
PT_LOAD, PT_DYNAMIC, PT_GNU_STACK = 1, 2, 0x6474E551
PF_X, PF_W, PF_R = 1, 2, 4
DT_NULL, DT_NEEDED, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA = 0, 1, 4, 5, 6, 7
DT_RELASZ, DT_RELAENT, DT_STRSZ, DT_SYMENT = 8, 9, 10, 11
DT_SONAME, DT_RPATH, DT_SYMBOLIC, DT_RUNPATH = 14, 15, 16, 29
SHN_ABS, STV_HIDDEN = 0xFFF1, 2
STB_WEAK, STT_FUNC, STT_FILE = 2, 2, 4


class Section(NamedTuple):
    name: bytes
    type: int
    flags: int
    alignment: int
    size: int
    data: bytes


class Symbol(NamedTuple):
    name: bytes
    info: int  # its binding and its type
    section: int  # 0 if another library defines it
    offset: int
    size: int

    @property
    def is_global(self) -> bool:
        return self.info >> 4 != 0

    @property
    def type(self) -> int:
        return self.info & 0xF


class Relocation(NamedTuple):
    section: int
    offset: int
    type: int
    symbol: Symbol
    addend: int


class ObjectFile(NamedTuple):
    machine: int
    sections: dict[int, Section]  # by number; only those that the program needs in memory
    symbols: list[Symbol]
    relocations: list[Relocation]
    debug_sections: dict[int, Section]
    debug_relocations: list[Relocation]


def read_object(image: bytes) -> ObjectFile:
    if not image.startswith(IDENTIFICATION):
        raise ValueError("not a 64-bit little-endian ELF object")
    _, _, machine, _, _, _, table, *_, count, names_index = HEADER.unpack_from(image)
    headers = list(SECTION.iter_unpack(image[table : table + count * SECTION.size]))

    def string(section: int, offset: int) -> bytes:
        start = headers[section][4] + offset
        return image[start : image.index(0, start)]

    sections, debug_sections, symbols, tables = {}, {}, [], []
    for index, (name, kind, flags, _, offset, size, link, info, alignment, _) in enumerate(headers):
        data = b"" if kind == SHT_NOBITS else image[offset : offset + size]
        if kind == SHT_SYMTAB:
            symbols = [
                Symbol(string(link, name), info, section, value, size)
                for name, info, _, section, value, size in SYMBOL.iter_unpack(data)
            ]
        elif kind == SHT_RELA:
            tables.append((info, data))
        elif (title := string(names_index, name)).startswith(b".debug_"):
            debug_sections[index] = Section(title, kind, flags, 1, size, data)
        elif flags & SHF_ALLOC and title != b".eh_frame":
            sections[index] = Section(title, kind, flags, max(alignment, 1), size, data)

    def relocations(patched: dict[int, Section]) -> list[Relocation]:
        return [
            Relocation(section, offset, kind, symbols[symbol], addend)
            for section, data in tables
            if section in patched
            for offset, kind, symbol, addend in RELOCATION.iter_unpack(data)
        ]

    for_debuggers = debug_sections, relocations(debug_sections)
    return ObjectFile(machine, sections, symbols, relocations(sections), *for_debuggers)

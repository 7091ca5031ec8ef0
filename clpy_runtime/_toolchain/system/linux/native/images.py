"""Read, copy and change the file of a shared library, with no Python to help."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import (
    NULL,
    WORD,
    Array,
    Struct,
    i32,
    inline,
    sizeof,
    word,
)
from clpy_runtime._toolchain.system.linux import elf, libc

MAGIC = int.from_bytes(elf.IDENTIFICATION[:4], "little")


class Header(Struct):
    magic: i32
    unused: Array[int] = inline(3)
    segment_table: int
    section_table: int
    flags: i32
    segment_sizes: i32
    segment_count: i32  # It is the lower half.
    section_counts: i32  # How many there are, then the number of the one that holds their names.


class Segment(Struct):
    type_and_flags: int
    offset: int
    addresses: Array[int] = inline(2)
    file_size: int
    rest: Array[int] = inline(2)


class Section(Struct):
    name: i32
    type: i32
    flags: int
    address: int
    offset: int
    size: int
    link: i32
    rest: Array[int] = inline(2)


class Symbol(Struct):
    name: i32
    traits: i32  # A byte for its type, a byte for its visibility, and two for its section.
    address: int
    size: int


class Tag(Struct):
    kind: int
    value: int


class Image(Struct):
    """A library's file, mapped as data."""

    start: Header
    size: int
    symbols: int
    symbol_count: int
    strings: int
    tags: int


def section(header: Header, number: int) -> Section:
    return Section(header + header.section_table + number * sizeof(Section))


def section_count(header: Header) -> int:
    return header.section_counts & 0xFFFF


def symbol_at(image: Image, number: int) -> Symbol:
    return Symbol(image.symbols + number * sizeof(Symbol))


def find_tag(image: Image, kind: int) -> Tag:
    tag = Tag(image.tags)
    while tag.kind != kind:
        if tag.kind == elf.DT_NULL:
            return Tag(NULL)
        tag = Tag(tag + sizeof(Tag))
    return tag


def map_image(image: Image, file: int, protection: int) -> bool:
    """False if the file is not a whole shared library."""
    image.size = libc.lseek(file, 0, libc.SEEK_END)
    header = Header(libc.mmap(NULL, image.size, protection, libc.MAP_SHARED, file, 0))
    if header == libc.MAP_FAILED:
        return False
    image.start = header
    if header.magic != MAGIC or section(header, section_count(header)) > header + image.size:
        return False
    for number in range(section_count(header)):
        each = section(header, number)
        if each.type == elf.SHT_DYNAMIC:
            image.tags = header + each.offset
        if each.type == elf.SHT_DYNSYM:
            image.symbols = header + each.offset
            image.symbol_count = each.size // sizeof(Symbol)
            image.strings = header + section(header, each.link).offset
    return image.tags != 0 and image.symbols != 0


def read_image(image: Image, path: int) -> bool:
    file = libc.open64(path, libc.O_CLOEXEC)
    is_mapped = map_image(image, file, libc.PROT_READ)
    libc.close(file)
    return is_mapped


def unmap(image: Image) -> None:
    if image.start:
        libc.munmap(image.start, image.size)


def end_of_segments(header: Header) -> int:
    end = 0
    for number in range(header.segment_count & 0xFFFF):
        segment = Segment(header + header.segment_table + number * sizeof(Segment))
        end = max(end, segment.offset + segment.file_size)
    return end


def write_stripped(file: int, header: Header) -> bool:
    """Debugging information is often five sixths of libpython, so the copy goes without it."""
    table = Section(c.calloc(section_count(header), sizeof(Section)))
    if not table:
        return False
    end = end_of_segments(header)
    for number in range(section_count(header)):
        each = section(header, number)
        if each.flags & elf.SHF_ALLOC:
            c.memmove(table + number * sizeof(Section), each, sizeof(Section))
    names_number = header.section_counts >> 16
    names = Section(table + names_number * sizeof(Section))
    c.memmove(names, section(header, names_number), sizeof(Section))
    is_written = put(file, header, end, 0) and put(file, header + names.offset, names.size, end)
    names.offset = end

    moved = Header()
    c.memmove(moved, header, sizeof(Header))
    moved.section_table = (end + names.size + WORD) & -WORD
    table_size = section_count(header) * sizeof(Section)
    is_written = is_written and put(file, table, table_size, moved.section_table)
    c.free(table)
    return is_written and put(file, moved, sizeof(Header), 0)


def put(file: int, data: int, size: int, offset: int) -> bool:
    return libc.pwrite(file, data, size, offset) == size


def needed_name(image: Image, number: int) -> int:
    """The name of a symbol that the library takes from another, or an empty string."""
    symbol = symbol_at(image, number)
    return word(b"") if symbol.traits >> 16 else image.strings + symbol.name


def bind(symbol: Symbol, address: int) -> None:
    """The dynamic loader does not search for a hidden symbol, and does not move an absolute one."""
    symbol.address = address
    symbol.traits = symbol.traits & 0xFF | elf.STV_HIDDEN << 8 | elf.SHN_ABS << 16

"""Make a shared library of one object file, so that no C toolchain is needed.

The library has two segments. The first is read-only and executable: the tables that the dynamic
loader reads, then the code and its constants. The second is writable: the offset table, which has a
slot for the address of each symbol from another library, then the data. A call into another library
goes to a stub, which jumps through the slot. The loader fills every slot when it opens the library.

Between the two segments lie the sections that only debuggers and profilers read.
"""

import struct
from collections.abc import Sequence

from clpy_runtime._toolchain.system.linux import elf, symbols
from clpy_runtime._toolchain.system.linux.relocations import BY_MACHINE

# A large frame must touch each of its pages, so as not to jump the stack's fence.
FUNCTION_ATTRIBUTES = '"probe-stack"="inline-asm"'
IMPORTED_DATA = ""

KERNELS_NEED = ("libc.so.6", "libm.so.6", "libgcc_s.so.1")
_NATIVE_PYTHON_NEEDS = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0")
SEGMENTS = 4
_FIXED_SECTIONS = 5  # The null section, .text, .dynsym, .dynstr and .dynamic.
_WORD = 8


def triple(architecture: str) -> str:
    return f"{architecture}-unknown-linux-gnu"


def shared_library(object_code: bytes, *, is_kernel: bool = True) -> bytes:
    """Export the object's global symbols. The rest are sought in C's libraries and the process."""
    needed = KERNELS_NEED if is_kernel else _NATIVE_PYTHON_NEEDS
    return _Linker(elf.read_object(object_code), needed, is_kernel).link()


class _Linker:
    """An address in the library is also its offset in the file."""

    def __init__(self, source: elf.ObjectFile, needed: Sequence[str], is_kernel: bool) -> None:
        self.source = source
        self.is_kernel = is_kernel
        self.target = BY_MACHINE[source.machine]
        self.public = [symbol for symbol in source.symbols if symbol.is_global]
        self.imports = [symbol for symbol in self.public if not symbol.section]
        self.needed = [name.encode() for name in needed] if self.imports else []
        self.image = bytearray(elf.HEADER.size + SEGMENTS * elf.SEGMENT.size)
        self.section_addresses: dict[int, int] = {}
        self.left_to_loader = bytearray()

    def link(self) -> bytes:
        source, target = self.source, self.target
        slotted = dict.fromkeys(
            self.imports + [r.symbol for r in source.relocations if r.type in target.through_table]
        )
        pointers = len(slotted) + sum(r.type == target.absolute for r in source.relocations)

        self.add_strings()
        hash_table = self.add_hash_table()
        self.symbol_table = self.add(bytes(elf.SYMBOL.size * (len(self.public) + 1)))
        loader_table = self.add(bytes(elf.RELOCATION.size * pointers))
        self.stubs = {symbol: self.add(target.stub, 4) for symbol in self.imports}
        code_start = min(self.stubs.values(), default=len(self.image))
        self.add_sections(writable=False)
        code_end = len(self.image)
        section_table = self.add_sections_for_tools()

        data_start = self.add(b"", target.page_size)
        self.add_dynamic_section(hash_table, loader_table, pointers)
        dynamic_end = len(self.image)
        self.slots = {symbol: self.add(bytes(_WORD)) for symbol in slotted}
        data_end = self.add_sections(writable=True)

        self.relocate()
        self.write(loader_table, self.left_to_loader)
        for section, offset, data in symbols.debug_patches(source, self.section_addresses):
            self.write(self.debug_starts[section] + offset, data)
        self.write_symbols()
        self.write_section_table(
            section_table, range(code_start, code_end), range(data_start, dynamic_end)
        )
        readable, writable = elf.PF_R | elf.PF_X, elf.PF_R | elf.PF_W
        self.write_headers(
            section_table,
            self.segment(elf.PT_LOAD, readable, 0, code_end, code_end),
            self.segment(elf.PT_LOAD, writable, data_start, len(self.image), data_end),
            self.segment(elf.PT_DYNAMIC, writable, data_start, dynamic_end, dynamic_end),
            self.segment(elf.PT_GNU_STACK, writable, 0, 0, 0),
        )
        return bytes(self.image)

    def add(self, data: bytes, alignment: int = _WORD) -> int:
        self.image += bytes(-len(self.image) % alignment)
        self.image += data
        return len(self.image) - len(data)

    def write(self, address: int, data: bytes | bytearray) -> None:
        self.image[address : address + len(data)] = data

    def add_strings(self) -> None:
        self.strings: dict[bytes, int] = {}
        text = bytearray(1)
        names = [symbol.name for symbol in self.public]
        titles = [b".text", b".dynsym", b".dynstr", b".dynamic", b".symtab", b".strtab"]
        titles += [section.name for section in self.source.debug_sections.values()]
        for string in (*names, *self.needed, *titles):
            self.strings[string] = len(text)
            text += string + b"\0"
        self.string_table, self.string_table_size = self.add(bytes(text)), len(text)

    def add_hash_table(self) -> int:
        """With a single bucket, whose chain holds every symbol, no name needs hashing."""
        count = len(self.public)
        return self.add(struct.pack(f"<{count + 4}I", 1, count + 1, count, 0, *range(count)))

    def add_sections(self, writable: bool) -> int:
        """Return where they end. Those that hold only zeros come last, and aren't in the file."""
        chosen = {
            index: section
            for index, section in self.source.sections.items()
            if bool(section.flags & elf.SHF_WRITE) == writable
        }
        for index, section in chosen.items():
            if section.type != elf.SHT_NOBITS:
                self.section_addresses[index] = self.add(section.data, section.alignment)
        end = len(self.image)
        for index, section in chosen.items():
            if section.type == elf.SHT_NOBITS:
                self.section_addresses[index] = end + -end % section.alignment
                end = self.section_addresses[index] + section.size
        return end

    def add_sections_for_tools(self) -> int:
        """Return where the section table is. Its first rows are left to `write_section_table`."""

        def add(name: bytes, kind: int, data: bytes, *rest: int) -> int:
            start = self.add(data)
            rows.append(elf.SECTION.pack(self.strings[name], kind, 0, 0, start, len(data), *rest))
            return start

        rows = [bytes(elf.SECTION.size)] * _FIXED_SECTIONS
        table, names = symbols.symbol_table(self.source, self.section_addresses, self.is_kernel)
        count = len(table) // elf.SYMBOL.size
        add(b".symtab", elf.SHT_SYMTAB, table, len(rows) + 1, count, _WORD, elf.SYMBOL.size)
        add(b".strtab", elf.SHT_STRTAB, names, 0, 0, 1, 0)
        self.debug_starts = {
            index: add(section.name, elf.SHT_PROGBITS, section.data, 0, 0, 1, 0)
            for index, section in self.source.debug_sections.items()
        }
        self.section_count = len(rows)
        return self.add(b"".join(rows))

    def add_dynamic_section(self, hash_table: int, loader_table: int, pointers: int) -> None:
        for tag, value in (
            *((elf.DT_NEEDED, self.strings[name]) for name in self.needed),
            (elf.DT_HASH, hash_table),
            (elf.DT_STRTAB, self.string_table),
            (elf.DT_STRSZ, self.string_table_size),
            (elf.DT_SYMTAB, self.symbol_table),
            (elf.DT_SYMENT, elf.SYMBOL.size),
            (elf.DT_RELA, loader_table),
            (elf.DT_RELASZ, pointers * elf.RELOCATION.size),
            (elf.DT_RELAENT, elf.RELOCATION.size),
            (elf.DT_NULL, 0),
        ):
            self.add(elf.DYNAMIC.pack(tag, value))

    def address(self, symbol: elf.Symbol) -> int:
        if not symbol.section:
            return self.stubs[symbol]
        return self.section_addresses[symbol.section] + symbol.offset

    def relocate(self) -> None:
        target = self.target
        for symbol, slot in self.slots.items():
            self.leave_to_loader(slot, symbol, 0)
        for symbol, stub in self.stubs.items():
            for offset, kind, addend in target.stub_patches:
                target.patches[kind](self.image, stub + offset, self.slots[symbol] + addend)
        for section, offset, kind, symbol, addend in self.source.relocations:
            place = self.section_addresses[section] + offset
            if kind == target.absolute:
                self.leave_to_loader(place, symbol, addend)
            elif kind in target.through_table:
                target.patches[kind](self.image, place, self.slots[symbol] + addend)
            elif kind in target.patches:
                target.patches[kind](self.image, place, self.address(symbol) + addend)
            else:
                raise ValueError(f"relocation type {kind} against {symbol.name!r} is unsupported")

    def leave_to_loader(self, place: int, symbol: elf.Symbol, addend: int) -> None:
        if symbol.section:
            request = (self.target.relative, 0, self.address(symbol) + addend)
        else:
            request = (self.target.absolute, self.public.index(symbol) + 1, addend)
        self.left_to_loader += elf.RELOCATION.pack(place, *request)

    def write_symbols(self) -> None:
        for number, symbol in enumerate(self.public, 1):
            section, address = (1, self.address(symbol)) if symbol.section else (0, 0)
            info, size = symbol.info, symbol.size
            if self.is_kernel and section:  # Tools then prefer the name that .symtab gives it.
                info, size = elf.STB_WEAK << 4 | symbol.type, 0
            record = (self.strings[symbol.name], info, 0, section, address, size)
            self.write(self.symbol_table + number * elf.SYMBOL.size, elf.SYMBOL.pack(*record))

    def write_section_table(self, address: int, code: range, dynamic: range) -> None:
        """The loader ignores it, but debuggers and profilers find names through it."""

        def section(name: bytes, kind: int, flags: int, start: int, size: int, *rest: int) -> bytes:
            flags |= elf.SHF_ALLOC
            return elf.SECTION.pack(self.strings[name], kind, flags, start, start, size, *rest)

        text = (code.start, len(code), 0, 0, 1, 0)
        tags = (dynamic.start, len(dynamic), 3, 0, _WORD, elf.DYNAMIC.size)
        symbols_size = (len(self.public) + 1) * elf.SYMBOL.size
        symbols = (self.symbol_table, symbols_size, 3, 1, _WORD, elf.SYMBOL.size)
        strings = (self.string_table, self.string_table_size, 0, 0, 1, 0)
        self.write(
            address + elf.SECTION.size,
            section(b".text", elf.SHT_PROGBITS, elf.SHF_EXECINSTR, *text)
            + section(b".dynsym", elf.SHT_DYNSYM, 0, *symbols)
            + section(b".dynstr", elf.SHT_STRTAB, 0, *strings)
            + section(b".dynamic", elf.SHT_DYNAMIC, elf.SHF_WRITE, *tags),
        )

    def segment(self, kind: int, flags: int, start: int, file_end: int, end: int) -> bytes:
        alignment = self.target.page_size if kind == elf.PT_LOAD else _WORD
        sizes = (file_end - start, end - start)
        return elf.SEGMENT.pack(kind, flags, start, start, start, *sizes, alignment)

    def write_headers(self, section_table: int, *segments: bytes) -> None:
        identity = (elf.IDENTIFICATION, elf.ET_DYN, self.source.machine, 1)
        places = (0, elf.HEADER.size, section_table)  # entry point, segment table, section table
        sizes = (elf.HEADER.size, elf.SEGMENT.size, len(segments), elf.SECTION.size)
        header = elf.HEADER.pack(*identity, *places, 0, *sizes, self.section_count, 3)
        self.write(0, header + b"".join(segments))

"""Make a DLL of one COFF object, so that no C toolchain is needed.

The DLL has four sections: code, constants (with the unwind data and the exports), data (with the
imports), and the list of addresses that the loader must fix if it moves the DLL. A call into
another library goes to a stub, which jumps through a slot that the loader fills. There is no entry
point, so none of our code ever runs under the loader lock.
"""

import itertools
import struct
import sys
from collections import defaultdict

from clpy_runtime._toolchain.system.windows import coff, kernel32, ntdll

# Windows needs unwind data for every function. LLVM probes a large frame there without being asked.
FUNCTION_ATTRIBUTES = "uwtable"
IMPORTED_DATA = "dllimport"

_SLOT_PREFIX = b"__imp_"
_STUB = bytes.fromhex("ff25 00000000 cccc")  # jmp *slot(%rip)
_WORD = 8
_IS_LARGE_ADDRESS_DLL = 0x2022
_MOVABLE_WITHOUT_EXECUTABLE_DATA = 0x160
_PE32_PLUS, _CONSOLE = 0x20B, 3


def triple(architecture: str) -> str:
    return f"{architecture}-pc-windows-msvc"


def shared_library(object_code: bytes, *, is_kernel: bool = True) -> bytes:
    """Export the object's global functions. A kernel's library is for `MappedLibrary` to load."""
    return _Linker(coff.read_object(object_code)).link()


def _provider(name: bytes) -> bytes:
    """A DLL must say which library each import is in."""
    if name.lstrip(b"_").startswith(b"Py"):
        return b"python%d%d.dll" % sys.version_info[:2]
    if hasattr(kernel32, name.decode()):
        return b"kernel32.dll"
    return b"ntdll.dll" if hasattr(ntdll, name.decode()) else b"ucrtbase.dll"


class _Linker:
    """An address in the library is also its offset in the file."""

    def __init__(self, source: coff.ObjectFile) -> None:
        self.source = source
        self.image = bytearray(coff.PAGE)
        self.section_addresses: dict[int, int] = {}
        self.section_headers: list[bytes] = []
        self.directories: dict[int, tuple[int, int]] = {}
        self.slots: dict[bytes, int] = {}
        missing = (each.symbol.name for each in source.relocations if not each.symbol.section)
        self.imports = sorted({name.removeprefix(_SLOT_PREFIX) for name in missing})

    def link(self) -> bytes:
        start = len(self.image)
        self.add_sections(coff.EXECUTE | coff.READ)
        self.stubs = {name: self.add(_STUB) for name in self.imports}
        start = self.end_section(b".text", start, coff.CODE | coff.EXECUTE)
        self.add_sections(coff.READ)
        self.add_exports()
        start = self.end_section(b".rdata", start, coff.INITIALISED)
        self.add_imports()
        self.add_sections(coff.READ | coff.WRITE)
        start = self.end_section(b".data", start, coff.INITIALISED | coff.WRITE)
        self.add_fixups(self.relocate())
        self.end_section(b".reloc", start, coff.INITIALISED | coff.DISCARDABLE)
        self.sort_functions()
        self.write_headers()
        return bytes(self.image)

    def add(self, data: bytes, alignment: int = _WORD) -> int:
        self.image += bytes(-len(self.image) % alignment)
        self.image += data
        return len(self.image) - len(data)

    def add_numbers(self, code: str, numbers: list[int]) -> int:
        return self.add(struct.pack(f"<{len(numbers)}{code}", *numbers))

    def end_directory(self, index: int, start: int) -> None:
        self.directories[index] = start, len(self.image) - start

    def end_section(self, name: bytes, start: int, flags: int) -> int:
        size, end = len(self.image) - start, self.add(b"", coff.PAGE)
        header = (name, size, start, end - start, start, 0, 0, 0, 0, flags | coff.READ)
        self.section_headers.append(coff.SECTION.pack(*header))
        return end

    def add_sections(self, access: int) -> None:
        """The tables of functions come first, since the loader takes them as one."""
        start = len(self.image)
        sections = sorted(self.source.sections.items(), key=lambda item: item[1].name != b".pdata")
        for number, section in sections:
            if section.flags & (coff.EXECUTE | coff.READ | coff.WRITE) == access:
                self.section_addresses[number] = self.add(section.data, section.alignment)
                if section.name == b".pdata":
                    self.end_directory(coff.FUNCTIONS, start)

    def add_exports(self) -> None:
        """The loader searches the names by halves, so they are sorted."""
        sections = self.source.sections
        defined = (each for each in self.source.symbols if each.is_global and each.section > 0)
        public = sorted(each for each in defined if sections[each.section].flags & coff.CODE)
        table = self.add(bytes(coff.EXPORT_TABLE.size))
        own_name = self.add(b"clpy.dll\0")
        addresses = self.add_numbers("I", [self.address(symbol) for symbol in public])
        names = self.add_numbers("I", [self.add(symbol.name + b"\0") for symbol in public])
        ordinals = self.add_numbers("H", list(range(len(public))))
        fields = (own_name, 1, len(public), len(public), addresses, names, ordinals)
        coff.EXPORT_TABLE.pack_into(self.image, table, 0, 0, 0, 0, *fields)
        self.end_directory(coff.EXPORTS, table)

    def add_imports(self) -> None:
        """Each library has two like lists of names. The loader overwrites one with addresses."""
        names = defaultdict(list)
        for name in self.imports:
            names[_provider(name)].append(name)
        entries = {name: self.add(bytes(2) + name + b"\0") for name in self.imports}
        lists = {library: [*map(entries.__getitem__, names[library]), 0] for library in names}
        start = self.add(b"")
        slots = {library: self.add_numbers("Q", lists[library]) for library in names}
        if slots:
            self.end_directory(coff.IMPORT_SLOTS, start)
        tables = b""
        for library, first in slots.items():
            self.slots.update(zip(names[library], itertools.count(first, _WORD)))
            lookup = self.add_numbers("Q", lists[library])
            tables += coff.IMPORT_TABLE.pack(lookup, 0, 0, self.add(library + b"\0"), first)
        self.end_directory(coff.IMPORTS, self.add(tables + bytes(coff.IMPORT_TABLE.size)))

    def address(self, symbol: coff.Symbol) -> int:
        if symbol.section:
            return self.section_addresses[symbol.section] + symbol.offset
        if symbol.name.startswith(_SLOT_PREFIX):
            return self.slots[symbol.name.removeprefix(_SLOT_PREFIX)]
        return self.stubs[symbol.name]

    def increase(self, layout: str, place: int, amount: int) -> None:
        (addend,) = struct.unpack_from(layout, self.image, place)
        struct.pack_into(layout, self.image, place, addend + amount)

    def relocate(self) -> list[int]:
        """Returns the places that hold absolute addresses."""
        absolute = []
        for name, stub in self.stubs.items():
            self.increase("<i", stub + 2, self.slots[name] - (stub + 6))
        for section, offset, kind, symbol in self.source.relocations:
            place, target = self.section_addresses[section] + offset, self.address(symbol)
            if kind == coff.ADDR64:
                self.increase("<q", place, coff.PREFERRED_BASE + target)
                absolute.append(place)
            elif kind == coff.ADDR32NB:
                self.increase("<i", place, target)
            elif coff.REL32 <= kind <= coff.REL32_5:  # It counts from the instruction's end.
                self.increase("<i", place, target - (place + 4 + kind - coff.REL32))
            else:
                raise ValueError(f"relocation type {kind} against {symbol.name!r} is unsupported")
        return absolute

    def add_fixups(self, places: list[int]) -> None:
        """There is a block for each page. An entry of 0 does nothing, and pads a block."""
        start = len(self.image)
        pages = defaultdict(list, {} if places else {coff.PAGE: [0]})
        for place in sorted(places):
            pages[place & -coff.PAGE].append(coff.FIXUP_64 << 12 | place % coff.PAGE)
        for page, entries in pages.items():
            entries += [0] * (len(entries) % 2)
            head = coff.BASE_RELOCATIONS.pack(page, coff.BASE_RELOCATIONS.size + 2 * len(entries))
            self.add(head + struct.pack(f"<{len(entries)}H", *entries), 4)
        self.end_directory(coff.FIXUPS, start)

    def sort_functions(self) -> None:
        start, size = self.directories.get(coff.FUNCTIONS, (0, 0))
        functions = sorted(coff.FUNCTION.iter_unpack(self.image[start : start + size]))
        self.image[start : start + size] = b"".join(
            itertools.starmap(coff.FUNCTION.pack, functions)
        )

    def write_headers(self) -> None:
        code_size = coff.SECTION.unpack(self.section_headers[0])[3]
        contents = (code_size, len(self.image) - coff.PAGE - code_size, 0, 0, coff.PAGE)
        layout = (coff.PREFERRED_BASE, coff.PAGE, coff.PAGE)
        versions = (6, 0, 0, 0, 6, 0, 0)  # Of the system, this image, and the subsystem.
        sizes = (len(self.image), coff.PAGE, 0)
        kind = (_CONSOLE, _MOVABLE_WITHOUT_EXECUTABLE_DATA)
        stack_and_heap = (0, 0, 0, 0)  # Only a program's count.
        optional = coff.OPTIONAL_HEADER.pack(
            *(_PE32_PLUS, 14, 0, *contents, *layout, *versions, *sizes, *kind),
            *(*stack_and_heap, 0, coff.DIRECTORY_COUNT),
        )
        for index in range(coff.DIRECTORY_COUNT):
            optional += coff.DIRECTORY.pack(*self.directories.get(index, (0, 0)))
        file = (
            coff.AMD64,
            len(self.section_headers),
            0,
            0,
            0,
            len(optional),
            _IS_LARGE_ADDRESS_DLL,
        )
        dos = b"MZ".ljust(coff.PE_SIGNATURE - 4, b"\0") + struct.pack("<I", coff.PE_SIGNATURE)
        pieces = [dos, b"PE\0\0", coff.FILE_HEADER.pack(*file), optional, *self.section_headers]
        self.image[: coff.PAGE] = b"".join(pieces).ljust(coff.PAGE, b"\0")

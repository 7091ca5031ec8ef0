# mypy: disable-error-code="empty-body"
"""Native code that loads a libpython of our own, which the rest of the process can't see.

A library that is loaded in the usual way is shared: a host that later starts a Python would get our
interpreter, or a mixture of two versions. So we load copies, changed in memory as follows.

    libpython    It prefers its own symbols to the process's, and exports none to the process.
                 Its `dlopen` is `open_for_python`.
    extensions   Each Python symbol that one needs is set to its address in that copy.

Both still share the C library with the host, so `malloc`, threads and `fork` stay the host's.
"""

from clpy_runtime._toolchain.native.language import (
    NULL,
    WORD,
    Array,
    Struct,
    extern,
    i32,
    inline,
    sizeof,
    word,
)
from clpy_runtime._toolchain.system.linux import elf, libc

# Each copy of the boot library finds the one private Python by this name.
NAME = b"libclpy-python"
NAME_SIZE = len(NAME) + 1
ORIGIN = b"$ORIGIN"
ORIGIN_LENGTH = len(ORIGIN)
PATH_SIZE = 4096

DT_SONAME, DT_RPATH, DT_SYMBOLIC, DT_RUNPATH = 14, 15, 16, 29
SHN_ABS, STV_HIDDEN = 0xFFF1, 2
O_CLOEXEC, O_PATH, MFD_CLOEXEC, SEEK_END = 0o2000000, 0o10000000, 1, 2
PROT_READ, MAP_SHARED = 1, 1
RTLD_LAZY = 1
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


class Path(Struct):
    text: Array[int] = inline(PATH_SIZE // WORD)


class Loads(Struct):
    python: int
    count: int


loads = Loads()


# fmt: off
@extern
def open64(path: object, flags: int, *mode: int) -> i32: ...
@extern
def close(file: int) -> i32: ...
@extern
def lseek(file: int, offset: int, whence: int) -> int: ...
@extern
def pwrite(file: int, data: int, size: int, offset: int) -> int: ...
@extern
def memfd_create(name: bytes, flags: int) -> i32: ...
@extern
def readlink(path: bytes, target: Path, size: int) -> int: ...
@extern
def strncmp(left: int, right: bytes, size: int) -> i32: ...
@extern
def strcspn(text: int, stops: bytes) -> int: ...
@extern
def strrchr(text: int, character: int) -> int: ...
# fmt: on

SLASH = ord("/")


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
    image.size = lseek(file, 0, SEEK_END)
    header = Header(libc.mmap(NULL, image.size, protection, MAP_SHARED, file, 0))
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
    file = open64(path, O_CLOEXEC)
    is_mapped = map_image(image, file, PROT_READ)
    close(file)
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
    table = Section(libc.calloc(section_count(header), sizeof(Section)))
    if not table:
        return False
    end = end_of_segments(header)
    for number in range(section_count(header)):
        each = section(header, number)
        if each.flags & elf.SHF_ALLOC:
            libc.memmove(table + number * sizeof(Section), each, sizeof(Section))
    names_number = header.section_counts >> 16
    names = Section(table + names_number * sizeof(Section))
    libc.memmove(names, section(header, names_number), sizeof(Section))
    is_written = put(file, header, end, 0) and put(file, header + names.offset, names.size, end)
    names.offset = end

    moved = Header()
    libc.memmove(moved, header, sizeof(Header))
    moved.section_table = (end + names.size + WORD) & -WORD
    table_size = section_count(header) * sizeof(Section)
    is_written = is_written and put(file, table, table_size, moved.section_table)
    libc.free(table)
    return is_written and put(file, moved, sizeof(Header), 0)


def put(file: int, data: int, size: int, offset: int) -> bool:
    return pwrite(file, data, size, offset) == size


def needed_name(image: Image, number: int) -> int:
    """The name of a symbol that the library takes from another, or an empty string."""
    symbol = symbol_at(image, number)
    return word(b"") if symbol.traits >> 16 else image.strings + symbol.name


def is_pythons(name: int) -> bool:
    return not strncmp(name, b"Py", 2) or not strncmp(name, b"_Py", 3)


def needs_python(image: Image) -> bool:
    for number in range(image.symbol_count):  # noqa: SIM110 (native code has no generators)
        if is_pythons(needed_name(image, number)):
            return True
    return False


def bind(symbol: Symbol, address: int) -> None:
    """The dynamic loader does not search for a hidden symbol, and does not move an absolute one."""
    symbol.address = address
    symbol.traits = symbol.traits & 0xFF | STV_HIDDEN << 8 | SHN_ABS << 16


def adapt_extension(image: Image) -> None:
    for number in range(image.symbol_count):
        name = needed_name(image, number)
        if is_pythons(name) and (address := libc.dlsym(loads.python, name)):
            bind(symbol_at(image, number), address)


def adapt_libpython(image: Image) -> None:
    find_tag(image, elf.DT_SYMENT).kind = DT_SYMBOLIC  # Every library has it, and none needs it.
    if name := find_tag(image, DT_SONAME):
        libc.memmove(image.strings + name.value, word(NAME), NAME_SIZE)
    for number in range(image.symbol_count):
        if not libc.strcmp(needed_name(image, number), b"dlopen"):
            bind(symbol_at(image, number), word(open_for_python))


def load_neighbours(image: Image, path: int) -> None:
    """Load what the library finds by `$ORIGIN`, since its copy is in another folder."""
    search = find_tag(image, DT_RUNPATH) or find_tag(image, DT_RPATH)
    tag = Tag(image.tags)
    while search and tag.kind != elf.DT_NULL:
        if tag.kind == elf.DT_NEEDED:
            load_neighbour(image.strings + tag.value, image.strings + search.value, path)
        tag = Tag(tag + sizeof(Tag))


def load_neighbour(name: int, folders: int, path: int) -> None:
    found = Path()
    end = folders + libc.strlen(folders)
    is_loaded = libc.dlopen(name, RTLD_LAZY | libc.RTLD_NOLOAD)
    while folders < end and not is_loaded:
        length = strcspn(folders, b":")
        if not strncmp(folders, ORIGIN, ORIGIN_LENGTH):
            libc.snprintf(found, PATH_SIZE, b"%.*s", strrchr(path, SLASH) - path, path)
            append(found, length - ORIGIN_LENGTH, folders + ORIGIN_LENGTH)
            append(found, 1, word(b"/"))
            append(found, PATH_SIZE, name)
            is_loaded = libc.dlopen(found, libc.RTLD_NOW)
        folders += length + 1


def append(path: Path, most: int, text: int) -> None:
    used = libc.strlen(path)
    libc.snprintf(path + used, PATH_SIZE - used, b"%.*s", most, text)


def open_in_memory(file: int) -> int:
    """The path is spelt as `libraries.as_file` explains, with one slash more to set it apart."""
    thread = Path()
    path = Path()
    readlink(b"/proc/thread-self", thread, PATH_SIZE - 1)
    libc.snprintf(path, PATH_SIZE, b"/proc/%s/fd", thread)
    folder = open64(path, O_PATH | O_CLOEXEC)
    end = path + libc.strlen(path)
    end += libc.snprintf(end, 16, b"/%d//", folder)
    loads.count += 1
    serial = loads.count
    while serial:
        end += libc.snprintf(end, 16, b".//" if serial & 1 else b"./")
        serial >>= 1
    libc.snprintf(end, 16, b"%d", file)
    library = libc.dlopen(path, libc.RTLD_NOW)
    close(folder)
    return library


def load_copy(original: Image, path: int) -> int:
    load_neighbours(original, path)
    file = memfd_create(NAME, MFD_CLOEXEC)
    copy = Image()
    library = 0
    if write_stripped(file, original.start) and map_image(copy, file, libc.PROT_READ_WRITE):
        if loads.python:
            adapt_extension(copy)
        else:
            adapt_libpython(copy)
        library = open_in_memory(file)
    unmap(copy)
    close(file)
    return library


def open_for_python(path: int, flags: i32) -> int:
    """A Python that has `ctypes` built in also opens plain libraries this way."""
    image = Image()
    is_extension = path and strrchr(path, SLASH) and read_image(image, path) and needs_python(image)
    library = load_copy(image, path) if is_extension else libc.dlopen(path, flags)
    unmap(image)
    return library


def load(libpython: int) -> int:
    """Load a private copy, and return its handle. On failure `dlerror` may say why."""
    image = Image()
    if strrchr(libpython, SLASH) and read_image(image, libpython):
        loads.python = load_copy(image, libpython)
    elif found := libc.dlopen(libpython, RTLD_LAZY):  # This searches for it, or explains.
        info = libc.SymbolInfo()
        libc.dladdr(libc.dlsym(found, b"Py_IsInitialized"), info)
        if read_image(image, info.library_path):
            loads.python = load_copy(image, info.library_path)
        libc.dlclose(found)
    unmap(image)
    return loads.python


def find() -> int:
    """The handle of the private Python, or NULL if none has been loaded."""
    return libc.dlopen(word(NAME), RTLD_LAZY | libc.RTLD_NOLOAD)

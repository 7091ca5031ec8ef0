"""Load a libpython of our own, which the rest of the process can't see.

A library that is loaded in the usual way is shared: a host that later starts a Python would get our
interpreter, or a mixture of two versions. So we load copies, changed in memory as follows.

    libpython    It prefers its own symbols to the process's, and exports none to the process.
                 Its `dlopen` is `open_for_python`.
    extensions   Each Python symbol that one needs is set to its address in that copy.

Both still share the C library with the host, so `malloc`, threads and `fork` stay the host's.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import (
    WORD,
    Array,
    Struct,
    i32,
    inline,
    sizeof,
    word,
)
from clpy_runtime._toolchain.system.linux import elf, libc
from clpy_runtime._toolchain.system.linux.native import images
from clpy_runtime._toolchain.system.linux.native.images import Image, Tag

# Each copy of the boot library finds the one private Python by this name.
NAME = b"libclpy-python"
NAME_SIZE = len(NAME) + 1
ORIGIN = b"$ORIGIN"
ORIGIN_LENGTH = len(ORIGIN)
PATH_SIZE = 4096
SLASH = ord("/")


class Path(Struct):
    text: Array[int] = inline(PATH_SIZE // WORD)


class Loads(Struct):
    python: int
    count: int


loads = Loads()


def is_pythons(name: int) -> bool:
    return not c.strncmp(name, b"Py", 2) or not c.strncmp(name, b"_Py", 3)


def needs_python(image: Image) -> bool:
    for number in range(image.symbol_count):
        if is_pythons(images.needed_name(image, number)):
            return True
    return False


def adapt_extension(image: Image) -> None:
    for number in range(image.symbol_count):
        name = images.needed_name(image, number)
        if is_pythons(name) and (address := libc.dlsym(loads.python, name)):
            images.bind(images.symbol_at(image, number), address)


def adapt_libpython(image: Image) -> None:
    # There may be no room for another tag, but every library has this one, and none needs it.
    images.find_tag(image, elf.DT_SYMENT).kind = elf.DT_SYMBOLIC
    if name := images.find_tag(image, elf.DT_SONAME):
        c.memmove(image.strings + name.value, word(NAME), NAME_SIZE)
    for number in range(image.symbol_count):
        if not c.strcmp(images.needed_name(image, number), b"dlopen"):
            images.bind(images.symbol_at(image, number), word(open_for_python))


def load_neighbours(image: Image, path: int) -> None:
    """Load what the library finds by `$ORIGIN`, since its copy is in another folder."""
    search = images.find_tag(image, elf.DT_RUNPATH) or images.find_tag(image, elf.DT_RPATH)
    tag = Tag(image.tags)
    while search and tag.kind != elf.DT_NULL:
        if tag.kind == elf.DT_NEEDED:
            load_neighbour(image.strings + tag.value, image.strings + search.value, path)
        tag = Tag(tag + sizeof(Tag))


def load_neighbour(name: int, folders: int, path: int) -> None:
    found = Path()
    end = folders + c.strlen(folders)
    is_loaded = libc.dlopen(name, libc.RTLD_LAZY | libc.RTLD_NOLOAD)
    while folders < end and not is_loaded:
        length = c.strcspn(folders, b":")
        if not c.strncmp(folders, ORIGIN, ORIGIN_LENGTH):
            libc.snprintf(found, PATH_SIZE, b"%.*s", c.strrchr(path, SLASH) - path, path)
            append(found, length - ORIGIN_LENGTH, folders + ORIGIN_LENGTH)
            append(found, 1, word(b"/"))
            append(found, PATH_SIZE, name)
            is_loaded = libc.dlopen(found, libc.RTLD_NOW)
        folders += length + 1


def append(path: Path, most: int, text: int) -> None:
    used = c.strlen(path)
    libc.snprintf(path + used, PATH_SIZE - used, b"%.*s", most, text)


def open_in_memory(file: int) -> int:
    """The path is spelt as `libraries.as_file` explains, with one slash more to set it apart."""
    thread = Path()
    path = Path()
    libc.readlink(b"/proc/thread-self", thread, PATH_SIZE - 1)
    libc.snprintf(path, PATH_SIZE, b"/proc/%s/fd", thread)
    folder = libc.open64(path, libc.O_PATH | libc.O_CLOEXEC)
    end = path + c.strlen(path)
    end += libc.snprintf(end, 16, b"/%d//", folder)
    loads.count += 1
    serial = loads.count
    while serial:
        end += libc.snprintf(end, 16, b".//" if serial & 1 else b"./")
        serial >>= 1
    libc.snprintf(end, 16, b"%d", file)
    library = libc.dlopen(path, libc.RTLD_NOW)
    libc.close(folder)
    return library


def load_copy(original: Image, path: int) -> int:
    load_neighbours(original, path)
    file = libc.memfd_create(NAME, libc.MFD_CLOEXEC)
    copy = Image()
    library = 0
    is_written = images.write_stripped(file, original.start)
    if is_written and images.map_image(copy, file, libc.PROT_READ_WRITE):
        if loads.python:
            adapt_extension(copy)
        else:
            adapt_libpython(copy)
        library = open_in_memory(file)
    images.unmap(copy)
    libc.close(file)
    return library


def open_for_python(path: int, flags: i32) -> int:
    """A Python that has `ctypes` built in also opens plain libraries this way."""
    image = Image()
    is_read = path and c.strrchr(path, SLASH) and images.read_image(image, path)
    is_extension = is_read and needs_python(image)
    library = load_copy(image, path) if is_extension else libc.dlopen(path, flags)
    images.unmap(image)
    return library


def load(libpython: int) -> int:
    """Load a private copy, and return its handle. On failure `dlerror` may say why."""
    image = Image()
    if c.strrchr(libpython, SLASH) and images.read_image(image, libpython):
        loads.python = load_copy(image, libpython)
    elif found := libc.dlopen(libpython, libc.RTLD_LAZY):  # This searches for it, or explains.
        info = libc.SymbolInfo()
        libc.dladdr(libc.dlsym(found, b"Py_IsInitialized"), info)
        if images.read_image(image, info.library_path):
            loads.python = load_copy(image, info.library_path)
        libc.dlclose(found)
    images.unmap(image)
    return loads.python


def find() -> int:
    """The handle of the private Python, or NULL if none has been loaded."""
    return libc.dlopen(word(NAME), libc.RTLD_LAZY | libc.RTLD_NOLOAD)

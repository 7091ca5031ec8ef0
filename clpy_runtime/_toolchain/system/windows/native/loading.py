"""Open shared libraries, and find their symbols."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import NULL, Array, Struct, inline, sizeof, word
from clpy_runtime._toolchain.system.windows import kernel32
from clpy_runtime._toolchain.system.windows.native import text

ANY_PYTHON = -1  # In the place of a library, it stands for the Python that the process has.

_MINOR_VERSIONS = 30


class _Message(Struct):
    words: Array[int] = inline(8)


_message = _Message()


def open_library(path: int) -> int:
    """NULL if it can't be loaded. What it needs is sought in its own folder first."""
    wide = text.widen(path, text.WidePath())
    return kernel32.LoadLibraryExW(wide, NULL, kernel32.LOAD_WITH_ALTERED_SEARCH_PATH)


def close_library(library: int) -> None:
    kernel32.FreeLibrary(library)


def find_symbol(library: int, name: object) -> int:
    if library == ANY_PYTHON:
        library = _find_python(False) or find_private_python()
    return kernel32.GetProcAddress(library, name) if library else NULL


def find_private_python() -> int:
    """NULL if none has been loaded."""
    return _find_python(True)


def _find_python(is_private: bool) -> int:
    """The private one's name is among the process's atoms, where all our libraries can see it."""
    name = _Message()
    for minor in range(_MINOR_VERSIONS):
        text.snprintf(name, sizeof(_Message), b"python3%d.dll", minor)
        library = kernel32.GetModuleHandleA(name)
        if library and (kernel32.FindAtomA(name) & 0xFFFF != 0) == is_private:
            return library
    return 0


def last_error() -> int:
    """A C string that says why a library or a symbol was not found."""
    code = kernel32.GetLastError()
    if code == kernel32.ERROR_ALREADY_EXISTS:
        return word(b"this program has a Python of the same version, and Windows loads only one")
    text.snprintf(_message, sizeof(_Message), b"Windows error %d", code)
    return _message


def base_of(address: object) -> int:
    """Where the library that holds an address begins. That is also its handle."""
    library = c.Cell()
    flags = kernel32.MODULE_FROM_ADDRESS | kernel32.MODULE_UNCOUNTED
    kernel32.GetModuleHandleExW(flags, address, library)
    return library.value

"""Open shared libraries, and find their symbols."""

from clpy_runtime._toolchain.system.linux import libc


def open_library(path: int) -> int:
    """NULL if it can't be loaded."""
    return libc.dlopen(path, libc.RTLD_NOW)


def close_library(library: int) -> None:
    libc.dlclose(library)


def find_symbol(library: int, name: object) -> int:
    return libc.dlsym(library, name)


def last_error() -> int:
    """A C string that says why a library or a symbol was not found."""
    return libc.dlerror()


def base_of(address: object) -> int:
    """Where the library that holds an address begins."""
    info = libc.SymbolInfo()
    libc.dladdr(address, info)
    return info.library_base

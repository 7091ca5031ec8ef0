# mypy: disable-error-code="empty-body"
"""The parts of the standard C library that native code uses. Every system has them."""

from clpy_runtime._toolchain.native.language import Struct, extern, i32


class Cell(Struct):
    """Room for a word that a function returns through a pointer."""

    value: int


class Int(Struct):
    value: i32


# fmt: off
@extern
def calloc(count: int, size: int) -> int: ...
@extern
def free(block: int) -> None: ...
@extern
def memcmp(left: int, right: int, size: int) -> i32: ...
@extern
def memmove(target: int, source: int, size: int) -> int: ...
@extern
def strcmp(left: int, right: bytes) -> i32: ...
@extern
def strncmp(left: int, right: bytes, size: int) -> i32: ...
@extern
def strcspn(text: int, stops: bytes) -> int: ...
@extern
def strrchr(text: int, character: int) -> int: ...
@extern
def strlen(text: int) -> int: ...
@extern
def strstr(text: int, part: bytes) -> int: ...
@extern
def getenv(name: bytes) -> int: ...
# fmt: on

# mypy: disable-error-code="empty-body"
"""Formatted and wide text, which Microsoft's C library offers only through its headers."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import NULL, WORD, Array, Struct, i32, in_llvm, inline
from clpy_runtime._toolchain.system.windows import kernel32, ucrt

PATH_LENGTH = 2048

_c_locale = c.Cell()


class WidePath(Struct):
    characters: Array[int] = inline(2 * PATH_LENGTH // WORD)


def widen(text: int, path: WidePath) -> WidePath:
    """It stays empty if the UTF-8 text is too long."""
    kernel32.MultiByteToWideChar(kernel32.CP_UTF8, 0, text, -1, path, PATH_LENGTH - 1)
    return path


def _format(text: int, size: int, layout: int, arguments: int) -> int:
    _c_locale.value = _c_locale.value or ucrt._create_locale(0, b"C")
    options = ucrt.STANDARD_SNPRINTF | ucrt.STANDARD_ROUNDING
    return ucrt.__stdio_common_vsprintf(options, text, size, layout, _c_locale.value, arguments)


def _print(descriptor: i32, layout: int, arguments: int) -> int:
    """This avoids C's streams, since writing to one that is missing ends the process."""
    size = _format(NULL, 0, layout, arguments)
    text = c.calloc(size + 1, 1) if size >= 0 else NULL
    if not text:
        return -1
    _format(text, size + 1, layout, arguments)
    stream = kernel32.GetStdHandle(kernel32.STD_INPUT_HANDLE - descriptor)
    is_written = kernel32.WriteFile(stream, text, size, c.Int(), NULL)
    c.free(text)
    return size if is_written else -1


_VARIADIC = """(PARAMETERS, ...) uwtable {
  %list = alloca i64
  call void @llvm.va_start.p0(ptr %list)
  %arguments = load i64, ptr %list
  %result = call i64 $target(PARAMETERS, i64 %arguments)
  ret i64 %result
}"""


@in_llvm("i64 $self" + _VARIADIC.replace("PARAMETERS", "i64 %a, i64 %b, i64 %c"), target=_format)
def snprintf(text: int, size: int, layout: bytes, *arguments: object) -> int: ...


@in_llvm("i64 $self" + _VARIADIC.replace("PARAMETERS", "i64 %a, i64 %b"), target=_print)
def dprintf(descriptor: int, layout: bytes, *arguments: object) -> int: ...

"""The values of numbers, character constants and strings."""

import math
import re
from functools import cache, lru_cache

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token, encode
from clpy_runtime.compiler.ir.nodes import Const, const
from clpy_runtime.compiler.language.ctype import DOUBLE, FLOAT, HALF, INT, LONG, UINT, ULONG, Scalar

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|[0-9]+)(u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"((?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(?:e[-+]?[0-9]+)?)(f16|[fhl]?)")
_HEXADECIMAL = re.compile(r"(0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[-+]?[0-9]+)(f16|[fhl]?)")
_BASES = {"0x": 16, "0b": 2}
_FLOAT_SUFFIXES = {"f": FLOAT, "h": HALF, "f16": HALF, "l": DOUBLE}
_ESCAPE = re.compile(rb"\\([0-7]{1,3}|x[0-9a-fA-F]*|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_SIMPLE_ESCAPES = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))


def number(token: Token, unsuffixed: Scalar = DOUBLE) -> tuple[Scalar, Const]:
    try:
        return _number(token.value, unsuffixed)
    except ValueError as error:
        raise SourceError(token, str(error)) from None


@lru_cache(maxsize=4096)
def _number(spelling: str, unsuffixed: Scalar) -> tuple[Scalar, Const]:
    text = spelling.lower()
    if match := _INTEGER.fullmatch(text):
        return _integer(*match.groups())
    if match := _DECIMAL.fullmatch(text) or _HEXADECIMAL.fullmatch(text):
        type = _FLOAT_SUFFIXES.get(match[2], unsuffixed)
        return type, _real(match[1], type)
    if re.fullmatch("[0-9]+[fh]", text):
        raise ValueError(f"invalid number '{text}'; did you mean '{text[:-1]}.0{text[-1]}'?")
    raise ValueError(f"invalid number '{spelling}'")


def _integer(digits: str, suffix: str) -> tuple[Scalar, Const]:
    base = _BASES.get(digits[:2], 8 if digits[0] == "0" else 10)
    if base == 8 and max(digits) > "7":
        raise ValueError(f"invalid digit '{max(digits)}' in octal constant")
    value = int(digits, base) if len(digits) < 1000 else 1 << 64
    for type, limit in _integer_types(suffix, base):
        if value < limit:
            return type, Const(type.ir_type, value)
    raise ValueError("integer literal is too large for any integer type")


@cache
def _integer_types(suffix: str, base: int) -> list[tuple[Scalar, int]]:
    """The types to try in turn, each with the first number that it can't hold."""
    types = [LONG, ULONG] if "l" in suffix else [INT, UINT, LONG, ULONG]
    if "u" in suffix:
        types = [each for each in types if not each.signed]
    elif base == 10:
        types = [each for each in types if each is not UINT]
    return [(each, 1 << each.bits - each.signed) for each in types]


def _real(text: str, type: Scalar) -> Const:
    try:
        value = float.fromhex(text) if "x" in text else float(text)
    except OverflowError:
        value = math.inf
    # A tie between two narrower numbers has few significant bits.
    if type is not DOUBLE and (math.frexp(value)[0] * 2**25).is_integer() and len(text) < 1000:
        below, above = (const(type.ir_type, math.nextafter(value, to)) for to in (0, math.inf))
        # Rounding twice goes wrong where the double falls just between two narrower numbers.
        if below != above and (error := _rounding_error(text, value)):
            value = math.nextafter(value, math.inf if error > 0 else 0)
    return const(type.ir_type, value)


def _rounding_error(text: str, value: float) -> int:
    """The sign of `text` minus `value`."""
    from fractions import Fraction  # slow to import, and almost never needed

    if "x" in text:
        digits, exponent = text[2:].split("p")
        whole, _, part = digits.partition(".")
        exact = int(whole + part, 16) * Fraction(2) ** (int(exponent) - 4 * len(part))
    else:
        exact = Fraction(text)
    return (exact > value) - (exact < value)


def string(token: Token) -> bytes:
    """The bytes between the quotes."""

    def unescape(match: re.Match[bytes]) -> bytes:
        escape = match[1]
        try:
            if escape[0] in b"01234567":
                return bytes([int(escape, 8)])
            if escape[0] in b"x":
                return bytes([int(escape[1:], 16)])
            if escape[0] in b"uU":
                return chr(int(escape[1:], 16)).encode()
        except (ValueError, OverflowError):
            raise SourceError(token, f"invalid escape sequence '\\{escape.decode()}'") from None
        return bytes([_SIMPLE_ESCAPES.get(escape[0], escape[0])])

    return _ESCAPE.sub(unescape, encode(token.value.removeprefix("L")[1:-1]))


def character(token: Token) -> Const:
    data = string(token)
    if not data:
        raise SourceError(token, "empty character constant")
    is_char = len(data) == 1 and token.value[0] != "L"
    return Const(INT.ir_type, int.from_bytes(data, "big", signed=is_char))

# mypy: disable-error-code="empty-body"
"""Native Python: the functions that kernels call, and that Windows has in no library.

LLVM calls the conversions of `half` on a CPU that has no instructions for them.
"""

from clpy_runtime._toolchain.native.language import in_llvm
from clpy_runtime._toolchain.system.windows.native import text

_REBIAS = (127 - 15) << 10  # The difference of the exponents' biases, as a half would hold it.
_HALF_INFINITY, _HALF_QUIET, _SMALLEST_NORMAL_HALF = 0x7C00, 0x200, 0x400
_FLOAT_INFINITY, _FLOAT_ONE = 0x7F800000, 1 << 23
_EXTRA_BITS = 13


def widen_bits(half: int) -> int:
    sign = (half & 0x8000) << 16
    magnitude = half & 0x7FFF
    if magnitude >= _HALF_INFINITY:
        return sign | _FLOAT_INFINITY | magnitude << _EXTRA_BITS
    if not magnitude:
        return sign
    bias = _REBIAS
    while magnitude < _SMALLEST_NORMAL_HALF:
        magnitude <<= 1
        bias -= _SMALLEST_NORMAL_HALF
    return sign | (magnitude + bias) << _EXTRA_BITS


def narrow_bits(single: int) -> int:
    """It rounds to the nearest, and a tie to even."""
    sign = single >> 16 & 0x8000
    magnitude = single & 0x7FFFFFFF
    if magnitude > _FLOAT_INFINITY:
        return sign | _HALF_INFINITY | _HALF_QUIET | magnitude >> _EXTRA_BITS & 0x3FF
    exact = magnitude - (_REBIAS << _EXTRA_BITS)
    dropped = _EXTRA_BITS
    if exact < _FLOAT_ONE:  # The result is subnormal.
        dropped = min(_EXTRA_BITS + 1 - (exact >> 23), 32)
        exact = magnitude & (_FLOAT_ONE - 1) | _FLOAT_ONE
    rounded = (exact + (1 << (dropped - 1)) - 1 + (exact >> dropped & 1)) >> dropped
    return sign | min(rounded, _HALF_INFINITY)


_THROUGH_BITS = """{to} $self({source} %value) uwtable {{
  %bits = bitcast {source} %value to {source_bits}
  %word = zext {source_bits} %bits to i64
  %converted = call i64 $convert(i64 %word)
  %narrow = trunc i64 %converted to {to_bits}
  %result = bitcast {to_bits} %narrow to {to}
  ret {to} %result
}}"""
_WIDEN = _THROUGH_BITS.format(source="half", source_bits="i16", to="float", to_bits="i32")
_NARROW = _THROUGH_BITS.format(source="float", source_bits="i32", to="half", to_bits="i16")


@in_llvm(_WIDEN, convert=widen_bits)
def widen() -> None: ...


@in_llvm(_NARROW, convert=narrow_bits)
def narrow() -> None: ...


EXPORTS = {"dprintf": text.dprintf, "__extendhfsf2": widen, "__truncsfhf2": narrow}

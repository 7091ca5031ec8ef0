"""The scalar types of OpenCL C. A float's range is that of the whole numbers that it holds."""

from typing import NamedTuple

import numpy as np


class Type(NamedTuple):
    name: str
    bits: int
    low: int
    high: int
    is_float: bool = False

    @property
    def wraps(self):
        return self.low == 0

    @property
    def dtype(self):
        return np.dtype(f"{'f' if self.is_float else 'u' if self.wraps else 'i'}{self.bits // 8}")


def _integers(name, bits):
    half = 1 << bits - 1
    return Type(name, bits, -half, half - 1), Type("u" + name, bits, 0, 2 * half - 1)


CHAR, UCHAR = _integers("char", 8)
SHORT, USHORT = _integers("short", 16)
INT, UINT = _integers("int", 32)
LONG, ULONG = _integers("long", 64)
SIZE_T = ULONG._replace(name="size_t")
FLOAT = Type("float", 32, -(1 << 23), 1 << 23, is_float=True)
DOUBLE = Type("double", 64, -(1 << 52), 1 << 52, is_float=True)

# To choose from, so the common ones stand more than once.
INTEGERS = (INT, INT, INT, UINT, UINT, UINT, LONG, ULONG, CHAR, UCHAR, SHORT, USHORT)
SCALARS = (*INTEGERS, FLOAT, FLOAT, DOUBLE)


def common_type(*values):
    """The type that C's usual arithmetic conversions give."""
    types = [INT, *(value.type for value in values)]
    return max(types, key=lambda type: (type.is_float, type.bits, type.wraps))

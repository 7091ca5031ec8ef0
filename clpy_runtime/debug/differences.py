"""Find the first difference that matters between what two runs of a kernel left in memory."""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from clpy_runtime.core.commands import memory_of
from clpy_runtime.core.image import Image
from clpy_runtime.core.image_formats import CHANNEL_CODES
from clpy_runtime.core.kernel import SCALAR_CODES
from clpy_runtime.core.launch import ADDRESS, Pointer

_PIECE = 1 << 18  # So many bytes are compared at a time.
_POINTER_TYPE = re.compile(r"(?P<scalar>[a-z]+)(?P<components>\d*)\*")


class Contents(NamedTuple):
    """What memory holds, as far as the parameter's type tells."""

    code: str = ""  # that of `struct` for its scalars; "" for a struct, or a type with another name
    components: int = 1

    @classmethod
    def behind(cls, pointer: Pointer) -> "Contents":
        if isinstance(image := memory_of(pointer.owner), Image):
            return cls(CHANNEL_CODES[image.layout.format[1]])
        match = _POINTER_TYPE.fullmatch(pointer.arg.type_name)
        if not match or match["scalar"] not in SCALAR_CODES:
            return cls()
        return cls(SCALAR_CODES[match["scalar"]], int(match["components"] or 1))

    @property
    def scalar_size(self) -> int:
        return struct.calcsize(f"={self.code or 'B'}")

    @property
    def element_size(self) -> int:
        return self.scalar_size * (4 if self.components == 3 else self.components)


class Difference(NamedTuple):
    offset: int  # of the scalar, in bytes
    ordinary: object
    reference: object


def first_difference(
    ordinary: memoryview, reference: memoryview, contents: Contents, original: Callable[[int], int]
) -> Difference | None:
    """`original` turns an address in the reference run's copies into the one that it stands for."""

    def both(code: str, at: int) -> tuple[float, float] | None:
        size = struct.calcsize(f"={code}")
        if (at := at - at % size) + size > len(ordinary):
            return None
        return tuple(struct.unpack_from(f"={code}", each, at)[0] for each in (ordinary, reference))

    def is_harmless(at: int) -> bool:
        if contents.components == 3 and at // contents.scalar_size % 4 == 3:
            return True  # it is padding
        words = both(ADDRESS.format[1:], at)
        return words is not None and words[0] == original(int(words[1]))

    float_codes = [code for code in contents.code or "fd" if code in "efd"]
    for at in _unequal_bytes(ordinary, reference, float_codes):
        if not is_harmless(at):
            values = both(contents.code or "B", at) or (ordinary[at], reference[at])
            return Difference(at - at % contents.scalar_size, *values)
    return None


def _unequal_bytes(one: memoryview, other: memoryview, float_codes: list[str]) -> Iterator[int]:
    """Those of two NaNs count as equal."""
    for start in range(0, len(one), _PIECE):
        x, y = (each[start : start + _PIECE].tobytes() for each in (one, other))
        if x == y:
            continue
        import numpy as np  # It is slow to load, and most runs find no difference.

        differs = np.frombuffer(x, np.uint8) != np.frombuffer(y, np.uint8)
        for type in map(np.dtype, float_codes):
            count = len(x) // type.itemsize
            nans = [np.isnan(np.frombuffer(each, type, count)) for each in (x, y)]
            differs[: count * type.itemsize] &= ~np.repeat(nans[0] & nans[1], type.itemsize)
        yield from (start + np.flatnonzero(differs)).tolist()

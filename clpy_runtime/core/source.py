"""A program as compilers know it."""

import functools
import itertools

from clpy_runtime.core import cache
from clpy_runtime.core.binary import Binary, encode_units

_numbers = itertools.count()


class Source:
    """Compilers keep the program's translation under its number, for as long as this lives."""

    def __init__(self, binary: Binary) -> None:
        self.number = next(_numbers)
        self.binary = binary
        self.seconds = 0.0  # The front end took so long. It is 0 after a cache hit.
        self.earlier_seconds = 0.0  # After a cache hit, it took so long in an earlier run.

    @functools.cached_property
    def digest(self) -> bytes:
        """It is first asked for when `binary` has the files that the program includes."""
        return cache.digest(encode_units(self.binary.units))

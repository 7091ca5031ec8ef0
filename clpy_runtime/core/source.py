"""A program as compilers know it."""

import itertools

from clpy_runtime.core.binary import Binary

_numbers = itertools.count()


class Source:
    """Compilers keep the program's translation under its number, for as long as this lives."""

    def __init__(self, binary: Binary) -> None:
        self.number = next(_numbers)
        self.binary = binary
        self.seconds = 0.0  # The front end took so long.

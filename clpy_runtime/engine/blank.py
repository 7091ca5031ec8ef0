"""Code that is still being built, and that launches can already name."""

from clpy_runtime.engine.code import Code
from clpy_runtime.engine.loader import native


class BlankCode(Code):
    """Each launch of it must follow a command that ends only after `replace` has been called."""

    __slots__ = ("is_blank", "is_rough")

    def __init__(self) -> None:
        self.handle, self.is_provisional, self._others = 0, False, ()
        self.lane_dimension = 0
        self.is_blank = True  # Its owner clears this last, since other threads go by it.
        self.is_rough = False  # It runs several times slower than its replacement will.
        self.handle = native.adopt_kernel(0, 0, 0)

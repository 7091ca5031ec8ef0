"""A pointer, as Python holds one."""

from typing import TYPE_CHECKING, Any

from clpy_runtime import engine

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


class Address(int):
    """A raw pointer. The caller vouches that the memory is large enough, and stays valid."""

    __slots__ = ()

    def __add__(self, offset: int) -> "Address":
        return Address(int(self) + int(offset))

    def view(self, count: int, dtype: "DTypeLike" = "uint8") -> "NDArray[Any]":
        """The `count` items that start here, as a NumPy array that shares their memory."""
        import numpy

        return numpy.frombuffer(engine.view(self, count * numpy.dtype(dtype).itemsize), dtype)

    def __repr__(self) -> str:
        return f"Address({self:#x})"

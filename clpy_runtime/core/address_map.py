"""Find which of many blocks of memory holds an address, in a time that doesn't grow with them."""

from collections.abc import Iterator
from typing import Generic, TypeVar

Value = TypeVar("Value")


class AddressMap(Generic[Value]):
    """Values for blocks of bytes that don't overlap.

    Each power of two has a table, of the blocks that are at least that long and less than twice.
    The table cuts the address space into cells of that length, so at most one of its blocks starts
    in a cell, and a block that holds an address starts at most two cells before it.

    The garbage collector may remove a block in the middle of any call, so there is no lock: every
    change is one operation on a dict.
    """

    def __init__(self) -> None:
        self._tables: dict[int, dict[int, tuple[int, int, Value]]] = {}

    def add(self, start: int, size: int, value: Value) -> None:
        bits = size.bit_length() - 1
        self._tables.setdefault(bits, {})[start >> bits] = start, start + size, value

    def discard(self, start: int, size: int) -> None:
        bits = size.bit_length() - 1
        self._tables.get(bits, {}).pop(start >> bits, None)

    def clear(self) -> None:
        self._tables.clear()

    def at(self, address: int) -> Value | None:
        return next(self.touching(address, 1), None) if self._tables else None

    def touching(self, start: int, size: int) -> Iterator[Value]:
        """The values of the blocks that share a byte with this one."""
        end = start + size
        for bits, table in self._tables.copy().items():
            first, last = (start >> bits) - 2, end - 1 >> bits
            is_sparse = last - first > max(len(table), 2)
            for cell in table.copy() if is_sparse else range(first, last + 1):
                block = table.get(cell)
                if block and block[0] < end and start < block[1]:
                    yield block[2]

    def values(self) -> list[Value]:
        tables = self._tables.copy().values()
        return [value for table in tables for _, _, value in table.copy().values()]

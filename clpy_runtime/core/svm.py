"""Shared virtual memory. Kernels run in the host's address space, so every pointer is shared.

All that is left to do is to remember what clSVMAlloc gave out.
"""

import bisect
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import ALIGNMENT


class Allocation(NamedTuple):
    address: int
    size: int
    memory: engine.Memory  # commands keep it, so that an early free can't harm them


class SharedHeap:
    """There is no lock. `_starts` holds plain ints, so each search or insertion is atomic."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._allocations: dict[int, Allocation] = {}

    def allocate(self, size: int, alignment: int) -> int:
        memory = engine.Memory(size + max(alignment - ALIGNMENT, 0))
        address = memory.address + -memory.address % alignment
        self._allocations[address] = Allocation(address, size, memory)
        bisect.insort(self._starts, address)
        return address

    def find(self, address: int) -> Allocation | None:
        """The allocation that `address` points into."""
        if address in self._allocations:
            return self._allocations.get(address)
        starts = self._starts.copy()
        index = bisect.bisect(starts, address)
        before = self._allocations.get(starts[index - 1]) if index else None
        return before if before and address < before.address + before.size else None

    def allocations(self) -> list[Allocation]:
        return list(self._allocations.values())

    def free(self, allocation: Allocation) -> None:
        self._starts.remove(allocation.address)
        del self._allocations[allocation.address]

    def clear(self) -> None:
        self._starts.clear()
        self._allocations.clear()

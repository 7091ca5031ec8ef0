"""Shared virtual memory. Kernels run in the host's address space, so every pointer is shared.

All that is left to do is to remember what clSVMAlloc gave out.
"""

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import ALIGNMENT
from clpy_runtime.core.address_map import AddressMap


class Allocation:
    """Commands keep it, and so its memory, so that an early free can't harm them."""

    __slots__ = ("_memory", "address", "flags", "size")

    def __init__(self, size: int, alignment: int, flags: int) -> None:
        self._memory = engine.Memory(size + max(alignment - ALIGNMENT, 0))
        self.address = self._memory.address + -self._memory.address % alignment
        self.size = size
        self.flags = flags


class SharedHeap(AddressMap[Allocation]):
    """The live allocations of a context."""

    def allocate(self, size: int, alignment: int, flags: int) -> int:
        allocation = Allocation(size, alignment, flags)
        self.add(allocation.address, size, allocation)
        return allocation.address

    def free(self, allocation: Allocation) -> None:
        self.discard(allocation.address, allocation.size)

"""Memory that is known by its address. Kernels run in the host's address space, so every pointer
is shared, and all that is left to do is to remember what was given out.

Shared virtual memory, unified shared memory and buffers with a device address are one mechanism.
"""

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import ALIGNMENT
from clpy_runtime.core.address_map import AddressMap
from clpy_runtime.core.constants import CL_MEM_OBJECT_BUFFER
from clpy_runtime.core.device import Device

SVM = 0  # The other kinds are CL_MEM_TYPE_*_INTEL, and CL_MEM_OBJECT_BUFFER.


class Allocation:
    """Commands keep it, and so its memory, so that an early free can't harm them."""

    __slots__ = ("__weakref__", "address", "device", "flags", "hints", "keeper", "kind", "size")

    def __init__(self, kind: int, address: int, size: int, keeper: object, flags: int = 0) -> None:
        self.kind = kind
        self.address = address
        self.size = size
        self.keeper = keeper  # what keeps the address valid
        self.flags = flags  # as clSVMAlloc would be given them
        self.hints = 0  # CL_MEM_ALLOC_FLAGS_INTEL
        self.device: Device | None = None


class SharedHeap(AddressMap[Allocation]):
    """The live allocations of a context."""

    def __init__(self) -> None:
        super().__init__()
        self.is_reached_indirectly = False  # whether some kernel may use any of them

    def allocate(self, kind: int, size: int, alignment: int, flags: int) -> Allocation:
        memory = engine.Memory(size + max(alignment - ALIGNMENT, 0))
        address = memory.address + -memory.address % (alignment or 1)
        allocation = Allocation(kind, address, size, memory, flags)
        self.add(address, size, allocation)
        return allocation

    def shared_at(self, address: int) -> Allocation | None:
        """A buffer doesn't count, since it may be only a part of some array of the host's."""
        found = self.at(address)
        return found if found and found.kind != CL_MEM_OBJECT_BUFFER else None

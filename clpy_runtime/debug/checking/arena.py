"""Memory for histories, which the launches of an in-order queue use in turn.

Clearing memory is several times quicker than having the system supply new pages. But new pages cost
nothing until they are touched, so they are still better where a launch may touch only a few.
"""

from collections.abc import Mapping
from typing import TypeVar

from clpy_runtime.core.commands import Fill
from clpy_runtime.core.constants import CL_COMMAND_NDRANGE_KERNEL
from clpy_runtime.debug.checking.shadows import Zeros

Key = TypeVar("Key")

_ALWAYS_WORTH_CLEARING = 1 << 20
_WORTH_CLEARING_PER_ITEM = 512
_LARGEST = 256 << 20


class Arena:
    def __init__(self) -> None:
        self._memory = Zeros(1)

    def lend(self, sizes: Mapping[Key, int], items: int) -> tuple[dict[Key, int], Fill | None]:
        """Addresses for the blocks that are worth it, and the command to run before their use."""
        worth = max(_ALWAYS_WORTH_CLEARING, _WORTH_CLEARING_PER_ITEM * items)
        offsets, end = {}, 0
        for key, size in sizes.items():
            if size <= worth and end + size <= _LARGEST:
                offsets[key], end = end, end + size
        if not end:
            return {}, None
        memory = self._memory
        if end > len(memory.bytes):
            self._memory = memory = Zeros(1 << (end - 1).bit_length())
        addresses = {key: memory.address + offset for key, offset in offsets.items()}
        return addresses, Fill(CL_COMMAND_NDRANGE_KERNEL, memory.address, end, b"\0", memory)

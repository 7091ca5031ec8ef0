"""Shared virtual memory, or unified shared memory, that is used after it was freed.

A freed allocation is kept for a while, so that its address is not given out again. A pointer into
it is then known for what it is, and a command that still uses it harms nothing.
"""

from collections import deque
from collections.abc import Iterator

from clpy_runtime.core.address_map import AddressMap
from clpy_runtime.core.commands import Command, memory_of
from clpy_runtime.core.svm import Allocation, SharedHeap
from clpy_runtime.debug.checking.reports import Place, Report, caller
from clpy_runtime.debug.checking.uses import Enqueued, kind_of

_MOST_ALLOCATIONS = 4096
_MOST_BYTES = 256 << 20


class Quarantine:
    def __init__(self) -> None:
        self._by_address: AddressMap[Allocation] = AddressMap()
        self._places: dict[Allocation, Place] = {}
        self._in_order: deque[Allocation] = deque()
        self._bytes = 0

    def add(self, allocation: Allocation) -> None:
        self._places[allocation] = caller()
        self._by_address.add(allocation.address, allocation.size, allocation)
        self._in_order.append(allocation)
        self._bytes += allocation.size
        while len(self._in_order) > (1 if self._bytes > _MOST_BYTES else _MOST_ALLOCATIONS):
            oldest = self._in_order.popleft()
            self._by_address.discard(oldest.address, oldest.size)
            self._bytes -= oldest.size
            del self._places[oldest]

    def latest(self, count: int) -> list[Allocation]:
        return [self._in_order[-age] for age in range(1, min(count, len(self._in_order)) + 1)]

    def find(self, address: int, owner: object, heap: SharedHeap) -> Allocation | None:
        """The freed allocation that `address`, which `owner` keeps valid, points into."""
        if memory := memory_of(owner):
            owner = memory.owner
        if isinstance(owner, Allocation):
            return None if heap.at(address) is owner else owner
        return self._by_address.at(address)

    def reports(self, command: Command, function: str, heap: SharedHeap) -> Iterator[Report]:
        """For a transfer. A checked kernel reports the very line."""
        for box, writes, owner in command.accesses():
            if freed := self.find(box.address, owner, heap):
                place, freed_at = caller(), self._places.get(freed)
                action = "writes" if writes else "reads"
                yield Report(
                    "use-after-free",
                    f"freed {function} {place}",
                    place,
                    f"{function} {action} {kind_of(freed)} that has been freed",
                    (f"It is at byte {box.address - freed.address} of {_describe(freed)}.",),
                    {"function": function, "object": hex(freed.address)},
                    other=(freed_at, "it was freed here") if freed_at and freed_at.line else None,
                )


def freed_too_early(function: str, allocation: Allocation, user: Enqueued) -> Report:
    place = caller()
    better = "clEnqueueSVMFree" if function == "clSVMFree" else "clMemBlockingFreeINTEL"
    return Report(
        "use-after-free",
        f"freed {place} {user} {user.place}",
        place,
        f"{function} frees memory that {user} may still be using",
        (f"It is {_describe(allocation)}. Wait first, or use {better}.",),
        {"function": function, "object": hex(allocation.address)},
        other=(user.place, f"the host has not waited for {user}"),
    )


def _describe(allocation: Allocation) -> str:
    return f"the allocation of {allocation.size} bytes at {allocation.address:#x}"

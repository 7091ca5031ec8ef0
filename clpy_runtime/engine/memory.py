"""Memory for buffers.

Buffers live in fenced mappings far from the host's heap (see `native/pages.py`). Each has one to
itself, until there are so many that the system's limit on mappings comes in sight; then small ones
share a slab. Mapping and first touching pages is slow, so some freed blocks are kept for reuse.

A block may be freed by the garbage collector in the middle of an allocation, so there is no lock:
every step is one operation on a list or a dict.
"""

import contextlib
import itertools
from _weakref import ref  # The `weakref` module would slow a warm start.
from collections import defaultdict, deque

from clpy_runtime._toolchain.system import machine
from clpy_runtime.engine.loader import native

view = native.view
address_of = native.address_of

_PAGE = machine.PAGE_SIZE
_ALIGNMENT = 128
_HUGE_PAGE = 2 << 20
_SLACK = 128  # programs that run a few bytes over work elsewhere, so they work here
_SMALL = 512 << 10
_MOST_SPARE_BYTES = 256 << 20
_MOST_SPARES_OF_A_SIZE = 8
_MOST_PRIVATE_MAPPINGS = 2048
_LARGEST_SLAB = 8 << 20
_MOST_BLOCKS_IN_A_SLAB = 1024
_SPARE_SLABS = 4  # The newest stay mapped, so that one buffer can come and go cheaply.

_colours = itertools.count()


class _Slab:
    """A mapping that blocks of one size share. Each holds a reference, and the last unmaps it."""

    __slots__ = ("__weakref__", "free", "pool", "size", "start")

    def __init__(self, pool: "_Pool", block_size: int) -> None:
        self.start = 0
        self.pool = pool
        count = min(_LARGEST_SLAB // block_size, _MOST_BLOCKS_IN_A_SLAB)
        self.size = _whole_pages(count * block_size)
        self.start = pool.map(self.size, huge=False)
        self.free = [self.start + index * block_size for index in reversed(range(count))]

    def __del__(self) -> None:
        if self.start:
            self.pool.unmap(self.start, self.size)


class _Pool:
    def __init__(self) -> None:
        self.private: set[int] = set()  # the blocks that are a whole mapping
        self.small: defaultdict[int, list[int]] = defaultdict(list)  # free ones of those, by size
        self.large: dict[int, int] = {}  # the size of each free block, oldest first
        # By the size of their blocks, the slabs that may have a free one.
        self.slabs: defaultdict[int, set[ref[_Slab]]] = defaultdict(set)
        self.recent_slabs: deque[_Slab] = deque(maxlen=_SPARE_SLABS)
        self.unmap, self.discard = native.unmap_pages, native.discard_pages

    def take(self, size: int) -> tuple[int, _Slab | None]:
        if size <= _SMALL:
            try:
                return self.small[size].pop(), None
            except IndexError:
                if len(self.private) >= _MOST_PRIVATE_MAPPINGS:
                    return self.take_shared(size)
        for block, spare_size in reversed(self.large.copy().items()):
            if spare_size == size and self.large.pop(block, 0):
                return block, None
        block = self.map(_whole_pages(size), huge=True)
        self.private.add(block)
        return block, None

    def take_shared(self, size: int) -> tuple[int, _Slab]:
        while True:
            try:
                slab = self.slabs[size].pop()()
            except KeyError:
                slab = _Slab(self, size)
                self.recent_slabs.append(slab)
            if slab:
                with contextlib.suppress(IndexError):
                    block = slab.free.pop()
                    self.offer(slab, size)
                    return block, slab

    def offer(self, slab: _Slab, size: int) -> None:
        self.slabs[size].add(ref(slab, self.slabs[size].discard))

    def give_back_shared(self, block: int, size: int, slab: _Slab) -> None:
        """The slab may live on for the sake of one other block, so this one's pages go now."""
        first, end = _whole_pages(block), (block + size) // _PAGE * _PAGE
        if first < end:
            self.discard(first, end - first)
        slab.free.append(block)
        self.offer(slab, size)

    def map(self, size: int, *, huge: bool) -> int:
        if size < 1 << 47:
            if block := native.map_pages(size, huge):
                return block
            self.trim(0)
            if block := native.map_pages(size, huge):
                return block
        raise MemoryError(f"can't allocate {size} bytes")

    def give_back(self, block: int, size: int) -> None:
        if size > _SMALL:
            self.large[block] = size
            self.trim(_MOST_SPARE_BYTES)
        elif len(self.small[size]) < _MOST_SPARES_OF_A_SIZE:
            self.small[size].append(block)
        else:
            self.free(block, size)

    def trim(self, most_bytes: int) -> None:
        spare = self.large.copy()
        total = sum(spare.values())
        for block, size in spare.items():
            if total > most_bytes and self.large.pop(block, 0):
                total -= size
                self.free(block, size)

    def free(self, block: int, size: int) -> None:
        self.private.discard(block)
        self.unmap(block, _whole_pages(size))


class Memory:
    """Fenced bytes, aligned to at least 128, and freed when the last reference goes.

    What they hold at first is undefined. Raises MemoryError.
    """

    __slots__ = ("_block", "_block_size", "_slab", "address", "size")
    _pool = _Pool()

    def __init__(self, size: int) -> None:
        self._block = 0
        # Arrays that all start on a page boundary compete for the same few sets of the cache.
        stagger = _PAGE if size >= 4 * _PAGE else 0
        self._block_size = _size_class(size + stagger + _SLACK)
        self._block, self._slab = self._pool.take(self._block_size)
        self.address = self._block + (next(_colours) * 9 * _ALIGNMENT % stagger if stagger else 0)
        self.size = size

    def __del__(self) -> None:
        if self._block and self._slab:
            self._pool.give_back_shared(self._block, self._block_size, self._slab)
        elif self._block:
            self._pool.give_back(self._block, self._block_size)


def _size_class(size: int) -> int:
    """Few distinct sizes make reuse likely. Pages that are never touched cost nothing."""
    step = min(max(1 << size.bit_length() >> 3, _ALIGNMENT), _HUGE_PAGE // 8)
    return size + -size % step


def _whole_pages(size: int) -> int:
    return size + -size % _PAGE

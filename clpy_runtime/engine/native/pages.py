"""Map memory where a kernel that runs off its end can't reach anything else.

A fence of inaccessible pages stops one thread's overrun, but another thread may start its share of
the range far past the fence. So mappings are also spread, gigabytes apart, over the middle of the
address space, which the system leaves empty. Unmapped space costs nothing against `ulimit -v`.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import compare_and_swap
from clpy_runtime._toolchain.system.native import memory

FENCE = 1 << 16  # a whole number of pages, whatever their size
HUGE_PAGE = 1 << 21
WILDERNESS_START, WILDERNESS_SIZE = 1 << 44, 1 << 46
SPACING = (16 << 30) + 37 * HUGE_PAGE  # uneven, so that a second lap falls between the first
ATTEMPTS = 4

mappings = c.Cell()


def next_site() -> int:
    count = mappings.value
    while not compare_and_swap(mappings.value, count, count + 1):
        count = mappings.value
    return WILDERNESS_START + count % (1 << 24) * SPACING % WILDERNESS_SIZE


def reserve(size: int) -> int:
    for _ in range(ATTEMPTS):
        if start := memory.reserve(next_site() - FENCE, size):
            return start
    return memory.reserve(0, size)


def map_fenced(size: int) -> int:
    """Zeroed pages, or 0."""
    start = reserve(size + 2 * FENCE)
    if not start:
        return 0
    if not memory.commit(start + FENCE, size):
        unmap_fenced(start + FENCE, size)
        return 0
    return start + FENCE


def unmap_fenced(address: int, size: int) -> None:
    memory.release(address - FENCE, size + 2 * FENCE)

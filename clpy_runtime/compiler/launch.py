"""Decide how a range is cut into work-groups, and which variant of the kernel runs it."""

import math
from collections.abc import Collection
from typing import NamedTuple

from clpy_runtime.compiler.abi import HEADER, KernelInfo, Size3, Variant

HUGE = 1 << 30  # a buffer or an id of this size needs the variant with 64-bit care
MAX_VARIANTS = 6  # past this many, new launches share general code
_WIDEST_ROW = 64  # no kernel runs more work-items side by side
_NARROW_ROW = 8  # shorter rows can't fill the lanes, which then span several rows
_TILE_ITEMS = 2048
_GROUP_ITEMS = 256
_GROUPS_PER_THREAD = 8


class LaunchPlan(NamedTuple):
    variant: Variant
    header: bytes
    groups: int


def suggest_local_size(kernel: KernelInfo, global_size: Size3, threads: int) -> Size3:
    """A work-group size that divides the range, fills the lanes, and occupies every thread."""
    if kernel.required_group_size:
        return kernel.required_group_size
    room = _items_per_group(global_size, threads, _GROUP_ITEMS)
    sizes = []
    for extent in global_size:
        divisors = [size for size in range(1, min(extent, room) + 1) if extent % size == 0]
        sizes.append(max(divisors, key=lambda size: (size % _NARROW_ROW == 0, size), default=1))
        room //= sizes[-1]
    return sizes[0], sizes[1], sizes[2]


def plan_launch(
    kernel: KernelInfo,
    work_dim: int,
    offset: Size3,
    global_size: Size3,
    local_size: Size3 | None,
    args: bytes,
    *,
    threads: int,
    huge_buffers: bool,
    compiled: Collection[Variant],
    width: int = 0,
    variables: int = 0,
    local_arguments_size: int = 0,
) -> LaunchPlan:
    """Plan a launch of a range that is valid and not empty.

    Of `args`, only images and samplers matter, so a plan serves until one of those changes.
    `huge_buffers` says whether any argument reaches `HUGE` bytes, and `compiled` holds the variants
    that the kernel already has.
    """
    if not kernel.observes_groups:
        local_size = _tile(global_size, threads)
    elif local_size is None:
        local_size = suggest_local_size(kernel, global_size, threads)
    groups = [-(-extent // size) for extent, size in zip(global_size, local_size, strict=True)]
    even = all(extent % size == 0 for extent, size in zip(global_size, local_size, strict=True))
    huge = huge_buffers or max(map(sum, zip(offset, global_size, strict=True))) >= HUGE

    capacity = 1 << (math.prod(local_size) - 1).bit_length()
    general = Variant(
        capacity=max(capacity, _GROUP_ITEMS) if kernel.observes_groups else _TILE_ITEMS,
        huge=huge,
        width=width,
    )
    variant = general._replace(known_words=_known_words(kernel, args))
    if even and kernel.observes_groups:
        variant = variant._replace(group_size=local_size, capacity=math.prod(local_size))
    else:
        across, down, deep = global_size
        narrow = across == local_size[0] < _NARROW_ROW and down * deep >= _NARROW_ROW
        multiple = math.gcd(across, local_size[0], _WIDEST_ROW)
        variant = variant._replace(
            group_size=(across if narrow else 0, int(down == 1), int(deep == 1)),
            row_multiple=multiple if multiple >= _NARROW_ROW else 1,
        )
    if len(compiled) >= MAX_VARIANTS and variant not in compiled:
        variant = general
    geometry = (work_dim, *offset, *global_size, *local_size, *groups)
    header = HEADER.pack(*geometry, variables, local_arguments_size)
    return LaunchPlan(variant, header, math.prod(groups))


def _items_per_group(global_size: Size3, threads: int, most: int) -> int:
    share = math.prod(global_size) // (threads * _GROUPS_PER_THREAD)
    return min(max(1 << max(share.bit_length() - 1, 0), _WIDEST_ROW), most)


def _tile(global_size: Size3, threads: int) -> Size3:
    """Pieces of the range for a kernel that ignores groups. They need not divide the range."""
    room = _items_per_group(global_size, threads, _TILE_ITEMS)
    if math.prod(global_size) < _WIDEST_ROW * threads:  # few items may each have much to do
        room = max(math.prod(global_size) // threads, 1)
    sizes = []
    for extent in global_size:
        sizes.append(min(extent, room))
        room = 1 << (room // sizes[-1]).bit_length() - 1
    return sizes[0], sizes[1], sizes[2]


def _known_words(kernel: KernelInfo, args: bytes) -> tuple[tuple[int, int], ...]:
    """Image formats and sampler modes: knowing them leaves one path through the image code."""
    words_by_kind = {"image": (0, 4), "sampler": (0,)}
    offsets = (arg.offset + at for arg in kernel.args for at in words_by_kind.get(arg.kind, ()))
    return tuple((HEADER.size + at, int.from_bytes(args[at : at + 4], "little")) for at in offsets)

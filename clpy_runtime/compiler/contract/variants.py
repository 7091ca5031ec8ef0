"""Decide how a range is cut into work-groups, and which variant of the kernel runs it."""

import math
import struct
from collections.abc import Collection
from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import (
    HEADER,
    HEADER_FIELDS,
    IMAGE_FORMAT_OFFSETS,
    KernelInfo,
    Size3,
    Variant,
    pack_header,
    round_up,
)
from clpy_runtime.compiler.contract.schedule import Forced

HUGE = 1 << 30  # a buffer or an id of this size needs the variant with 64-bit care
MAX_VARIANTS = 6  # past this many, new launches share general code
FORMAT_WORD_SIZE = 4
_WIDEST_ROW = 64  # no kernel runs more work-items side by side
_NARROW_ROW = 8  # shorter rows can't fill the lanes, which then span several rows
_TILE_ITEMS = 2048
_TILE_ROWS = 32  # enough for the lanes to run down a column instead, should that be faster
_GROUP_ITEMS = 256
_GROUPS_PER_THREAD = 8
_AMPLE_MULTIPLE = 32  # Code gains little from knowing a larger divisor of its rows.
# The part of a header that has the global size, the local size and the number of groups.
_SIZES, _SIZES_OFFSET = struct.Struct("=9Q"), 8 * HEADER_FIELDS.index("global_size0")


class LaunchPlan(NamedTuple):
    variant: Variant
    header: bytes
    groups: int


def suggest_local_size(kernel: KernelInfo, global_size: Size3, threads: int) -> Size3:
    """A work-group size that divides the range, fills the lanes, and occupies every thread."""
    if kernel.required_group_size:
        return kernel.required_group_size
    room = _items_per_group(global_size, threads, _GROUP_ITEMS)
    lanes = kernel.sub_group_size
    sizes = []
    for extent in global_size:
        divisors = [size for size in range(1, min(extent, room) + 1) if extent % size == 0]
        sizes.append(max(divisors, key=lambda size: (size % lanes == 0, size), default=1))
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
    overlapping: tuple[int, ...] | None = None,
    width: int = 0,
    forced: Forced = (),
    variables: int = 0,
    local_arguments_size: int = 0,
) -> LaunchPlan:
    """Plan a launch of a range that is valid and not empty.

    Of `args`, only images and samplers matter, so a plan serves until one of those changes.
    `huge_buffers` says whether any argument reaches `HUGE` bytes, and `compiled` holds the variants
    that the kernel already has.
    """
    if kernel.observes_groups and local_size is None:
        local_size = suggest_local_size(kernel, global_size, threads)
    huge = huge_buffers or max(map(sum, zip(offset, global_size, strict=True))) >= HUGE
    base = Variant(
        known_words=_known_words(kernel, args),
        huge=huge,
        overlapping=overlapping,
        width=width,
        forced=forced,
        lockstep=kernel.lockstep,
        zeroed=kernel.zeroed,
    )
    may_specialise = len(compiled) < MAX_VARIANTS

    if local_size is None or not kernel.observes_groups:
        local_size, general, variant = _as_tiles(base, global_size, threads)
    else:
        general, variant = _as_groups(base, global_size, local_size)
        if _is_worth_merging(kernel, global_size, local_size):
            tile, _, merged = _as_tiles(base._replace(merged_size=local_size), global_size, threads)
            if may_specialise or merged in compiled:
                local_size, variant = tile, merged
    if not may_specialise and variant not in compiled:
        variant = general._replace(known_words=())

    groups = _count_groups(global_size, local_size)
    geometry = (work_dim, *offset, *global_size, *local_size, *groups)
    header = pack_header(*geometry, variables, local_arguments_size)
    return LaunchPlan(variant, header, math.prod(groups))


def turn_tiles(plan: LaunchPlan, global_size: Size3, threads: int) -> LaunchPlan:
    """The same variant with tiles that are long in dimension 1, for code whose lanes lie that way.

    Only a kernel that ignores groups may get this.
    """
    across, down, deep = global_size
    y, x, z = _tile((down, across, deep), threads)
    promised_x, promised_y, _ = plan.variant.multiples
    if x < promised_x:
        x, y = promised_x, round_up(y * x // promised_x or 1, promised_y)
    fits = _keeps_promises(plan.variant, global_size, (x, y, z))
    return _with_sizes(plan, global_size, (x, y, z)) if fits else plan


def resize_launch(
    plan: LaunchPlan,
    kernel: KernelInfo,
    global_size: Size3,
    group: Size3 | None,
    threads: int,
    lane_dimension: int = 0,
) -> LaunchPlan | None:
    """The same variant for a range of another size, if it suits that. It is quicker than planning.

    `group` is the local size of both, and divides the new range. No id may reach `HUGE`.
    """
    variant = plan.variant
    if kernel.observes_groups:
        suits = group and group == variant.group_size and math.prod(group) >= _NARROW_ROW
        is_plain = not variant.merged_size
        return _with_sizes(plan, global_size, variant.group_size) if suits and is_plain else None
    tile = _tile(global_size, threads)
    for dimension, known in enumerate(variant.multiples):
        ample = _AMPLE_MULTIPLE if dimension == lane_dimension else _NARROW_ROW
        multiple = math.gcd(global_size[dimension], tile[dimension], ample)
        if multiple > known and multiple >= _NARROW_ROW:
            return None  # Code that knows more would be faster.
    fits = _keeps_promises(variant, global_size, tile)
    return _with_sizes(plan, global_size, tile) if fits else None


def _keeps_promises(variant: Variant, global_size: Size3, tile: Size3) -> bool:
    """The last tile in each dimension may be smaller."""
    promises = zip(global_size, tile, variant.multiples, variant.group_size, strict=True)
    for extent, size, multiple, known in promises:
        if size % multiple or extent % multiple or (known and (size != known or extent % known)):
            return False
    return math.prod(tile) <= variant.capacity


def _with_sizes(plan: LaunchPlan, global_size: Size3, local_size: Size3) -> LaunchPlan:
    x, y, z = groups = _count_groups(global_size, local_size)
    header = bytearray(plan.header)
    _SIZES.pack_into(header, _SIZES_OFFSET, *global_size, *local_size, *groups)
    return LaunchPlan(plan.variant, bytes(header), x * y * z)


def _count_groups(global_size: Size3, local_size: Size3) -> Size3:
    (across, down, deep), (x, y, z) = global_size, local_size
    return -(-across // x), -(-down // y), -(-deep // z)


def general_variant(kernel: KernelInfo, width: int) -> Variant:
    """One that serves most launches of the kernel, for when none is known yet."""
    base = Variant(width=width, lockstep=kernel.lockstep, zeroed=kernel.zeroed)
    if size := kernel.observes_groups and kernel.required_group_size:
        return base._replace(group_size=size, capacity=math.prod(size))
    capacity = _GROUP_ITEMS if kernel.observes_groups else _TILE_ITEMS * _TILE_ROWS
    return base._replace(capacity=capacity)


def serves(general: Variant, wanted: Variant) -> bool:
    """Whether code for `general` can run every launch that code for `wanted` can."""
    shaped = wanted._replace(capacity=general.capacity, multiples=(1, 1, 1), quick=general.quick)
    if not any(general.group_size):
        shaped = shaped._replace(group_size=general.group_size)
    if general.overlapping is None:
        shaped = shaped._replace(overlapping=None)
    return wanted.capacity <= general.capacity and shaped == general


def _as_groups(base: Variant, global_size: Size3, local_size: Size3) -> tuple[Variant, Variant]:
    """The general variant, and the special one."""
    items = math.prod(local_size)
    general = base._replace(capacity=max(1 << (items - 1).bit_length(), _GROUP_ITEMS))
    if _divides(local_size, global_size):
        return general, base._replace(group_size=local_size, capacity=items)
    return general, _roughly_shaped(general, global_size, local_size)


def _as_tiles(base: Variant, global_size: Size3, threads: int) -> tuple[Size3, Variant, Variant]:
    tile = _tile(global_size, threads)
    general = base._replace(capacity=_TILE_ITEMS * (1 if global_size[1:] == (1, 1) else _TILE_ROWS))
    return tile, general, _roughly_shaped(general, global_size, tile)


def _is_worth_merging(kernel: KernelInfo, global_size: Size3, local_size: Size3) -> bool:
    """Lanes can span groups that are too small to fill them, if their items share nothing."""
    small = math.prod(local_size) < _NARROW_ROW and math.prod(global_size) >= _WIDEST_ROW
    return small and not kernel.cooperates and _divides(local_size, global_size)


def _divides(local_size: Size3, global_size: Size3) -> bool:
    return all(extent % size == 0 for extent, size in zip(global_size, local_size, strict=True))


def _items_per_group(global_size: Size3, threads: int, most: int) -> int:
    share = math.prod(global_size) // (threads * _GROUPS_PER_THREAD)
    return min(max(1 << max(share.bit_length() - 1, 0), _WIDEST_ROW), most)


def _roughly_shaped(variant: Variant, global_size: Size3, local_size: Size3) -> Variant:
    """Tell the code only what matters most, so that it serves many ranges."""
    across, down, deep = global_size
    narrow = across == local_size[0] < _NARROW_ROW and down * deep >= _NARROW_ROW
    x, y, z = (
        multiple if (multiple := math.gcd(extent, size, _WIDEST_ROW)) >= _NARROW_ROW else 1
        for extent, size in zip(global_size, local_size, strict=True)
    )
    if local_size == (1, 1, 1):
        return variant._replace(group_size=local_size, capacity=1)
    known = (across if narrow else 0, int(down == 1), int(deep == 1))
    return variant._replace(group_size=known, multiples=(x, y, z))


def _tile(global_size: Size3, threads: int) -> Size3:
    """Pieces of the range for a kernel that ignores groups. They need not divide the range."""
    items = math.prod(global_size)
    if items < _NARROW_ROW * threads:
        return 1, 1, 1  # these are tasks, and each may have much to do
    rows = 1 << (min(items // global_size[0], _TILE_ROWS) - 1).bit_length()
    room = _items_per_group(global_size, threads, _TILE_ITEMS * rows)
    if items < _WIDEST_ROW * threads:
        room = 1 << max(items // threads, 1).bit_length() - 1
    sizes = [min(global_size[0], max(room // rows, min(room, _WIDEST_ROW)))]
    for extent in global_size[1:]:
        room = 1 << (room // sizes[-1]).bit_length() - 1
        sizes.append(min(extent, room))
    return sizes[0], sizes[1], sizes[2]


def format_words(kernel: KernelInfo) -> list[int]:
    """Where the arguments have image formats and sampler modes."""
    words_by_kind = {"image": IMAGE_FORMAT_OFFSETS, "sampler": (0,)}
    return [arg.offset + at for arg in kernel.args for at in words_by_kind.get(arg.kind, ())]


def _known_words(kernel: KernelInfo, args: bytes) -> tuple[tuple[int, int], ...]:
    """Knowing the formats and modes leaves one path through the image code."""
    return tuple(
        (HEADER.size + at, int.from_bytes(args[at : at + FORMAT_WORD_SIZE], "little"))
        for at in format_words(kernel)
    )

"""Where the levels of a mipmapped image lie, and how a sampler says which to use.

The levels lie side by side, from the largest on the left, and share the image's pitches. That takes
twice the memory of the first level, and in return a kernel finds any level with a few shifts.
The library's `mipmaps.cl` reads what is described here.
"""

from clpy_runtime.compiler.contract.abi import IMAGE_DESCRIPTOR, Size3

MOST_LEVELS = 16
LEVELS_OFFSET = IMAGE_DESCRIPTOR.size - 8  # of `ImageDescriptor.levels`, which comes last

_BLENDS_LEVELS = 0x40
# The bounds of the level of detail are fixed-point numbers. The upper one is kept inverted, so that
# a sampler without these bits has no bounds.
_STEPS_PER_LEVEL = 256
_MOST_STEPS = 0xFFF
_LOWER_SHIFT, _UPPER_SHIFT = 8, 20


def level_start(width: int, level: int) -> int:
    """The column of a level's first pixel. Each has room for its width, even if that is 1."""
    return 2 * (width - (width >> level)) + level


def level_extent(extent: Size3, axes: int, level: int) -> Size3:
    """The first `axes` shrink. Any other counts layers."""
    x, y, z = (max(size >> level, 1) if axis < axes else size for axis, size in enumerate(extent))
    return x, y, z


def sampler_bits(blends_levels: bool, least_lod: float, most_lod: float) -> int:
    """What a sampler has beside its SAMPLER_FLAGS."""
    lower, upper = (
        round(min(max(lod * _STEPS_PER_LEVEL, 0), _MOST_STEPS)) for lod in (least_lod, most_lod)
    )
    bounds = lower << _LOWER_SHIFT | (_MOST_STEPS - upper) << _UPPER_SHIFT
    return bounds | _BLENDS_LEVELS * blends_levels

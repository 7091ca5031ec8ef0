"""Image formats: which exist, which the device has, and how a colour becomes a pixel."""

import functools
import math
import struct
from collections.abc import Collection, Sequence
from typing import NamedTuple

from clpy_runtime.core.constants import *
from clpy_runtime.core.names import name_of


class ImageFormat(NamedTuple):
    """C's cl_image_format: which channels a pixel has, and how each is stored."""

    image_channel_order: int
    image_channel_data_type: int

    def __repr__(self) -> str:
        return f"ImageFormat({', '.join(map(name_of, self))})"


# The `struct` code of one channel.
_NORMALISED = {CL_SNORM_INT8: "b", CL_SNORM_INT16: "h", CL_UNORM_INT8: "B", CL_UNORM_INT16: "H"}
_FLOATING = {CL_HALF_FLOAT: "e", CL_FLOAT: "f"}
_SIGNED = {CL_SIGNED_INT8: "b", CL_SIGNED_INT16: "h", CL_SIGNED_INT32: "i"}
_UNSIGNED = {CL_UNSIGNED_INT8: "B", CL_UNSIGNED_INT16: "H", CL_UNSIGNED_INT32: "I"}
CHANNEL_CODES = _NORMALISED | _FLOATING | _SIGNED | _UNSIGNED
_BYTES = [kind for kind, code in CHANNEL_CODES.items() if code in "bB"]
_PACKED = [CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010]

# The channel types that the spec allows with each order.
_VALID_TYPES: dict[int, Sequence[int]] = {
    **dict.fromkeys((CL_R, CL_A, CL_RG, CL_RA, CL_Rx, CL_RGx), (*CHANNEL_CODES,)),
    CL_RGBA: [*CHANNEL_CODES, CL_UNORM_INT_101010_2],
    **dict.fromkeys((CL_BGRA, CL_ARGB, CL_ABGR), _BYTES),
    **dict.fromkeys((CL_INTENSITY, CL_LUMINANCE), (*_NORMALISED, *_FLOATING)),
    **dict.fromkeys((CL_RGB, CL_RGBx), _PACKED),
    **dict.fromkeys((CL_sRGB, CL_sRGBx, CL_sRGBA, CL_sBGRA), (CL_UNORM_INT8,)),
    CL_DEPTH: [CL_UNORM_INT16, CL_FLOAT],
}

# The orders that the device has, each with the components of a colour that a pixel stores.
CHANNELS = {
    CL_R: "r",
    CL_A: "a",
    CL_RG: "rg",
    CL_RA: "ra",
    CL_RGBA: "rgba",
    CL_ARGB: "argb",
    CL_BGRA: "bgra",
    CL_INTENSITY: "r",
    CL_LUMINANCE: "r",
    CL_DEPTH: "r",
    CL_sRGBA: "rgba",
    CL_sBGRA: "bgra",
}

_SUPPORTED_FORMATS = tuple(
    ImageFormat(order, kind)
    for order in CHANNELS
    for kind in _VALID_TYPES[order]
    if kind in CHANNEL_CODES
)

_DEPTH_IMAGE_TYPES = (CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY)
_HALF_OVERFLOW = 65520.0  # the least value that rounds to infinity


def is_valid(image_format: ImageFormat) -> bool:
    order, kind = image_format
    return kind in _VALID_TYPES.get(order, ())


@functools.cache
def supported_formats(image_type: int) -> Collection[ImageFormat]:
    has_depth = image_type in _DEPTH_IMAGE_TYPES
    return dict.fromkeys(each for each in _SUPPORTED_FORMATS if has_depth or each[0] != CL_DEPTH)


@functools.cache
def pixel_size(image_format: ImageFormat) -> int:
    order, kind = image_format
    return len(CHANNELS[order]) * struct.calcsize(CHANNEL_CODES[kind])


def color_layout(image_format: ImageFormat) -> struct.Struct:
    """The four components that describe a colour for this format: floats, ints or uints."""
    kind = image_format.image_channel_data_type
    return struct.Struct("=4i" if kind in _SIGNED else "=4I" if kind in _UNSIGNED else "=4f")


def pack_pixel(image_format: ImageFormat, color: bytes) -> bytes:
    """Convert a colour as write_image* does: round to the nearest value, and saturate."""
    order, kind = image_format
    rgba = dict(zip("rgba", color_layout(image_format).unpack(color), strict=True))
    if order in (CL_sRGBA, CL_sBGRA):
        rgba |= {channel: _to_srgb(rgba[channel]) for channel in "rgb"}
    channels = [_convert(rgba[channel], kind) for channel in CHANNELS[order]]
    return struct.pack(f"={len(channels)}{CHANNEL_CODES[kind]}", *channels)


def _to_srgb(linear: float) -> float:
    return 12.92 * linear if linear < 0.0031308 else 1.055 * math.pow(linear, 1 / 2.4) - 0.055


def _convert(value: float, kind: int) -> float:
    code = CHANNEL_CODES[kind]
    if kind in _FLOATING:
        overflows = kind == CL_HALF_FLOAT and abs(value) >= _HALF_OVERFLOW
        return math.copysign(math.inf, value) if overflows else value
    signed = code.islower()
    highest = (1 << (8 * struct.calcsize(code) - signed)) - 1
    lowest = -highest - 1 if signed else 0
    if kind not in _NORMALISED:
        return min(max(value, lowest), highest)
    if math.isnan(value):
        return 0
    scaled = min(max(value * highest, lowest), highest)
    return round(float(struct.unpack("f", struct.pack("f", scaled))[0]))  # a float product

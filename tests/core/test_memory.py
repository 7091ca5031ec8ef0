"""The arithmetic of boxes and pixels."""

import itertools
import math
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clpy_runtime.api import *
from clpy_runtime.core.image_formats import color_layout, pack_pixel
from clpy_runtime.core.memory import Box


@st.composite
def boxes(draw):
    size = width, rows, _ = draw(st.tuples(*[st.integers(1, 3)] * 3))
    row_pitch = width + draw(st.integers(0, 5))
    return Box(
        draw(st.integers(0, 30)), size, row_pitch, row_pitch * rows + draw(st.integers(0, 9))
    )


def addresses(box):
    places = itertools.product(*map(range, box.size))
    return {box.address + x + y * box.row_pitch + z * box.slice_pitch for x, y, z in places}


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(boxes(), boxes())
def test_boxes_overlap_exactly_when_they_share_a_byte(one, other):
    assert one.end == max(addresses(one)) + 1
    assert one.overlaps(other) == bool(addresses(one) & addresses(other))


@pytest.mark.parametrize(
    ("order", "kind", "color", "code", "channels"),
    [
        (CL_RGBA, CL_UNORM_INT8, (0.5, -1, math.inf, math.nan), "4B", (128, 0, 255, 0)),
        (CL_BGRA, CL_SNORM_INT8, (1, 0.25, -1, -9), "4b", (-127, 32, 127, -128)),
        (CL_RG, CL_SIGNED_INT16, (-70000, 70000, 0, 0), "2h", (-32768, 32767)),
        (CL_A, CL_UNSIGNED_INT8, (1, 2, 3, 2**32 - 1), "B", (255,)),
        (CL_RA, CL_HALF_FLOAT, (65519, 0, 0, -65520), "2e", (65504, -math.inf)),
    ],
)
def test_a_colour_is_rounded_and_saturated(order, kind, color, code, channels):
    image_format = ImageFormat(order, kind)
    pixel = pack_pixel(image_format, color_layout(image_format).pack(*color))
    assert struct.unpack(code, pixel) == channels

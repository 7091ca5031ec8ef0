"""Which error a C caller gets when clEnqueueMapImage has two mistakes."""

import pytest

from clpy_runtime.api import *
from clpy_runtime.icd.write import check_pitches
from tests.api.world import RGBA8


@pytest.mark.parametrize(
    ("map_flags", "code"),
    [
        (CL_MAP_WRITE, CL_INVALID_OPERATION),
        (CL_MAP_WRITE_INVALIDATE_REGION, CL_INVALID_OPERATION),
        (CL_MAP_READ, CL_INVALID_VALUE),
    ],
)
def test_writing_an_immutable_image_is_reported_before_a_null_pitch(w, map_flags, code):
    flags, desc = CL_MEM_IMMUTABLE_EXT | CL_MEM_COPY_HOST_PTR, ImageDesc(CL_MEM_OBJECT_IMAGE1D, 4)
    image = clCreateImage(w.context, flags, RGBA8, desc, bytes(16))
    with pytest.raises(CLError) as refusal:
        check_pitches(image, map_flags, 0, 0)
    assert refusal.value.code == code

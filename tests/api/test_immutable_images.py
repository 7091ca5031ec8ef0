"""Immutable images."""

from clpy_runtime.api import *
from tests.api.world import RGBA8


def test_an_image_can_share_an_immutable_buffer(w):
    buffer = clCreateBuffer(w.context, CL_MEM_IMMUTABLE_EXT | CL_MEM_USE_HOST_PTR, None, b"abcd")
    desc, pixel = ImageDesc(CL_MEM_OBJECT_IMAGE1D_BUFFER, 1, mem_object=buffer), bytearray(4)
    image = clCreateImage(w.context, CL_MEM_IMMUTABLE_EXT, RGBA8, desc)
    clEnqueueReadImage(w.queue, image, True, [0], [1], 0, 0, pixel)
    assert pixel == b"abcd"

"""More of `mistakes`: immutable objects in the calls of images."""

from clpy_runtime.api import *
from tests.api.mistakes import made, wrong
from tests.api.mistakes_with_buffer_extensions import FILLED, buffer
from tests.api.mistakes_with_memory import HOST, IMAGES
from tests.api.world import RGBA8


def image(w):
    return clCreateImage2D(w.context, FILLED, RGBA8, 4, 4, 0, HOST)


def on_buffer(w):
    return ImageDesc(CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, mem_object=buffer(w))


wrong(IMAGES, CL_INVALID_VALUE, made("image_desc", on_buffer))
wrong("clEnqueueCopyImageToBuffer", CL_INVALID_OPERATION, made("dst_buffer", buffer))
wrong(
    "clEnqueueCopyImage clEnqueueCopyBufferToImage", CL_INVALID_OPERATION, made("dst_image", image)
)
wrong("clEnqueueWriteImage clEnqueueFillImage", CL_INVALID_OPERATION, made("image", image))

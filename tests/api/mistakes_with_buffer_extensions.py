"""More of `mistakes`: immutable objects, and buffers with a device address."""

from clpy_runtime.api import *
from tests.api.mistakes import made, properties, wrong
from tests.api.mistakes_with_memory import HOST, MEMORIES

IMMUTABLE = CL_MEM_IMMUTABLE_EXT
FILLED = IMMUTABLE | CL_MEM_COPY_HOST_PTR


def buffer(w):
    return w.buffer(flags=IMMUTABLE)


wrong(
    MEMORIES,
    CL_INVALID_VALUE,
    {"flags": IMMUTABLE},
    {"flags": FILLED | CL_MEM_READ_WRITE, "host_ptr": HOST},
)
wrong("clSVMAlloc", CL_INVALID_VALUE, {"flags": IMMUTABLE})
wrong(
    "clEnqueueCopyBuffer clEnqueueCopyBufferRect", CL_INVALID_OPERATION, made("dst_buffer", buffer)
)
wrong(
    "clEnqueueWriteBuffer clEnqueueWriteBufferRect clEnqueueFillBuffer",
    CL_INVALID_OPERATION,
    made("buffer", buffer),
)
wrong("clSetKernelArg", CL_INVALID_ARG_VALUE, lambda w: {"arg_index": 0, "arg_value": buffer(w)})

wrong(
    "clCreateBufferWithProperties",
    CL_INVALID_PROPERTY,
    *properties([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 2]),
)
wrong("clGetMemObjectInfo", CL_INVALID_OPERATION, {"param_name": CL_MEM_DEVICE_ADDRESS_EXT})
wrong("clSetKernelArgDevicePointerEXT", CL_INVALID_ARG_INDEX, {"arg_index": 1})

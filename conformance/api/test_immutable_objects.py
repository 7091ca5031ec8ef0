"""cl_ext_immutable_memory_objects."""

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.calls import BUFFER_SIZE
from conformance.harness.command_buffers import Recording
from conformance.harness.device import needs
from conformance.harness.lab import fails_with
from conformance.harness.queries import query
from conformance.harness.rules import rule

IMMUTABLE = 1 << 6
CONTENT = np.arange(BUFFER_SIZE).astype(np.uint8)
COPY = "kernel void test(global const uchar *a, global uchar *b) { b[0] = a[9]; }"
WRITERS = """
    WriteBuffer:buffer WriteBufferRect:buffer FillBuffer:buffer MapBuffer:buffer
    CopyBuffer:dst_buffer CopyBufferRect:dst_buffer CopyImageToBuffer:dst_buffer
    WriteImage:image FillImage:image MapImage:image CopyImage:dst_image CopyBufferToImage:dst_image
"""


def immutable(lab, maker="CreateBuffer", flags=cl.MEM_COPY_HOST_PTR, host_ptr=CONTENT):
    needs("cl_ext_immutable_memory_objects")
    return lab.call(maker, flags=IMMUTABLE | flags, host_ptr=host_ptr)


@rule("5.2", "Commands and kernels read an immutable buffer as they do any other.")
def test_reading(lab):
    buffer, result = immutable(lab), np.zeros(1, np.uint8)
    lab.run(COPY, buffer, result)
    assert result[0] == 9 and (lab.download(buffer) == CONTENT).all()


@rule("5.5", "A command that would change an immutable object is CL_INVALID_OPERATION.")
@pytest.mark.parametrize("writer", WRITERS.split())
def test_writing(lab, writer):
    command, parameter = writer.split(":")
    target = immutable(lab, "CreateImage" if "image" in parameter else "CreateBuffer")
    flags = {"map_flags": cl.MAP_WRITE} if command.startswith("Map") else {}
    with fails_with("INVALID_OPERATION"):
        lab.call(f"Enqueue{command}", **{parameter: target}, **flags)


@rule("5.17", "Recording a change to an immutable object is CL_INVALID_OPERATION.")
def test_recording(lab):
    target = immutable(lab)
    with Recording(lab) as buffer, fails_with("INVALID_OPERATION"):
        buffer.FillBuffer(target, CONTENT, 4, 0, 16)


@rule("5.5", "An immutable object that allows writing, or has no content, is CL_INVALID_VALUE.")
@pytest.mark.parametrize("maker", ["CreateBuffer", "CreateImage"])
@pytest.mark.parametrize("flag", ["READ_WRITE", "WRITE_ONLY", "HOST_WRITE_ONLY", None])
def test_wrong_flags(lab, maker, flag):
    with fails_with("INVALID_VALUE"):
        if flag:
            immutable(lab, maker, cl.MEM_COPY_HOST_PTR | getattr(cl, f"MEM_{flag}"))
        else:
            immutable(lab, maker, 0, None)


@rule("5.2", "A sub-buffer of an immutable buffer is immutable, and can't ask to be otherwise.")
def test_sub_buffer(lab):
    buffer = immutable(lab)
    assert query("MEM_FLAGS", lab.call("CreateSubBuffer", buffer=buffer, flags=0)) & IMMUTABLE
    with fails_with("INVALID_VALUE"):
        lab.call("CreateSubBuffer", buffer=buffer, flags=cl.MEM_READ_WRITE)


@rule("5.9.2", "An immutable buffer for a pointer that can write is CL_INVALID_ARG_VALUE.")
def test_buffer_argument(lab):
    buffer = immutable(lab)
    with fails_with("INVALID_ARG_VALUE"):
        lab.kernel_of(COPY, buffer, buffer)


@rule("5.9.2", "An immutable image for a write_only parameter is CL_INVALID_ARG_VALUE.")
def test_image_argument(lab):
    image = immutable(lab, "CreateImage")
    with fails_with("INVALID_ARG_VALUE"):
        lab.kernel_of("kernel void test(write_only image2d_t image) {}", image)

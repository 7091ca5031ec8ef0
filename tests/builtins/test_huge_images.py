"""Texels are found by 32-bit offsets, unless an image is too large for those."""

import numpy as np
import pyopencl as cl
import pytest

from tests.watching import watching

SOURCE = """
kernel void fill(write_only image2d_t image, int y) {
    write_imageui(image, (int2)(get_global_id(0) ^ 5, y), (uint4)(get_global_id(0) ^ 5));
}
kernel void look(read_only image2d_t image, int y, global uint *out) {
    out[get_global_id(0)] = read_imageui(image, (int2)(get_global_id(0) * 7 % 16, y)).w;
}"""
WIDTH = 16384


@pytest.mark.parametrize("height", [4, 8200])
def test_the_last_row(rt, height):
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT32)
    if WIDTH * height * 16 > rt.queue.device.max_mem_alloc_size:
        pytest.skip("the machine has too little memory")
    image = cl.create_image(rt.context, 0, format, (WIDTH, height))
    out, last = cl.Buffer(rt.context, 0, 64), np.int32(height - 1)
    seen, row = np.zeros(16, np.uint32), np.zeros((16, 4), np.uint32)
    with watching() as builds:
        program = cl.Program(rt.context, SOURCE).build()
        program.fill(rt.queue, (16,), None, image, last)
        program.look(rt.queue, (16,), None, image, last, out)
        cl.enqueue_copy(rt.queue, seen, out)
    cl.enqueue_copy(rt.queue, row, image, origin=(0, height - 1), region=(16, 1))
    assert (row[:, 0] == np.arange(16)).all() and (seen == np.arange(16) * 7 % 16).all()
    products = [op.results[0].type.bits for op in builds[1].stages["inline"] if op.opcode == "mul"]
    assert (32 in products) == (height == 4)

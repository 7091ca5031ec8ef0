"""Mipmapped images and their samplers, as the host sees them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from conformance.harness.binding import cl, out, view
from conformance.harness.device import needs
from conformance.harness.images import region_of
from conformance.harness.lab import fails_with
from conformance.harness.mipmaps import LEVELS, SIZES, Mipmap
from conformance.harness.queries import query
from conformance.harness.rules import rule

each_kind = pytest.mark.parametrize("kind", SIZES)


def numbered(lab, kind):
    """A mipmap in which no two pixels are alike."""

    def pixels(level, shape):
        return np.arange(math.prod(shape), dtype=np.uint32).reshape(shape) + (level << 16)

    return Mipmap(lab, kind, (cl.RGBA, cl.UNSIGNED_INT8), pixels)


@rule("5.3.1", "Each level of a mipmap is half as large as the one before, and has its own pixels.")
@each_kind
def test_levels(lab, kind):
    mipmap = numbered(lab, kind)
    assert query("IMAGE_NUM_MIP_LEVELS", mipmap.image) == LEVELS
    assert query("IMAGE_WIDTH", mipmap.image) == SIZES[kind]["width"]
    mipmap.assert_holds_levels()


@rule("5.3.5", "A fill changes only the level that its origin names.")
@each_kind
def test_fill(lab, kind):
    mipmap = numbered(lab, kind)
    colour = np.array([1, 2, 3, 4], np.uint32)
    lab.call("EnqueueFillImage", fill_color=colour, **mipmap.whole(2))
    mipmap.levels[2][...] = 0x04030201
    mipmap.assert_holds_levels()


@rule("5.3.4", "Pixels can be copied from one level to another, directly or through a buffer.")
@each_kind
def test_copies(lab, kind):
    mipmap = numbered(lab, kind)
    image, region = mipmap.image, mipmap.region(2)
    source = {"src_image": image, "src_origin": mipmap.origin(2), "region": region}
    lab.call("EnqueueCopyImage", dst_image=image, dst_origin=mipmap.origin(1), **source)
    buffer = lab.upload(np.zeros_like(mipmap.levels[2]))
    lab.call("EnqueueCopyImageToBuffer", dst_buffer=buffer, **source)
    target = {"dst_image": image, "dst_origin": mipmap.origin(0), "region": region}
    lab.call("EnqueueCopyBufferToImage", src_buffer=buffer, **target)
    for level in (0, 1):
        mipmap.levels[level][tuple(map(slice, region[::-1]))] = mipmap.levels[2]
    mipmap.assert_holds_levels()


@rule("5.3.7", "A map gives the address and the pitches of the level that its origin names.")
def test_map(lab):
    mipmap, row_pitch, slice_pitch = numbered(lab, "3D"), out(), out()
    pitches = {"image_row_pitch": row_pitch, "image_slice_pitch": slice_pitch}
    address = lab.call("EnqueueMapImage", map_flags=cl.MAP_READ, **pitches, **mipmap.whole(1))
    for z, y in np.ndindex(mipmap.levels[1].shape[:2]):
        row = address + z * int(slice_pitch[0]) + y * int(row_pitch[0])
        assert_array_equal(view(row, mipmap.region(1)[0], np.uint32), mipmap.levels[1][z, y])
    lab.call("EnqueueUnmapMemObject", memobj=mipmap.image, mapped_ptr=address)


@rule("5.3.4", "A command can't name a level that the image lacks, or reach outside its level.")
@each_kind
def test_bad_levels(lab, kind):
    mipmap = numbered(lab, kind)
    pixels, whole = mipmap.levels[0], mipmap.whole(0)
    with fails_with("INVALID_MIP_LEVEL"):
        lab.call("EnqueueReadImage", ptr=pixels, **mipmap.whole(LEVELS))
    with fails_with("INVALID_VALUE"):
        lab.call("EnqueueReadImage", ptr=pixels, **whole | {"origin": mipmap.origin(1)})


@rule("5.3.1", "A mipmap has no more levels than halving gives, and comes from no other memory.")
def test_bad_mipmaps(lab):
    needs("cl_khr_mipmap_image")
    pixels = np.zeros(region_of("2D"), np.uint32)
    for kind, arguments in [
        ("2D", {"height": 4, "num_mip_levels": 4}),
        ("2D", {"height": 4, "num_mip_levels": 2, "pixels": pixels}),
        ("1D_BUFFER", {"num_mip_levels": 2, "mem_object": lab.buffer}),
    ]:
        with fails_with("INVALID_IMAGE_DESCRIPTOR", "INVALID_VALUE", "INVALID_HOST_PTR"):
            lab.new_image(kind, width=5, **arguments)


@rule("5.7.1", "The filter between the levels of a mipmap is either nearest or linear.")
def test_bad_mip_filter(lab):
    needs("cl_khr_mipmap_image")
    with fails_with("INVALID_VALUE"):
        properties = [cl.SAMPLER_MIP_FILTER_MODE, cl.ADDRESS_CLAMP, 0]
        lab.call("CreateSamplerWithProperties", sampler_properties=properties)

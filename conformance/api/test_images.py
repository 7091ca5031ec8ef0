"""Images and samplers, as the host sees them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from conformance.harness.binding import ImageDesc, cl, out, view
from conformance.harness.device import needs
from conformance.harness.images import KINDS, REQUIRED_FORMATS, region_of, supported_formats
from conformance.harness.lab import fails_with
from conformance.harness.queries import query
from conformance.harness.rules import rule

each_kind = pytest.mark.parametrize("kind", KINDS)


def patterned(lab, kind):
    """An image, and its pixels indexed by z, y and x."""
    shape = region_of(kind)[::-1]
    pixels = np.arange(1, math.prod(shape) + 1, dtype=np.uint32).reshape(shape)
    return lab.image_of(kind, pixels), pixels


def inner_box(kind):
    origin = [int(size > 1) for size in region_of(kind)]
    region = [size - start for size, start in zip(region_of(kind), origin, strict=True)]
    return origin, region, tuple(slice(start, None) for start in reversed(origin))


def read(lab, image, kind):
    pixels = np.zeros(region_of(kind)[::-1], np.uint32)
    lab.call("EnqueueReadImage", image=image, region=region_of(kind), ptr=pixels)
    return pixels


@rule("5.3.2.1", "Every kind of image can be read or written in each of the required formats.")
@each_kind
def test_required_formats(lab, kind):
    needs("images")
    for flags in [cl.MEM_READ_ONLY] + [cl.MEM_WRITE_ONLY] * (kind != "3D"):
        required = {(getattr(cl, order), getattr(cl, type)) for order, type in REQUIRED_FORMATS}
        assert required - supported_formats(lab, kind, flags) == set()


@rule("5.3.1", "A valid format can be created if it is listed, and is refused if it isn't.")
def test_unlisted_formats(lab):
    needs("images")
    listed = supported_formats(lab, "2D", cl.MEM_READ_WRITE)
    packed = (cl.UNORM_SHORT_565, cl.UNORM_SHORT_555, cl.UNORM_INT_101010)
    for format in listed:
        assert tuple(query("IMAGE_FORMAT", lab.call("CreateImage", image_format=format))) == format
    for format in {(order, type) for order in (cl.RGB, cl.RGBx) for type in packed} - listed:
        with fails_with("IMAGE_FORMAT_NOT_SUPPORTED"):
            lab.call("CreateImage", image_format=format)


@rule("5.3.9", "An image reports its type and sizes, with 0 for those that its type lacks.")
@each_kind
def test_sizes(lab, kind):
    image, _ = patterned(lab, kind)
    assert query("MEM_TYPE", image) == getattr(cl, f"MEM_OBJECT_IMAGE{kind}")
    for size in ("width", "height", "depth", "array_size"):
        assert query(f"IMAGE_{size.upper()}", image) == KINDS[kind].get(size, 0)


@rule("5.3.4", "A write changes its box of pixels, and a read gives them back.")
@each_kind
def test_write_and_read(lab, kind):
    (image, pixels), (origin, region, box) = patterned(lab, kind), inner_box(kind)
    pixels[box] += 1000
    lab.call("EnqueueWriteImage", image=image, origin=origin, region=region, ptr=pixels[box].copy())
    assert_array_equal(read(lab, image, kind), pixels)


@rule("5.3.4", "The host's rows and slices may be padded, at creation and in transfers.")
def test_host_pitches(lab):
    padded = np.arange(3 * 6 * 9, dtype=np.uint32).reshape(3, 6, 9)
    slice_pitch, row_pitch, _ = padded.strides
    pitches = {"row_pitch": row_pitch, "slice_pitch": slice_pitch}
    image = lab.new_image("3D", pixels=padded, **KINDS["3D"], **pitches)
    result, expected = np.zeros_like(padded), np.zeros_like(padded)
    expected[:, :4, :5] = padded[:, :4, :5]
    lab.call("EnqueueReadImage", image=image, region=region_of("3D"), ptr=result, **pitches)
    assert_array_equal(result, expected)


@rule("5.3.4", "Pixels can be copied between images of different kinds.")
@each_kind
def test_copy(lab, kind):
    (source, pixels), (origin, _, box) = patterned(lab, kind), inner_box(kind)
    target, expected = patterned(lab, "3D")
    images = {"src_image": source, "dst_image": target}
    lab.call(
        "EnqueueCopyImage", **images, src_origin=origin, dst_origin=(0, 3, 2), region=(4, 1, 1)
    )
    expected[2, 3, :4] = pixels[box][0, 0]
    assert_array_equal(read(lab, target, "3D"), expected)


@rule("5.3.5", "A fill sets its box of pixels to one colour.")
@each_kind
def test_fill(lab, kind):
    (image, pixels), (origin, region, box) = patterned(lab, kind), inner_box(kind)
    colour = np.array([1, 2, 3, 4], np.uint32)
    lab.call("EnqueueFillImage", image=image, origin=origin, region=region, fill_color=colour)
    pixels[box] = 0x04030201
    assert_array_equal(read(lab, image, kind), pixels)


@rule("5.3.5", "A fill's colour is converted to the image's channel order and type.")
def test_fill_converts(lab):
    lab.image = lab.call("CreateImage", image_format=(cl.BGRA, cl.UNORM_INT8))
    lab.call("EnqueueFillImage", fill_color=np.array([1.5, 0.2, -1, 0.6], np.float32))
    lab.call("EnqueueReadImage")
    assert lab.host[:4].tolist() == [0, 51, 255, 153]


@rule("5.3.6", "In a buffer, a box of pixels is packed with no padding.")
@each_kind
def test_to_and_from_buffers(lab, kind):
    (image, pixels), (origin, region, box) = patterned(lab, kind), inner_box(kind)
    packed = {"src_image": image, "src_origin": origin, "region": region, "dst_offset": 8}
    lab.call("EnqueueCopyImageToBuffer", **packed)
    inside = pixels[box].ravel()
    assert_array_equal(lab.download(lab.other_buffer, np.uint32)[2:][: inside.size], inside)
    lab.call("EnqueueCopyBufferToImage", dst_image=image, dst_origin=origin, region=region)
    pixels[box] = 0
    assert_array_equal(read(lab, image, kind), pixels)


@rule("5.3.7", "A mapping starts at its origin, and its pitches lead to the other pixels.")
@each_kind
def test_map(lab, kind):
    (image, pixels), (origin, region, box) = patterned(lab, kind), inner_box(kind)
    row, slice = out(), out()
    where = {"origin": origin, "region": region, "image_row_pitch": row, "image_slice_pitch": slice}
    address = lab.call(
        "EnqueueMapImage", image=image, map_flags=cl.MAP_READ | cl.MAP_WRITE, **where
    )
    steps = (int(slice[0]), int((slice if kind == "1D_ARRAY" else row)[0]), 4)
    mapped = np.lib.stride_tricks.as_strided(view(address, 1, np.uint32), region[::-1], steps)
    assert_array_equal(mapped, pixels[box])
    mapped[...] = pixels[box] = 77
    lab.call("EnqueueUnmapMemObject", memobj=image, mapped_ptr=address)
    assert_array_equal(read(lab, image, kind), pixels)


@rule("5.3.1", "A 1D buffer image and its buffer are the same memory.")
def test_image_over_buffer(lab):
    description = ImageDesc(cl.MEM_OBJECT_IMAGE1D_BUFFER, 5, mem_object=lab.buffer)
    image = lab.call("CreateImage", image_desc=description)
    assert query("MEM_ASSOCIATED_MEMOBJECT", image) == query("IMAGE_BUFFER", image) == lab.buffer
    lab.call("EnqueueFillBuffer", pattern=np.array([9], np.uint32))
    assert_array_equal(read(lab, image, "1D_BUFFER"), 9)


@rule("5.7.1", "A sampler is normalised, clamping and unfiltered unless its properties say not.")
def test_sampler_defaults(lab):
    given = [cl.SAMPLER_FILTER_MODE, cl.FILTER_LINEAR, 0]
    sampler = lab.call("CreateSamplerWithProperties", sampler_properties=given)
    names = ("NORMALIZED_COORDS", "ADDRESSING_MODE", "FILTER_MODE", "PROPERTIES")
    answers = [query(f"SAMPLER_{name}", sampler) for name in names]
    assert answers == [True, cl.ADDRESS_CLAMP, cl.FILTER_LINEAR, given]

"""Depth, sRGB and mipmapped images in kernels, from source and by way of SPIR-V."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from conformance.harness.binding import cl
from conformance.harness.device import needs
from conformance.harness.images import CHANNEL_TYPES, region_of, supported_formats
from conformance.harness.lab import fails_with
from conformance.harness.mipmaps import LEVELS, SIZES, Mipmap
from conformance.harness.rules import rule
from tools.spirv import COMPILERS, compile_c

PRAGMAS = """#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
#pragma OPENCL EXTENSION cl_khr_mipmap_image_writes : enable
"""
each_language = pytest.mark.parametrize("language", ["source", "SPIR-V"])


def built(lab, source, language="source"):
    if language == "source":
        return lab.built(PRAGMAS + source, "-cl-std=CL3.0")
    needs("SPIR-V")
    if not all(map(shutil.which, COMPILERS)):
        pytest.skip("a tool for SPIR-V is missing")
    module = compile_c(PRAGMAS + source, version="1.0")
    program = lab.call("CreateProgramWithIL", il=module, length=len(module))
    lab.call("BuildProgram", program=program)
    return program


def swizzle_of(kind):
    """What makes a coordinate for `kind` of a vector of four."""
    return [".x", ".xy", ""][len(SIZES[kind]) - 1]


# Depth


@rule("6.15.15", "A depth image holds one float in each pixel, which can be filtered.")
@pytest.mark.parametrize(
    ("kind", "type", "language"),
    [("2D", "UNORM_INT16", "source"), ("2D_ARRAY", "FLOAT", "source"), ("2D", "FLOAT", "SPIR-V")],
)
def test_depth(lab, kind, type, language):
    needs("cl_khr_depth_images")
    name, swizzle = f"image{kind.lower()}_depth_t", swizzle_of(kind)
    source = f"""constant sampler_t smooth = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP;
    kernel void test({name} from, write_only {name} to) {{
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        float4 left_edge = convert_float4(at) + (float4)(0, 0.5f, 0, 0);
        float between = read_imagef(from, smooth, left_edge{swizzle});
        write_imagef(to, at{swizzle}, 2 * between - read_imagef(from, at{swizzle}));
    }}"""
    region = region_of(kind)
    pixels = np.random.default_rng(0).integers(0, 30000, region[::-1]).astype(CHANNEL_TYPES[type])
    images = [lab.image_of(kind, pixels, (cl.DEPTH, getattr(cl, type))) for _ in range(2)]
    lab.run(built(lab, source, language), *images, size=region)
    result = np.zeros_like(pixels)
    lab.call("EnqueueReadImage", image=images[1], region=region, ptr=result)
    assert_allclose(result[..., 1:], pixels[..., :-1], atol=1)
    assert_allclose(result[..., 0], 0, atol=1)  # That is the border's depth.


@rule("5.3.5", "A depth image is filled with a single float.")
def test_depth_fill(lab):
    needs("cl_khr_depth_images")
    image = lab.new_image("2D", format=(cl.DEPTH, cl.UNORM_INT16), width=2, height=1)
    where, result = {"image": image, "region": (2, 1, 1)}, np.zeros(2, np.uint16)
    lab.call("EnqueueFillImage", fill_color=np.array([0.25], np.float32), **where)
    lab.call("EnqueueReadImage", ptr=result, **where)
    assert_array_equal(result, 0x4000)


@rule("5.3.1", "Only 2D images and arrays of them can have depths.")
@pytest.mark.parametrize("kind", ["1D", "3D"])
def test_depth_kinds(lab, kind):
    needs("cl_khr_depth_images")
    format = cl.DEPTH, cl.FLOAT
    assert format not in supported_formats(lab, kind, cl.MEM_READ_ONLY)
    with fails_with("IMAGE_FORMAT_NOT_SUPPORTED", "INVALID_IMAGE_FORMAT_DESCRIPTOR"):
        lab.new_image(kind, format=format, **SIZES[kind])


@rule("5.9.2", "A depth image and a colour image can't stand for each other as arguments.")
def test_depth_argument(lab):
    needs("cl_khr_depth_images")
    depths = lab.new_image("2D", format=(cl.DEPTH, cl.FLOAT), width=2, height=2)
    for type, image in {"image2d_t": depths, "image2d_depth_t": lab.image}.items():
        with fails_with("INVALID_MEM_OBJECT", "INVALID_ARG_VALUE"):
            lab.kernel_of(f"kernel void test({type} image) {{}}", image)


# sRGB


def to_linear(encoded):
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def srgb_image(lab, order, flags, **contents):
    format = getattr(cl, order), cl.UNORM_INT8
    if format not in supported_formats(lab, "2D", flags):
        pytest.skip(f"the device lacks the format {order}")
    return lab.new_image("2D", format=format, flags=flags, width=256, height=1, **contents)


def every_byte(order):
    """Pixels in which each channel takes every value, and the linear colours that they mean."""
    pixels = ((np.arange(256)[:, None] + [0, 50, 100, 150]) % 256).astype(np.uint8)
    colours = pixels[:, [order.index(each) - 1 for each in "RGBA"]] / 255
    colours[:, :3] = to_linear(colours[:, :3])
    return pixels, np.ascontiguousarray(colours, np.float32)


@rule("8.3", "Reading an sRGB image makes red, green and blue linear, and leaves alpha as it is.")
@pytest.mark.parametrize("order", ["sRGBA", "sBGRA"])
def test_srgb_read(lab, order):
    pixels, expected = every_byte(order)
    source = """kernel void test(image2d_t image, global float4 *colours) {
        colours[get_global_id(0)] = read_imagef(image, (int2)(get_global_id(0), 0));
    }"""
    image, colours = srgb_image(lab, order, cl.MEM_READ_ONLY, pixels=pixels), expected * 0
    lab.run(source, image, colours, size=[256])
    assert_allclose(colours, expected, rtol=1e-3)
    assert_array_equal(colours[expected % 1 == 0], expected[expected % 1 == 0])


@rule("8.3", "Writing or filling an sRGB image encodes a linear colour, and saturates it.")
@pytest.mark.parametrize("order", ["sRGBA", "sBGRA"])
def test_srgb_write(lab, order):
    needs("cl_khr_srgb_image_writes")
    expected, colours = every_byte(order)
    colours[0], expected[0] = [-1, np.nan, -np.inf, 2], [0, 0, 0, 255]
    colours[1], expected[1] = [1.5, np.inf, 1, -1], [255, 255, 255, 0]
    source = """kernel void test(write_only image2d_t image, global float4 *colours) {
        write_imagef(image, (int2)(get_global_id(0), 0), colours[get_global_id(0)]);
    }"""
    image, pixels = srgb_image(lab, order, cl.MEM_WRITE_ONLY), expected * 0
    lab.run(source, image, colours, size=[256])
    for x in range(4):
        where = {"image": image, "origin": (255 - x, 0, 0), "region": (1, 1, 1)}
        lab.call("EnqueueFillImage", fill_color=colours[x], **where)
        expected[255 - x] = expected[x]
    lab.call("EnqueueReadImage", image=image, region=(256, 1, 1), ptr=pixels)
    assert_array_equal(pixels, expected)


# Mipmaps


def random_mipmap(lab, kind):
    random = np.random.default_rng(3)
    return Mipmap(lab, kind, (cl.R, cl.FLOAT), lambda _, shape: random.random(shape, np.float32))


def mip_sampler(lab, **properties):
    bits = {
        name: int(np.float32(value).view(np.uint32)) if "LOD" in name else value
        for name, value in properties.items()
    }
    pairs = [
        each for name, value in bits.items() for each in (getattr(cl, f"SAMPLER_{name}"), value)
    ]
    return lab.call("CreateSamplerWithProperties", sampler_properties=[*pairs, 0])


def sampled(lab, mipmap, kind, sampler, detail, details, language="source"):
    """Read at random points, with `detail` made of `d`, which is each of `details` in turn.

    Gives the results, and a row for each level with the pixels that those points lie in.
    """
    points = np.random.default_rng(4).uniform(0, 1, (len(details), 4)).astype(np.float32)
    axes = len(mipmap.sizes)
    rows = []
    for level, pixels in enumerate(mipmap.levels):
        x, y, z = (points[:, :3] * mipmap.region(level)).astype(int).T
        rows.append(pixels[z, y, x])
    if "ARRAY" in kind:
        points[:, axes - 1] = np.floor(points[:, axes - 1] * mipmap.sizes["array_size"])
    source = f"""kernel void test(image{kind.lower()}_t image, sampler_t sampler,
                                  global float4 *points, global float *details) {{
        size_t i = get_global_id(0);
        float d = details[i];
        details[i] = read_imagef(image, sampler, points[i]{swizzle_of(kind)}, {detail}).x;
    }}"""
    results = np.array(details, np.float32)
    program = built(lab, source, language)
    lab.run(program, mipmap.image, sampler, points, results, size=[len(details)])
    return results, np.array(rows)


@rule("6.15.15", "A read takes the level nearest to its level of detail, of those that exist.")
@pytest.mark.parametrize(
    ("kind", "language"), [*((kind, "source") for kind in SIZES), ("2D_ARRAY", "SPIR-V")]
)
def test_lod(lab, kind, language):
    lods = np.linspace(-1, LEVELS + 1, 60)
    mipmap = random_mipmap(lab, kind)
    results, rows = sampled(lab, mipmap, kind, mip_sampler(lab), "d", lods, language)
    assert_array_equal(results, np.choose(np.rint(lods).clip(0, LEVELS - 1).astype(int), rows))


@rule("5.7.1", "A sampler may blend two levels, and may bound the level of detail.")
def test_mip_filter(lab):
    lods = np.linspace(-1, LEVELS + 1, 60)
    sampler = mip_sampler(lab, MIP_FILTER_MODE=cl.FILTER_LINEAR, LOD_MIN=0.25, LOD_MAX=2.5)
    results, rows = sampled(lab, random_mipmap(lab, "2D"), "2D", sampler, "d", lods)
    bounded = zip(lods.clip(0.25, 2.5), rows.T, strict=True)
    assert_allclose(results, [np.interp(lod, range(LEVELS), at) for lod, at in bounded], atol=0.01)


@rule("6.15.15", "Gradients choose the level in which the longer of them spans one pixel.")
@each_language
def test_gradients(lab, language):
    levels = np.arange(24) % LEVELS
    detail = "(float2)(0.5f / 13, 0), (float2)(0, d / 6)"
    mipmap = random_mipmap(lab, "2D")
    results, rows = sampled(lab, mipmap, "2D", mip_sampler(lab), detail, 2**levels, language)
    assert_array_equal(results, np.choose(levels, rows))


@rule("6.15.15", "A write goes to the level that it names, and a kernel can count the levels.")
@pytest.mark.parametrize(
    ("kind", "language"), [*((kind, "source") for kind in SIZES), ("3D", "SPIR-V")]
)
def test_level_writes(lab, kind, language):
    needs("cl_khr_mipmap_image_writes")
    mipmap = random_mipmap(lab, kind)
    swizzle = swizzle_of(kind)
    source = f"""kernel void test(write_only image{kind.lower()}_t image, int level) {{
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imagef(image, at{swizzle}, level, (float4)(at.x + get_image_num_mip_levels(image)));
    }}"""
    program = built(lab, source, language)
    for level in (1, LEVELS - 1):
        lab.run(program, mipmap.image, np.int32(level), size=mipmap.region(level))
        mipmap.levels[level][...] = np.arange(mipmap.region(level)[0]) + LEVELS
    mipmap.assert_holds_levels()

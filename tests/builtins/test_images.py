"""Images: each format on one shape, and each sampler and shape on one format."""

import itertools

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from clpy_runtime import api
from tests.running import run, shared_runtime

# The colour component that each channel stores, and where a read finds its four components.
ORDERS = {
    "R": ("r", "r001"),
    "A": ("a", "000a"),
    "RG": ("rg", "rg01"),
    "RA": ("ra", "r00a"),
    "RGBA": ("rgba", "rgba"),
    "BGRA": ("bgra", "rgba"),
    "ARGB": ("argb", "rgba"),
    "INTENSITY": ("r", "rrrr"),
    "LUMINANCE": ("r", "rrr1"),
}
TYPES = {
    **{f"UNORM_INT{bits}": f"u{bits // 8}" for bits in (8, 16)},
    **{f"SNORM_INT{bits}": f"i{bits // 8}" for bits in (8, 16)},
    **{f"UNSIGNED_INT{bits}": f"u{bits // 8}" for bits in (8, 16, 32)},
    **{f"SIGNED_INT{bits}": f"i{bits // 8}" for bits in (8, 16, 32)},
    **{"HALF_FLOAT": "f2", "FLOAT": "f4"},
}
FORMATS = [
    *zip(itertools.cycle(["RGBA", "RG", "R"]), TYPES),
    *((order, "UNORM_INT8") for order in ORDERS if order != "RGBA"),
    ("RGBA", "FLOAT"),
]


def image(kind, texels, order="R", type="FLOAT", width=0, height=0, depth=0, layers=0):
    format = cl.ImageFormat(getattr(api, f"CL_{order}"), getattr(api, f"CL_{type}"))
    description = cl.ImageDescriptor()
    description.image_type = getattr(cl.mem_object_type, kind.upper())
    description.shape, description.array_size = (width, height, depth), layers
    return cl.Image(
        shared_runtime().context,
        cl.mem_flags.USE_HOST_PTR,
        format,
        desc=description,
        hostbuf=texels,
        _through_create_image=True,
    )


@pytest.mark.parametrize(("order", "type"), FORMATS)
def test_formats_are_written_and_read_with_their_border(order, type):
    stored, found = ORDERS[order]
    colour, suffix = {"UNS": ("uint", "ui"), "SIG": ("int", "i")}.get(type[:3], ("float", "f"))
    random = np.random.default_rng(5).uniform(-1.2, 1.2, (21, 4))
    texels = np.zeros((21, len(stored)), TYPES[type])
    if "FLOAT" in type:
        given, scale = random.astype("f4"), 1
        channels = given.astype(texels.dtype)
    else:
        info = np.iinfo(texels.dtype)
        scale = info.max if "NORM" in type else 1
        given = random.astype("f4") if scale > 1 else (random * info.max).astype(int)
        given = given if scale > 1 else given.astype(f"{texels.dtype.kind}4")
        channels = np.clip(np.rint((given * scale).astype("f8")), info.min, info.max)
    channels[-1] = 0  # the last item is outside the image

    arguments = "image2d_t image, global T *colours) { int i = get_global_id(0);"
    target, size = image("image2d", texels, order, type, 20, 1), (21,)
    write = f"write_image{suffix}(image, (int2)(i, 0), colours[i]);"
    run(
        f"kernel void k(write_only {arguments} {write} }}",
        size,
        target,
        given,
        options=f"-DT={colour}4",
    )
    assert_array_equal(texels, channels[:, ["rgba".index(each) for each in stored]])

    read = f"colours[i] = read_image{suffix}(image, border, (int2)(i, 0));"
    source = f"constant sampler_t border = CLK_ADDRESS_CLAMP; kernel void k({arguments} {read} }}"
    run(source, size, target, given, options=f"-DT={colour}4")
    colours = np.maximum(channels / scale, -1) if scale > 1 else channels
    choices = np.hstack([colours, np.tile([0, 1], (21, 1))])
    assert_allclose(given, choices[:, ["rgba01".index(each) for each in found]], 2e-7)


def sampled(texels, point, addressing, linear):
    """The spec's sampling is that of an endless image, padded as the addressing mode says."""
    mode = {"CLAMP": "constant", "REPEAT": "wrap", "MIRRORED_REPEAT": "symmetric"}
    endless = np.pad(texels, 20, mode.get(addressing, "edge"))
    for coordinate in reversed(point):
        whole, weight = divmod(coordinate - 0.5 * linear + 20, 1)
        first, second = endless[int(whole)], endless[int(whole) + 1]
        endless = first + (second - first) * weight * linear
    return endless


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(
    ("kind", "addressing", "normalised"),
    [
        ("image1d", "REPEAT", True),
        ("image1d_array", "CLAMP", True),
        ("image2d", "CLAMP_TO_EDGE", False),
        ("image2d", "NONE", True),
        ("image2d_array", "MIRRORED_REPEAT", True),
        ("image3d", "CLAMP", False),
        ("image3d", "REPEAT", True),
    ],
)
def test_samplers(kind, addressing, normalised, linear):
    axes, layers = int(kind[5]), 3 * kind.endswith("array")
    extent = np.array([5, 4, 3][:axes])
    random = np.random.default_rng(6)
    texels = random.random((layers or 1, *extent[::-1]), "f4")
    low, high = (0, 1) if addressing == "NONE" else (-1.5, 2.5)
    points = random.uniform(low, high, (200, axes)) * extent
    coordinates = np.zeros((200, 4), "f4")
    coordinates[:, :axes] = points / extent if normalised else points
    coordinates[:, axes] = random.uniform(-1, 4, 200) if layers else 0
    chosen = np.clip(np.rint(coordinates[:, axes]), 0, len(texels) - 1).astype(int)

    sampler = cl.Sampler(
        shared_runtime().context,
        normalised,
        getattr(cl.addressing_mode, addressing),
        cl.filter_mode.LINEAR if linear else cl.filter_mode.NEAREST,
    )
    swizzle = ["x", "xy", "xyzw"][axes + bool(layers) - 1]
    source = f"""
    kernel void k({kind}_t image, sampler_t sampler, global float4 *at, global float *out) {{
        int i = get_global_id(0);
        out[i] = read_imagef(image, sampler, at[i].{swizzle}).x;
    }}"""
    out = np.zeros(200, "f4")
    picture = image(kind, texels, "R", "FLOAT", *extent.tolist(), layers=layers)
    run(source, out.shape, picture, sampler, coordinates, out)
    expected = [
        sampled(texels[layer], point, addressing, linear)
        for layer, point in zip(chosen, points, strict=True)
    ]
    assert_allclose(out, expected, atol=1e-5)


def test_queries_and_half_colours():
    source = """
    kernel void k(image3d_t volume, write_only image2d_array_t stack, global int8 *out) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imageh(stack, at, read_imageh(volume, at));
        *out = (int8)(get_image_dim(volume), get_image_dim(stack), get_image_array_size(stack),
                      get_image_channel_order(volume) == CLK_R
                          && get_image_channel_data_type(stack) == CLK_FLOAT);
    }"""
    volume = np.random.default_rng(7).random((3, 4, 5), "f4")
    stack, out = np.zeros_like(volume), np.zeros(8, "i4")
    images = (
        image("image3d", volume, width=5, height=4, depth=3),
        image("image2d_array", stack, width=5, height=4, layers=3),
    )
    run(source, (5, 4, 3), *images, out)
    assert_array_equal(stack, volume.astype("f2"))
    assert_array_equal(out, [5, 4, 3, 0, 5, 4, 3, 1])

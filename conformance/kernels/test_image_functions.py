"""Reading and writing images in kernels: formats, addressing and filtering."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from conformance.harness.binding import cl
from conformance.harness.device import needs
from conformance.harness.images import CHANNEL_TYPES, KINDS, region_of, supported_formats
from conformance.harness.rules import case, rule

FLOAT4 = (cl.RGBA, cl.FLOAT)
# order: the channels in memory, and what a read gives for red, green, blue and alpha
ORDERS = {
    "R": ("r", "r001"),
    "A": ("a", "000a"),
    "RG": ("rg", "rg01"),
    "RGBA": ("rgba", "rgba"),
    "BGRA": ("bgra", "rgba"),
    "INTENSITY": ("r", "rrrr"),
    "LUMINANCE": ("r", "rrr1"),
}
FORMATS = [("RGBA", type) for type in CHANNEL_TYPES]
FORMATS += [(order, "UNORM_INT8") for order in ORDERS if order != "RGBA"] + [("R", "FLOAT")]


def each_format(sentence):
    rows = [case("8.3", sentence.format(*pair), *pair, id="-".join(pair)) for pair in FORMATS]
    return pytest.mark.parametrize(("order", "type"), rows)


def format_of(lab, order, type):
    needs("images")
    format = getattr(cl, order), getattr(cl, type)
    if format not in supported_formats(lab, "2D", cl.MEM_READ_WRITE):
        pytest.skip(f"the device lacks the format {order}, {type}")
    return format


def kernel_type(type):
    """The suffix of the functions for a channel type, and their element in OpenCL C and NumPy."""
    integers = {"SIGNED": ("i", "int", np.int32), "UNSIGNED": ("ui", "uint", np.uint32)}
    return integers.get(type.partition("_")[0], ("f", "float", np.float32))


def scale_of(type):
    return np.iinfo(CHANNEL_TYPES[type]).max if "NORM" in type else 1


@each_format("Reading {} {} scales normalised channels, and fills in those that are missing.")
def test_read(lab, order, type):
    (stored, seen), (suffix, element, dtype) = ORDERS[order], kernel_type(type)
    numbers = np.random.default_rng(0).integers(-127, 128, (8, len(stored)))
    pixels = numbers.astype(CHANNEL_TYPES[type])
    image = lab.new_image(
        "2D", format=format_of(lab, order, type), pixels=pixels, width=8, height=1
    )
    source = f"""kernel void test(read_only image2d_t image, global {element}4 *colours) {{
        colours[get_global_id(0)] = read_image{suffix}(image, (int2)(get_global_id(0), 0));
    }}"""
    colours = np.zeros((8, 4), dtype)
    lab.run(source, image, colours, size=[8])
    channels = {"0": np.zeros(8), "1": np.ones(8)}
    channels |= dict(zip(stored, pixels.T.astype(float) / scale_of(type), strict=True))
    assert_allclose(colours.T, [channels[name] for name in seen], rtol=2e-7 * (suffix == "f"))


@each_format("Writing {} {} rounds and saturates each channel that the format has.")
def test_write(lab, order, type):
    (stored, _), (suffix, element, dtype) = ORDERS[order], kernel_type(type)
    image = lab.new_image("2D", format=format_of(lab, order, type), width=2, height=1)
    source = f"""kernel void test(write_only image2d_t image, global {element}4 *colours) {{
        write_image{suffix}(image, (int2)(get_global_id(0), 0), colours[get_global_id(0)]);
    }}"""
    numbers = [[0.25, -3, 1, 0.75], [2, 0, -0.25, 0.125]]
    if suffix != "f":
        numbers = [[1, -200, 127, 300], [70000, 0, -70000, 2**31 - 1]]
    colours, pixels = (
        np.array(numbers).astype(dtype),
        np.zeros((2, len(stored)), CHANNEL_TYPES[type]),
    )
    lab.run(source, image, colours, size=[2])
    lab.call("EnqueueReadImage", image=image, region=(2, 1, 1), ptr=pixels)
    expected = colours[:, ["rgba".index(name) for name in stored]].astype(float) * scale_of(type)
    if pixels.dtype.kind != "f":
        expected = np.rint(expected).clip(np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max)
    # The two least values of a signed normalised channel both mean -1.
    floor = -scale_of(type) if "SNORM" in type else -np.inf
    assert_array_equal(np.maximum(pixels, floor), np.maximum(expected, floor))


def random_pixels(kind):
    return np.random.default_rng(1).random((*region_of(kind)[::-1], 4), np.float32)


def coordinate(kind, element, vector):
    """The coordinate that `kind` takes, from a vector of four."""
    return f"convert_{element}4({vector}){['.x', '.xy', ''][len(KINDS[kind]) - 1]}"


@rule("6.15.15", "Every kind of image can be read, written and measured.")
@pytest.mark.parametrize("kind", KINDS)
def test_kinds(lab, kind):
    needs(*["cl_khr_3d_image_writes"] * (kind == "3D"))
    pixels, type = random_pixels(kind), f"image{kind.lower()}_t"
    where = coordinate(
        kind, "int", "(ulong4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)"
    )
    sizes = [*KINDS[kind], "channel_order", "channel_data_type"]
    source = f"""kernel void test(read_only {type} from, write_only {type} to, global int *sizes) {{
        write_imagef(to, {where}, 2 * read_imagef(from, {where}));
        if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0) {{
            {" ".join(f"sizes[{n}] = get_image_{size}(from);" for n, size in enumerate(sizes))}
        }}
    }}"""
    images, measured = [lab.image_of(kind, pixels, FLOAT4) for _ in range(2)], np.zeros(5, np.int32)
    lab.run(source, *images, measured, size=region_of(kind))
    result = np.zeros_like(pixels)
    lab.call("EnqueueReadImage", image=images[1], region=region_of(kind), ptr=result)
    assert_array_equal(result, 2 * pixels)
    assert measured.tolist()[: len(sizes)] == [*KINDS[kind].values(), *FLOAT4]


@rule("6.15.15.6", "A work-item reads its own write to a read-write image, after a fence.")
def test_read_write_image(lab):
    needs("__opencl_c_read_write_images")
    source = """kernel void test(read_write image2d_t image, global uint *result) {
        write_imageui(image, (int2)(1, 2), (uint4)7);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        *result = read_imageui(image, (int2)(1, 2)).y;
    }"""
    result = np.zeros(1, np.uint32)
    lab.run(source, lab.image, result, options="-cl-std=CL3.0")
    assert result[0] == 7


def sampled(pixels, kind, point, addressing, filter, normalised):
    """The colour at `point`, as a weighted sum over the pixels that each axis picks."""
    picks = []
    for (axis, size), at in zip(KINDS[kind].items(), point, strict=False):
        at *= size if normalised and axis != "array_size" else 1
        if axis == "array_size":
            picks.append([(int(np.clip(np.rint(at), 0, size - 1)), 1)])
            continue
        low, share = divmod(at - 0.5, 1)
        pairs = [(at // 1, 1)] if filter == "NEAREST" else [(low, 1 - share), (low + 1, share)]
        picks.append([addressed(int(index), weight, size, addressing) for index, weight in pairs])
    colour = np.zeros(4)
    for corner in itertools.product(*picks):
        indices, weights = zip(*corner, strict=True)
        colour += np.prod(weights) * pixels[(*indices, 0, 0)[2::-1]]
    return colour


def addressed(index, weight, size, addressing):
    if addressing == "REPEAT":
        return index % size, weight
    if addressing == "MIRRORED_REPEAT":
        return min(index % (2 * size), (-index - 1) % (2 * size)), weight
    is_border = addressing == "CLAMP" and not 0 <= index < size
    return min(max(index, 0), size - 1), 0 if is_border else weight


ADDRESSING = {
    "CLAMP_TO_EDGE": "take the nearest pixel",
    "CLAMP": "take the border colour",
    "REPEAT": "wrap around",
    "MIRRORED_REPEAT": "are reflected",
}


@pytest.mark.parametrize(
    ("kind", "addressing", "filter"),
    [
        case(
            "8.2",
            f"With {addressing} and {filter}, points outside a {kind} image {words}.",
            *(kind, addressing, filter),
            id=f"{kind}-{addressing}-{filter}",
        )
        for number, (addressing, words) in enumerate(ADDRESSING.items())
        for filter, other in {"NEAREST": number, "LINEAR": number + 1}.items()
        for kind in ("2D", ("1D", "1D_ARRAY", "2D_ARRAY", "3D")[other % 4])
    ],
)
def test_sampling(lab, kind, addressing, filter):
    normalised = "REPEAT" in addressing or kind != "2D"
    modes = f"ADDRESS_{addressing}", f"FILTER_{filter}"
    sampler = lab.call(
        "CreateSampler",
        normalized_coords=normalised,
        addressing_mode=getattr(cl, modes[0]),
        filter_mode=getattr(cl, modes[1]),
    )
    where = coordinate(kind, "float", "points[i]")
    flags = (*modes, f"NORMALIZED_COORDS_{str(normalised).upper()}")
    source = f"""constant sampler_t declared = {" | ".join(f"CLK_{flag}" for flag in flags)};
    kernel void test(image{kind.lower()}_t image, sampler_t given, global float4 *points) {{
        size_t i = get_global_id(0);
        points[i] = i % 2 ? read_imagef(image, given, {where})
                          : read_imagef(image, declared, {where});
    }}"""
    pixels = random_pixels(kind)
    points = np.random.default_rng(2).uniform(-0.7, 1.9, (64, 4)).astype(np.float32)
    points *= 1 if normalised else 4
    expected = [sampled(pixels, kind, p, addressing, filter, normalised) for p in points.tolist()]
    lab.run(source, lab.image_of(kind, pixels, FLOAT4), sampler, points, size=[64])
    assert_allclose(points, expected, atol=0.02 * (filter == "LINEAR"))  # filtering may be coarse

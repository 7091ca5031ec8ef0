"""Image reads, writes and queries.

The library (images.cl) treats all kinds of image alike: it takes three coordinates, of which
the first `axes` count, and a layer. A colour travels as the bits of four floats or four integers.
A depth is a colour of one component.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import ImageDescriptor
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import F32, I32, Access, Const, Value
from clpy_runtime.compiler.language.builtins.conversions import as_integer
from clpy_runtime.compiler.language.builtins.form import (
    Form,
    Instance,
    Table,
    WholeLowering,
    widen_half,
)
from clpy_runtime.compiler.language.builtins.overload import LIBRARY_PREFIX, Parts
from clpy_runtime.compiler.language.ctype import FLOAT, HALF, INT, UINT, CType, Scalar


class Shape(NamedTuple):
    name: str
    axes: int
    is_array: bool = False
    is_depth: bool = False

    def coordinates(self, element: str) -> str:
        return element + ("", "2", "4")[self.axes + self.is_array - 1]


_BUFFER = Shape("image1d_buffer_t", 1)
SHAPES = {
    shape.name: shape
    for shape in (
        Shape("image1d_t", 1),
        _BUFFER,
        Shape("image1d_array_t", 1, is_array=True),
        Shape("image2d_t", 2),
        Shape("image2d_array_t", 2, is_array=True),
        Shape("image2d_depth_t", 2, is_depth=True),
        Shape("image2d_array_depth_t", 2, is_array=True, is_depth=True),
        Shape("image3d_t", 3),
    )
}
_ANY_ACCESS = "read_only write_only read_write"
_COLOURS = {"f": FLOAT, "h": HALF, "i": INT, "ui": UINT}
_ZERO = Const(I32, 0)


def _field(b: Builder, image: Parts, name: str) -> Value:
    """One of the descriptor's 32-bit fields, which come first."""
    address = b.offset(image[0], ImageDescriptor._fields.index(name), I32.size)
    return b.load(address, I32, Access("constant", 1))[0]


def _three_axes(shape: Shape, vector: Parts) -> Parts:
    return [*vector[: shape.axes], *[Const(vector[0].type, 0)] * (3 - shape.axes)]


def _place(shape: Shape, b: Builder, image: Parts, coordinates: Parts) -> Parts:
    """The library's arguments `image, axes, at, layer`."""
    layer: Value = _ZERO
    if shape.is_array:
        layer = coordinates[shape.axes]
        if layer.type.is_float:
            bounded = b.op("fmin", b.op("fmax", layer, 0), 1 << 30)
            layer = b.cast("fptosi", b.op("rint", bounded), I32)
        last = b.op("sub", _field(b, image, "layers"), 1)
        layer = b.op("smin", b.op("smax", layer, 0), last)
    return [*image, Const(I32, shape.axes), *_three_axes(shape, coordinates), layer]


def _call_read(name: str, b: Builder, result: CType, *operands: Value) -> Parts:
    bits = b.call(LIBRARY_PREFIX + name, operands, (I32,) * 4)[: len(result.parts)]
    if not result.parts[0].is_float:
        return bits
    return [b.cast("fconvert", b.cast("bitcast", each, F32), result.parts[0]) for each in bits]


def _read(shape: Shape, b: Builder, g: Instance, image: Parts, *args: Parts) -> Parts:
    sampler, coordinates = args if len(args) == 2 else ([_ZERO], args[0])
    name = "image_sample" if coordinates[0].type.is_float else "image_read"
    return _call_read(name, b, g.result, *_place(shape, b, image, coordinates), *sampler)


def read_level(
    shape: Shape, b: Builder, result: CType, image: Parts, at: Parts, level: Value
) -> Parts:
    """A read with no sampler. Only SPIR-V can name the level of one."""
    place = _place(shape, b, image, at)
    return _call_read("image_read_level", b, result, *place, _ZERO, level)


def _sample_lod(
    shape: Shape, b: Builder, g: Instance, image: Parts, sampler: Parts, at: Parts, *detail: Parts
) -> Parts:
    """`detail` is the level of detail, or the two gradients that it follows from."""
    lod = detail[0]
    if len(detail) == 2:
        steps = [each for gradient in detail for each in _three_axes(shape, gradient)]
        lod = b.call(f"{LIBRARY_PREFIX}image_lod_of_gradients", [*image, *steps], (F32,))
    return _call_read("image_sample_lod", b, g.result, *_place(shape, b, image, at), *sampler, *lod)


def _write(shape: Shape, b: Builder, g: Instance, image: Parts, at: Parts, *args: Parts) -> Parts:
    """The colour comes last, and a level may come before it."""
    level, colour = args if len(args) == 2 else ([], args[0])
    bits = [*[as_integer(b, widen_half(b, each)) for each in colour], _ZERO, _ZERO, _ZERO][:4]
    name = "image_write_level" if level else "image_write"
    return b.call(LIBRARY_PREFIX + name, [*_place(shape, b, image, at), *bits, *level])


def _level_count(b: Builder, g: Instance, image: Parts) -> Parts:
    return b.call(f"{LIBRARY_PREFIX}image_level_count", image, (I32,))


def _query(fields: tuple[str, ...], b: Builder, g: Instance, image: Parts) -> Parts:
    values = [b.resize(_field(b, image, name), g.result.parts[0]) for name in fields]
    return [*values, _ZERO][: len(g.result.parts)]


def _forms(
    signature: str, access: str, lower: WholeLowering, colour: Scalar = INT, length: int = 4
) -> list[Form]:
    """`signature` with each of the access qualifiers in `access` in place of its "{}"."""
    since = {"read_only": (1, 0), "write_only": (1, 0), "read_write": (2, 0)}
    return [
        Form(signature.format(each), lower, (colour,), (length,), since[each])
        for each in access.split()
    ]


def _holding(colour: Scalar) -> Iterator[tuple[Shape, Callable[..., list[Form]]]]:
    """The shapes whose texels can be such colours, each with a `_forms` for them."""
    for shape in SHAPES.values():
        if colour is FLOAT or not shape.is_depth:
            yield shape, partial(_forms, colour=colour, length=1 if shape.is_depth else 4)


def _reads(colour: Scalar) -> Iterator[Form]:
    for shape, forms in _holding(colour):
        lower, image = partial(_read, shape), f"{{}} {shape.name}"
        yield from forms(f"T({image}, {shape.coordinates('int')})", "read_only read_write", lower)
        if shape is _BUFFER:
            continue
        for element in ("int", "float"):
            sampled = f"{image}, sampler_t, {shape.coordinates(element)}"
            yield from forms(f"T({sampled})", "read_only", lower)
        gradient = shape._replace(is_array=False).coordinates("float")
        for detail in ("float", f"{gradient}, {gradient}"):
            yield from forms(f"T({sampled}, {detail})", "read_only", partial(_sample_lod, shape))


def _writes(colour: Scalar) -> Iterator[Form]:
    for shape, forms in _holding(colour):
        for level in ("",) if shape is _BUFFER else ("", "int, "):
            signature = f"void({{}} {shape.name}, {shape.coordinates('int')}, {level}T)"
            yield from forms(signature, "write_only read_write", partial(_write, shape))


def _queries(
    result: str, *fields: str, axes: tuple[int, ...] = (1, 2, 3), arrays: bool = False
) -> list[Form]:
    lower = partial(_query, fields)
    return [
        form
        for shape in SHAPES.values()
        if shape.axes in axes and (shape.is_array or not arrays)
        for form in _forms(f"{result}({{}} {shape.name})", _ANY_ACCESS, lower)
    ]


TABLE: Table = {
    **{f"read_image{suffix}": list(_reads(colour)) for suffix, colour in _COLOURS.items()},
    **{f"write_image{suffix}": list(_writes(colour)) for suffix, colour in _COLOURS.items()},
    "get_image_width": _queries("int", "width"),
    "get_image_height": _queries("int", "height", axes=(2, 3)),
    "get_image_depth": _queries("int", "depth", axes=(3,)),
    "get_image_dim": _queries("int2", "width", "height", axes=(2,))
    + _queries("int4", "width", "height", "depth", axes=(3,)),
    "get_image_array_size": _queries("size_t", "layers", arrays=True),
    "get_image_num_mip_levels": [
        form
        for name in SHAPES
        if name != _BUFFER.name
        for form in _forms(f"int({{}} {name})", _ANY_ACCESS, _level_count)
    ],
    "get_image_channel_order": _queries("int", "channel_order"),
    "get_image_channel_data_type": _queries("int", "channel_type"),
}

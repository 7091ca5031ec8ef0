"""Image reads, writes and queries.

The library (images.cl) treats all six kinds of image alike: it takes three coordinates, of which
the first `axes` count, and a layer. A colour travels as the bits of four floats or four integers.
"""

from collections.abc import Iterator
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
from clpy_runtime.compiler.language.ctype import FLOAT, HALF, INT, UINT, Scalar


class _Shape(NamedTuple):
    name: str
    axes: int
    is_array: bool = False

    def coordinates(self, element: str) -> str:
        return element + ("", "2", "4")[self.axes + self.is_array - 1]


_BUFFER = _Shape("image1d_buffer_t", 1)
_SHAPES = (
    _Shape("image1d_t", 1),
    _BUFFER,
    _Shape("image1d_array_t", 1, is_array=True),
    _Shape("image2d_t", 2),
    _Shape("image2d_array_t", 2, is_array=True),
    _Shape("image3d_t", 3),
)
_COLOURS = {"f": FLOAT, "h": HALF, "i": INT, "ui": UINT}
_ZERO = Const(I32, 0)


def _field(b: Builder, image: Parts, name: str) -> Value:
    """One of the descriptor's 32-bit fields, which come first."""
    address = b.offset(image[0], ImageDescriptor._fields.index(name), I32.size)
    return b.load(address, I32, Access("constant", 1))[0]


def _place(shape: _Shape, b: Builder, image: Parts, coordinates: Parts) -> Parts:
    """The library's arguments `image, axes, at, layer`."""
    layer: Value = _ZERO
    if shape.is_array:
        layer = coordinates[shape.axes]
        if layer.type.is_float:
            bounded = b.op("fmin", b.op("fmax", layer, 0), 1 << 30)
            layer = b.cast("fptosi", b.op("rint", bounded), I32)
        last = b.op("sub", _field(b, image, "layers"), 1)
        layer = b.op("smin", b.op("smax", layer, 0), last)
    unused = [Const(coordinates[0].type, 0)] * (3 - shape.axes)
    return [*image, Const(I32, shape.axes), *coordinates[: shape.axes], *unused, layer]


def _read(shape: _Shape, b: Builder, g: Instance, image: Parts, *args: Parts) -> Parts:
    sampler, coordinates = args if len(args) == 2 else ([_ZERO], args[0])
    name = "image_sample" if coordinates[0].type.is_float else "image_read"
    operands = [*_place(shape, b, image, coordinates), *sampler]
    colour = b.call(LIBRARY_PREFIX + name, operands, (I32,) * 4)
    if not g.element.is_float:
        return colour
    return [b.cast("fconvert", b.cast("bitcast", each, F32), g.element.ir_type) for each in colour]


def _write(shape: _Shape, b: Builder, g: Instance, image: Parts, at: Parts, colour: Parts) -> Parts:
    bits = [as_integer(b, widen_half(b, each)) for each in colour]
    return b.call(f"{LIBRARY_PREFIX}image_write", [*_place(shape, b, image, at), *bits])


def _query(fields: tuple[str, ...], b: Builder, g: Instance, image: Parts) -> Parts:
    values = [b.resize(_field(b, image, name), g.result.parts[0]) for name in fields]
    return [*values, _ZERO][: len(g.result.parts)]


def _forms(signature: str, access: str, lower: WholeLowering, colour: Scalar = INT) -> list[Form]:
    """`signature` with each of the access qualifiers in `access` in place of its "{}"."""
    return [
        Form(signature.format(each), lower, (colour,), (4,), (2 if each == "read_write" else 1, 0))
        for each in access.split()
    ]


def _reads(colour: Scalar) -> Iterator[Form]:
    for shape in _SHAPES:
        lower, image = partial(_read, shape), f"{{}} {shape.name}"
        samplerless = f"T({image}, {shape.coordinates('int')})"
        yield from _forms(samplerless, "read_only read_write", lower, colour)
        for element in ("int", "float") if shape is not _BUFFER else ():
            sampled = f"T({image}, sampler_t, {shape.coordinates(element)})"
            yield from _forms(sampled, "read_only", lower, colour)


def _writes(colour: Scalar) -> Iterator[Form]:
    for shape in _SHAPES:
        signature = f"void({{}} {shape.name}, {shape.coordinates('int')}, T)"
        yield from _forms(signature, "write_only read_write", partial(_write, shape), colour)


def _queries(
    result: str, *fields: str, axes: tuple[int, ...] = (1, 2, 3), arrays: bool = False
) -> list[Form]:
    lower = partial(_query, fields)
    return [
        form
        for shape in _SHAPES
        if shape.axes in axes and (shape.is_array or not arrays)
        for form in _forms(f"{result}({{}} {shape.name})", "read_only write_only read_write", lower)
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
    "get_image_channel_order": _queries("int", "channel_order"),
    "get_image_channel_data_type": _queries("int", "channel_type"),
}

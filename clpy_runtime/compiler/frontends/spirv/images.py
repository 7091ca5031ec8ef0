"""Image reads, writes and queries. An image has one level of detail, so that operand is ignored."""

from functools import partial

from clpy_runtime.compiler.frontends.spirv import composites
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, MalformedError
from clpy_runtime.compiler.frontends.spirv.context import INTEGER, Context, Table, element
from clpy_runtime.compiler.frontends.spirv.layout import Operand, SampledImage
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.frontends.spirv.types import image_type
from clpy_runtime.compiler.ir.nodes import Const
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.constants import MACROS
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import CType, Scalar, Vector

# The image's own format decides whether integers are signed.
_SUFFIXES: dict[CType, str] = {
    Vector(ctype.FLOAT, 4): "f",
    Vector(ctype.HALF, 4): "h",
    Vector(ctype.UINT, 4): "ui",
}
_SIZES = {
    "image1d_t": ("width",),
    "image1d_buffer_t": ("width",),
    "image1d_array_t": ("width", "array_size"),
    "image2d_t": ("width", "height"),
    "image2d_array_t": ("width", "height", "array_size"),
    "image3d_t": ("width", "height", "depth"),
}


def _suffix(colour: CType) -> str:
    if colour not in _SUFFIXES:
        raise MalformedError(f"a texel can't have the type '{colour}'")
    return _SUFFIXES[colour]


def _coordinates(cx: Context, id: int, image: Operand) -> Operand:
    """A module may give more components than the image has axes. OpenCL C wants 1, 2 or 4."""
    type, parts = cx.value(id)
    axes = len(_SIZES[image_type(image.type).name])
    if not isinstance(type, Scalar | Vector) or len(parts) < axes:
        raise MalformedError(f"'{type}' can't hold a place in an {image.type}")
    parts = [*parts[:axes], *[Const(parts[0].type, 0)] * (axes == 3)]
    return Operand(ctype.vector(ctype.element_of(type), len(parts)), parts)


def _image_and_sampler(cx: Context, id: int) -> tuple[Operand, Operand]:
    type, parts = cx.value(id)
    if not isinstance(type, SampledImage):
        raise MalformedError(f"%{id} must be a sampled image, but has the type '{type}'")
    return Operand(type.image, parts[:1]), Operand(ctype.SAMPLER, parts[1:])


def _read(cx: Context, inst: Instruction) -> Parts:
    is_sampled = inst.name != "ImageRead"
    image, *sampler = (
        _image_and_sampler(cx, inst.word(0)) if is_sampled else [cx.value(inst.word(0))]
    )
    name = f"read_image{_suffix(cx.type(inst.type_id))}"
    return call(cx, name, image, *sampler, _coordinates(cx, inst.word(1), image))


def _write(cx: Context, inst: Instruction) -> Parts:
    image, colour = cx.value(inst.word(0)), cx.value(inst.word(2))
    name = f"write_image{_suffix(colour.type)}"
    return call(cx, name, image, _coordinates(cx, inst.word(1), image), colour)


def _size(cx: Context, inst: Instruction) -> Parts:
    image, type = cx.value(inst.word(0)), element(cx.type(inst.type_id), INTEGER).ir_type
    sizes = [call(cx, f"get_image_{each}", image) for each in _SIZES[image_type(image.type).name]]
    return [cx.b.resize(size, type) for (size,) in sizes]


def _format(query: str, first: str, cx: Context, inst: Instruction) -> Parts:
    """SPIR-V counts orders and types from 0, and OpenCL from the constant `first`."""
    (code,) = call(cx, f"get_image_channel_{query}", cx.value(inst.word(0)))
    return [cx.b.op("sub", code, int(MACROS[first], 0))]


TABLE: Table = {
    "SampledImage": composites.construct,
    "Image": lambda cx, inst: _image_and_sampler(cx, inst.word(0))[0].parts,
    "ImageRead": _read,
    "ImageSampleExplicitLod": _read,
    "ImageWrite": _write,
    "ImageQuerySize": _size,
    "ImageQuerySizeLod": _size,
    "ImageQueryOrder": partial(_format, "order", "CLK_R"),
    "ImageQueryFormat": partial(_format, "data_type", "CLK_SNORM_INT8"),
}

"""Image reads, writes and queries."""

from functools import partial

from clpy_runtime.compiler.frontends.spirv import composites
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, MalformedError, require
from clpy_runtime.compiler.frontends.spirv.context import INTEGER, Context, Table, element
from clpy_runtime.compiler.frontends.spirv.layout import Operand, SampledImage
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.frontends.spirv.types import image_type
from clpy_runtime.compiler.ir.nodes import F32, I32, Const, const
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.constants import MACROS
from clpy_runtime.compiler.language.builtins.images import SHAPES, Shape, read_level
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import CType, Scalar, Vector

_FLOAT4 = Vector(ctype.FLOAT, 4)
# The image's own format decides whether integers are signed.
_SUFFIXES: dict[CType, str] = {
    ctype.FLOAT: "f",
    _FLOAT4: "f",
    Vector(ctype.HALF, 4): "h",
    Vector(ctype.UINT, 4): "ui",
}
_AXES = ("width", "height", "depth")
_LOD, _GRADIENTS = 0x2, 0x4
_HINTS = 0x7000  # SignExtend, ZeroExtend and Nontemporal


def _shape(image: Operand) -> Shape:
    return SHAPES[image_type(image.type).name]


def _suffix(colour: CType) -> str:
    if colour not in _SUFFIXES:
        raise MalformedError(f"a texel can't have the type '{colour}'")
    return _SUFFIXES[colour]


def _components(cx: Context, id: int, image: Operand, count: int) -> Operand:
    """A module may give more components than the image has axes. OpenCL C wants 1, 2 or 4."""
    type, parts = cx.value(id)
    if not isinstance(type, Scalar | Vector) or len(parts) < count:
        raise MalformedError(f"'{type}' can't hold a place in an {image.type}")
    parts = [*parts[:count], *[Const(parts[0].type, 0)] * (count == 3)]
    return Operand(ctype.vector(ctype.element_of(type), len(parts)), parts)


def _coordinates(cx: Context, id: int, image: Operand) -> Operand:
    return _components(cx, id, image, _shape(image).axes + _shape(image).is_array)


def _detail(cx: Context, inst: Instruction, start: int, image: Operand) -> list[Operand]:
    """The level of detail, or two gradients, from the optional operands at `start`.

    A read that names no level in OpenCL C has the constant 0 here, and becomes such a read again.
    """
    mask = inst.word(start) & ~_HINTS if len(inst.operands) > start else 0
    require(mask in (0, _LOD, _GRADIENTS), "its image operands may only be Lod or Grad")
    if mask == _GRADIENTS:
        return [_components(cx, id, image, _shape(image).axes) for id in inst.words(2, start + 1)]
    if not mask:
        return []
    lod = cx.value(inst.word(start + 1))
    return [] if all(isinstance(each, Const) and not each.bits for each in lod.parts) else [lod]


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
    result = cx.type(inst.type_id)
    name = f"read_image{_suffix(result)}"
    at, detail = _coordinates(cx, inst.word(1), image), _detail(cx, inst, 2, image)
    if detail and not is_sampled:
        are_whole = all(part.type is I32 for each in (at, *detail) for part in each.parts)
        require(are_whole and len(detail[0].parts) == len(detail) == 1, "it needs 32-bit integers")
        level = detail[0].parts[0]
        return read_level(_shape(image), cx.b, result, image.parts, at.parts, level)
    colour = call(cx, name, image, *sampler, at, *detail)
    if _shape(image).is_depth and result == _FLOAT4:  # A sampling instruction must give a vector.
        return [*colour, *(const(F32, each) for each in (0, 0, 1))]
    return colour


def _write(cx: Context, inst: Instruction) -> Parts:
    image, colour = cx.value(inst.word(0)), cx.value(inst.word(2))
    name, at = f"write_image{_suffix(colour.type)}", _coordinates(cx, inst.word(1), image)
    return call(cx, name, image, at, *_detail(cx, inst, 3, image), colour)


def _size(cx: Context, inst: Instruction) -> Parts:
    b, image = cx.b, cx.value(inst.word(0))
    sizes = [call(cx, f"get_image_{axis}", image)[0] for axis in _AXES[: _shape(image).axes]]
    if inst.name == "ImageQuerySizeLod":
        (level,) = cx.integer(inst.word(1), ctype.UINT).parts
        if not isinstance(level, Const) or level.bits:
            sizes = [b.op("umax", b.op("lshr", size, level), 1) for size in sizes]
    if _shape(image).is_array:
        sizes += call(cx, "get_image_array_size", image)
    return [b.resize(size, element(cx.type(inst.type_id), INTEGER).ir_type) for size in sizes]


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
    "ImageQueryLevels": lambda cx, inst: call(
        cx, "get_image_num_mip_levels", cx.value(inst.word(0))
    ),
    "ImageQueryOrder": partial(_format, "order", "CLK_R"),
    "ImageQueryFormat": partial(_format, "data_type", "CLK_SNORM_INT8"),
}

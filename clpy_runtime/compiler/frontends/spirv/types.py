"""The instructions that declare types."""

from clpy_runtime.compiler.frontends.spirv.binary import (
    Instruction,
    MalformedError,
    choice,
    require,
)
from clpy_runtime.compiler.frontends.spirv.context import Context, Signature
from clpy_runtime.compiler.frontends.spirv.grammar import numbered
from clpy_runtime.compiler.frontends.spirv.layout import SampledImage
from clpy_runtime.compiler.ir.nodes import Space
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import (
    CType,
    Member,
    Opaque,
    Pointer,
    Qualified,
    Record,
    Scalar,
)

_DEEPEST = 255
_LARGEST = 1 << 48  # bytes
_PLAIN = {
    "TypeVoid": ctype.VOID,
    "TypeBool": ctype.BOOL,
    "TypeSampler": ctype.SAMPLER,
    "TypeEvent": ctype.EVENT,
    "TypeDeviceEvent": ctype.DEVICE_EVENT,
    "TypeReserveId": ctype.RESERVE_ID,
    "TypeQueue": ctype.QUEUE,
}
_INTEGERS = {each.bits: each for each in ctype.INTEGERS if not each.signed}
_FLOATS = {each.bits: each for each in ctype.FLOATS}
_STORAGE_CLASSES: dict[int, Space] = {
    0: "constant",
    1: "private",  # Input: each use of a built-in variable gets a private copy
    4: "local",
    5: "global",
    7: "private",
    8: "generic",
}
_DIMENSIONS = numbered("0 1d 2d 3d  5 1d_buffer")
_ACCESS = numbered("0 read_only write_only read_write")


def declare(cx: Context, inst: Instruction) -> None:
    if inst.name == "TypeFunction":
        params = tuple(complete(cx, each) for each in inst.operands[1:])
        cx.signatures[inst.result] = Signature(cx.type(inst.word(0)), params)
    elif inst.name == "TypeForwardPointer":  # to a struct that is yet to come
        pointer = cx.definition(inst.word(0), "TypePointer")
        if pointer.word(1) not in cx.types:
            _record(cx, cx.definition(pointer.word(1), "TypeStruct"))
        declare(cx, pointer)
    else:
        cx.types[inst.result] = type = _make(cx, inst)
        require(type.size <= _LARGEST, "the type is larger than any memory")


def _make(cx: Context, inst: Instruction) -> CType:
    match inst.name:
        case "TypeInt":
            return choice(_INTEGERS, inst.word(0), "the width")
        case "TypeFloat":
            return choice(_FLOATS, inst.word(0), "the width")
        case "TypeVector":
            component, length = cx.type(inst.word(0)), inst.word(1)
            if not isinstance(component, Scalar) or length not in ctype.VECTOR_LENGTHS:
                raise MalformedError(f"there is no vector of {length} of '{component}'")
            return ctype.Vector(component, length)
        case "TypeArray":
            _nest(cx, inst, inst.word(0))
            return ctype.Array(complete(cx, inst.word(0)), cx.constant(inst.word(1)))
        case "TypeStruct":
            return _struct(cx, inst)
        case "TypeOpaque":
            return Record("struct", inst.string(0))
        case "TypePointer":
            target = cx.type(inst.word(1))
            if not isinstance(target, Record):
                _nest(cx, inst, inst.word(1))
            space = choice(_STORAGE_CLASSES, inst.word(0), "the storage class")
            return Pointer(Qualified(target, space))
        case "TypePipe":
            access = choice(_ACCESS, inst.word(0), "the access qualifier")
            require(access != "read_write", "a pipe can't be both read and written")
            return ctype.pipe(ctype.VOID, access)
        case "TypeImage":
            return _image(inst)
        case "TypeSampledImage":
            return SampledImage(image_type(cx.type(inst.word(0))))
    return _PLAIN[inst.name]


def image_type(type: CType) -> Opaque:
    if not isinstance(type, Opaque) or type.name not in ctype.IMAGE_NAMES:
        raise MalformedError(f"an image is needed, and '{type}' is not one")
    return type


def _nest(cx: Context, inst: Instruction, *inner: int) -> None:
    cx.depths[inst.result] = 1 + max((cx.depths.get(each, 0) for each in inner), default=0)
    require(cx.depths[inst.result] <= _DEEPEST, f"types nest more than {_DEEPEST} deep")


def complete(cx: Context, id: int) -> CType:
    type = cx.type(id)
    is_open = type is ctype.VOID or (isinstance(type, Record) and type.members is None)
    require(not is_open, f"%{id} has no size")
    return type


def _record(cx: Context, inst: Instruction) -> Record:
    tag = cx.name(inst.result).removeprefix("struct.")
    record = cx.types.setdefault(inst.result, Record("struct", tag))
    assert isinstance(record, Record)
    return record


def _struct(cx: Context, inst: Instruction) -> Record:
    _nest(cx, inst, *inst.operands)
    is_packed = cx.decoration(inst.result, "CPacked")
    members, end, alignment = [], 0, 1
    for type in [complete(cx, each) for each in inst.operands]:
        align = 1 if is_packed else type.align
        end += -end % align
        members.append(Member(None, Qualified(type), end))
        end, alignment = end + type.size, max(alignment, align)
    record = _record(cx, inst)
    record.members, record.byte_size, record.alignment = members, end + -end % alignment, alignment
    return record


def _image(inst: Instruction) -> Opaque:
    _, dimensions, is_depth, is_array, is_multisampled, _, _, access = inst.words(8)
    shape = choice(_DIMENSIONS, dimensions, "the image shape")
    name = f"image{shape}{'_array' * bool(is_array)}{'_depth' * (is_depth == 1)}_t"
    require(name in ctype.IMAGE_NAMES, f"there is no {name}")
    require(not is_multisampled, "the device has no multisampled images")
    return ctype.image(name, choice(_ACCESS, access, "the access qualifier"))

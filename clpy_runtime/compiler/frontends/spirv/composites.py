"""Build vectors, structs and arrays, and take them apart. Mostly this only regroups scalars."""

from collections.abc import Sequence

from clpy_runtime.compiler.frontends.spirv import layout
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, MalformedError, require
from clpy_runtime.compiler.frontends.spirv.context import Context, Table
from clpy_runtime.compiler.ir.nodes import Const, Value
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import UINT, CType, Vector

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def construct(cx: Context, inst: Instruction) -> Parts:
    return [part for each in inst.operands for part in cx.value(each).parts]


def _find(type: CType, indices: Sequence[int]) -> tuple[CType, slice]:
    """The type of the member that the indices lead to, and which parts of the whole it is."""
    start = 0
    for index in indices:
        type, offset = layout.part_range(type, index)
        start += offset
    return type, slice(start, start + len(layout.part_types(type)))


def _extract(cx: Context, inst: Instruction) -> Parts:
    type, parts = cx.value(inst.word(0))
    return parts[_find(type, inst.operands[1:])[1]]


def _insert(cx: Context, inst: Instruction) -> Parts:
    whole = cx.value(inst.word(1))
    type, where = _find(whole.type, inst.operands[2:])
    parts = list(whole.parts)
    parts[where] = cx.value(inst.word(0), like=type).parts
    return parts


def _vector(cx: Context, id: int) -> tuple[Vector, Parts]:
    type, parts = cx.value(id)
    if not isinstance(type, Vector):
        raise MalformedError(f"%{id} must be a vector, but has the type '{type}'")
    return type, parts


def _shuffle(cx: Context, inst: Instruction) -> Parts:
    choices = [part for each in inst.words(2) for part in _vector(cx, each)[1]]
    picks = inst.operands[2:]
    in_range = all(each < len(choices) or each == _UNDEFINED_COMPONENT for each in picks)
    require(in_range, "it picks a component that neither vector has")
    return [choices[each] if each < len(choices) else Const(choices[0].type, 0) for each in picks]


def _matches(cx: Context, id: int, length: int) -> list[Value]:
    """For each component, whether the index `id` names it."""
    (index,) = cx.integer(id, UINT).parts
    return [cx.b.op("eq", index, each) for each in range(length)]


def _extract_dynamic(cx: Context, inst: Instruction) -> Parts:
    _, parts = _vector(cx, inst.word(0))
    chosen = parts[0]
    for matches, part in zip(_matches(cx, inst.word(1), len(parts)), parts, strict=True):
        chosen = cx.b.select(matches, part, chosen)
    return [chosen]


def _insert_dynamic(cx: Context, inst: Instruction) -> Parts:
    type, parts = _vector(cx, inst.word(0))
    (new,) = cx.value(inst.word(1), like=type.element).parts
    choices = zip(_matches(cx, inst.word(2), len(parts)), parts, strict=True)
    return [cx.b.select(matches, new, old) for matches, old in choices]


def copy(cx: Context, inst: Instruction) -> Parts:
    return cx.value(inst.word(0)).parts


PURE: Table = {"CompositeExtract": _extract, "CompositeInsert": _insert, "VectorShuffle": _shuffle}

TABLE: Table = {
    **PURE,
    "CompositeConstruct": construct,
    "VectorExtractDynamic": _extract_dynamic,
    "VectorInsertDynamic": _insert_dynamic,
    **dict.fromkeys(("CopyObject", "CopyLogical", "ExpectKHR"), copy),
    "Undef": lambda cx, inst: layout.zeros(cx.type(inst.type_id)),
}

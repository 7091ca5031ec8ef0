"""Constants, specialisation constants, and the bytes that a variable starts with."""

from collections.abc import Sequence

from clpy_runtime.compiler.contract.abi import SAMPLER_FLAGS
from clpy_runtime.compiler.frontends.spirv import arithmetic, composites, layout, pointers, types
from clpy_runtime.compiler.frontends.spirv.binary import (
    Instruction,
    MalformedError,
    choice,
    require,
)
from clpy_runtime.compiler.frontends.spirv.context import Aggregate, Context, Table
from clpy_runtime.compiler.frontends.spirv.grammar import SHAPES, numbered
from clpy_runtime.compiler.ir.nodes import I1, I32, PTR, Const, Relocation
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import Array, CType, Record, Scalar

Image = tuple[bytes, Sequence[Relocation]]

_ADDRESSING = numbered("0 NONE CLAMP_TO_EDGE CLAMP REPEAT MIRRORED_REPEAT")
_FILTERS = numbered("0 NEAREST LINEAR")
_OPERATIONS = arithmetic.PURE | composites.PURE | pointers.PURE


def _given(cx: Context, inst: Instruction) -> int | None:
    """The bits that clSetProgramSpecializationConstant gave this constant."""
    spec_id = inst.name.startswith("Spec") and cx.decoration(inst.result, "SpecId")
    data = cx.specialised.get(spec_id.word(0)) if spec_id else None
    return None if data is None else int.from_bytes(data, "little")


def _truth(cx: Context, inst: Instruction) -> Parts:
    given = _given(cx, inst)
    return [Const(I1, inst.name.endswith("True") if given is None else given != 0)]


def _number(cx: Context, inst: Instruction) -> Parts:
    type, given = cx.type(inst.type_id), _given(cx, inst)
    if not isinstance(type, Scalar) or type.ir_type is I1:
        raise MalformedError(f"'{type}' is not the type of a number")
    return [Const(type.ir_type, literal(inst, 0, type.bits) if given is None else given)]


def literal(inst: Instruction, index: int, bits: int) -> int:
    """A number of 64 bits takes two words, the low one first."""
    return inst.word(index) | (inst.word(index + 1) << 32 if bits > 32 else 0)


def _sampler(cx: Context, inst: Instruction) -> Parts:
    addressing, is_normalised, filter = inst.words(3)
    names = (
        f"ADDRESS_{choice(_ADDRESSING, addressing, 'the addressing mode')}",
        f"NORMALIZED_COORDS_{'TRUE' if is_normalised else 'FALSE'}",
        f"FILTER_{choice(_FILTERS, filter, 'the filter')}",
    )
    return [Const(I32, sum(SAMPLER_FLAGS[name] for name in names))]


def _operation(cx: Context, inst: Instruction) -> Parts:
    name = choice(SHAPES, inst.word(0), "the opcode").name
    require(name in _OPERATIONS, f"a constant can't be computed with Op{name}")
    return _OPERATIONS[name](cx, inst._replace(name=name, operands=inst.operands[1:]))


TABLE: Table = {
    **{
        f"{prefix}Constant{suffix}": handler
        for prefix in ("", "Spec")
        for suffix, handler in (
            ("True", _truth),
            ("False", _truth),
            ("", _number),
            ("Composite", composites.construct),
        )
    },
    **dict.fromkeys(("ConstantNull", "Undef"), composites.TABLE["Undef"]),
    "ConstantSampler": _sampler,
    "SpecConstantOp": _operation,
}


def declare(cx: Context, inst: Instruction) -> None:
    type = types.complete(cx, inst.type_id)
    is_aggregate = isinstance(type, Array | Record)
    if is_aggregate and inst.name in ("ConstantNull", "Undef"):
        cx.aggregates[inst.result] = Aggregate(type, ())
    elif is_aggregate and inst.name.endswith("Composite"):
        count = layout.member_count(type)
        require(len(inst.operands) == count, f"'{type}' has {count} members")
        for index, each in enumerate(inst.operands):
            check_type(cx, each, layout.member(type, index)[0])
        cx.aggregates[inst.result] = Aggregate(type, tuple(inst.operands))
    else:
        cx.define(inst, TABLE[inst.name](cx, inst))


def check_type(cx: Context, id: int, type: CType) -> None:
    found = cx.aggregates[id].type if id in cx.aggregates else cx.value(id).type
    if found != type:
        raise MalformedError(f"%{id} has the type '{found}', where '{type}' is needed")


def image(cx: Context, id: int, known: dict[int, Image]) -> Image:
    """The constant as it lies in memory. Zeros at its end may be missing."""
    if id not in known:
        data, relocations = bytearray(), list[Relocation]()
        if id not in cx.aggregates:
            _put_value(cx.value(id), data, relocations)
        for index, each in enumerate(cx.aggregates[id].members if id in cx.aggregates else ()):
            _, offset = layout.member(cx.aggregates[id].type, index)
            inner, addresses = image(cx, each, known)
            cx.count(len(addresses))
            data += bytes(offset - len(data)) + inner
            relocations += [r._replace(offset=offset + r.offset) for r in addresses]
        known[id] = bytes(data), relocations
    return known[id]


def _put_value(value: layout.Operand, data: bytearray, relocations: list[Relocation]) -> None:
    parts = iter(value.parts)
    for offset, piece in layout.pieces(value.type):
        data += bytes(offset - len(data))
        for part in [next(parts) for _ in piece.parts]:
            if isinstance(part, Const):
                data += part.bits.to_bytes(part.type.size, "little")
                continue
            address = pointers.known_address(part)
            if not address or address[0].space not in ("constant", "global"):
                raise MalformedError("its first value is not known before the program runs")
            relocations.append(Relocation(len(data), *address))
            data += bytes(PTR.size)

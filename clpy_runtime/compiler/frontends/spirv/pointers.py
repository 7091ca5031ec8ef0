"""Variables of functions, loads, stores, copies, and arithmetic on pointers."""

from collections.abc import Sequence
from functools import partial

from clpy_runtime.compiler.frontends.spirv import composites, layout
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, MalformedError, require
from clpy_runtime.compiler.frontends.spirv.context import INTEGER, Context, Table, element
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.ir.nodes import I64, Access, Const, Slot, Value
from clpy_runtime.compiler.language import ctype, memory
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.builtins.own_memory import Object
from clpy_runtime.compiler.language.ctype import Array, CType, Pointer, Qualified, Vector
from clpy_runtime.compiler.language.limits import STATIC_BYTES
from clpy_runtime.compiler.language.memory import Address

_VOLATILE, _ALIGNED = 0x1, 0x2
_WITH_OPERAND = _ALIGNED | 0x30000  # The other two name scopes of aliases, which are only hints.
_LARGEST_ALIGNMENT = 1 << 16
FENCE_SHIFT = 8  # from OpenCL C's local and global fence flags to SPIR-V's memory semantics


def pointed_to(cx: Context, inst: Instruction) -> Qualified:
    """What the instruction's result points to."""
    type = cx.type(inst.type_id)
    if not isinstance(type, Pointer):
        raise MalformedError(f"the result must be a pointer, but has the type '{type}'")
    return type.target


def alignment(cx: Context, id: int) -> int:
    if by_id := cx.decoration(id, "AlignmentId"):
        return _checked_alignment(cx.constant(by_id.word(0)))
    given = cx.decoration(id, "Alignment")
    return _checked_alignment(given.word(0)) if given else 1


def _checked_alignment(align: int) -> int:
    valid = align.bit_count() == 1 and align <= _LARGEST_ALIGNMENT
    require(valid, f"the alignment {align} is not a power of two up to {_LARGEST_ALIGNMENT}")
    return align


def known_address(value: Value) -> tuple[Slot, int] | None:
    """The variable that an address lies in and the offset there, if they are constant."""
    offset = 0
    while not isinstance(value, Slot):
        op = value.op
        if op is None or op.opcode not in ("offset", "add", "bitcast"):
            return None
        if op.opcode != "bitcast":
            if not isinstance(op.args[1], Const):
                return None
            offset += op.args[1].signed * (op.attr if op.opcode == "offset" else 1)
        value = op.args[0]
    return value, offset


def _variable(cx: Context, inst: Instruction) -> Parts:
    target = pointed_to(cx, inst)
    require(target.space == "private", "a variable in a function must have the class Function")
    home = layout.new_variable(cx.b, cx.name(inst.result), target.type, alignment(cx, inst.result))
    for initial in inst.operands[1:2]:
        if initial in cx.aggregates and not cx.aggregates[initial].members:
            memory.clear(cx.b, home, target.type)
        else:
            layout.store(cx.b, home, cx.value(initial, like=target.type))
    return [home.pointer]


def _address(cx: Context, id: int, options: Sequence[int]) -> tuple[Address, CType]:
    """`options` are the instruction's memory operands: flags, and then maybe an alignment."""
    pointer, target = cx.pointer(id)
    flags = options[0] if options else 0
    align = target.align
    if flags & _ALIGNED:
        require(len(options) > 1, "it lacks the alignment that it announces")
        align = _checked_alignment(options[1] or align)
    volatile = bool(flags & _VOLATILE or cx.decoration(id, "Volatile"))
    return Address(pointer, Access(target.space, align, volatile)), target.type


def _load(cx: Context, inst: Instruction) -> Parts:
    address, type = _address(cx, inst.word(0), inst.operands[1:])
    parts = layout.load(cx.b, address, type)
    cx.count(len(parts))
    return parts


def _store(cx: Context, inst: Instruction) -> Parts:
    address, type = _address(cx, inst.word(0), inst.operands[2:])
    layout.store(cx.b, address, cx.value(inst.word(1), like=type))
    return ()


def _copy(cx: Context, inst: Instruction) -> Parts:
    is_sized = inst.name == "CopyMemorySized"
    options = inst.operands[2 + is_sized :]
    # Memory operands may come twice: for the target, and then for the source.
    first_length = 1 + (options[0] & _WITH_OPERAND).bit_count() if options else 0
    source_options = options[first_length:] or options
    target, type = _address(cx, inst.word(0), options)
    source, _ = _address(cx, inst.word(1), source_options)
    size = cx.integer(inst.word(2), ctype.ULONG).parts[0] if is_sized else Const(I64, type.size)
    if isinstance(size, Const):
        copy_bytes(cx, target, source, size.bits, max(target.access.align, source.access.align))
    else:
        with cx.b.count(0, size) as index:
            memory.copy(cx.b, target.moved(cx.b, index), source.moved(cx.b, index), ctype.UCHAR)
    return ()


def private_copy(cx: Context, id: int, source: Address, type: CType) -> Value:
    """The address of a new variable, for the parameter `id` that is passed by value."""
    home = layout.new_variable(cx.b, cx.name(id), type, alignment(cx, id))
    copy_bytes(cx, home, source, type.size, type.align)
    return home.pointer


def copy_bytes(cx: Context, target: Address, source: Address, size: int, align: int) -> None:
    """Padding is copied too: a union comes as a struct of one of its members."""
    if size:
        word = ctype.integer(8 * min(align, size & -size, I64.size), signed=False)
        memory.copy(cx.b, target, source, Array(word, size // word.size))


def sized_object(cx: Context, pointer_id: int, size_id: int, alignment_id: int) -> Object:
    """The bytes of a packet, or those that a block captured."""
    pointer, target = cx.pointer(pointer_id)
    size, align = cx.constant(size_id), _checked_alignment(cx.constant(alignment_id))
    require(size <= STATIC_BYTES, f"an object of {size:,} bytes is too large")
    return Object(pointer, Access(target.space, align), size)


def _moved(cx: Context, pointer: Value, index_id: int, type: CType) -> Value:
    (index,) = cx.integer(index_id, ctype.LONG).parts
    return cx.b.offset(pointer, index.signed if isinstance(index, Const) else index, type.size)


def _access_chain(cx: Context, inst: Instruction) -> Parts:
    pointer, target = cx.pointer(inst.word(0))
    type, indices = target.type, inst.operands[1:]
    if "Ptr" in inst.name:  # the first index steps over whole objects
        pointer, indices = _moved(cx, pointer, inst.word(1), type), indices[1:]
    for index in indices:
        if isinstance(type, Array | Vector):
            type = type.element
            pointer = _moved(cx, pointer, index, type)
        else:
            type, offset = layout.member(type, cx.constant(index))
            pointer = cx.b.offset(pointer, offset)
    return [pointer]


def _compare(opcode: str, cx: Context, inst: Instruction) -> Parts:
    type = cx.value(inst.word(0)).type
    if type in ctype.HANDLES:  # They are pointers to clang.
        return [cx.b.op(opcode, *[cx.handle(each, type) for each in inst.words(2)])]
    return [cx.b.op(opcode, *[cx.pointer(each)[0] for each in inst.words(2)])]


def _difference(cx: Context, inst: Instruction) -> Parts:
    b, ((x, target), (y, _)) = cx.b, map(cx.pointer, inst.words(2))
    distance = b.op("sub", b.cast("bitcast", x, I64), b.cast("bitcast", y, I64))
    count = b.op("sdiv", distance, max(target.type.size, 1))
    return [b.resize(count, element(cx.type(inst.type_id), INTEGER).ir_type)]


def _size_of(cx: Context, inst: Instruction) -> Parts:
    type = element(cx.type(inst.type_id), INTEGER).ir_type
    return [Const(type, cx.pointer(inst.word(0))[1].type.size)]


def _checked_cast(cx: Context, inst: Instruction) -> Parts:
    return call(cx, f"to_{pointed_to(cx, inst).space}", cx.value(inst.word(0)))


def _semantics(cx: Context, inst: Instruction) -> Parts:
    (flags,) = call(cx, "get_fence", cx.value(inst.word(0)))
    return [cx.b.op("shl", flags, FENCE_SHIFT)]


PURE: Table = {
    **{
        f"{bounds}{kind}AccessChain": _access_chain
        for bounds in ("", "InBounds")
        for kind in ("", "Ptr")
    },
    # All address spaces are parts of one memory.
    **dict.fromkeys(("PtrCastToGeneric", "GenericCastToPtr"), composites.copy),
    "SizeOf": _size_of,
}

TABLE: Table = {
    **PURE,
    "Variable": _variable,
    "Load": _load,
    "Store": _store,
    "CopyMemory": _copy,
    "CopyMemorySized": _copy,
    "PtrEqual": partial(_compare, "eq"),
    "PtrNotEqual": partial(_compare, "ne"),
    "PtrDiff": _difference,
    "GenericCastToPtrExplicit": _checked_cast,
    "GenericPtrMemSemantics": _semantics,
}

"""Constant expressions: lower them with a builder that can fold, but can't emit anything."""

from collections.abc import Sequence
from typing import Any

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.lowering.expressions import ExpressionLowering
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.ir.nodes import (
    I1,
    PTR,
    Access,
    Const,
    Op,
    Relocation,
    Slot,
    Type,
    Value,
)
from clpy_runtime.compiler.language import memory
from clpy_runtime.compiler.language.values import FoldingBuilder


class NotConstantError(Exception):
    at: Token | None = None


class _Pointer(Value):
    """An address that is known only relative to a slot."""

    __slots__ = ("addend", "slot")

    def __init__(self, slot: Slot, addend: int, type: Type = PTR) -> None:
        super().__init__(type)
        self.slot = slot
        self.addend = addend


def _relative(value: Value) -> _Pointer | None:
    if isinstance(value, Slot):
        return _Pointer(value, 0)
    return value if isinstance(value, _Pointer) else None


class _ConstantBuilder(FoldingBuilder):
    """Its only writable memory is `image`, the object being initialised."""

    def __init__(self, size: int = 0) -> None:
        super().__init__()
        self.image = Slot("", size, 1)
        self.data = bytearray(size)
        self.relocations: dict[int, Relocation] = {}

    def append(self, op: Op) -> list[Value]:
        raise NotConstantError

    def pure(self, opcode: str, args: Sequence[Value], type: Type, attr: Any = None) -> Value:
        if args and (first := _relative(args[0])):
            last, other = args[-1], _relative(args[-1])
            if opcode == "offset" and isinstance(last, Const):
                return _Pointer(first.slot, first.addend + last.signed * attr)
            if opcode == "bitcast":
                return _Pointer(first.slot, first.addend, type)
            if opcode in ("eq", "ne") and last == Const(PTR, 0):
                return Const(I1, opcode == "ne")
            if other and other.slot is first.slot:
                args = [Const(each.type, each.addend) for each in (first, other)]
        return super().pure(opcode, args, type, attr)

    def load(self, pointer: Value, type: Type, access: Access, count: int = 1) -> list[Value]:
        source = _relative(pointer)
        if source is None or source.slot.space != "constant" or source.slot.data is None:
            raise NotConstantError
        slot, end = source.slot, source.addend + count * type.size
        if source.addend < 0 or end > slot.size or slot.data is None:
            raise NotConstantError
        for offset, target, addend in slot.relocations:
            if source.addend - PTR.size < offset < end:
                if offset != source.addend or type is not PTR:
                    raise NotConstantError
                return [_Pointer(target, addend)]
        return [
            Const(type, int.from_bytes(slot.data[start : start + type.size], "little"))
            for start in range(source.addend, end, type.size)
        ]

    def store(self, pointer: Value, values: Sequence[Value], access: Access) -> None:
        target = _relative(pointer)
        if target is None or target.slot is not self.image:
            raise NotConstantError
        self.put(target.addend, values)

    def put(self, offset: int, values: Sequence[Value]) -> None:
        for value in values:
            size = value.type.size
            if isinstance(value, Const):
                self.data[offset : offset + size] = value.bits.to_bytes(size, "little")
            elif (address := _relative(value)) and address.slot.space in ("constant", "global"):
                self.relocations[offset] = Relocation(offset, address.slot, address.addend)
            else:
                raise NotConstantError
            offset += size


class _ConstantLowering(ExpressionLowering):
    def statement(self, node: tree.Statement) -> None:
        raise NotConstantError

    def write(self, target: memory.Address, node: tree.Expression) -> None:
        """A compound literal that only gives its value needs no memory of its own."""
        place = node.place if isinstance(node, tree.Load) else None
        if isinstance(place, tree.CompoundLiteral) and place.declaration.initialiser:
            for offset, value in place.declaration.initialiser.values.items():
                self.write(target.moved(self.b, offset), value)
        else:
            super().write(target, node)


def constant_value(node: tree.Expression) -> list[Const] | None:
    """The parts of a scalar or vector expression, or None if they aren't known at compile time."""
    if not node.type.parts:
        return None
    try:
        parts = _ConstantLowering(_ConstantBuilder()).value(node)
    except NotConstantError:
        return None
    constants = [each for each in parts if isinstance(each, Const)]
    return constants if len(constants) == len(parts) else None


def constant_text(node: tree.Expression) -> bytes | None:
    """The string that a pointer points to, or None if that isn't known at compile time."""
    try:
        parts = _ConstantLowering(_ConstantBuilder()).value(node) if node.type.parts else ()
    except NotConstantError:
        return None
    address = _relative(parts[0]) if parts else None
    if address is None or address.slot.space != "constant" or address.slot.data is None:
        return None
    return address.slot.data[address.addend :].partition(b"\0")[0]


def fill(slot: Slot, initialiser: tree.Initialiser) -> None:
    """Give the slot its data. Raises NotConstantError, with the place of the offending value."""
    b = _ConstantBuilder(slot.size)
    lowering, image = _ConstantLowering(b), memory.address_of(b.image)
    for offset, value in initialiser.values.items():
        try:
            if isinstance(value, tree.Constant):
                b.put(offset, value.parts)
            else:
                lowering.write(image.moved(b, offset), value)
        except NotConstantError as error:
            error.at = value.at
            raise
    slot.data, slot.relocations = bytes(b.data), tuple(b.relocations.values())

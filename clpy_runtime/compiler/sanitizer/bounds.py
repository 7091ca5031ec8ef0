"""The memory check: is an access inside the object that its pointer came from?

Every pointer has an `Origin` as its companions. So an overrun that lands in another buffer is
caught, and the test is one comparison, which folds away for an ordinary variable.

An origin survives calls and pointer variables. A pointer that comes out of any other memory, or out
of an integer, has lost it: then we search for the object that its address lies in.

An origin may also name a *part* of the object: a row, or an array in a struct. An access that
leaves the part but not the object is reported, and still made.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime.compiler.ir.match import access_size, elements
from clpy_runtime.compiler.ir.nodes import I64, PTR, Access, Const, Op, Slot, Type, Value
from clpy_runtime.compiler.sanitizer.instrument import (
    Check,
    Instrumenter,
    action_of,
    zeros,
)

_ZERO = Const(I64, 0)
_WORD = Access("private", 8)


class Origin(NamedTuple):
    number: Value  # of the object
    position: Value  # in bytes from its start
    readable: Value
    writable: Value
    has_shadow: Value
    shadow: Value  # of the object's first byte
    part_start: Value = _ZERO
    part_size: Value = _ZERO  # 0 if it may reach the whole object


_ORIGIN_TYPES = (I64, I64, I64, I64, I64, PTR, I64, I64)


class Bounds(Check):
    def __init__(self, b: Instrumenter) -> None:
        super().__init__(b)
        self.shadows: dict[Slot, Slot] = {}
        # Beside each pointer variable lies another that holds the origin.
        self._beside: dict[Value, Slot] = {
            slot: Slot(f"{slot.name}.origin", 8 * len(_ORIGIN_TYPES), 8)
            for slot, uses in b.pointers.uses.items()
            if slot not in b.pointers.escaped and _is_pointer_variable(slot, uses)
        }

    def companion_types(self, type: Type) -> Sequence[Type]:
        return _ORIGIN_TYPES if type is PTR else ()

    def companions(self, old: Value) -> Sequence[Value]:
        if isinstance(old, Slot):
            return self._of_slot(old)
        if isinstance(old, Const) and old.type is PTR:
            return Origin(*zeros(_ORIGIN_TYPES))._replace(position=Const(I64, old.bits))
        return super().companions(old)

    def origin(self, old: Value) -> Origin:
        return Origin(*self.companions(old))

    def keeps_origin(self, store: Op) -> bool:
        return store.args[0] in self._beside

    # Where origins come from

    def of_object(self, number: Value, position: Value = _ZERO) -> Origin:
        b = self.b
        limits = b.object_field(number, "readable"), b.object_field(number, "writable")
        has_shadow = b.object_field(number, "shadow")
        return Origin(number, position, *limits, has_shadow, b.object_address(number, "shadow"))

    def of_constant(self, number: int, size: int) -> Origin:
        return Origin(Const(I64, number), _ZERO, Const(I64, size), _ZERO, _ZERO, Const(PTR, 0))

    def _of_slot(self, slot: Slot) -> Origin:
        survey = self.b.survey
        slot = survey.program.definitions.get(slot, slot)
        if slot not in survey.numbers:
            survey.numbers[slot] = survey.number_unshared(survey.variable(slot))
        origin = self.of_constant(survey.numbers[slot], slot.size)
        if slot.space == "constant":
            return origin
        origin = origin._replace(writable=origin.readable)
        if slot.space == "global" or "uninitialised" not in survey.checks:
            return origin
        shadow: Value
        if slot.space == "local":
            shadow = self.b.object_address(origin.number, "shadow", Const(I64, 1))
        else:
            shadow = self.shadows.setdefault(slot, Slot("shadow", slot.size, slot.align))
        return origin._replace(has_shadow=Const(I64, 1), shadow=shadow)

    def _search(self, pointer: Value) -> Origin:
        b = self.b
        b.survey.searches = True
        address = b.cast("bitcast", pointer, I64)
        (number,) = b.helper("find_object", address, b.context.anchor, results=[I64])
        (start,) = b.load(b.object_field_at(number, "address"), I64, Access("global", 8))
        anchor = b.op("mul", b.context.anchor, b.object_field(number, "is_local"))
        return self.of_object(number, b.op("sub", address, b.op("add", start, anchor)))

    def _narrowed(self, origin: Origin, size: int) -> Origin:
        """A row that lies outside its member keeps the member's bounds."""
        b, strays = self.b, self._leaves_part(origin, size)
        return origin._replace(
            part_start=b.select(strays, origin.part_start, origin.position),
            part_size=b.select(strays, origin.part_size, size),
        )

    def _leaves_part(self, origin: Origin, size: int) -> Value:
        b = self.b
        starts = self._starts(origin.part_size, size)
        is_outside = b.op("ule", starts, b.op("sub", origin.position, origin.part_start))
        return b.op("and", b.op("ne", origin.part_size, 0), is_outside)

    def _starts(self, room: Value, size: int) -> Value:
        """At how many positions `size` bytes fit. For a variable this has to be a constant."""
        if isinstance(room, Const):
            return Const(I64, max(room.bits - size + 1, 0))
        return self.b.op("usub_sat", room, size - 1) if size > 1 else room

    # Hooks

    def on_declare(self, slot: Slot) -> None:
        if slot in self._beside:
            self._keep(self.b.declare(self._beside[slot]), zeros(_ORIGIN_TYPES))

    def before_return(self, results: Sequence[Value]) -> None:
        """A pointer to one of the function's own variables may reach nothing any more."""
        b = self.b
        for result in (each for each in results if each.type is PTR):
            origin = self.origin(result)
            own = (slot for slot in b.pointers.uses if slot in b.pointers.escaped)
            is_gone = b.any(b.op("eq", origin.number, self.origin(slot).number) for slot in own)
            self.known[result] = origin._replace(
                readable=b.select(is_gone, 0, origin.readable),
                writable=b.select(is_gone, 0, origin.writable),
            )

    def on_compute(self, op: Op) -> None:
        b = self.b
        for result in (each for each in op.results if each.type is PTR):
            if size := b.survey.parts.get(result):
                self.known[result] = self._narrowed(self.origin(op.args[0]), size)
            elif op.opcode == "offset":
                origin = self.origin(op.args[0])
                step = b.op("mul", b.value(op.args[1]), op.attr)
                self.known[result] = origin._replace(position=b.op("add", origin.position, step))
            elif op.opcode == "select":
                pairs = zip(self.origin(op.args[1]), self.origin(op.args[2]), strict=True)
                self.known[result] = [b.select(b.value(op.args[0]), *pair) for pair in pairs]
            else:
                self.known[result] = self._search(b.value(result))

    def permits(self, access: Op) -> Value:
        b, origin = self.b, self.origin(access.args[0])
        size = origin.readable if action_of(access) == "read" else origin.writable
        starts = self._starts(size, access_size(access))
        # Devices align every object, so it is the position that has to be aligned.
        aligned = b.op("eq", b.op("and", origin.position, access.attr.align - 1), 0)
        return b.op("and", b.op("ult", origin.position, starts), aligned)

    def on_refusal(self, access: Op) -> None:
        b, origin = self.b, self.origin(access.args[0])
        b.helper("refuse", b.reached(b.site("access", access)), origin.number, origin.position)

    def before_access(self, access: Op) -> None:
        b, origin = self.b, self.origin(access.args[0])
        if b.survey.parts:
            where = origin.number, origin.position, origin.part_size, origin.part_start
            b.provided(
                self._leaves_part(origin, access_size(access)),
                lambda: b.report(b.site("part", access), *where),
            )

    def after_access(self, access: Op) -> None:
        b, beside = self.b, self._beside.get(access.args[0])
        if beside and access.opcode == "store":
            self._keep(beside, self.origin(access.args[1]))
        elif beside:
            self.known[access.results[0]] = [
                b.load(b.offset(beside, index, 8), type, _WORD)[0]
                for index, type in enumerate(_ORIGIN_TYPES)
            ]
        else:
            for result in (each for each in access.results if each.type is PTR):
                self.known[result] = self._search(b.value(result))

    def _keep(self, beside: Slot, origin: Sequence[Value]) -> None:
        for index, value in enumerate(origin):
            self.b.store(self.b.offset(beside, index, 8), [value], _WORD)


def _is_pointer_variable(slot: Slot, uses: Sequence[Op]) -> bool:
    accesses = [op for op in uses if op.opcode != "declare"]
    return bool(accesses) and all(
        op.args[0] is slot and [each.type for each in elements(op)] == [PTR] for op in accesses
    )

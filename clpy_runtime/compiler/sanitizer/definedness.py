"""The check for uninitialised values.

Every value, and every byte of memory, has a *shadow* in which a bit is set if the real bit was
never written. Copying such bits around is harmless, and programs do it with every padded struct.
There is a report when they decide a branch or an address, or are printed. A store of them to shared
memory is only noted, since it matters only if the host reads them. A second companion remembers
which variable or buffer they came from.
"""

from collections.abc import Sequence
from functools import partial, reduce

from clpy_runtime.compiler.ir.match import access_size, made_by
from clpy_runtime.compiler.ir.nodes import (
    I64,
    INT_TYPES,
    PTR,
    Access,
    Const,
    Op,
    Slot,
    Type,
    Value,
)
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.sanitizer.bounds import Bounds, Origin
from clpy_runtime.compiler.sanitizer.instrument import Check, Instrumenter
from clpy_runtime.compiler.sanitizer.records import IF_COMPUTED, IF_COPIED, SiteKind

_WORD = Access("private", 8)
_NOBODY = Const(I64, 0)
_MOST_WORDS_IN_LINE = 64


class Definedness(Check):
    def __init__(self, b: Instrumenter, bounds: Bounds) -> None:
        super().__init__(b)
        self._bounds = bounds
        # A variable that is only passing undefined bits on remembers where it got them.
        self._culprits = {
            slot: Slot("culprit", 8, 8)
            for slot in b.pointers.uses
            if slot not in b.pointers.escaped
        }
        self._set_in_parts = {
            slot
            for slot, uses in b.pointers.uses.items()
            if any(op.opcode == "store" and access_size(op) < slot.size for op in uses)
        }

    def companion_types(self, type: Type) -> Sequence[Type]:
        return _shadow_type(type), I64

    def _shadow(self, old: Value) -> Value:
        return self.companions(old)[0]

    def _is_undefined(self, olds: Sequence[Value]) -> Value:
        return self._any_bit([self._shadow(old) for old in olds])

    def _any_bit(self, shadows: Sequence[Value]) -> Value:
        b, unions = self.b, dict[Type, Value]()
        for each in shadows:
            unions[each.type] = b.op("or", unions[each.type], each) if each.type in unions else each
        return b.any(b.op("ne", each, 0) for each in unions.values())

    def _smeared(self, olds: Sequence[Value], type: Type) -> Value:
        """Wholly undefined if any bit of `olds` is."""
        return self.b.cast("sext", self._is_undefined(olds), _shadow_type(type))

    def _culprit(self, olds: Sequence[Value]) -> Value:
        """Any will do. A value that was always defined has 0, so no shadow need be looked at."""
        culprits = dict.fromkeys(self.companions(old)[1] for old in olds)
        return reduce(
            partial(self.b.op, "umax"), [each for each in culprits if each != _NOBODY] or [_NOBODY]
        )

    # Values

    def on_compute(self, op: Op) -> None:
        for result in op.results:
            shadow, culprit = self._propagate(op, result.type), self._culprit(op.args)
            if op.opcode == "select":
                culprit = self.b.select(self._any_bit([shadow]), culprit, 0)
            self.known[result] = shadow, culprit
        if op.opcode in ("call", "bitcast"):
            self._lose_sight_of(op.args)
        elif op.opcode == "call_libc":
            self.forbid(op.args, "print")

    def _propagate(self, op: Op, type: Type) -> Value:
        b, values = self.b, self.b.all(op.args)
        shadows = [self._shadow(arg) for arg in op.args]
        if all(isinstance(shadow, Const) and not shadow.bits for shadow in shadows):
            return Const(_shadow_type(type), 0)
        if type.is_float and op.opcode in PURE and all(x.type is type for x in values):
            return reduce(partial(b.op, "or"), shadows)  # Floats are seldom undefined in part.
        match op.opcode:
            case "bitcast":
                return shadows[0]
            case "trunc" | "zext" | "sext":
                return b.cast(op.opcode, shadows[0], type)
            case "xor":
                return b.op("or", *shadows)
            case "and" | "or":  # a known 0, or a known 1, settles the bit
                x, y = values if op.opcode == "and" else map(b.not_, values)
                unsettled = b.op("and", b.op("or", x, shadows[0]), b.op("or", y, shadows[1]))
                return b.op("and", b.op("or", *shadows), unsettled)
            case "shl" | "lshr" | "ashr" | "rotl":
                moved = b.op(op.opcode, shadows[0], values[1])
                return b.op("or", moved, self._smeared(op.args[1:], type))
            case "select":
                chosen = b.select(values[0], shadows[1], shadows[2])
                return b.op("or", chosen, self._smeared(op.args[:1], type))
            case "shuffle":
                (fetched,) = b.effect("shuffle", (shadows[0], values[1]), (shadows[0].type,))
                return b.op("or", fetched, self._smeared(op.args[1:], type))
            case "clustered_reduce":
                return b.effect(op.opcode, (shadows[0], values[1]), (shadows[0].type,), "or")[0]
            case "reduce" | "scan":
                attr = "or" if op.opcode == "reduce" else op.attr._replace(opcode="or")
                return b.effect(op.opcode, shadows, (shadows[0].type,), attr)[0]
        return self._smeared(op.args, type)

    def _lose_sight_of(self, olds: Sequence[Value]) -> None:
        """We won't see the writes through these pointers, so what is private counts as written."""
        b = self.b
        for origin in (self._bounds.origin(old) for old in olds if old.type is PTR):
            private = b.op("and", b.op("slt", origin.number, 0), b.op("ne", origin.has_shadow, 0))
            b.provided(private, partial(b.helper, "mark_defined", origin.shadow, origin.readable))

    def on_branch(self, condition: Value) -> None:
        self.forbid([condition], "branch")

    def forbid(
        self, olds: Sequence[Value], use: SiteKind, access: Op | None = None, action: str = ""
    ) -> None:
        """Report it if one of the values is undefined."""
        b = self.b
        b.provided(
            self._is_undefined(olds),
            lambda: b.report(b.site(use, access, action), self._culprit(olds)),
        )

    # Memory

    def on_declare(self, slot: Slot) -> None:
        b, origin = self.b, self._bounds.origin(slot)
        shadow = b.declare(self._bounds.shadows[slot])
        size = min(slot.size & -slot.size, slot.align, 8) or 1
        undefined, access = Const(INT_TYPES[8 * size], -1), Access("private", size)
        if slot.size <= size * _MOST_WORDS_IN_LINE:
            for start in range(0, slot.size, size):
                b.store(b.offset(shadow, start), [undefined], access)
        else:
            with b.count(Const(I64, 0), slot.size // size) as index:
                b.store(b.offset(shadow, index, size), [undefined], access)
        if slot in self._culprits:
            b.store(b.declare(self._culprits[slot]), [origin.number], _WORD)

    def permits(self, access: Op) -> Value:
        return self.b.not_(self._is_undefined(access.args[:1]))

    def on_refusal(self, access: Op) -> None:
        self.forbid(access.args[:1], "address", access)

    def after_access(self, access: Op) -> None:
        b, (pointer, *operands) = self.b, access.args
        origin = self._bounds.origin(pointer)
        has_shadow = b.op("ne", origin.has_shadow, 0)
        address = b.offset(origin.shadow, origin.position)
        # Work-items that take turns at an atomic each find a different shadow at one address.
        manner = Access(access.attr.space, access.attr.align, volatile=access.opcode == "atomic")
        if manner.space in ("local", "constant"):  # the runtime provides their shadows
            manner = manner._replace(space="global")
        place = b.pointers.places.get(pointer)
        remembered = self._culprits.get(place.slot) if place else None
        culprit = b.load(remembered, I64, _WORD)[0] if remembered else origin.number

        if access.results:
            types = [_shadow_type(result.type) for result in access.results]
            load = partial(b.load, address, types[0], manner, len(types))
            loaded = b.provided(has_shadow, load, types)
            if not place or not remembered or place.slot in self._set_in_parts:
                culprit = b.select(self._any_bit(loaded), culprit, 0)
            for result, shadow in zip(access.results, loaded, strict=True):
                self.known[result] = shadow, culprit
        if not operands:
            return
        if access.opcode == "store" or access.attr.operation == "xchg":
            sources = operands
            shadows = [self._shadow(operand) for operand in operands]
        else:
            sources = [*access.results, *operands]
            shadows = [self._smeared(sources, operands[0].type)]
            # Threads contend for a counter, and need not do so for its shadow as well.
            has_shadow = b.op("and", has_shadow, self._is_undefined(sources))
        b.provided(has_shadow, lambda: b.store(address, shadows, manner))
        if access.attr.space != "private":
            b.provided(self._is_undefined(sources), partial(self._blame, access, origin, sources))
        if place and remembered:
            own = self._culprit(operands)
            if access_size(access) < place.slot.size:
                own = b.select(self._is_undefined(operands), own, culprit)
            b.store(remembered, [own], _WORD)
        if not self._bounds.keeps_origin(access):
            self._lose_sight_of(operands)

    def _blame(self, access: Op, origin: Origin, sources: Sequence[Value]) -> None:
        b = self.b
        site, culprit = b.reached(b.site("store", access)), self._culprit(sources)
        way = IF_COPIED if all(map(_is_part_of_a_copy, sources)) else IF_COMPUTED
        b.helper("blame", site, origin.number, origin.position, access_size(access), culprit, way)


def _is_part_of_a_copy(value: Value) -> bool:
    """Whether it comes straight from memory that is more than a plain variable."""
    load = made_by(value, "load")
    if not load:
        return False
    source = load.args[0]
    return not isinstance(source, Slot) or source.size > access_size(load)


def _shadow_type(type: Type) -> Type:
    return INT_TYPES[type.bits]

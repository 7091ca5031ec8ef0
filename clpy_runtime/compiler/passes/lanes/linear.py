"""Describe a varying integer by its value in lane 0 and the lanes' distances from that.

The description need not always be true. It comes with a *guard*, a scalar test that says when it
is: `min(x + 1, n)` is `x + 1` in every lane unless this vector is at the edge, and `i / n` is the
same in all of them unless it straddles two rows. Arithmetic wraps, as it does in the IR.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import made_by, number, split_sum
from clpy_runtime.compiler.ir.nodes import (
    FALSE,
    I1,
    I32,
    I64,
    PTR,
    TRUE,
    Const,
    Construct,
    Op,
    Type,
    Value,
)
from clpy_runtime.compiler.ir.opcodes import DIVISIONS, OPCODES, PURE, in_families, is_signed
from clpy_runtime.compiler.passes.lanes.extending import NEAR, SMALL, Extending, how_to_extend
from clpy_runtime.compiler.passes.lanes.known import KnownLanes
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

Pattern = tuple[int, ...]  # a number for each lane; the first is 0
_DEEPEST = 48
_LONGEST_SPAN = 1024  # that may well fit within one multiple of an unknown divisor


class Linear(NamedTuple):
    """While `guard` holds, lane k has `first + steps[k] + Σ factor * pattern[k]`."""

    first: Value
    steps: Pattern
    terms: dict[Pattern, Value]  # uniform factors, by their patterns
    guard: Value
    swizzle: Value | None = None  # with it, lane k has what lane `k ^ swizzle` would have had

    @property
    def is_uniform(self) -> bool:
        return not self.terms and not any(self.steps)

    @property
    def span(self) -> int:
        return max(self.steps) - min(self.steps)


class LinearForms:
    """Finds the forms of the old values of a rewrite, and writes the scalar code for them."""

    def __init__(self, b: Rewriter, context: PassContext) -> None:
        width = context.schedule.lanes
        self.b = b
        self.uniformity = context.lane_uniformity
        self.likely = context.lane_steps
        self.lanes = tuple(range(width))
        self.zeros = (0,) * width
        self.huge = context.variant.huge
        self.depth = 0
        self._extending = Extending.WITH_GUARD
        self._masked = False
        self._known_lanes = KnownLanes(width)
        self.rules: dict[str, Callable[..., Linear | None]] = {
            **dict.fromkeys(("add", "sub", "offset"), self._sum),
            **dict.fromkeys(("mul", "shl"), self._product),
            **dict.fromkeys(("sext", "zext"), self._extension),
            **dict.fromkeys(in_families("min", "max"), self._clamp),
            **dict.fromkeys(DIVISIONS | in_families("shift_right"), self._division),
            **dict.fromkeys(in_families("less", "at_most"), self._order),
            **dict.fromkeys(("eq", "ne"), self._equality),
            **dict.fromkeys(("and", "or", "xor"), self._bitwise),
            "abs": self._magnitude,
            "trunc": self._truncation,
            "select": self._selection,
        }

    def of(self, old: Value) -> Linear | None:
        if old not in self.uniformity.varying:
            return self._uniform(self.b.value(old), TRUE)
        key = (self, old, self.b.value(old), self._masked, old.type is PTR and self._extending)
        if key not in self.b.in_scope:
            self.depth += 1
            form = self._derive(old) if self.depth < _DEEPEST and not old.type.is_float else None
            self.depth -= 1
            self.b.in_scope[key] = self._known(old) if form is None or form.guard == FALSE else form
        remembered: Linear | None = self.b.in_scope[key]
        return remembered

    def of_address(self, old: Value, *, masked: bool) -> Linear | None:
        """The form of an address that the active lanes really use, which spares some guards."""
        if not self.huge:
            self._extending = how_to_extend(old, masked=masked)
        self._masked = masked
        form = self.of(old)
        self._extending, self._masked = Extending.WITH_GUARD, False
        return form

    def _derive(self, old: Value) -> Linear | None:
        op = old.op
        if op is None:
            return None
        if isinstance(op, Construct):
            stride = self.likely.stride(old)
            return self._observed(old, stride) if stride else None
        if op.opcode == "lane":
            return Linear(Const(I32, 0), self.lanes, {}, TRUE)
        if op.opcode not in PURE:
            return None
        if op.opcode == "select" and self._masked and (form := self._masked_selection(op)):
            return form
        forms = []
        for arg in op.args:
            form = self._index(arg) if op.opcode == "offset" else self.of(arg)
            if form is None:
                return None
            forms.append(form)
        moving = [form for form in forms if not form.is_uniform]
        swizzle = next((form.swizzle for form in moving if form.swizzle), None)
        if swizzle and (len(moving) > 1 or op.opcode not in ("add", "mul", "shl", "offset")):
            return None
        if not moving:
            result: Linear | None = self._uniform(self._on_firsts(op, *forms), TRUE)
        else:
            rule = self.rules.get(op.opcode)
            result = rule(op, *forms) if rule else None
        if result and swizzle:
            result = result._replace(swizzle=swizzle)
        return result and self._guarded(result, *[form.guard for form in forms])

    def _known(self, old: Value) -> Linear | None:
        lanes = self._known_lanes.of(old) if old.type in (I32, I64) else None
        if lanes is None:
            return None
        steps = _wrapped(old.type, [each.signed - lanes[0].signed for each in lanes])
        return Linear(lanes[0], steps, {}, TRUE)

    def _observed(self, old: Value, stride: int) -> Linear | None:
        """Where control flow merges, look at the lanes themselves."""
        if old.type not in (I32, I64, PTR):
            return None
        b, value = self.b, self.b.value(old)
        (first,) = b.effect("lane_zero", (value,), (old.type,))
        lane = b.pure("lane", (), I32)
        if old.type is PTR:
            expected = b.offset(first, b.cast("zext", lane, I64), stride)
        else:
            expected = b.op("add", first, b.op("mul", b.resize(lane, old.type), stride))
        guard = self._in_active_lanes(b.op("eq", value, expected))
        return Linear(first, _wrapped(old.type, [k * stride for k in self.lanes]), {}, guard)

    def _index(self, old: Value) -> Linear | None:
        """The form of an operand of "offset". See `Extending`."""
        op = made_by(old, "sext", "zext")
        is_extended = op and op.args[0].type is I32 and old in self.uniformity.varying
        if op is None or not is_extended or self._extending is Extending.WITH_GUARD:
            return self.of(old)
        form = self.of(op.args[0])
        if form is None or form.span >= NEAR:
            return form and self.of(old)
        # Two active lanes prove a lone factor small. Several might cancel out.
        if len(form.terms) > (self._extending is not Extending.AS_SIGNED_MASKED):
            form = self._guarded(form, *self._are_factors_small(form))
        if self._extending is Extending.AS_LANE_ZERO:
            return self._widened(form, op.opcode, I64)
        start, addend = split_sum(form.first)  # Then LLVM sees that neighbours share a base.
        if abs(addend) >= NEAR:
            start, addend = form.first, 0
        wide = self._widened(form._replace(first=start), "sext", I64)
        return wide._replace(first=self.b.op("add", wide.first, addend))

    # Helpers

    def _uniform(self, value: Value, guard: Value) -> Linear:
        return Linear(value, self.zeros, {}, guard)

    def _guarded(self, form: Linear, *guards: Value) -> Linear:
        guard = form.guard
        for other in guards:
            guard = self.b.op("and", guard, other)
        return form._replace(guard=guard)

    def _on_firsts(self, op: Op, *forms: Linear) -> Value:
        return self.b.pure(op.opcode, [form.first for form in forms], op.results[0].type, op.attr)

    def _widened(self, form: Linear, opcode: str, type: Type) -> Linear:
        terms = {each: self.b.cast("sext", factor, type) for each, factor in form.terms.items()}
        return form._replace(first=self.b.cast(opcode, form.first, type), terms=terms)

    def _ends(self, form: Linear, *, signed: bool) -> tuple[Value, Value, Value]:
        """The least and the greatest lane, and whether no lane between them has wrapped."""
        b, type = self.b, form.first.type
        low, high = (b.op("add", form.first, end(form.steps)) for end in (min, max))
        room = (1 << type.bits - signed) - 1 - form.span
        if room < 0 or form.terms:
            return low, high, FALSE
        return low, high, b.op("sle" if signed else "ule", low, room)

    def _in_active_lanes(self, condition: Value) -> Value:
        """A guard that ignores the lanes that are off. They are often just those at the edge."""
        return self.b.effect("all_lanes", (condition,), (I1,))[0]

    def _add_terms(self, terms: dict[Pattern, Value], pattern: Pattern, factor: Value) -> None:
        known = terms.get(pattern)
        terms[pattern] = factor if known is None else self.b.op("add", known, factor)

    # Rules

    def _sum(self, op: Op, x: Linear, y: Linear) -> Linear | None:
        scale = {"add": 1, "sub": -1}.get(op.opcode, op.attr)
        steps = [own + scale * other for own, other in zip(x.steps, y.steps, strict=True)]
        terms = dict(x.terms)
        for pattern, factor in y.terms.items():
            self._add_terms(terms, pattern, self.b.op("mul", factor, scale))
        return Linear(self._on_firsts(op, x, y), _wrapped(x.first.type, steps), terms, TRUE)

    def _product(self, op: Op, x: Linear, y: Linear) -> Linear | None:
        b, type = self.b, x.first.type
        first = self._on_firsts(op, x, y)
        if op.opcode == "mul" and x.is_uniform:
            x, y = y, x
        if not y.is_uniform:
            return None
        factor = y.first if op.opcode == "mul" else b.op("shl", Const(type, 1), y.first)
        terms = {pattern: b.op("mul", each, factor) for pattern, each in x.terms.items()}
        if isinstance(factor, Const):
            return Linear(first, _wrapped(type, [k * factor.signed for k in x.steps]), terms, TRUE)
        if unit := math.gcd(*x.steps):
            self._add_terms(terms, tuple(k // unit for k in x.steps), b.op("mul", factor, unit))
        return Linear(first, self.zeros, terms, TRUE)

    def _truncation(self, op: Op, x: Linear) -> Linear | None:
        type = op.results[0].type
        terms = {each: self.b.cast("trunc", factor, type) for each, factor in x.terms.items()}
        return Linear(self._on_firsts(op, x), _wrapped(type, list(x.steps)), terms, TRUE)

    def _extension(self, op: Op, x: Linear) -> Linear | None:
        b = self.b
        wide = self._widened(x, op.opcode, op.results[0].type)
        if op.attr == Mark.NEVER_WRAPS:
            return wide
        if not x.terms:
            return self._guarded(wide, self._ends(x, signed=op.opcode == "sext")[2])
        if x.first.type is not I32 or x.span >= NEAR:
            return None
        if op.opcode == "sext":
            is_small = b.op("ult", b.op("add", x.first, SMALL), 2 * SMALL)
            return self._guarded(wide, is_small, *self._are_factors_small(x))
        if min(map(min, [x.steps, *x.terms])) < 0:
            return None
        small = [b.op("ult", factor, _largest_factor(x)) for factor in x.terms.values()]
        return self._guarded(wide, b.op("ult", x.first, SMALL), *small)

    def _are_factors_small(self, form: Linear) -> list[Value]:
        b, limit = self.b, _largest_factor(form)
        return [b.op("ult", b.op("add", each, limit), 2 * limit) for each in form.terms.values()]

    def _clamp(self, op: Op, x: Linear, y: Linear) -> Linear | None:
        inner = op.args[_is_edge(x, y)]
        x, bound = (y, x) if _is_edge(x, y) else (x, y)
        if not _is_edge(bound, x):
            return None
        if self._masked:
            is_inside = self.b.op("eq", *self.b.all([op.results[0], inner]))
            return self._guarded(x, self._in_active_lanes(is_inside))
        signed = is_signed(op.opcode)
        low, high, ordered = self._ends(x, signed=signed)
        least, most, bound_ordered = self._ends(bound, signed=signed)
        pair = (high, least) if OPCODES[op.opcode].family == "min" else (most, low)
        return self._guarded(
            x, ordered, bound_ordered, self.b.op("sle" if signed else "ule", *pair)
        )

    def _magnitude(self, op: Op, x: Linear) -> Linear | None:
        low, _, ordered = self._ends(x, signed=True)
        return self._guarded(x, ordered, self.b.op("sle", 0, low))

    def _division(self, op: Op, x: Linear, y: Linear) -> Linear | None:
        if not y.is_uniform:
            return None
        shifts = OPCODES[op.opcode].family == "shift_right"
        divisor = self.b.op("shl", Const(y.first.type, 1), y.first) if shifts else y.first
        return self._divide(x, divisor, remainder=OPCODES[op.opcode].family == "remainder")

    def _divide(self, x: Linear, divisor: Value, *, remainder: bool) -> Linear | None:
        """Think of `x` as running through rows of `divisor` elements, from 0 upwards."""
        b, size = self.b, number(divisor)
        low, _, ordered = self._ends(x, signed=True)
        positive = b.op("and", b.op("sle", 0, low), b.op("slt", 0, divisor))
        column = b.op("urem", x.first, divisor)
        first = column if remainder else b.op("udiv", x.first, divisor)
        may_fit_in_a_row = x.span < (_LONGEST_SPAN if size is None else size)
        if may_fit_in_a_row:
            room = b.op("sub", divisor, b.op("urem", low, divisor))
            steps, holds = x.steps if remainder else self.zeros, b.op("slt", x.span, room)
        elif size and size > 0 and x.steps[1] * len(x.steps) % size == 0:
            # A vector spans whole rows, and so is likely to start at the start of one.
            steps = tuple(k % size if remainder else k // size for k in x.steps)
            holds = b.op("eq", column, 0)
        else:
            return None
        return self._guarded(Linear(first, steps, {}, holds), ordered, positive)

    def _bitwise(self, op: Op, x: Linear, y: Linear) -> Linear | None:
        b = self.b
        x, y = (y, x) if x.is_uniform else (x, y)
        if not y.is_uniform or x.terms:
            return None
        if isinstance(y.first, Const) and _changes_only_shared_bits(op.opcode, x, y.first.signed):
            return x._replace(first=self._on_firsts(op, x, y))
        if op.opcode == "xor" and x.steps == self.lanes and x.first.type.bits >= I32.bits:
            return self._butterfly(x, y.first)
        if op.opcode != "and":
            return None
        modulus = b.op("add", y.first, 1)
        form = self._divide(x, modulus, remainder=True)
        if form is None:
            return None
        is_mask = b.op("eq", b.op("and", modulus, y.first), 0)
        return self._guarded(form, is_mask)

    def _butterfly(self, x: Linear, distance: Value) -> Linear:
        """`i ^ d` picks an aligned vector by d's high bits, and permutes it by the low ones."""
        b, last = self.b, self.lanes[-1]
        aligned = b.op("eq", b.op("and", x.first, last), 0)
        first = b.op("xor", x.first, b.op("and", distance, ~last))
        return Linear(first, x.steps, {}, aligned, b.resize(b.op("and", distance, last), I32))

    def _order(self, op: Op, x: Linear, y: Linear) -> Linear | None:
        if not (x.is_uniform or y.is_uniform) or x.first.type is PTR:
            return None
        b = self.b
        *ends, ordered = self._ends(y if x.is_uniform else x, signed=is_signed(op.opcode))
        low, high = (
            b.op(op.opcode, x.first, end) if x.is_uniform else b.op(op.opcode, end, y.first)
            for end in ends
        )
        return self._uniform(low, b.op("and", ordered, b.op("eq", low, high)))

    def _equality(self, op: Op, x: Linear, y: Linear) -> Linear | None:
        x, y = (y, x) if x.is_uniform else (x, y)
        type = x.first.type
        if not y.is_uniform or x.terms or type is PTR or x.span >> type.bits:
            return None
        distance = self.b.op("sub", y.first, self.b.op("add", x.first, min(x.steps)))
        return self._uniform(
            TRUE if op.opcode == "ne" else FALSE, self.b.op("ult", x.span, distance)
        )

    def _masked_selection(self, op: Op) -> Linear | None:
        """An index that gives way to another at an edge, where the lanes may well be off."""
        if op.args[0] not in self.uniformity.varying:
            return None
        condition, x, y = map(self.of, op.args)
        if not (condition and x and y) or x.swizzle or y.swizzle or x.steps == y.steps:
            return None
        holds = self.b.value(op.args[0])
        if _is_edge(y, x):
            return self._guarded(x, self._in_active_lanes(holds))
        return (
            self._guarded(y, self._in_active_lanes(self.b.not_(holds))) if _is_edge(x, y) else None
        )

    def _selection(self, op: Op, condition: Linear, x: Linear, y: Linear) -> Linear | None:
        if not condition.is_uniform:
            return None
        if x.steps == y.steps and x.terms == y.terms:
            return x._replace(first=self._on_firsts(op, condition, x, y))
        if op.args[0] not in self.uniformity.varying:
            return None
        if _is_edge(y, x):
            return self._guarded(x, condition.first)
        return self._guarded(y, self.b.not_(condition.first)) if _is_edge(x, y) else None


def _largest_factor(form: Linear) -> int:
    """Below this, a form's terms keep all the lanes near lane 0."""
    return NEAR // sum(max(map(abs, pattern)) for pattern in form.terms)


def _changes_only_shared_bits(opcode: str, form: Linear, operand: int) -> bool:
    """Whether a bitwise operation touches only low bits that are the same in all the lanes."""
    touched = ~operand if opcode == "and" else operand
    return touched >= 0 and all(step % (1 << touched.bit_length()) == 0 for step in form.steps)


def _is_edge(form: Linear, other: Linear) -> bool:
    """Whether `form` looks like what replaces `other` at an edge: a bound, or a mirror image."""
    mirrors = not form.terms and form.steps == tuple(-step for step in other.steps)
    return form.is_uniform or (mirrors and form.steps[1] < 0)


def _wrapped(type: Type, steps: list[int]) -> Pattern:
    half = 1 << type.bits - 1
    return tuple([(step + half) % (2 * half) - half for step in steps])

"""Random indices and conditions: plain ones, twisted by any operator, built-in or conversion.

A twist often changes no value, or only a few at one end. Those are the near misses that a pass
could take for the plain index.
"""

import contextlib

import numpy as np

from ..scalars import CHAR, INT, INTEGERS, LONG, SHORT, SIZE_T, UCHAR, UINT, ULONG, USHORT
from ..source import line
from .kernel import Kernel
from .terms import (
    ARITHMETIC,
    BUILT_INS,
    COMPARISONS,
    Rejected,
    Term,
    arity,
    binary,
    call,
    cast,
    choose,
    constant,
    holds,
    integer_type,
    require,
    saturating_cast,
    unary,
)

_ATTEMPTS = 12
_WIDEST_SPAN = 4096
_SMALL_NUMBERS = (0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, -1, -2, -8)
_USUAL_BUILT_INS = ("abs", "abs", "min", "max", "clamp")


def attempt(draw, fallback=None):
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(Rejected):
            return draw()
    require(fallback is not None)
    return fallback


class Indices(Kernel):
    def id(self):
        return self.item if self.chance(0.5) else self.pick(*self.ids.values())

    def small(self):
        return self.number(self.pick(*_SMALL_NUMBERS), 0.7)

    def among(self, term):
        """A number that `term` reaches, or nearly."""
        low, high = self.ends(term)
        return self.number(
            self.pick(low, low + 1, high - 1, high, *[self.random.randint(low, high)] * 3)
        )

    def twisted(self, term, times=None):
        twists = {
            self._operated: 5,
            self._through_built_in: 5,
            self._converted: 1.5,
            self._displaced: 3,
            self._selected: 1,
            self._hidden: 0.7,
        }
        for _ in range(self.pick(0, 1, 1, 1, 2, 2, 3) if times is None else times):
            twist = self.weighted(twists)
            term = attempt(lambda twist=twist, term=term: twist(term), term)
        return term

    def _operated(self, term):
        if self.chance(0.12):
            return unary(self.pick("-", "-", "~", "~", "!"), term)
        other = self.weighted({self.small: 6, self.id: 1, lambda: self.among(term): 1})()
        symbol = self.pick(*ARITHMETIC)
        if self.chance(0.15):
            term = self._straddling(term, 0)
        if self.chance(0.08):  # a truth value as a number
            return binary(term, self.pick("+", "-"), self.comparison(term))
        return binary(term, symbol, other) if self.chance(0.8) else binary(other, symbol, term)

    def _straddling(self, term, edge):
        """`term`, moved so that it passes `edge`."""
        low, high = self.ends(term)
        if low < edge <= high:
            return term
        if edge == 0 and term.type.wraps:
            term = cast(term, self.pick(INT, INT, LONG))
            low, high = self.ends(term)
        return term + self.number(edge - self.random.randint(low, high))

    def _through_built_in(self, term):
        name = self.pick(*_USUAL_BUILT_INS) if self.chance(0.45) else self.pick(*BUILT_INS)
        type = term.type if self.chance(0.6) else self.pick(*INTEGERS)
        if name == "abs" and self.chance(0.85):
            term = self._straddling(term, 0)
            type = term.type
        elif self.chance(0.7 if name.endswith("_sat") else 0.2):
            term = self._straddling(term, self.pick(0, type.high))
        type = integer_type(type.bits, signed=not type.wraps)
        if name in ("abs_diff", "min", "max", "clamp"):
            others = [self.among(term) for _ in range(arity(name) - 1)]
            others.sort(key=lambda each: each.values[0])
        else:
            others = [self.small() for _ in range(arity(name) - 1)]
        if name in ("mul_hi", "mad_hi"):  # a division by a multiplication
            others[0] = self.number(type.high // self.pick(1, 2, 3))
        if name == "select":
            others[1] = self.comparison(term)
        operands = [term, *others]
        if len(others) == 1 and self.chance(0.3):
            operands.reverse()
        return call(name, type, *operands)

    def _converted(self, term):
        type = self.pick(*INTEGERS, SIZE_T)
        if self.chance(0.4):
            term = self._straddling(term, self.pick(0, type.high + 1))
        return saturating_cast(term, type) if self.chance(0.2) else cast(term, type)

    def _displaced(self, term):
        """Far from zero in some type, and perhaps widened. `based` takes the distance off again."""
        type = self.pick(UINT, UINT, UINT, INT, INT, ULONG, LONG, UCHAR, CHAR, USHORT, SHORT)
        low, high = self.ends(term)
        edge = self.pick(type.low, type.high + 1, type.high // 2 + 1, type.high // 4 + 1)
        near = edge - self.pick(low, high + 1, self.random.randint(low, high))
        distance = self.pick(near, self.random.randint(type.low, type.high))
        distance = (distance - type.low) % (1 << type.bits) + type.low
        term = cast(cast(term, type) + cast(self.number(distance, 0.3), type), type)
        return cast(term, self.pick(SIZE_T, LONG)) if self.chance(0.5) else term

    def _selected(self, term):
        """Something else at an edge: a bound, a mirror image, or the other end."""
        edge = self.among(term)
        other = self.pick(lambda: edge, lambda: edge * 2 - term, lambda: term - edge, self.small)()
        return choose(
            binary(term, self.pick(*COMPARISONS), edge), *self.random.sample([term, other], 2)
        )

    def _hidden(self, term):
        """The same values, from a call or from memory."""
        if term.values.shape != (self.launch.items,) or self.chance(0.5):
            type = term.type.name
            name = self.helper(type, [f"{type} x"], [line("return x;")], stays_call=1)
            return term.named(f"{name}({term})")
        return self.from_memory(term.values, term.type)

    def from_memory(self, values, type=INT):
        """A load that gives each work-item its one of `values`."""
        require(holds(type, values))
        type = integer_type(type.bits, signed=not type.wraps)
        table = self.buffer(type, known=np.array(values, type.dtype))
        table.memory.end = table.memory.known.nbytes
        return Term(f"{table.name}[item]", type, np.array(values, object))

    def based(self, term):
        """`term`, less its least value."""
        low, high = self.ends(term)
        if low == 0:
            return term

        def draw():
            wide = cast(term, self.pick(SIZE_T, LONG)) if self.chance(0.25) else term
            amount = self.number(abs(low), 0.7)
            moved = binary(wide, "-" if low > 0 else "+", amount)
            require(self.ends(moved) == (0, high - low))
            return moved

        return attempt(draw)

    def below(self, term, limit):
        """`term`, moved, clamped or wrapped into the range from 0 to `limit - 1`."""
        low, high = self.ends(term)
        if low >= 0 and high < limit:
            return term
        if high - low < limit and self.chance(0.9):
            return self.based(term)
        return self.wrapped_or_clamped(term, limit)

    def wrapped_or_clamped(self, term, limit):
        low = self.ends(term)[0]

        def draw():
            size, last = self.number(limit), self.number(limit - 1)
            type = integer_type(max(term.type.bits, 32), signed=low < 0 or not term.type.wraps)
            inside = self.pick(
                lambda: call("clamp", type, term, 0, last),
                lambda: call("min", type, call("max", type, term, 0), last),
                lambda: call("min", UINT, term, last),
                lambda: choose(
                    binary(term, "<", 0), 0, choose(binary(term, ">", last), last, term)
                ),
                lambda: binary(term + size if low < 0 else term, "%", size),
                lambda: binary(cast(term, UINT), "%", size),
                lambda: binary(term, "&", self.number((1 << limit.bit_length() - 1) - 1)),
            )()
            least, most = self.ends(inside)
            require(least >= 0 and most < limit)
            return inside

        return attempt(draw)

    def index(self, term):
        """`term` as an index into a buffer of its own, whose first element it reaches."""
        low, high = self.ends(term)
        if high - low >= 16 * _WIDEST_SPAN:
            term = self.below(term, self.pick(64, 100, 1000, _WIDEST_SPAN))
        if self.is_odd(0.2):
            term = attempt(lambda: self._far_away(term), term)
        return self.based(term)

    def _far_away(self, term):
        moved = self._displaced(term)
        low, high = self.ends(moved)
        require(high - low < 16 * _WIDEST_SPAN)
        return moved

    def owner(self):
        """A small index that no two work-items share."""

        def draw():
            term = self.twisted(self.item, self.pick(0, 0, 1, 1, 2))
            low, high = self.ends(term)
            values = self.reached(term.values)
            require(high - low < 4 * self.launch.items and len(set(values)) == len(values))
            return self.based(term)

        return attempt(draw, self.item)

    def comparison(self, term):
        return binary(term, self.pick("<", *COMPARISONS), self.among(term))

    def condition(self, term=None):
        """A bounds check, a test of the local id, or any other test that some work-items pass."""

        def draw():
            local = self.pick(*(self.ids.get(name, self.item) for name in ("lx", "lx", "place")))
            subject = term or self.id()
            edge = constant(self.pick(0, 0, 0, 1, 3, self.ends(local)[1]))
            forms = {
                lambda: binary(local, self.pick("==", "==", "==", "<", "!=", ">"), edge): 4
                * (not term),
                lambda: binary(subject, "<", self.among(subject)): 3,
                lambda: binary(
                    binary(subject, *self.pick(("&", 1), ("%", 3), ("&", 7))), "==", 0
                ): 1,
                lambda: self.comparison(self.twisted(subject)): 3,
                lambda: binary(
                    self.comparison(subject), self.pick("&&", "||"), self.comparison(self.id())
                ): 1,
            }
            condition = self.weighted(forms)()
            require(self.ends(condition)[1] > 0)
            return condition

        return attempt(draw, constant(1))

    def sometimes(self, probability, term=None):
        """Now and then, the statements run under a condition."""
        return (
            self.when(self.condition(term))
            if self.is_odd(probability)
            else contextlib.nullcontext()
        )

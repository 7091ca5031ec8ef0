"""Counted loops, in every spelling."""

from contextlib import contextmanager

import numpy as np

from ..scalars import INT, LONG, SHORT, SIZE_T, UCHAR, UINT, USHORT
from .indices import Indices, attempt
from .terms import Term, binary, cast, constant, exact, holds, require, wrapped

_COUNTER_TYPES = (INT, INT, INT, UINT, UINT, LONG, LONG, SIZE_T, UCHAR, SHORT, USHORT)
_MOST_TRIPS = 32
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


class Loops(Indices):
    def iterations(self, count):
        """The numbers below `count`, along the axis of a loop that starts here."""
        return exact(np.arange(count)).reshape(-1, *[1] * self.active.ndim)

    def trips(self, most, varying=0.15):
        """How often a loop runs: perhaps never, and perhaps not alike in all work-items."""
        if not self.is_odd(varying):
            return self.number(
                self.pick(0, 1, most, *[self.random.randint(most // 3 + 1, most)] * 9), 0.25
            )
        if self.chance(0.5):
            return self.below(self.twisted(self.id()), most + 1)
        return self.from_memory([self.random.randint(0, most) for _ in range(self.launch.items)])

    @contextmanager
    def loop(self, first, end, step=1, downwards=0.25):
        """A loop over the numbers from `first` up to `end`, or over about those in reverse."""
        first, end, step = (constant(x) if isinstance(x, int) else x for x in (first, end, step))
        is_down = self.is_odd(downwards)
        counter, start, test, runs = attempt(lambda: self._counting(first, end, step, is_down))
        sign = "-" if is_down else "+"
        advance = f"{counter}{sign * 2}" if step.text == "1" else f"{counter} {sign}= {step}"
        declaration = f"{counter.type.name} {counter} = {start}"
        spellings = {
            (f"for ({declaration}; {test}; {advance})", "}"): 6,
            (f"{declaration}; while {test}", f"{advance}; }}"): 2,
            (f"{declaration}; if {test} do", f"{advance}; }} while {test};"): 6,
            (f"for ({declaration};; {advance}) if (!{test}) break; else", "}"): 1,
            (f"{declaration}; do", f"{advance}; }} while {test};"): 1 * runs[0].all(),
        }
        head, tail = self.weighted(spellings) if self.is_odd(1) else next(iter(spellings))
        if self.is_odd(0.1) and head.startswith("for"):
            head = f'«_Pragma("unroll{self.pick("", " 2", " 4")}") ¦»{head}'
        with self.block(head, tail, runs):
            yield counter

    def _counting(self, first, end, step, is_down):
        """Draw a counter and its test, and work out which iterations they make."""
        type = self.pick(*_COUNTER_TYPES) if self.is_odd(1) else self.pick(INT, INT, UINT, SIZE_T)
        trips = np.maximum(-((first.values - end.values) // step.values), 0)
        require(trips <= _MOST_TRIPS)
        iterations = self.iterations(max(trips.max(), 1) + 1)
        if is_down:
            start, stride = end - step, -step.values
            symbol, limit = self.pick((">=", first), (">", first - 1), ("!=", first - step))
        else:
            start, stride = first, step.values
            symbol, limit = self.pick(("<", end), ("<", end), ("<=", end - 1), ("!=", end))
        values = wrapped(start.values, type) + iterations * stride
        require(type.wraps or type.bits < 32 or holds(type, values))
        counter = Term(self.name("j"), type, wrapped(values, type))
        limit = cast(limit, type) if self.chance(0.3) else limit
        sides = (
            (counter, symbol, limit) if self.chance(0.85) else (limit, _MIRRORED[symbol], counter)
        )
        test = binary(*sides)
        runs = np.logical_and.accumulate(test.values != 0)
        require(~runs[-1] & (runs.any(axis=0) == (trips > 0)))
        return Term(counter.text, type, counter.values[:-1]), start, test, runs[:-1]

    @contextmanager
    def counted(self, most, varying=0.15):
        """A loop of up to `most` iterations, whose counter starts near zero or near an edge."""
        trips, step = self.trips(most, varying), self.pick(2, 3) if self.is_odd(0.25) else 1
        length = trips if step == 1 else trips * step
        edges = (UCHAR.high, INT.high - most * step - 4, UINT.high)
        start = self.pick(*[0] * 8, 1, -1, -most // 2, -most // 2, self.pick(*edges) - most // 2)
        first = self.number(start, 0.5 if start else 0.9)
        with self.loop(first, first + length if first.text != "0" else length, step) as counter:
            yield counter

    def perhaps_leave(self, counter, probability=0.1):
        """The rest of the loop's body may be cut off by a `break`."""
        if self.is_odd(probability):
            condition = self.condition(counter)
            self.emit(f"if ({condition}) break;")
            leaves = (condition.values != 0) & self.active
            self.active = self.active & ~np.logical_or.accumulate(leaves)

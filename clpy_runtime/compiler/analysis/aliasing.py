"""Tell whether two accesses by one work-item may touch the same bytes.

They can't if they are in different address spaces, in different objects, or at different constant
distances from one address. Two buffers may be the same object, unless one of them is `restrict`
or the launch has seen that it overlaps no other.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import AFFINE, Step, affine_step
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.ir.match import access_size, latch, made_by
from clpy_runtime.compiler.ir.nodes import (
    I32,
    LOCAL_ARGUMENTS,
    PTR,
    Const,
    Construct,
    Loop,
    Op,
    Slot,
    Value,
)

_MODULUS = 1 << 32
_MOST_TERMS = 8
_MOST_ORIGINS = 16


class Position(NamedTuple):
    """An integer or an address as `Σ factor * value + constant`, modulo 2³².

    That ignores every extension of a 32-bit index. If two positions differ only in their constants,
    they are that far apart, or else gigabytes more, which only a huge variant has to allow for.
    """

    terms: frozenset[tuple[Value, int]]
    constant: int


class Aliasing:
    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self._positions: dict[Value, Position] = {}
        self._origins: dict[Value, frozenset[Value] | None] = {}

    def may_overlap(self, first: Op, second: Op) -> bool:
        distance = self.distance(first.args[0], second.args[0])
        if distance is None or _are_in_other_spaces(first, second):
            return not self.are_apart(first, second)
        return -access_size(second) < distance < access_size(first)

    def are_apart(self, first: Op, second: Op) -> bool:
        """Whether they are in different objects, and so never overlap in any two iterations."""
        if _are_in_other_spaces(first, second):
            return True
        ours, theirs = self.origins(first.args[0]), self.origins(second.args[0])
        return bool(ours and theirs and not any(_may_be_one(x, y) for x in ours for y in theirs))

    def distance(self, start: Value, end: Value) -> int | None:
        """`end - start`, if that is a constant. See `Position`."""
        first, second = self.position(start), self.position(end)
        return _signed(second.constant - first.constant) if first.terms == second.terms else None

    def position(self, value: Value) -> Position:
        if value not in self._positions:
            found = self._decompose(value)
            if found is None or len(found.terms) > _MOST_TERMS:
                found = Position(frozenset({(value, 1)}), 0)
            self._positions[value] = found
        return self._positions[value]

    def _decompose(self, value: Value) -> Position | None:
        if isinstance(value, Const):
            return Position(frozenset(), _signed(value.bits))
        op = made_by(value, *AFFINE)
        if op is None or op.args[0].type.bits < I32.bits:
            return None
        factors: Counter[Value] = Counter()
        constant = 0
        for arg, weight in _weights(op):
            if not isinstance(weight, int):
                return None
            part = self.position(arg)
            constant += weight * part.constant
            for term, factor in part.terms:
                factors[term] += weight * factor
        terms = frozenset((term, n % _MODULUS) for term, n in factors.items() if n % _MODULUS)
        return Position(terms, _signed(constant))

    def origins(self, pointer: Value) -> frozenset[Value] | None:
        """The objects that a pointer may point into, or None if that is not known."""
        while (op := made_by(pointer, "offset")) and not is_object(pointer):
            pointer = op.args[0]
        if pointer not in self._origins:
            self._origins[pointer] = self._trace(pointer)
        return self._origins[pointer]

    def _trace(self, pointer: Value) -> frozenset[Value] | None:
        objects, seen, pending = set(), {pointer}, [pointer]
        while pending:
            value = pending.pop()
            if is_object(value):
                objects.add(value)
                continue
            sources = self._sources(value)
            if not sources or len(seen) > _MOST_ORIGINS:
                return None
            pending += set(sources) - seen
            seen.update(sources)
        return frozenset(objects)

    def _sources(self, pointer: Value) -> Sequence[Value]:
        op = pointer.op
        if isinstance(op, Loop) and pointer in op.params:
            index, again = op.params.index(pointer), latch(op)
            return (op.args[index], again.args[index]) if again else ()
        if isinstance(op, Construct):
            return [jump.args[op.results.index(pointer)] for jump in self._structure.breaks[op]]
        if op is not None and op.opcode in ("offset", "select"):
            return [arg for arg in op.args if arg.type is PTR]
        return ()


def is_object(pointer: Value) -> bool:
    """Whether this is the address of a variable, or a kernel's buffer or `local` argument."""
    if offset := made_by(pointer, "offset"):
        return offset.args[0] is LOCAL_ARGUMENTS
    return isinstance(pointer, Slot) or bool(_argument_kind(pointer))


def _are_in_other_spaces(first: Op, second: Op) -> bool:
    spaces = {first.attr.space, second.attr.space}
    return len(spaces) > 1 and "generic" not in spaces


def _argument_kind(pointer: Value) -> str:
    load = made_by(pointer, "load")
    return str(load.attr.argument) if load else ""


def _may_be_one(first: Value, second: Value) -> bool:
    return first is second or _argument_kind(first) == _argument_kind(second) == "buffer"


def _weights(op: Op) -> list[tuple[Value, Step]]:
    """How much each operand of an affine operation counts. A product's factor is no term."""
    if op.opcode in ("add", "sub", "offset"):
        return [(op.args[0], 1), (op.args[1], affine_step(op, (0, 1)))]
    return [(op.args[0], affine_step(op, (1, 0)))]


def _signed(number: int) -> int:
    return (number + _MODULUS // 2) % _MODULUS - _MODULUS // 2

"""Values in the order of memory. `passes/lanes/weave.py` explains them.

Where each work-item's vector, or a whole run of them, moves at once, a woven access needs no
shuffle. Every other path is the ordinary one, with a conversion.
"""

import math
from collections.abc import Callable, Sequence

from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.memory import MemoryAccess
from clpy_runtime.compiler.codegen.patterns import PatternAccess
from clpy_runtime.compiler.codegen.text import Code, Operand, type_name
from clpy_runtime.compiler.ir.match import number
from clpy_runtime.compiler.ir.nodes import I1, I64, INT_TYPES, Op, Value

_LONG_RUN = 16  # bytes


def emit_conversion(frame: Frame, op: Op) -> list[Operand]:
    get = frame.mask_of if op.args[0].type is I1 else frame.vector
    vectors = {arg: get(arg) for arg in op.args}
    return (_weave if op.opcode == "weave" else _unweave)(frame.code, [vectors[x] for x in op.args])


def _weave(code: Code, components: Sequence[Operand]) -> list[Operand]:
    count, width = len(components), components[0].lanes
    sources = list(dict.fromkeys(components))
    starts = [sources.index(each) * width for each in components]
    picks = [start + lane for lane in range(width) for start in starts]
    whole = code.joined(sources)
    return [
        code.shuffle(whole, None, picks[at : at + width]) for at in range(0, count * width, width)
    ]


def _unweave(code: Code, pieces: Sequence[Operand]) -> list[Operand]:
    count, whole = len(pieces), code.joined(pieces)
    return [
        code.shuffle(whole, None, range(at, count * pieces[0].lanes, count)) for at in range(count)
    ]


class _Woven(MemoryAccess):
    def _components(self, get: Callable[[Value], Operand]) -> list[Operand]:
        return _unweave(self.code, self._pieces()) if self.stored else []

    def _pieces(self) -> list[Operand]:
        return [self.frame.vector(value) for value in self.stored]

    def _woven(self, components: Sequence[Operand]) -> list[Operand]:
        vectors = [each if each.lanes else self.frame.splat(each) for each in components]
        return _weave(self.code, vectors) if vectors else []

    def _lane_by_lane(self) -> Sequence[Operand]:
        return self._woven(super()._lane_by_lane())

    def _move_runs(self, starts: Sequence[Operand], lanes: int) -> list[Operand]:
        """Each start is that of so many lanes' memory, which has no gap."""
        code, length = self.code, math.gcd(lanes * self.count, self.width)
        offsets = range(0, lanes * self.count * self.type.size, length * self.type.size)
        places = [code.address(start, offset) for start in starts for offset in offsets]
        each = self.width // length  # so many places make a piece
        groups = [places[at : at + each] for at in range(0, len(places), each)]
        if not self.stored:
            return [self._load_piece(group, length) for group in groups]
        for piece, group in zip(self._pieces(), groups, strict=True):
            for at, place in zip(range(0, self.width, length), group, strict=True):
                self._store(code.shuffle(piece, None, range(at, at + length)), place)
        return []

    def _load_piece(self, places: Sequence[Operand], length: int) -> Operand:
        code, bits = self.code, length * self.type.bits
        if len(places) == 1 or bits > I64.bits:
            return code.joined([self._load(place, length) for place in places])
        words = code.vector([code.load(INT_TYPES[bits], 0, each, self.align) for each in places])
        return code.let(
            self.type, self.width, f"bitcast {words} to {type_name(self.type, self.width)}"
        )


class WovenAccess(_Woven):
    def emit(self) -> Sequence[Operand]:
        frame = self.frame
        is_gather = frame.lanes(self.pointer) and not (self.stored and frame.mask)
        if is_gather and self.count.bit_count() == 1:
            return self._move_runs(self._lane_addresses(), 1)
        return self._woven(super().emit())


class WovenPatternAccess(_Woven, PatternAccess):
    def _broadcast(self) -> list[Operand]:
        return self._woven(super()._broadcast())

    def _unmasked(self) -> list[Operand]:
        length = math.gcd(self.run * self.count, self.width)
        is_long = length * self.type.size >= _LONG_RUN or self.run == self.width
        is_scattered = length == self.count and not self._is_compact()
        if number(self.swizzle) == 0 and (is_long or is_scattered):
            starts = [self._address(lane) for lane in range(0, self.width, self.run)]
            return self._move_runs(starts, self.run)
        return self._woven(super()._unmasked())

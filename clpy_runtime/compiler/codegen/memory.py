"""Loads and stores whose addresses follow no known pattern. `patterns` has the others.

    one address for all lanes     a scalar access
    anything else                 one access for each lane, or a gather if the schedule says so

Where each lane moves several elements, it moves them at once, and shuffles sort them.
"""

from collections.abc import Callable, Sequence

from clpy_runtime._toolchain.llvm import masked_address
from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.text import Operand, integer
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import made_by, split_address
from clpy_runtime.compiler.ir.nodes import (
    I1,
    I32,
    I64,
    NO_FALLBACK,
    Access,
    Op,
    Type,
    Value,
)

_BLOCK = 16  # bytes that any CPU shuffles in one instruction
_FEWEST_GATHERED = 4


class MemoryAccess:
    def __init__(self, frame: Frame, op: Op, access: Access, stored: Sequence[Value]) -> None:
        self.frame = frame
        self.code = frame.code
        self.width = frame.width
        self.pointer = op.args[0]
        self.access = access
        self.stored = stored
        self.count = len(stored or op.results)  # elements for each lane
        self.type: Type = (stored or op.results)[0].type
        self.align = min(self.type.size, access.align)
        self.side = _BLOCK // self.type.size
        fills_blocks = self.side in (2, 4) and self.count > self.side // 2
        self.transposes = fills_blocks and self.width >= self.side
        self.mode = "volatile " if access.volatile else ""

    def emit(self) -> Sequence[Operand]:
        frame = self.frame
        if not frame.lanes(self.pointer):
            values = self._components(frame.get)
            last = [self.code.extract(v, frame.last_active()) if v.lanes else v for v in values]
            return self._scalars(frame.get(self.pointer), last)
        if frame.gathers and self._can_gather():
            return self._gather()
        if not self.stored:
            return self._load_runs(self._lane_addresses(), 1)
        if frame.mask:
            return self._lane_by_lane()
        return self._store_runs(self._lane_addresses(), 1)

    def _scalars(self, pointer: Operand, values: Sequence[Operand]) -> list[Operand]:
        code = self.code
        places = [code.address(pointer, index * self.type.size) for index in range(self.count)]
        if not self.stored:
            return [self._load(place, 0) for place in places]
        for value, place in zip(values, places, strict=True):
            self._store(value, place)
        return []

    def _load(self, pointer: Operand, count: int) -> Operand:
        return self.code.load(self.type, count, pointer, self.align, self.mode)

    def _store(self, value: Operand, pointer: Operand) -> None:
        self.code.store(value, pointer, self.align, self.mode)

    def _base_and_index(self) -> tuple[Operand | None, Operand, str, int]:
        """Lanes are cheaper to pick out of 32-bit indices than out of 64-bit pointers."""
        frame = self.frame
        pointer, constant = split_address(self.pointer)
        offset = made_by(pointer, "offset")
        if offset is None or frame.lanes(offset.args[0]):
            return None, frame.get(self.pointer), "", 0
        base, index = self.code.address(frame.get(offset.args[0]), constant), offset.args[1]
        extension = made_by(index, "sext", "zext")
        if extension and extension.args[0].type is not I1:
            narrow = extension.args[0]
            while extension.opcode == "sext" and (parts := self._varying_and_uniform(narrow)):
                narrow, start = parts  # Accesses that differ only in that share their lanes.
                base = self.code.address(base, self.code.cast("sext", start, I64), offset.attr)
            return base, frame.get(narrow), extension.opcode, offset.attr
        return base, frame.get(index), "", offset.attr

    def _varying_and_uniform(self, index: Value) -> tuple[Value, Operand] | None:
        op = made_by(index, "add")
        if op is None or op.attr != Mark.NO_SIGNED_WRAP:
            return None
        uniform, varying = sorted(op.args, key=self.frame.lanes)
        is_mixed = self.frame.lanes(varying) and not self.frame.lanes(uniform)
        return (varying, self.frame.get(uniform)) if is_mixed else None

    def _lane_by_lane(self) -> Sequence[Operand]:
        assert self.pointer != NO_FALLBACK
        if self._can_gather():
            return self._gather()
        base, index, extend, scale = self._base_and_index()

        def one_lane(inputs: Sequence[Operand]) -> list[Operand]:
            own, *values = inputs
            pointer = (
                self.code.address(base, self.code.cast(extend, own, I64), scale) if base else own
            )
            return self._scalars(pointer, values)

        inputs = [index, *self._components(self.frame.get)]
        return self.frame.each_lane(
            inputs, [] if self.stored else [self.type] * self.count, one_lane
        )

    def _can_gather(self) -> bool:
        is_word = self.count == 1 and self.type.size >= I32.size and not self.access.volatile
        has_lanes = self.frame.lanes(self.pointer) >= _FEWEST_GATHERED
        return self.frame.target.has_gathers and is_word and has_lanes and not self.stored

    def _gather(self) -> list[Operand]:
        frame, code = self.frame, self.code
        base, index, extend, scale = self._base_and_index()
        pointers = code.address(base, code.cast(extend, index, I64), scale) if base else index
        flags = frame.masks.flags(frame.mask) if frame.mask else integer(I1, 1, self.width)
        zeros = Operand(self.type, self.width, "zeroinitializer")
        addresses = masked_address(pointers.type, pointers.name, self.align)
        return [code.intrinsic("masked.gather", zeros, addresses, flags, zeros)]

    def _lane_addresses(self) -> list[Operand]:
        """A lane that is switched off borrows the address of one that is on."""
        frame, code = self.frame, self.code
        base, index, extend, scale = self._base_and_index()
        if frame.mask:
            safe = frame.splat(code.extract(index, frame.first_active()))
            index = frame.where_active(index, safe)
        picked = [code.extract(index, lane) for lane in range(self.width)]
        return [code.address(base, code.cast(extend, i, I64), scale) if base else i for i in picked]

    # Runs of lanes that are contiguous in memory

    def _load_runs(self, starts: Sequence[Operand], lanes: int) -> list[Operand]:
        if lanes == 1 and self.transposes:
            return self._load_transposed(starts)
        if lanes == 1 and (self.count == 1 or self.type.size < 4):  # bytes are slow to shuffle
            columns = zip(*(self._scalars(start, []) for start in starts), strict=True)
            return [self.code.vector(column) for column in columns]
        whole = self.code.joined([self._load(start, lanes * self.count) for start in starts])
        positions = range(0, self.width * self.count, self.count)
        return self._separated(whole, positions)

    def _separated(self, whole: Operand, positions: Sequence[int]) -> list[Operand]:
        picks = ([position + index for position in positions] for index in range(self.count))
        return [self.code.shuffle(whole, None, each) for each in picks]

    def _store_runs(self, starts: Sequence[Operand], lanes: int) -> list[Operand]:
        if lanes == 1 and self.transposes:
            return self._store_transposed(starts)
        code = self.code
        whole = self.code.joined(self._stored_vectors())
        for first, start in zip(range(0, self.width, lanes), starts, strict=True):
            picks = self._interleaving(range(first, first + lanes))
            piece = code.shuffle(whole, None, picks) if picks[1:] else code.extract(whole, first)
            self._store(piece, start)
        return []

    def _load_transposed(self, starts: Sequence[Operand]) -> list[Operand]:
        code, side = self.code, self.side
        results: list[Operand] = []
        for first in range(0, self.count, side):
            length = min(side, self.count - first)
            whole = side if self.access.align >= _BLOCK else length  # a 3-vector has padding
            picks = [index if index < whole else None for index in range(side)]
            places = (code.address(start, first * self.type.size) for start in starts)
            blocks = [code.shuffle(self._load(place, whole), None, picks) for place in places]
            rows = [self.code.joined(blocks[row::side]) for row in range(side)]
            results += self._transposed(rows)[:length]
        return results

    def _store_transposed(self, starts: Sequence[Operand]) -> list[Operand]:
        code, side, values = self.code, self.side, self._stored_vectors()
        for first in range(0, self.count, side):
            columns = values[first : first + side]
            rows = self._transposed((columns * side)[:side])
            for lane, start in enumerate(starts):
                at = lane - lane % side
                block = code.shuffle(rows[lane % side], None, range(at, at + len(columns)))
                self._store(block, code.address(start, first * self.type.size))
        return []

    def _transposed(self, rows: list[Operand]) -> list[Operand]:
        """Transpose each square of 16 bytes a row, in shuffles that every CPU has."""
        side, half = self.side, self.side // 2
        low, high = (
            [
                source + block + start + index
                for block in range(0, self.width, side)
                for index in range(half)
                for source in (0, self.width)
            ]
            for start in (0, half)
        )
        for _ in range(half):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [self.code.shuffle(x, y, picks) for x, y in pairs for picks in (low, high)]
        return rows

    def _stored_vectors(self) -> list[Operand]:
        return self._components(self.frame.vector)

    def _components(self, get: Callable[[Value], Operand]) -> list[Operand]:
        """What is stored."""
        return [get(value) for value in self.stored]

    def _interleaving(self, lanes: Sequence[int]) -> list[int]:
        return [index * self.width + lane for lane in lanes for index in range(self.count)]

"""Loads and stores whose lanes follow a pattern, by the cheapest means that it allows.

    neighbouring addresses        one vector access, masked if need be
    addresses close together      wide accesses and shuffles
    rows with the same addresses  one access for all of them
    any other pattern             one access for each contiguous run of lanes

Whatever fails its guard at run time falls back on a gather, or a small loop over the active lanes.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial

from clpy_runtime._toolchain.llvm import masked_address
from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.memory import MemoryAccess
from clpy_runtime.compiler.codegen.text import Operand, type_name
from clpy_runtime.compiler.ir.attributes import LaneLayout
from clpy_runtime.compiler.ir.match import number
from clpy_runtime.compiler.ir.nodes import F16, F32, I1, I64, TRUE, Op

_PAGE = 4096  # no system has smaller ones
_FEWEST_REPEATS = 4  # lanes with one address, for a broadcast to beat a shuffle
_MOST_WASTE = 4  # a wide load may fetch this many times what is needed


class PatternAccess(MemoryAccess):
    def __init__(self, frame: Frame, op: Op) -> None:
        layout: LaneLayout = op.attr
        _, self.guard, first, self.swizzle, *rest = op.args
        super().__init__(frame, op, layout.access, rest[len(layout.patterns) :])
        self.first = frame.get(first)
        self.steps = layout.steps
        self.terms = dict(zip(layout.patterns, rest, strict=False))
        self.item_size = self.count * self.type.size
        self.low = min(self.steps)
        self.span = max(self.steps) - self.low + self.item_size
        self.run = self._longest_run(self.item_size)
        is_one_run = self.run == self.width and number(self.swizzle) == 0
        self.is_contiguous = is_one_run and self.count == 1

    def emit(self) -> Sequence[Operand]:
        guard = None if self.guard == TRUE else self.frame.get(self.guard)
        mask = self.frame.mask
        if not self.stored and not self.terms and not any(self.steps):
            return self._guarded(guard, self._broadcast)
        is_own = self.is_contiguous and self.access.disjoint  # Lanes that are off don't matter.
        if mask is None or (is_own and not self.stored):
            return self._guarded(guard, self._unmasked)
        if is_own:
            return self._guarded(guard, partial(self._blend, mask))
        if self.is_contiguous and self._cpu_masks(cheaply=True):
            return self._guarded(guard, partial(self._masked, mask))
        can_ignore_mask = self._both(guard, self._is_safe_for_all_lanes(mask))
        return self.code.mostly(can_ignore_mask, self._unmasked, partial(self._some, guard, mask))

    def _guarded(
        self, guard: Operand | None, usual: Callable[[], Sequence[Operand]]
    ) -> Sequence[Operand]:
        return self.code.mostly(guard, usual, self._lane_by_lane)

    def _is_safe_for_all_lanes(self, mask: Operand) -> Operand:
        """Whether all the lanes are on, or it would do no harm to load for those that are off."""
        all_on = self.frame.masks.all(mask)
        if self.stored or not self._is_compact() or self.access.space in ("frame", "private"):
            return all_on
        return self.code.binary("or", all_on, self._in_one_page())

    def _some(self, guard: Operand | None, mask: Operand) -> Sequence[Operand]:
        """The access of a vector in which some lanes are off, and the CPU has no cheap mask."""
        if self.is_contiguous and self.stored and self.access.space == "local":
            # No other thread can be writing, so the old values may be written back.
            return self._guarded(self._both(guard, self._in_one_page()), partial(self._blend, mask))
        if self.is_contiguous and self._cpu_masks(cheaply=False):
            return self._guarded(guard, partial(self._masked, mask))
        return self._lane_by_lane()

    def _both(self, guard: Operand | None, condition: Operand) -> Operand:
        return self.code.binary("and", guard, condition) if guard else condition

    def _longest_run(self, step: int) -> int:
        """The lanes fall into equal runs, in each of which the address grows by `step`."""

        def continues(lane: int) -> bool:
            same_row = all(pattern[lane] == pattern[lane - 1] for pattern in self.terms)
            return same_row and self.steps[lane] - self.steps[lane - 1] == step

        breaks = [lane for lane in range(1, self.width) if not continues(lane)]
        return min((lane & -lane for lane in breaks), default=self.width)

    def _is_compact(self) -> bool:
        aligned = all(step % self.type.size == 0 for step in self.steps)
        return aligned and not self.terms and self.span <= _MOST_WASTE * self.width * self.item_size

    def _in_one_page(self) -> Operand:
        """If so, the inactive lanes' memory is mapped just as the active ones' is."""
        code = self.code
        start = code.cast("ptrtoint", code.address(self.first, self.low), I64)
        within = code.binary("and", start, _PAGE - 1)
        return code.let(I1, 0, f"icmp sle {within}, {_PAGE - self.span}")

    def _cpu_masks(self, *, cheaply: bool) -> bool:
        target = self.frame.target
        if self.access.volatile:
            return False
        if target.has_mask_registers:
            return True
        return target.masks_words and self.type.size >= 4 and not (cheaply and self.stored)

    def _broadcast(self) -> list[Operand]:
        return [self.frame.splat(value) for value in self._scalars(self.first, [])]

    def _masked(self, mask: Operand) -> list[Operand]:
        pointer, flags = (
            masked_address("ptr", self.first.name, self.align),
            self.frame.masks.flags(mask),
        )
        if self.stored:
            value = self._opaque(self.frame.vector(self.stored[0]))
            self.code.do(f"call void @llvm.masked.store({value}, {pointer}, {flags})")
            return []
        zeros = Operand(self.type, self.width, "zeroinitializer")
        return [self.code.intrinsic("masked.load", zeros, pointer, flags, zeros)]

    def _opaque(self, value: Operand) -> Operand:
        """Hide from LLVM how a vector of integers was made. That costs no instruction.

        With AVX-512, LLVM 22 folds a truncation into the masked store. If the mask then turns out
        to be one constant lane, it stores that lane at its old width, over its neighbours.
        """
        if not self.frame.target.has_mask_registers or not value.element.is_int:
            return value
        bits = value.lanes * value.element.bits
        real = F32 if bits >= F32.bits else F16
        code, count = self.code, bits // real.bits
        floats = code.let(real, count, f"bitcast {value} to {type_name(real, count)}")
        fenced = code.intrinsic("arithmetic.fence", floats, floats)
        return code.let(value.element, value.lanes, f"bitcast {fenced} to {value.type}")

    def _blend(self, mask: Operand) -> list[Operand]:
        # LLVM makes a masked store of this unless the load is volatile, and on AMD that is slow.
        mode = self.mode if self.frame.target.has_mask_registers else "volatile "
        old = self.code.load(self.type, self.width, self.first, self.align, mode)
        self._store(
            self.frame.masks.blend(mask, self.frame.vector(self.stored[0]), old), self.first
        )
        return []

    def _stored_vectors(self) -> list[Operand]:
        return self._swizzled(super()._stored_vectors())

    def _swizzled(self, vectors: list[Operand]) -> list[Operand]:
        if not vectors or number(self.swizzle) == 0:
            return vectors
        code, swizzle = self.code, self.frame.get(self.swizzle)
        for bit in (1 << shift for shift in range(self.width.bit_length() - 1)):
            is_set = code.let(I1, 0, f"icmp ne {code.binary('and', swizzle, bit)}, 0")
            picks = [lane ^ bit for lane in range(self.width)]
            vectors = [code.select(is_set, code.shuffle(x, None, picks), x) for x in vectors]
        return vectors

    def _unmasked(self) -> list[Operand]:
        return self._swizzled(self._in_pattern_order(self.run))

    def _in_pattern_order(self, run: int) -> list[Operand]:
        repeats = 1 if self.stored else self._longest_run(0)
        if repeats >= _FEWEST_REPEATS:
            return self._load_repeated(repeats)
        if not self.stored and (row := self._first_row()):
            picks = [*range(row.width)] * (self.width // row.width)
            loaded = row._in_pattern_order(min(run, row.width))
            return [self.code.shuffle(each, None, picks) for each in loaded]
        if self.transposes:
            run = 1
        elif run < self.width and not self.terms:
            if not self.stored and self._is_compact():
                return self._load_compact()
            order = sorted(range(self.width), key=self.steps.__getitem__)
            gapless = range(self.low, self.low + self.width * self.item_size, self.item_size)
            if self.stored and [self.steps[lane] for lane in order] == list(gapless):
                whole = self.code.joined(self._stored_vectors())
                value = self.code.shuffle(whole, None, self._interleaving(order))
                self._store(value, self.code.address(self.first, self.low))
                return []
        starts = [self._address(lane) for lane in range(0, self.width, run)]
        return self._store_runs(starts, run) if self.stored else self._load_runs(starts, run)

    def _first_row(self) -> "PatternAccess | None":
        """The access of the first half of the lanes, if the second half has the same addresses."""
        half = self.width // 2
        patterns = (self.steps, *self.terms)
        if half < _FEWEST_REPEATS or any(each[:half] != each[half:] for each in patterns):
            return None
        row = copy.copy(self)
        row.width, row.steps = half, self.steps[:half]
        row.terms = {pattern[:half]: factor for pattern, factor in self.terms.items()}
        return row

    def _load_repeated(self, repeats: int) -> list[Operand]:
        """Each row of a tile reads one address."""
        code, picks = self.code, [0] * repeats
        rows = [self._scalars(self._address(lane), []) for lane in range(0, self.width, repeats)]
        return [
            self.code.joined([code.shuffle(code.vector([each]), None, picks) for each in column])
            for column in zip(*rows, strict=True)
        ]

    def _address(self, lane: int) -> Operand:
        pointer = self.code.address(self.first, self.steps[lane])
        for pattern, factor in self.terms.items():
            if pattern[lane]:
                distance = self.code.binary("mul", self.frame.get(factor), pattern[lane])
                pointer = self.code.address(pointer, distance)
        return pointer

    def _load_compact(self) -> list[Operand]:
        """Load all from the lowest address to the highest. The last piece ends right there."""
        size = self.type.size
        total = self.span // size
        length = min(self.width, 1 << total.bit_length() - 1)
        starts = [min(start, total - length) for start in range(0, total, length)]
        places = (self.code.address(self.first, self.low + start * size) for start in starts)
        whole = self.code.joined([self._load(place, length) for place in places])
        tail = (len(starts) - 1) * length

        def position(element: int) -> int:
            return element if element < tail else element + tail - starts[-1]

        firsts = [(step - self.low) // size for step in self.steps]
        picks = ([position(first + index) for first in firsts] for index in range(self.count))
        return [self.code.shuffle(whole, None, each) for each in picks]

"""The state of the emitter inside one function: where each value is, and which lanes are on."""

from collections.abc import Callable, Sequence

from clpy_runtime.compiler.codegen.masks import Masks
from clpy_runtime.compiler.codegen.routine import Routine
from clpy_runtime.compiler.codegen.text import (
    Cell,
    Code,
    Operand,
    integer,
    integers,
    literal,
    type_name,
)
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import I1, I8, I64, INT_TYPES, Const, Slot, Type, Value

_SPILL_ALIGNMENT = 32


class Frame:
    """A uniform value is an LLVM scalar, and a varying one a vector of `width`."""

    def __init__(
        self,
        code: Code,
        target: Target,
        routine: Routine,
        place: Callable[[Slot], Operand],
    ) -> None:
        self.code = code
        self.target = target
        self.masks = Masks(code, target, routine.lanes)
        self.width = routine.lanes
        self.gathers = routine.gathers
        self.uniformity = routine.uniformity
        self.mask: Operand | None = None  # None while all lanes are on. At least one always is.
        self._place = place
        self._operands: dict[Value, Operand] = {}
        self._masks: dict[Value, Operand] = {}  # truth values that are held as masks
        self._splats: dict[tuple[Value, str], Operand] = {}
        self._spill_areas: dict[int, Operand] = {}

    def lanes(self, value: Value) -> int:
        return self.width if value in self.uniformity.varying else 0

    def define(self, value: Value, operand: Operand) -> None:
        if operand.element is not value.type:
            self._masks[value] = operand
            return
        if not operand.lanes and value in self.uniformity.varying:
            operand = self.splat(operand)
        self._operands[value] = operand

    def get(self, value: Value) -> Operand:
        if isinstance(value, Const):
            return literal(value)
        if value in self._masks:
            return self.masks.flags(self._masks[value])
        if value not in self._operands and isinstance(value, Slot):
            self._operands[value] = self._place(value)
        return self._operands[value]

    def vector(self, value: Value) -> Operand:
        if isinstance(value, Const):
            return literal(value, self.width)
        operand = self.get(value)
        if operand.lanes:
            return operand
        key = (value, self.code.block)  # LLVM moves it out of loops
        if key not in self._splats:
            self._splats[key] = self.splat(operand)
        return self._splats[key]

    def shaped(self, value: Value, lanes: int) -> Operand:
        return self.vector(value) if lanes else self.get(value)

    def cell(self, value: Value) -> Cell:
        lanes = self.lanes(value)
        return Cell(
            self.code, self.masks.element if lanes and value.type is I1 else value.type, lanes
        )

    def for_cell(self, value: Value, cell: Cell) -> Operand:
        is_mask = cell.count and value.type is I1
        return self.mask_of(value) if is_mask else self.shaped(value, cell.count)

    def splat(self, scalar: Operand) -> Operand:
        type = type_name(scalar.element, self.width)
        one = self.code.let(
            scalar.element, self.width, f"insertelement {type} poison, {scalar}, i32 0"
        )
        text = f"shufflevector {one}, {type} poison, <{self.width} x i32> zeroinitializer"
        return self.code.let(scalar.element, self.width, text)

    # Masks

    def mask_of(self, condition: Value) -> Operand:
        if condition in self._masks:
            return self._masks[condition]
        if isinstance(condition, Const):
            return integer(self.masks.element, -condition.bits, self.width)
        flags = self.get(condition)
        if flags.lanes:
            return self.masks.of(flags)
        return self.splat(self.code.cast("sext", flags, self.masks.element))

    def among_active(self, mask: Operand) -> Operand:
        return self.code.binary("and", self.mask, mask) if self.mask else mask

    def where_active(self, on: Operand, off: Operand) -> Operand:
        return self.masks.blend(self.mask, on, off) if self.mask else on

    def active_bits(self) -> Operand:
        return self.masks.bits(self.mask) if self.mask else integer(I64, (1 << self.width) - 1)

    def first_active(self) -> Operand:
        bits = self.active_bits()
        return self.code.intrinsic("cttz", bits, bits, "i1 true")

    def last_active(self) -> Operand:
        bits = self.active_bits()
        return self.code.binary("xor", self.code.intrinsic("ctlz", bits, bits, "i1 true"), 63)

    # One lane at a time

    def each_lane(
        self,
        inputs: Sequence[Operand],
        result_types: Sequence[Type],
        body: Callable[[Sequence[Operand]], Sequence[Operand]],
    ) -> Sequence[Operand]:
        """Run scalar code for each active lane in turn, in a loop that stays small."""
        code = self.code
        if self.width == 1:
            return body(inputs)
        for index, operand in enumerate(inputs):
            if operand.lanes:
                code.store(self._in_bytes(operand), self._area(index), _SPILL_ALIGNMENT)
        # A wide load of what narrow stores have just written would have to wait for the cache.
        size = sum(type.size for type in result_types) * self.width
        is_single = len(result_types) == 1 and I1 not in result_types
        fits = is_single and size <= self.target.register_size
        gathered = Cell(code, result_types[0], self.width) if fits else None
        if gathered:
            gathered.set("zeroinitializer")
        remaining = Cell(code, I64, 0)
        remaining.set(self.active_bits())
        again, done = code.fresh("lane"), code.fresh("lanes_done")
        code.jump(again)

        code.start(again)
        bits = remaining.get()
        lane = code.intrinsic("cttz", bits, bits, "i1 true")
        scalars = [self._read(i, x.element, lane) if x.lanes else x for i, x in enumerate(inputs)]
        for index, result in enumerate(body(scalars), len(inputs)):
            if gathered:
                gathered.set(self._with_lane(gathered.get(), lane, result))
            else:
                place = code.address(self._area(index), lane, result.element.size)
                code.store(self._in_bytes(result), place, result.element.size)
        left = code.binary("and", bits, code.binary("sub", bits, 1))
        remaining.set(left)
        more = code.let(I1, 0, f"icmp ne {left}, 0")
        code.do(f"br {more}, label %{again}, label %{done}{code.never_unroll()}")

        code.start(done)
        if gathered:
            return [gathered.get()]
        return [self._read(i, type, None) for i, type in enumerate(result_types, len(inputs))]

    def _with_lane(self, vector: Operand, lane: Operand, value: Operand) -> Operand:
        """LLVM would take an `insertelement` through memory."""
        code, type = self.code, INT_TYPES[8 * vector.element.size]
        wanted = self.splat(code.cast("trunc", lane, type))
        numbers = integers(type, range(self.width))
        is_it = code.let(I1, self.width, f"icmp eq {wanted}, {numbers.name}")
        return code.select(is_it, self.splat(value), vector)

    def _area(self, index: int) -> Operand:
        if index not in self._spill_areas:
            self._spill_areas[index] = self.code.alloca(f"[{self.width} x i64]", _SPILL_ALIGNMENT)
        return self._spill_areas[index]

    def _in_bytes(self, value: Operand) -> Operand:
        return self.code.cast("zext", value, I8) if value.element is I1 else value

    def _read(self, index: int, type: Type, lane: Operand | None) -> Operand:
        code, stored = self.code, I8 if type is I1 else type
        if lane:
            value = code.load(
                stored, 0, code.address(self._area(index), lane, type.size), type.size
            )
        else:
            value = code.freeze(code.load(stored, self.width, self._area(index), _SPILL_ALIGNMENT))
        return code.cast("trunc", value, type)

"""The loops over work-groups and work-items, and the answers to the work-item functions."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from clpy_runtime.compiler.contract.abi import HEADER_FIELDS, Variant, round_up
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, I64, LAUNCH_ACCESS, Const, Value

DIMENSIONS = range(3)


class NDRange:
    """Writes loops that take one vector of work-items at a time."""

    def __init__(self, b: Builder, launch: Value, variant: Variant, schedule: Schedule) -> None:
        self.b = b
        self.launch = launch
        self.variant = variant
        self.schedule = schedule
        self.width = schedule.lanes
        self.columns = schedule.columns
        self.flat = schedule.flat
        self.order = schedule.order
        self.group_ids: list[Value] = []
        self.sizes: list[Value] = []  # of this group, as I32
        self.local_ids: dict[int, Value] = {}
        self.first_item: Value = Const(I32, 0)  # where lane 0 is in arrays of `capacity` items

    @property
    def capacity(self) -> int:
        """How many elements an array needs, to have one for every lane of every pass."""
        row, *others = (self.variant.group_size[each] for each in self.order)
        if self.flat:
            return round_up(self.variant.capacity, self.width)
        return round_up(row, self.columns) * others[0] * others[1]

    def answer(self, query: str, dimension: int) -> Value:
        b = self.b
        match query:
            case "group_id":
                return self.group_ids[dimension]
            case "local_size":
                return b.cast("zext", self.sizes[dimension], I64)
            case "enqueued_local_size":
                size = self.variant.group_size[dimension]
                return Const(I64, size) if size else self._header(f"local_size{dimension}")
            case "local_id":
                return self.widen(self.local_ids[dimension])
            case "global_id":
                start = b.op(
                    "add", self.answer("global_offset", dimension), self._before(dimension)
                )
                local_id = self.local_ids[dimension]
                if self.variant.huge:
                    return b.op("add", start, self.widen(local_id))
                return self.widen(self._add(b.cast("trunc", start, I32), local_id))
            case "sub_group_local_id":
                return self.widen(self.lane())
            case "sub_group_id":
                return self.widen(b.op("udiv", self.first_item, self.width))
            case "sub_group_size":
                left = b.op("sub", self._item_count(), self.first_item)
                return self.widen(b.op("umin", left, self.width))
            case "work_dim" | "variables" | "local_arguments_size" | "outbox":
                return self._header(query)
        return self._header(f"{query}{dimension}")

    def widen(self, index: Value) -> Value:
        return self.b.pure("zext", (index,), I64, Mark.NEVER_WRAPS)

    @contextmanager
    def groups(self, first: Value, end: Value) -> Iterator[None]:
        b = self.b
        across, down = self._header("num_groups0"), self._header("num_groups1")
        row = b.op("udiv", first, across)
        start = (b.op("urem", first, across), b.op("urem", row, down), b.op("udiv", row, down))
        with b.loop((first, *start)) as loop:
            number, x, y, z = loop.params
            with b.when(b.op("ule", end, number)):
                b.break_(loop)
            self.group_ids = [x, y, z]
            self.sizes = [self._size(dimension) for dimension in DIMENSIONS]
            yield
            x, y = self._carry(b.op("add", x, 1), across, y)
            y, z = self._carry(y, down, z)
            b.continue_(loop, (b.op("add", number, 1), x, y, z))

    def _carry(self, digit: Value, base: Value, higher: Value) -> tuple[Value, Value]:
        b = self.b
        full = b.op("eq", digit, base)
        return b.select(full, 0, digit), b.op("add", higher, b.cast("zext", full, I64))

    @contextmanager
    def items(self) -> Iterator[None]:
        with ExitStack() as nest:
            (self._flat_items if self.flat else self._row_items)(nest)
            yield

    def _row_items(self, nest: ExitStack) -> None:
        b, along = self.b, self.schedule.dimension
        rows, columns = self.schedule.rows, self.columns
        across, down, deep = (self.sizes[each] for each in self.order)
        z = self._count(nest, deep, 1)
        if self.schedule.strips:
            x, y = self._count(nest, across, columns), self._count(nest, down, rows)
        else:
            y, x = self._count(nest, down, rows), self._count(nest, across, columns)
        # In arrays with an element for each item, the lanes of one vector lie side by side.
        row = b.op("add", b.op("mul", z, down), y)
        padded = round_up(self.variant.group_size[along], columns)
        self.first_item = b.op("add", b.op("mul", row, padded), b.op("mul", x, rows))
        column = self.lane()
        if rows > 1:
            column, y = b.op("urem", column, columns), self._add(y, b.op("udiv", column, columns))
        x = self._add(x, column)
        if self.variant.divisor(along) % columns:
            nest.enter_context(b.when(b.op("slt", x, across)))
        self.local_ids = dict(zip(self.order, (x, y, z), strict=True))

    def _flat_items(self, nest: ExitStack) -> None:
        b, known = self.b, self.variant.group_size
        total = self._item_count()
        self.first_item = self._count(nest, total, self.width)
        rest = self._add(self.first_item, self.lane())
        if math.prod(map(self.variant.divisor, DIMENSIONS)) % self.width:
            nest.enter_context(b.when(b.op("slt", rest, total)))
        for position, dimension in enumerate(self.order):
            if all(known[outer] == 1 for outer in self.order[position + 1 :]):
                self.local_ids[dimension], rest = rest, Const(I32, 0)
            else:
                self.local_ids[dimension] = b.op("urem", rest, self.sizes[dimension])
                rest = b.op("udiv", rest, self.sizes[dimension])

    def _item_count(self) -> Value:
        return self.b.op("mul", self.b.op("mul", self.sizes[0], self.sizes[1]), self.sizes[2])

    def lane(self) -> Value:
        return self.b.pure("lane", (), I32) if self.width > 1 else Const(I32, 0)

    def _count(self, nest: ExitStack, end: Value, step: int) -> Value:
        if isinstance(end, Const) and end.bits <= step:
            return Const(I32, 0)
        return nest.enter_context(self._at_least_once(end, step))

    @contextmanager
    def _at_least_once(self, end: Value, step: int) -> Iterator[Value]:
        b = self.b
        with b.loop((Const(I32, 0),)) as loop:
            loop.attr = Mark.NEVER_UNROLL
            yield loop.params[0]
            following = self._add(loop.params[0], Const(I32, step))
            with b.when(b.op("sle", end, following)):
                b.break_(loop)
            b.continue_(loop, (following,))

    def _add(self, x: Value, y: Value) -> Value:
        return self.b.op("add", x, y, attr=Mark.NO_SIGNED_WRAP)

    def _before(self, dimension: int) -> Value:
        """How many work-items the earlier groups cover."""
        size = self.answer("enqueued_local_size", dimension)
        return self.b.op("mul", self.group_ids[dimension], size)

    def _size(self, dimension: int) -> Value:
        b = self.b
        if size := self.variant.group_size[dimension]:
            return Const(I32, size)
        left = b.op("sub", self.answer("global_size", dimension), self._before(dimension))
        return b.cast("trunc", b.op("umin", left, self._header(f"local_size{dimension}")), I32)

    def _header(self, field: str) -> Value:
        place = self.b.offset(self.launch, HEADER_FIELDS.index(field), I64.size)
        return self.b.load(place, I64, LAUNCH_ACCESS)[0]

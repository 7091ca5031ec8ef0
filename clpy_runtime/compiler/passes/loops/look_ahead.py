"""Ask for the memory that a loop will touch a few iterations from now, if it moves in leaps.

    for (i = id; i < n; i += size)        for (i = id; i < n; i += size) {
        sum += x[i];                 →        prefetch(&x[i + 4 * size]); sum += x[i]; }

A grid-stride loop, or a walk down the columns of a matrix, touches a few cache lines in each page.
The CPU's prefetcher stays within a page, so without this each iteration waits for memory. A
prefetch is only a hint, so it is always valid.
"""

from collections.abc import Iterator

from clpy_runtime.compiler.analysis.addresses import RUN_TIME
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.match import access_size, is_plain_access
from clpy_runtime.compiler.ir.nodes import Function, Op, Value
from clpy_runtime.compiler.ir.opcodes import ITEM_IDS, PURE

_LINE = 64
_SHORTEST_LEAP = 512
_BYTES_AHEAD = 2048  # About so many are on their way from memory when it is busy.
_MOST_ITERATIONS = 8  # Rows may all share one set of the cache.
_MOST_LINES = 8  # of one access
_MOST_STREAMS = 6
_TYPICAL_GROUP = 128


def prefetch_later_iterations(function: Function, context: PassContext) -> Function | None:
    found = [(info, access) for info in context.loops for access in _streams(info, context)]
    for info, access in found:
        _Prefetcher(info, context).prefetch(access)
    return function if found else None


def _streams(info: LoopInfo, context: PassContext) -> Iterator[Op]:
    """The accesses to prefetch for. Data that other rows or an outer loop use is already near."""
    structure = info.structure
    if info.latch is None or structure.loop_depth(info.loop) > 1:
        return
    queries = (op.attr for op in structure.ops if op.opcode == "work_item")
    asked = {query.dimension for query in queries if query.name in ITEM_IDS}
    dimensions = [each for each in asked if context.variant.group_size[each] != 1]
    chosen: list[Op] = []
    for op in info.ops:
        if not is_plain_access(op) or op.attr.space != "global" or structure.loop_depth(op) > 1:
            continue
        pointer = op.args[0]
        step = info.step(pointer)
        leaps = abs(step) >= _SHORTEST_LEAP if isinstance(step, int) else step is RUN_TIME
        is_own = all(context.steps_along(each).step(pointer) for each in dimensions)
        distances = (context.aliasing.distance(pointer, each.args[0]) for each in chosen)
        is_new = all(each is None or abs(each) >= _LINE for each in distances)
        fills_lines = 2 * context.schedule.lanes * _lane_bytes(op, context) >= _LINE
        if leaps and is_own and is_new and fills_lines:
            chosen.append(op)
    yield from chosen[:_MOST_STREAMS]


def _lane_bytes(access: Op, context: PassContext) -> int:
    """The distance between neighbouring items, or 0 if they don't share cache lines."""
    step = context.lane_steps.step(access.args[0])
    if step is RUN_TIME:  # Such a stride is 1 in most calls.
        return access_size(access)
    return step if step and 0 < step <= _LINE else 0


class _Prefetcher(Builder):
    def __init__(self, info: LoopInfo, context: PassContext) -> None:
        super().__init__()
        self.info, self.context = info, context
        self._copies: dict[tuple[Value, int], Value] = {}

    def prefetch(self, access: Op) -> None:
        info, context, self.location = self.info, self.context, access.location
        lane_bytes, lanes = _lane_bytes(access, context), context.schedule.lanes
        group = context.variant.group_size[0] or _TYPICAL_GROUP
        together = group if info.body[0].opcode == "interleave" else lanes
        iterations = min(max(_BYTES_AHEAD // (together * lane_bytes), 1), _MOST_ITERATIONS)
        later = self._later(access.args[0], iterations)
        for start in range(0, lanes * lane_bytes, _LINE)[:_MOST_LINES]:
            self.effect("prefetch", (self.offset(later, start),))
        regions = info.structure.parents[access].regions
        siblings = next(region for region in regions if access in region)
        at = siblings.index(access)
        siblings[at:at] = self.region

    def _later(self, value: Value, iterations: int) -> Value:
        """What it will be after so many more iterations."""
        op, info = value.op, self.info
        if op is None or not info.defines(value):
            return value
        if (value, iterations) not in self._copies:
            later = value
            if op is info.loop:
                for step, amount in info.increments(value, info.is_invariant):
                    total = self.op("mul", self._later(amount, 0), iterations)
                    scale = step.attr if step.opcode == "offset" else None
                    later = self.pure(step.opcode, (later, total), value.type, scale)
            elif op.opcode in PURE:
                args = [self._later(arg, iterations) for arg in op.args]
                later = self.pure(op.opcode, args, value.type, op.attr)
            self._copies[value, iterations] = later
        return self._copies[value, iterations]

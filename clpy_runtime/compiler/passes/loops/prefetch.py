"""Ask for the memory that the next work-group will touch.

    v = a[y * n + x];        →        prefetch(&a[y * n + x + group_width]); v = a[y * n + x];

A two-dimensional group touches a cache line or two in each of many rows. The CPU's prefetcher
follows long runs, so it sees nothing coming. But the address follows from the ids, and the same
thread will most likely run the next group too. A prefetch is only a hint, so it is always valid.
"""

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import Construct, Function, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import PURE

_LINE = 64
_LONGEST_RUN = 2 * _LINE
_FEWEST_ROWS = 4
_MOST_PREFETCHES = 6


def prefetch_next_group(function: Function, context: PassContext) -> Function | None:
    schedule, (row, rows, _) = context.schedule, context.variant.group_size
    if schedule.lanes == 1 or schedule.dimension != 0 or not row or rows < _FEWEST_ROWS:
        return None
    prefetcher = _Prefetcher(context.lane_steps, row)
    prefetcher.visit(function.body)
    return function if prefetcher.streams else None


class _Prefetcher(Builder):
    def __init__(self, shapes: LaneSteps, row: int) -> None:
        super().__init__()
        self.shapes = shapes
        self.row = row
        self.streams: set[Value] = set()  # the buffers that are being prefetched

    def visit(self, construct: Construct) -> None:
        for region in construct.regions:
            ops, region[:] = list(region), []
            for op in ops:
                if isinstance(op, Construct) and not isinstance(op, Loop):
                    self.visit(op)
                elif op.opcode in ("load", "store") and op.attr.space == "global":
                    self.region, self.location = region, op.location
                    self._prefetch(op)
                region.append(op)

    def _prefetch(self, access: Op) -> None:
        pointer = buffer = access.args[0]
        while buffer.op is not None and buffer.op.opcode == "offset":
            buffer = buffer.op.args[0]
        stride = self.shapes.stride(pointer) or 0
        if not 0 < stride * self.row <= _LONGEST_RUN:
            return
        if buffer not in self.streams and len(self.streams) < _MOST_PREFETCHES:
            self.streams.add(buffer)
            self.effect("prefetch", (self._in_next_group(pointer, {}),))

    def _in_next_group(self, value: Value, copies: dict[Value, Value]) -> Value:
        """What can't be foreseen is taken to stay as it is: this is only a hint."""
        op = value.op
        if op is None or op.opcode not in PURE:
            return value
        if value not in copies:
            if op.opcode == "work_item":
                step = {("group_id", 0): 1, ("global_id", 0): self.row}.get(op.attr)
                copies[value] = self.op("add", value, step) if step else value
            else:
                args = [self._in_next_group(arg, copies) for arg in op.args]
                copies[value] = self.pure(op.opcode, args, value.type, op.attr)
        return copies[value]

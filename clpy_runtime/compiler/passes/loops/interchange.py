"""Let the whole group take each step of a grid-stride loop before any item takes the next.

    for (i = id; i < n; i += size)        for (i = id; interleave, i < n; i += size)
        x[i]++;                      →        x[i]++;

A few lanes that run to the end on their own touch one cache line in every few thousand bytes. The
group together walks through memory in order. `item_loops` cuts at "interleave" as at a barrier, and
copes with items that leave at different times. The order of the items is ours to choose, so this is
valid unless one may hold a lock; the schedule sees to that.
"""

from collections.abc import Iterator

from clpy_runtime.compiler.analysis.addresses import AFFINE, RESIZES, RUN_TIME, LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.analysis.uniformity import Uniformity
from clpy_runtime.compiler.ir.match import made_by
from clpy_runtime.compiler.ir.nodes import Function, If, Op, Value
from clpy_runtime.compiler.ir.opcodes import CUTS_ITEM_LOOP, INTEGER_COMPARISONS

_LONGEST_BODY = 600  # Beyond this, arithmetic hides the cache misses.
_MOST_PRIVATE_BYTES = 256  # They would have to be kept for every item.
_WIDEST_ITEM = 64  # bytes between the accesses of neighbouring items
_SHORTEST_LEAP = 512  # bytes between the accesses of successive iterations
_GRID_SIZES = ("global_size", "local_size", "num_groups")


def interchange_strided_loops(function: Function, context: PassContext) -> Function | None:
    found = grid_stride_loops(context) if context.schedule.interleaved else []
    for info in found:
        info.body.insert(0, Op("interleave", (), location=info.loop.location))
    return function if found else None


def grid_stride_loops(context: PassContext) -> list[LoopInfo]:
    if context.structure.private_size > _MOST_PRIVATE_BYTES:
        return []
    return [info for info in context.loops if _is_grid_stride(info, context)]


def _is_grid_stride(info: LoopInfo, context: PassContext) -> bool:
    if info.latch is None or len(info.ops) > _LONGEST_BODY:
        return False
    if any(op.opcode in CUTS_ITEM_LOOP or op.opcode == "call" for op in info.ops):
        return False
    accesses = list(filter(_is_global_access, info.ops))
    depth = info.structure.loop_depth
    if any(depth(op) > depth(info.loop) for op in accesses):
        return False  # An inner loop decides the order in which memory is touched.
    streams = [op for op in accesses if _streams(op.args[0], info, context.lane_steps)]
    if not streams:
        return False
    if _shares_out_a_range(info, context.lane_uniformity):
        return True
    # Where all the items take the same number of steps, the stride has to show what is meant. The
    # columns of a matrix product have a large one too, but the next row will use them again.
    return any(_leaps_by_grid(op.args[0], info) for op in streams)


def _is_global_access(op: Op) -> bool:
    return op.opcode in ("load", "store") and op.attr.space in ("global", "generic")


def _streams(pointer: Value, info: LoopInfo, lanes: LaneSteps) -> bool:
    """Whether neighbouring items are close together, and successive iterations far apart."""
    step = info.step(pointer)
    leaps = abs(step) >= _SHORTEST_LEAP if isinstance(step, int) else step is RUN_TIME
    if lanes.step(pointer) is RUN_TIME:  # In `x[i * inc]` the stride is mostly 1.
        return leaps and _leaps_by_grid(pointer, info)
    return leaps and 0 < abs(lanes.stride(pointer) or 0) <= _WIDEST_ITEM


def _shares_out_a_range(info: LoopInfo, uniformity: Uniformity) -> bool:
    """Whether each item counts from a start of its own, and leaves at some bound."""
    tests = (op.args[0] for op in info.ops if isinstance(op, If) and op in uniformity.leaky)
    compared = (arg for test in tests for arg in _compared(test))
    return any(value in uniformity.varying and info.step(value) for value in compared)


def _compared(condition: Value) -> Iterator[Value]:
    op = made_by(condition, "and", "or", "xor", *INTEGER_COMPARISONS)
    if op is not None and op.opcode in INTEGER_COMPARISONS:
        yield from op.args
    elif op is not None:
        for arg in op.args:
            yield from _compared(arg)


def _leaps_by_grid(pointer: Value, info: LoopInfo) -> bool:
    """Whether the size of the range or of the group goes into the address's step."""
    pending, seen = [pointer], {pointer}
    while pending:
        value = pending.pop()
        if value.op is info.loop:
            amounts = [amount for _, amount in info.increments(value, info.is_invariant)]
        else:
            op = made_by(value, *AFFINE)
            moving = [arg for arg in op.args if not info.is_invariant(arg)] if op else []
            pending += set(moving) - seen
            seen.update(moving)
            amounts = list(op.args) if op and op.opcode == "mul" else []
        if any(info.is_invariant(each) and _is_grid_size(each) for each in amounts):
            return True
    return False


def _is_grid_size(value: Value) -> bool:
    op = made_by(value, "work_item", "mul", "shl", *RESIZES)
    if op is not None and op.opcode == "work_item":
        return op.attr.name in _GRID_SIZES
    return op is not None and any(map(_is_grid_size, op.args))

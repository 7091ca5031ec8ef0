"""Let the whole group take each step of a grid-stride loop before any item takes the next.

In `for (i = id; i < n; i += size)`, a few lanes that run to the end on their own touch one cache
line in every few thousand bytes. The group together walks through memory in order. A barrier in the
loop gives just that schedule, and `regions` already copes with items that leave at different times.
"""

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.match import latch
from clpy_runtime.compiler.ir.nodes import I32, Const, Function, If, Loop, Op, Value, walk
from clpy_runtime.compiler.ir.opcodes import PURE

_LONGEST_BODY = 600  # beyond this, arithmetic hides the cache misses
_MOST_PRIVATE_BYTES = 256  # they would have to be kept for every item
_WIDEST_ITEM = 64  # bytes between the accesses of neighbouring items


def interchange_strided_loops(function: Function, context: PassContext) -> Function | None:
    structure = context.structure
    if not context.schedule.interleaved or structure.private_size > _MOST_PRIVATE_BYTES:
        return None
    loops = [loop for loop in structure.loops if _is_grid_stride(loop, context.lane_steps)]
    for loop in loops:
        loop.regions[0].insert(0, Op("barrier", (Const(I32, 0),), location=loop.location))
    return function if loops else None


def _is_grid_stride(loop: Loop, shapes: LaneSteps) -> bool:
    body = list(walk(loop.regions[0]))
    again = latch(loop)
    if again is None or len(body) > _LONGEST_BODY or loop not in shapes.uniformity.awaited:
        return False
    if any(op.opcode in ("barrier", "call") for op in body):
        return False
    if any(map(_is_global_access, walk([op for op in body if isinstance(op, Loop)]))):
        return False  # an inner loop decides the order in which memory is touched
    moving: set[Value] = {
        param
        for param, following in zip(loop.params, again.args, strict=True)
        if param not in shapes.uniformity.varying and not _takes_small_steps(following)
    }
    for op in body:
        if op.opcode in PURE and not moving.isdisjoint(op.args):
            moving.update(op.results)
    streams = any(
        _is_global_access(op)
        and op.args[0] in moving
        and 0 < abs(shapes.stride(op.args[0]) or 0) <= _WIDEST_ITEM
        for op in body
    )
    tests = (op.args[0] for op in body if isinstance(op, If) and op in shapes.uniformity.leaky)
    return streams and any(test in moving and test in shapes.uniformity.varying for test in tests)


def _is_global_access(op: Op) -> bool:
    return op.opcode in ("load", "store") and op.attr.space in ("global", "generic")


def _takes_small_steps(following: Value) -> bool:
    step = following.op.args[-1] if following.op and following.op.args else None
    return isinstance(step, Const) and abs(step.signed) <= _WIDEST_ITEM

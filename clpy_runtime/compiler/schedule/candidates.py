"""Propose how many work-items run side by side, and which.

First comes the dimension along which neighbours touch neighbouring memory. Then, whether lanes pay
at all: they don't where each has to fetch its own data and little is done with it. Last, how many
registers wide a value should be. More of them hide the latency of a chain of arithmetic, until they
no longer fit in the CPU or take too long to compile.
"""

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.ir.nodes import F64, I1, I32, Op
from clpy_runtime.compiler.ir.opcodes import ITEM_IDS
from clpy_runtime.compiler.schedule.cost import CostModel, cheapest_dimension
from clpy_runtime.compiler.schedule.legality import Constraints

_LARGE = 500  # operations; wider code would be slow to build and no faster to run
_TIGHT_LOOP = 48
_NEAR_BYTES = 16 << 10  # of private memory for all lanes, that stay in the first-level cache
_MOST_PRIVATE_BYTES = 1 << 20
_LONG_CHAIN = range(30, 200)  # operations on floats with no loop: bound by latency, yet short


def best_candidate(context: PassContext, constraints: Constraints) -> Schedule:
    variant = context.variant
    if variant.width:
        return _across_rows_if_short(Schedule(variant.width, reason="it was asked for"), variant)
    if reason := _reason_for_one_lane(context):
        return Schedule(1, reason=reason)

    dimensions = _dimensions(context, constraints)
    along = cheapest_dimension(context, dimensions)
    model = CostModel(context, along, context.target)
    if not model.do_lanes_pay():
        return Schedule(1, along, reason="lanes would mostly gather, scatter or stand idle")
    lanes, reason = _lanes_to_hide_latency(context, model)
    lanes = _fitted_to_group(lanes, model.native, along, context)
    others = [CostModel(context, each, context.target) for each in dimensions if each != along]
    strips = bool(others) and _reuses_across(context.structure, model, others[0])
    return _across_rows_if_short(Schedule(lanes, along, strips=strips, reason=reason), variant)


def _reason_for_one_lane(context: PassContext) -> str:
    if context.variant.capacity == 1:
        return "the work-group has one item"
    native = context.target.register_size // I32.size
    if context.structure.private_size * native > _MOST_PRIVATE_BYTES:
        return "a copy of the private arrays for each lane would not fit in the cache"
    return ""


def _dimensions(context: PassContext, constraints: Constraints) -> list[int]:
    """Those that the lanes could lie along."""
    if (required := constraints.required_dimension(context.variant)) is not None:
        return [required]
    queries = (op.attr for op in context.structure.ops if op.opcode == "work_item")
    asked = {query.dimension for query in queries if query.name in ITEM_IDS}
    return [each for each in sorted(asked) if context.variant.group_size[each] != 1] or [0]


def _lanes_to_hide_latency(context: PassContext, model: CostModel) -> tuple[int, str]:
    ops, uniformity, registers = context.structure.ops, model.uniformity, context.target.registers
    if len(ops) > _LARGE:
        return model.native, "the kernel is large, so values are one register wide"
    inner = _innermost_loop(context)
    body = [inner.loop, *inner.ops] if inner else ops
    if any(op.opcode in ("load", "store") and model.is_strided(op) for op in body):
        return model.native, "each lane has a row of its own, and more would crowd the cache"

    floats = [v for op in ops for v in op.results if v.type.is_float and v in uniformity.varying]
    mostly_double = 2 * sum(value.type is F64 for value in floats) > len(floats)
    native = model.native // 2 if mostly_double else model.native
    if inner is None:
        if len(floats) in _LONG_CHAIN:
            return 4 * native, "four registers for each value hide the latency of long arithmetic"
        return 2 * native, "two registers for each value hide latency"
    held = _vectors_held(inner, model.steps)
    if inner.loop not in uniformity.awaited and len(body) <= _TIGHT_LOOP and 8 * held <= registers:
        return 4 * native, "a tight loop carries few values, so four registers each hide latency"
    if 2 * held <= registers:
        return 2 * native, "the inner loop's values fit two registers each"
    return native, "the inner loop holds too many values for more than one register each"


def _innermost_loop(context: PassContext) -> LoopInfo | None:
    """Of the loops that have no barrier, the deepest, and of those the longest."""
    loops = (info for info in context.loops if all(op.opcode != "barrier" for op in info.ops))
    depth = context.structure.loop_depth
    return max(loops, key=lambda info: (depth(info.loop), len(info.body)), default=None)


def _vectors_held(info: LoopInfo, steps: LaneSteps) -> int:
    """How many vectors stay in registers all through the loop. An index with a stride is scalar."""
    used = {arg for op in info.ops for arg in op.args}
    from_outside = {value for value in used if value.type.is_float and not info.defines(value)}
    held = from_outside | used.intersection(info.loop.params)
    return sum(value.type is not I1 and steps.stride(value) is None for value in held)


def _fitted_to_group(lanes: int, native: int, along: int, context: PassContext) -> int:
    """Fewer lanes, if that many would mostly be idle or their private arrays too large."""
    variant, private_size = context.variant, context.structure.private_size
    row = variant.group_size[along]
    multiple = row or variant.multiples[along]

    def is_too_many(lanes: int) -> bool:
        leaves_lanes_idle = multiple % lanes and (multiple % native == 0 or 0 < row < 4 * lanes)
        return lanes * private_size > _NEAR_BYTES or bool(leaves_lanes_idle)

    while lanes >= 2 * variant.capacity or (lanes > native and is_too_many(lanes)):
        lanes //= 2
    return lanes


def _across_rows_if_short(schedule: Schedule, variant: Variant) -> Schedule:
    return schedule._replace(flat=0 < variant.group_size[schedule.dimension] < schedule.lanes)


def _reuses_across(structure: Structure, along: CostModel, across: CostModel) -> bool:
    """Whether the next row would touch the same cache lines as this vector, or the next ones."""

    def reuses(access: Op) -> bool:
        if access.args[0] not in along.uniformity.varying:
            return False
        if access.args[0] not in across.uniformity.varying:
            return structure.loop_depth(access) > 0
        return across.is_dense(access) and not along.is_dense(access)

    accesses = (op for op in structure.ops if op.opcode in ("load", "store"))
    return any(op.attr.space == "global" and reuses(op) for op in accesses)

"""Propose how many work-items run side by side, and which.

First comes the dimension along which neighbours touch neighbouring memory. Then, whether lanes pay
at all: they don't where each has to fetch its own data and little is done with it. Last, how many
registers wide a value should be. More of them hide the latency of a chain of arithmetic, until they
no longer fit in the CPU or take too long to compile.
"""

import math
from collections.abc import Mapping

from clpy_runtime.compiler.analysis.addresses import RESIZES, LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo, comparison
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import MOST_LANES, Schedule
from clpy_runtime.compiler.ir.attributes import Query
from clpy_runtime.compiler.ir.match import made_by, number
from clpy_runtime.compiler.ir.nodes import F64, I1, I32, Const, If, Op
from clpy_runtime.compiler.ir.opcodes import DIVISIONS, ITEM_IDS, PURE
from clpy_runtime.compiler.schedule.chains import registers_for_chain
from clpy_runtime.compiler.schedule.cost import CostModel, cheapest_dimension
from clpy_runtime.compiler.schedule.legality import Constraints

_LARGE = 500  # operations; wider code would be slow to build and no faster to run
_MOST_ROWS = 4
_TIGHT_LOOP = 48
_NEAR_BYTES = 16 << 10  # of private memory for all lanes, that stay in the first-level cache
_MOST_PRIVATE_BYTES = 1 << 20
_LONG_CHAIN = range(30, 200)  # operations on floats with no loop: bound by latency, yet short


def best_candidate(
    context: PassContext, constraints: Constraints, callees: Mapping[str, PassContext]
) -> Schedule:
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
    lanes, reason = _lanes_to_hide_latency(context, model, callees)
    lanes = _fitted_to_group(lanes, model.native, along, context)
    others = [CostModel(context, each, context.target) for each in dimensions if each != along]
    strips = bool(others) and _reuses_across(context.structure, model, others[0])
    schedule = Schedule(lanes, along, strips=strips, reason=reason)
    return _across_rows_if_short(_tiled(schedule, context, model) or schedule, variant)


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


def _lanes_to_hide_latency(
    context: PassContext, model: CostModel, callees: Mapping[str, PassContext]
) -> tuple[int, str]:
    ops, uniformity, registers = context.structure.ops, model.uniformity, context.target.registers
    called = (each for each in callees.values() if "cold" not in each.function.hints)
    if len(ops) + sum(len(each.structure.ops) for each in called) > _LARGE:
        longest = max((info.ops for info in context.loops), key=len, default=ops)
        if (count := registers_for_chain(longest, uniformity.varying, context.target)) > 1:
            return count * model.native, "several registers for each value hide a long chain"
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
    for_chain = registers_for_chain(inner.ops, uniformity.varying, context.target)
    if held <= registers and for_chain == 4:
        return 4 * native, "four registers for each value hide the inner loop's long chain"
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
    multiple = variant.divisor(along)
    teams, inner_rows = _team_sizes(context, along), _inner_row_sizes(context, along)

    def is_too_many(lanes: int) -> bool:
        leaves_lanes_idle = multiple % lanes and (multiple % native == 0 or 0 < row < 4 * lanes)
        mixes_teams = any(size % lanes and size % native == 0 for size in teams)
        straddles = any(size % lanes and lanes % size and size < 4 * lanes for size in inner_rows)
        is_crowded = lanes * private_size > _NEAR_BYTES
        return bool(leaves_lanes_idle) or mixes_teams or straddles or is_crowded

    while lanes >= 2 * variant.capacity or (lanes > native and is_too_many(lanes)):
        lanes //= 2
    return lanes


def _team_sizes(context: PassContext, along: int) -> list[int]:
    """Each N of an `if (local id < N)` that gives the first items a loop of their own."""
    structure, sizes = context.structure, []
    for branch in (op for op in structure.ops if isinstance(op, If)):
        test = comparison(branch.args[0], holds=True)
        if test and test.relation == "less" and isinstance(test.right, Const):
            cast = made_by(test.left, *RESIZES)
            query = made_by(cast.args[0] if cast else test.left, "work_item")
            is_on_id = query is not None and query.attr == Query("local_id", along)
            if is_on_id and any(structure.contains(branch, loop) for loop in structure.loops):
                sizes.append(test.right.bits)
    return sizes


def _inner_row_sizes(context: PassContext, along: int) -> list[int]:
    """Each N of an `id / N` or `id % N`. A vector that straddles two such rows has to gather."""
    steps = context.steps_along(along)
    divisions = (op for op in context.structure.ops if op.opcode in DIVISIONS)
    sizes = (number(op.args[1]) for op in divisions if steps.stride(op.args[0]) == 1)
    return [size for size in sizes if size and size > 0]


def _tiled(schedule: Schedule, context: PassContext, model: CostModel) -> Schedule | None:
    """A tile of several rows, if they load the same data as in a product of matrices."""
    variant, inner = context.variant, _innermost_loop(context)
    down = schedule.order[1]
    if inner is None or variant.divisor(down) == 1 or not _shares_loads(inner, context, schedule):
        return None
    columns = min(schedule.lanes, 2 * model.native, MOST_LANES // _MOST_ROWS)
    carried = sum(value in model.uniformity.varying for value in inner.loop.params)
    room = context.target.registers // 2 * model.native // (columns * max(carried, 1))
    rows = math.gcd(1 << max(room.bit_length() - 1, 0), _MOST_ROWS, variant.divisor(down))
    if rows == 1 or variant.divisor(schedule.dimension) % columns:
        return None
    reason = f"a tile of {rows} rows shares what the inner loop loads"
    return schedule._replace(lanes=columns * rows, rows=rows, reason=reason)


def _shares_loads(info: LoopInfo, context: PassContext, schedule: Schedule) -> bool:
    """Whether the loop only computes, from loads that a whole row or column has in common."""
    along, down = (context.steps_along(each).uniformity.varying for each in schedule.order[:2])
    exit = info.only_exit
    if exit is None or info.loop in context.group_uniformity.awaited:
        return False
    effects = [op for op in info.body[:-1] if op.opcode not in PURE and op is not exit.branch]
    if any(op.opcode != "load" or op.attr.space == "private" for op in effects):
        return False
    by_column = [op.args[0] for op in effects if op.args[0] in along]
    return bool(by_column) and down.isdisjoint(by_column)


def _across_rows_if_short(schedule: Schedule, variant: Variant) -> Schedule:
    return schedule._replace(flat=0 < variant.group_size[schedule.dimension] < schedule.columns)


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

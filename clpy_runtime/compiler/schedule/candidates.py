"""Choose how many work-items run side by side, and which.

First, the dimension along which neighbours touch neighbouring memory. Then, whether lanes pay at
all: they don't where each has to fetch its own data and little is done with it. Last, how many
registers wide a value should be: more hide the latency of a chain of arithmetic, until they no
longer fit in the CPU or take too long to compile.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.ir.nodes import I1, Loop, Op, Slot, walk
from clpy_runtime.compiler.ir.opcodes import ITEM_IDS
from clpy_runtime.compiler.schedule.cost import CostModel
from clpy_runtime.compiler.schedule.legality import Constraints

_LARGE = 500  # operations; wider code would be slow to build and no faster to run
_TIGHT_LOOP = 48
_NEAR_BYTES = 16 << 10  # of private memory for all lanes, that stay in the first-level cache
_MOST_PRIVATE_BYTES = 1 << 20
_LONG_CHAIN = range(30, 200)  # operations on floats with no loop: bound by latency, yet short
_TYPICAL_BYTES = 32
_CLEAR_GAIN = 0.75  # dimension 0 is what programs are tuned for, so another has to be this cheap


def best_candidate(context: PassContext, constraints: Constraints) -> Schedule:
    ops, variant, target = context.structure.ops, context.variant, context.target
    if variant.width:
        return _fitted(variant, Schedule(variant.width, reason="it was asked for"))
    if variant.capacity == 1:
        return Schedule(1, reason="the work-group has one item")
    private_size = context.structure.private_size
    if private_size * target.register_size // 4 > _MOST_PRIVATE_BYTES:
        reason = "a copy of the private arrays for each lane would not fit in the cache"
        return Schedule(1, reason=reason)
    queries = (op.attr for op in ops if op.opcode == "work_item")
    asked = {query.dimension for query in queries if query.name in ITEM_IDS}
    dimensions = [each for each in sorted(asked) if variant.group_size[each] != 1] or [0]
    if constraints.needs_linear_order:
        dimensions = dimensions[:1]
    # Narrow registers would hide what gathers cost, since values are several registers wide.
    wide = target._replace(register_size=max(target.register_size, _TYPICAL_BYTES))
    models = {each: CostModel(context.steps_along(each), wide) for each in dimensions}
    costs = {each: model.cost([context.function.body]) for each, model in models.items()}

    def handicapped(dimension: int) -> float:
        idle = max(models[dimension].native / (variant.group_size[dimension] or 64), 1)
        return costs[dimension].vector * (_CLEAR_GAIN if dimension == dimensions[0] else idle)

    along = min(dimensions, key=handicapped)
    model, cost = models[along], costs[along]
    if wide != target:
        model = CostModel(model.shapes, target)
        cost = model.cost([context.function.body])
    if cost.vector > cost.scalar * model.native:
        return Schedule(1, along, reason="lanes would mostly gather, scatter or stand idle")

    lanes, reason = _best_lanes(ops, model)
    native = min(model.native, lanes)
    while lanes >= 2 * variant.capacity or (lanes > native and lanes * private_size > _NEAR_BYTES):
        lanes //= 2
    row = variant.group_size[along]
    multiple = row or variant.multiples[along]
    while lanes > native and multiple % lanes and (multiple % native == 0 or 0 < row < 4 * lanes):
        lanes //= 2
    across = next((each for each in dimensions if each != along), None)
    strips = across is not None and _reuses_across(ops, model, models[across])
    return _fitted(variant, Schedule(lanes, along, strips=strips, reason=reason))


def _fitted(variant: Variant, schedule: Schedule) -> Schedule:
    return schedule._replace(flat=0 < variant.group_size[schedule.dimension] < schedule.lanes)


def _reuses_across(ops: Sequence[Op], along: CostModel, across: CostModel) -> bool:
    """Whether the next row would touch the same cache lines as this vector, or the next ones."""
    for op in ops:
        if op.opcode in ("load", "store") and op.attr.space == "global":
            pointer = op.args[0]
            if pointer not in along.shapes.uniformity.varying:
                continue
            if pointer not in across.shapes.uniformity.varying:
                if along.shapes.uniformity.structure.loop_depth(op):
                    return True
            elif across.is_dense(op) and not along.is_dense(op):
                return True
    return False


def _best_lanes(ops: Sequence[Op], model: CostModel) -> tuple[int, str]:
    shapes, registers = model.shapes, model.target.registers
    data = [
        v for op in ops for v in op.results if v.type.is_float and v in shapes.uniformity.varying
    ]
    mostly_double = 2 * sum(value.type.size == 8 for value in data) > len(data)
    native = model.native // 2 if mostly_double else model.native
    if len(ops) > _LARGE:
        return model.native, "the kernel is large, so values are one register wide"
    loops = [op for op in ops if isinstance(op, Loop)]
    loops = [each for each in loops if all(op.opcode != "barrier" for op in walk([each]))]
    loop = max(
        loops,
        key=lambda each: (shapes.uniformity.structure.loop_depth(each), len(each.regions[0])),
        default=None,
    )
    body = list(walk([loop])) if loop else ops
    if any(op.opcode in ("load", "store") and model.is_strided(op) for op in body):
        return model.native, "each lane has a row of its own, and more would crowd the cache"
    if loop is None:
        if len(data) in _LONG_CHAIN:
            return 4 * native, "four registers for each value hide the latency of long arithmetic"
        return 2 * native, "two registers for each value hide latency"
    held = _held_in(loop, shapes)
    if loop not in shapes.uniformity.awaited and len(body) <= _TIGHT_LOOP and 8 * held <= registers:
        return 4 * native, "a tight loop carries few values, so four registers each hide latency"
    if 2 * held <= registers:
        return 2 * native, "the inner loop's values fit two registers each"
    return native, "the inner loop holds too many values for more than one register each"


def _held_in(loop: Loop, shapes: LaneSteps) -> int:
    """How many vectors stay in registers all through the loop. Affine values are scalars."""
    body = list(walk(loop.regions[0]))
    made = {value for op in body for value in op.results}
    used = {arg for op in body for arg in op.args if arg not in made}
    carried = {value for value in used if value in loop.params or value.type.is_float}
    return sum(
        value.type is not I1 and shapes.stride(value) is None and not isinstance(value, Slot)
        for value in carried
    )

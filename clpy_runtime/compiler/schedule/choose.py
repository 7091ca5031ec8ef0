"""Choose how many work-items run side by side, and which.

First, the dimension along which neighbours touch neighbouring memory. Then, whether lanes pay at
all: they don't where each has to fetch its own data and little is done with it. Last, how many
registers wide a value should be: more hide the latency of a chain of arithmetic, until they no
longer fit in the CPU or take too long to compile.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.uniformity import Shapes, varies_along
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.features import SUB_GROUP_SIZE
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import I1, Function, Loop, Op, Slot, walk
from clpy_runtime.compiler.passes.workgroup.ndrange import Schedule
from clpy_runtime.compiler.schedule.cost import CostModel

_LARGE = 500  # operations; wider code would be slow to build and no faster to run
_TIGHT_LOOP = 48
_NEAR_BYTES = 16 << 10  # of private memory for all lanes, that stay in the first-level cache
_MOST_PRIVATE_BYTES = 1 << 20
_LONG_CHAIN = range(30, 200)  # operations on floats with no loop: bound by latency, yet short
_TYPICAL_BYTES = 32
_CLEAR_GAIN = 0.75  # dimension 0 is what programs are tuned for, so another has to be this cheap


def choose_schedule(
    function: Function, variant: Variant, target: Target, *, spins: bool
) -> Schedule:
    """`spins` says that a work-item may wait for another."""
    ops = list(walk([function.body]))
    if spins:
        return Schedule(1, "a loop may wait on an atomic, and lanes in lockstep could deadlock")
    if variant.width:
        return _fitted(variant, Schedule(variant.width, "it was asked for"))
    if variant.capacity == 1:
        return Schedule(1, "the work-group has one item")
    private = {a for op in ops for a in op.args if isinstance(a, Slot) and a.space == "private"}
    private_size = sum(slot.size for slot in private)
    if private_size * target.register_size // 4 > _MOST_PRIVATE_BYTES:
        return Schedule(1, "a copy of the private arrays for each lane would not fit in the cache")
    asked = {op.attr[1] for op in ops if op.opcode == "work_item" and op.attr[0].endswith("al_id")}
    dimensions = [each for each in sorted(asked) if variant.group_size[each] != 1] or [0]
    if any(op.opcode == "atomic" and op.attr.space == "local" for op in ops):
        dimensions = dimensions[:1]  # work-group scans rely on the items' order
    # Narrow registers would hide what gathers cost, since values are several registers wide.
    wide = target._replace(register_size=max(target.register_size, _TYPICAL_BYTES))
    models = {each: CostModel(Shapes(function, varies_along(each)), wide) for each in dimensions}
    costs = {each: model.cost([function.body]) for each, model in models.items()}

    def handicapped(dimension: int) -> float:
        idle = max(models[dimension].native / (variant.group_size[dimension] or 64), 1)
        return costs[dimension].vector * (_CLEAR_GAIN if dimension == dimensions[0] else idle)

    along = min(dimensions, key=handicapped)
    model, cost = models[along], costs[along]
    if wide != target:
        model = CostModel(model.shapes, target)
        cost = model.cost([function.body])
    if cost.vector > cost.scalar * model.native:
        return Schedule(1, "lanes would mostly gather, scatter or stand idle", along)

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
    return _fitted(variant, Schedule(lanes, reason, along, strips=strips))


def sub_group_schedule(variant: Variant) -> Schedule:
    whole_rows = all(variant.group_size) and variant.group_size[0] % SUB_GROUP_SIZE == 0
    return Schedule(SUB_GROUP_SIZE, "the lanes are a sub-group", flat=not whole_rows)


def _fitted(variant: Variant, schedule: Schedule) -> Schedule:
    return schedule._replace(flat=0 < variant.group_size[schedule.dimension] < schedule.lanes)


def _reuses_across(ops: Sequence[Op], along: CostModel, across: CostModel) -> bool:
    """Whether the next row would touch the same cache lines as this vector, or the next ones."""
    for op in ops:
        if op.opcode in ("load", "store") and op.attr.space == "global":
            pointer = op.args[0]
            if pointer not in along.shapes.varying:
                continue
            if pointer not in across.shapes.varying:
                if _depth(op, along.shapes):
                    return True
            elif across.is_dense(op) and not along.is_dense(op):
                return True
    return False


def _best_lanes(ops: Sequence[Op], model: CostModel) -> tuple[int, str]:
    shapes, registers = model.shapes, model.target.registers
    data = [v for op in ops for v in op.results if v.type.is_float and v in shapes.varying]
    mostly_double = 2 * sum(value.type.size == 8 for value in data) > len(data)
    native = model.native // 2 if mostly_double else model.native
    if len(ops) > _LARGE:
        return model.native, "the kernel is large, so values are one register wide"
    loops = [op for op in ops if isinstance(op, Loop)]
    loops = [each for each in loops if all(op.opcode != "barrier" for op in walk([each]))]
    loop = max(loops, key=lambda each: (_depth(each, shapes), len(each.regions[0])), default=None)
    body = list(walk([loop])) if loop else ops
    if any(op.opcode in ("load", "store") and model.is_strided(op) for op in body):
        return model.native, "each lane has a row of its own, and more would crowd the cache"
    if loop is None:
        if len(data) in _LONG_CHAIN:
            return 4 * native, "four registers for each value hide the latency of long arithmetic"
        return 2 * native, "two registers for each value hide latency"
    held = _held_in(loop, shapes)
    if loop not in shapes.awaited and len(body) <= _TIGHT_LOOP and 8 * held <= registers:
        return 4 * native, "a tight loop carries few values, so four registers each hide latency"
    if 2 * held <= registers:
        return 2 * native, "the inner loop's values fit two registers each"
    return native, "the inner loop holds too many values for more than one register each"


def _depth(op: Op, shapes: Shapes) -> int:
    parent = shapes.parents.get(op)
    return isinstance(op, Loop) + (_depth(parent, shapes) if parent else 0)


def _held_in(loop: Loop, shapes: Shapes) -> int:
    """How many vectors stay in registers all through the loop. Affine values are scalars."""
    body = list(walk(loop.regions[0]))
    made = {value for op in body for value in op.results}
    used = {arg for op in body for arg in op.args if arg not in made}
    carried = {value for value in used if value in loop.params or value.type.is_float}
    return sum(
        value.type is not I1 and shapes.stride(value) is None and not isinstance(value, Slot)
        for value in carried
    )

"""Estimate how many lines of LLVM IR a schedule leads to, and so how long it takes to build."""

from collections.abc import Mapping

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.match import access_size, elements
from clpy_runtime.compiler.ir.nodes import I32, Construct, Op
from clpy_runtime.compiler.ir.opcodes import CUTS_ITEM_LOOP, PURE

LARGE_CODE = 4000  # Most of LLVM's passes take more than linear time, which shows from here on.

_ENTRY = 90  # the loops over groups and items
_PURE = 1.4
_CONSTRUCT = 8
_DIVERGENT_CONSTRUCT = 30
_PER_BARRIER = 25
_PATTERN_ACCESS = 22  # with its guard and its fallback
_GATHER = 5
_GATHER_PER_LANE = 4


def code_size(context: PassContext, callees: Mapping[str, PassContext], schedule: Schedule) -> int:
    """`context` has the simplified kernel, and `callees` the functions that stay calls."""
    size = _ENTRY + _function_size(context, schedule)
    # The checker's helpers are the same few in every kernel, and say nothing of its size.
    for callee in (each for each in callees.values() if "rare" not in each.function.hints):
        # Nothing is known yet about the arguments, and most will vary.
        varying = (True,) * len(callee.function.params)
        assumed = PassContext(callee.function, callee.setting._replace(varying=varying))
        is_cold = "cold" in callee.function.hints
        size += _function_size(assumed, schedule._replace(lanes=1) if is_cold else schedule)
    return round(size)


def _function_size(context: PassContext, schedule: Schedule) -> float:
    steps = context.steps_along(schedule.dimension) if schedule.lanes > 1 else None
    return sum(_op_size(op, steps, schedule, context.target) for op in context.structure.ops)


def _op_size(op: Op, steps: LaneSteps | None, schedule: Schedule, target: Target) -> float:
    if op.opcode in PURE:
        return _PURE
    if isinstance(op, Construct):
        diverges = steps is not None and op in steps.uniformity.awaited
        return (_DIVERGENT_CONSTRUCT if diverges else _CONSTRUCT) + 2 * len(op.results)
    if op.opcode in CUTS_ITEM_LOOP:
        return _PER_BARRIER
    if op.opcode not in ("load", "store", "atomic"):
        return 1 + len(op.args) + len(op.results)
    count = len(elements(op))
    if steps is None or op.args[0] not in steps.uniformity.varying:
        return 2 * count
    if op.attr.space == "private":
        return 4 * count
    if isinstance(steps.step(op.args[0]), int):
        return _PATTERN_ACCESS + 4 * count
    is_word = count == 1 and op.opcode == "load" and access_size(op) >= I32.size
    if is_word and schedule.gathers and target.has_gathers:
        return _GATHER
    return schedule.lanes * (_GATHER_PER_LANE + count)

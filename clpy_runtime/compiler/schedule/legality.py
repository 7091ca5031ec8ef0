"""What a schedule has to be like for the kernel to work at all. Speed plays no part here."""

import math
from typing import NamedTuple

from clpy_runtime.compiler.analysis.call_graph import Node
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.spin_waits import may_wait
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.features import MAX_WORK_GROUP_SIZE
from clpy_runtime.compiler.contract.schedule import Schedule


class Constraints(NamedTuple):
    uses_sub_groups: bool  # It asks about them, or relies on their running in lockstep.
    sub_group_size: int
    may_wait: bool  # A work-item may spin until another has done something.
    has_barriers: bool
    needs_linear_order: bool  # Work-group scans take the items in the order of their linear ids.

    def required_lanes(self) -> Schedule | None:
        if self.uses_sub_groups:
            return Schedule(self.sub_group_size, reason="the lanes are a sub-group")
        if self.may_wait:
            reason = "a loop may wait on an atomic, and lanes in lockstep could deadlock"
            return Schedule(1, reason=reason)
        return None

    def required_dimension(self, variant: Variant) -> int | None:
        if self.uses_sub_groups:
            return 0
        if self.needs_linear_order:
            return next((each for each, size in enumerate(variant.group_size) if size != 1), 0)
        return None


def find_constraints(context: PassContext, node: Node, sub_group_size: int) -> Constraints:
    ops = context.structure.ops
    return Constraints(
        uses_sub_groups=node.uses_sub_groups or bool(context.variant.lockstep),
        sub_group_size=sub_group_size,
        may_wait=may_wait(context),
        has_barriers=any(op.opcode == "barrier" for op in ops),
        needs_linear_order=any(op.opcode == "atomic" and op.attr.space == "local" for op in ops),
    )


def made_legal(schedule: Schedule, constraints: Constraints, variant: Variant) -> Schedule:
    """The nearest schedule that gives the right results."""
    size = variant.group_size
    if required := constraints.required_lanes():
        schedule = schedule._replace(lanes=required.lanes, reason=required.reason)
    if (dimension := constraints.required_dimension(variant)) is not None:
        schedule = schedule._replace(dimension=dimension, rows=1, strips=False)
    # An item that holds a lock must not pause. Pausing also needs arrays for the whole group.
    if constraints.may_wait or not 1 < variant.capacity <= MAX_WORK_GROUP_SIZE:
        schedule = schedule._replace(interleaved=False)

    # A sub-group has consecutive linear ids, even across the end of a row. And arrays with an
    # element for each item can be laid out by rows only if the rows' size is known.
    splits_sub_groups = constraints.uses_sub_groups and (not all(size) or size[0] % schedule.lanes)
    needs_arrays = constraints.has_barriers or schedule.interleaved
    if splits_sub_groups or (needs_arrays and not all(size)):
        schedule = schedule._replace(flat=True)
    rows = math.gcd(schedule.rows, schedule.lanes, variant.divisor(schedule.order[1]))
    return schedule._replace(rows=1 if schedule.flat else rows)

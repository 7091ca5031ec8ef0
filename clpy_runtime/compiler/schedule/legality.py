"""What a schedule has to be like for the kernel to work at all. Speed plays no part here."""

from collections.abc import Mapping
from typing import NamedTuple

from clpy_runtime.compiler.analysis.call_graph import Node
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.spin_waits import may_spin
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.features import MAX_WORK_GROUP_SIZE, SUB_GROUP_SIZE
from clpy_runtime.compiler.contract.schedule import Schedule


class Constraints(NamedTuple):
    uses_sub_groups: bool
    may_wait: bool  # A work-item may spin until another has done something.
    has_barriers: bool
    needs_linear_order: bool  # Work-group scans take the items in the order of their linear ids.

    def required_lanes(self) -> Schedule | None:
        if self.uses_sub_groups:
            return Schedule(SUB_GROUP_SIZE, reason="the lanes are a sub-group")
        if self.may_wait:
            return Schedule(
                1, reason="a loop may wait on an atomic, and lanes in lockstep could deadlock"
            )
        return None


def find_constraints(
    context: PassContext, node: Node, callees: Mapping[str, PassContext]
) -> Constraints:
    ops = context.structure.ops
    called = (op for each in callees.values() for op in each.structure.ops)
    return Constraints(
        uses_sub_groups=node.uses_sub_groups,
        may_wait=any(op.opcode == "atomic" for op in called) or may_spin(context),
        has_barriers=any(op.opcode == "barrier" for op in ops),
        needs_linear_order=any(op.opcode == "atomic" and op.attr.space == "local" for op in ops),
    )


def made_legal(schedule: Schedule, constraints: Constraints, variant: Variant) -> Schedule:
    """The nearest schedule that gives the right results."""
    if required := constraints.required_lanes():
        schedule = schedule._replace(lanes=required.lanes, reason=required.reason)
    size = variant.group_size
    if constraints.uses_sub_groups:
        whole_rows = all(size) and size[0] % SUB_GROUP_SIZE == 0
        schedule = schedule._replace(dimension=0, strips=False, flat=not whole_rows)
    # An item that holds a lock must not pause. Pausing also needs an array for the whole group.
    may_pause = not constraints.may_wait and 1 < variant.capacity <= MAX_WORK_GROUP_SIZE
    return schedule._replace(interleaved=schedule.interleaved and may_pause)

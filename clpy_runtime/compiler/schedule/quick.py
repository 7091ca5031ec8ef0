"""The schedule of quick code, which runs until a kernel has earned its best code.

It keeps the lanes and spares LLVM's effort. That builds two to four times as fast, and runs at most
about five times as slowly. One lane would build hardly faster, and run up to a hundred times as
slowly, so lanes are given up only where the code would be huge.
"""

from collections.abc import Mapping

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.schedule.size import LARGE_CODE, code_size

QUICK_LLVM = ("sroa", "simplify_cfg", "codegen0")
_HUGE = 12_000
_CLEAR_SAVING = 3


def narrowed(
    schedule: Schedule, context: PassContext, callees: Mapping[str, PassContext]
) -> Schedule:
    def size(lanes: int) -> int:
        return code_size(context, callees, schedule._replace(lanes=lanes, gathers=True))

    lanes, native = schedule.lanes, context.target.register_size // 4
    if lanes > 1 and not context.variant.width:
        while lanes > native and size(lanes) * lanes // native > LARGE_CODE:
            lanes //= 2
        if (wide := size(lanes)) > _HUGE and wide > _CLEAR_SAVING * size(1):
            lanes = 1
    if lanes != schedule.lanes:
        flat = 0 < context.variant.group_size[schedule.dimension] < lanes
        schedule = schedule._replace(
            lanes=lanes, rows=1, flat=flat, reason="more would be slow to build"
        )
    return schedule

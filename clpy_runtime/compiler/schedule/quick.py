"""The schedule of quick code, which runs until a kernel has earned its best code.

It keeps the lanes and spares LLVM's effort. One lane would build hardly faster, and run up to a
hundred times as slowly, so lanes are given up only where the code would be huge.

*Fair* code goes without LLVM's optimiser. It builds in half the time, and runs about a tenth
slower. Huge code is *rough*: it also goes without most of the code generator, and runs several
times slower.
"""

from collections.abc import Mapping

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.schedule.size import LARGE_CODE, code_size

QUICK_LLVM = ("sroa", "simplify_cfg", "codegen0")
FAIR_LLVM = ("sroa", "simplify_cfg", "dead_code_elimination", "codegen1", "-enable-misched=0")
_HUGE = 12_000
_CLEAR_SAVING = 3


def is_nearly_as_fast(pipeline: tuple[str, ...], kernel: KernelInfo) -> bool:
    """Whether `FAIR_LLVM` is a fair stand-in for that pipeline, and clearly quicker."""
    preset = pipeline[0] if pipeline else ""
    return preset.startswith("O") and not ("+loops" in preset and kernel.has_loops)


def quick_pipeline(
    text: str, schedule: Schedule, kernel: KernelInfo
) -> tuple[tuple[str, ...], bool]:
    """LLVM's passes for quick code, and whether the result is fair."""
    if is_nearly_as_fast(schedule.best_llvm, kernel):
        return FAIR_LLVM, True
    if text.count("\n") > _HUGE:
        return QUICK_LLVM, False
    # With one lane, the best code may have many, or LLVM's vectoriser.
    return FAIR_LLVM, schedule.lanes > 1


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

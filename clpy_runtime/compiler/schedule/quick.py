"""The schedule of quick code, which runs until a kernel has earned its best code.

It keeps the lanes and spares LLVM's effort. One lane would build hardly faster, and run up to a
hundred times as slowly, so lanes are given up only where the code would be huge.

*Fair* code goes without LLVM's optimiser. It builds in half the time, and runs about a tenth
slower. Large code is *rough*: it also goes without most of the code generator, and runs several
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


def is_nearly_as_fast(best_llvm: tuple[str, ...], kernel: KernelInfo) -> bool:
    """Whether `FAIR_LLVM` is a fair stand-in for that pipeline, and clearly quicker."""
    preset = best_llvm[0] if best_llvm else ""
    return preset.startswith("O") and not ("+loops" in preset and kernel.has_loops)


def quick_pipeline(text: str) -> tuple[str, ...]:
    return FAIR_LLVM if text.count("\n") <= LARGE_CODE else QUICK_LLVM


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

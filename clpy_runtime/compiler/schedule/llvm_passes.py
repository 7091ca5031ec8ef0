"""Choose how hard LLVM works on a kernel's best code.

Its full optimiser at least doubles the build time, and gains up to a third.
"""

from collections.abc import Mapping

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.ir.match import elements
from clpy_runtime.compiler.ir.nodes import Op
from clpy_runtime.compiler.schedule.size import LARGE_CODE, code_size

_HUGE = 2 * LARGE_CODE
_WIDE_VECTOR = 8

_BARE = ("sroa", "simplify_cfg", "dead_code_elimination")
# Its scheduler would undo the interleaving of a wide vector's halves, which hides latency.
_IN_ORDER = "-enable-misched=0"


def choose_llvm_pipeline(
    schedule: Schedule, context: PassContext, callees: Mapping[str, PassContext]
) -> tuple[str, ...]:
    lines = code_size(context, callees, schedule)
    if lines > _HUGE:
        return (*_BARE, _IN_ORDER, "-disable-lsr=1")
    if lines > LARGE_CODE or context.variant.reference:
        return (*_BARE, _IN_ORDER)
    if schedule.lanes > 1:
        return ("O2", _IN_ORDER)
    ops = (op for each in (context, *callees.values()) for op in each.structure.ops)
    return ("O2+slp" if any(map(_upsets_loop_vectoriser, ops)) else "O2+slp+loops", _IN_ORDER)


def _upsets_loop_vectoriser(op: Op) -> bool:
    """LLVM 22's can lose the last iterations of a reduction by fmin or fmax.

    It would also transpose wide vectors into lanes, which we have just decided against.
    """
    if op.opcode in ("load", "store"):
        return len(elements(op)) >= _WIDE_VECTOR
    return (op.attr.operation if op.opcode == "atomic" else op.opcode) in ("fmin", "fmax")

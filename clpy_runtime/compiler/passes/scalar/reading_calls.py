"""Mark the calls of functions that only read, by their summaries.

    %y = call %x [f]        →        %y = reading_call %x [f]

Then the call goes if nothing needs it, loads may move across it, and where its arguments are
uniform it is made once for all the lanes.
"""

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.nodes import Function
from clpy_runtime.compiler.rewriting.prune import prune


def mark_reading_calls(function: Function, context: PassContext) -> Function | None:
    summaries = context.setting.summaries
    calls = [op for op in context.structure.ops if op.opcode == "call"]
    reading = [call for call in calls if summaries[call.attr].only_reads]
    for call in reading:
        call.opcode = "reading_call"
    return prune(function) if reading else None

"""Private. The engine runs commands on native threads, and knows nothing of OpenCL objects.

A `Stream` turns a call into a `Command`. The command starts when those that it depends on have
ended, is cut into chunks for the threads of a `Team`, and on ending starts its own dependants. None
of that needs Python, so work goes on while the host program holds the GIL.

`_native.pyi` describes the native objects. Their code is in `native/`.
"""

from clpy_runtime.engine.code import Code, link, report_hot_code
from clpy_runtime.engine.commands import (
    Command,
    Recorder,
    Sequence,
    Stream,
    call_on_notifier,
    on_fault,
    user_command,
    watch,
)
from clpy_runtime.engine.memory import Memory, address_of, view
from clpy_runtime.engine.status import ABANDONED, COMPLETE, FAULTED, QUEUED, RUNNING, SUBMITTED
from clpy_runtime.engine.teams import (
    Team,
    idle_seconds,
    team,
    team_of_one,
    thread_count,
    usable_cores,
)

__all__ = [
    "ABANDONED",
    "COMPLETE",
    "FAULTED",
    "QUEUED",
    "RUNNING",
    "SUBMITTED",
    "Code",
    "Command",
    "Memory",
    "Recorder",
    "Sequence",
    "Stream",
    "Team",
    "address_of",
    "call_on_notifier",
    "idle_seconds",
    "link",
    "on_fault",
    "report_hot_code",
    "team",
    "team_of_one",
    "thread_count",
    "usable_cores",
    "user_command",
    "view",
    "watch",
]

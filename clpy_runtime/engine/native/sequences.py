"""A sequence is one command that does the work of several recorded ones, its *steps*, in turn.

When the last thread leaves one step, the command takes on the next and is ready again. So
submitting it costs the same however long it is, and each step is shared out like any other work.
"""

from clpy_runtime._toolchain.native.language import NULL, Array
from clpy_runtime._toolchain.system.native import threads
from clpy_runtime.engine.native.records import BRIEF, TINY, Command, append
from clpy_runtime.engine.status import COMPLETE


def step_at(command: Command, index: int) -> Command:
    return Array[Command](command.steps)[index]


def take_on_step(command: Command) -> bool:
    """Find the first step from `command.step` on that has work. False if there is none."""
    while command.step < command.step_count and not step_at(command, command.step).items:
        command.step += 1
    if command.step == command.step_count:
        return False
    step = step_at(command, command.step)
    command.run = step.run
    command.items = step.items
    command.pace = 0
    command.kernel = step.kernel
    command.scratch_size = step.scratch_size
    command.target = step.target
    command.source = step.source
    command.pattern_size = step.pattern_size
    command.row_bytes = step.row_bytes
    command.rows = step.rows
    command.total_bytes = step.total_bytes
    command.target_row_pitch = step.target_row_pitch
    command.target_slice_pitch = step.target_slice_pitch
    command.source_row_pitch = step.source_row_pitch
    command.source_slice_pitch = step.source_slice_pitch
    command.is_tiny = step.is_tiny
    command.is_brief = step.is_brief
    return True


def go_on(command: Command) -> bool:
    """Its work is done. False if the command should now end. The caller holds the lock."""
    if not command.steps or command.outcome != COMPLETE:
        return False
    time = threads.now()
    if command.kernel:  # The step will probably take as long in the next replay.
        step = step_at(command, command.step)
        step.is_tiny = time - command.work_started < TINY
        step.is_brief = time - command.work_started < BRIEF
    command.step += 1
    if not take_on_step(command):
        command.kernel = NULL
        return False
    command.work_started = time
    command.seats = min(command.items, command.team.size)
    append(command.team.ready, command.link)
    return True

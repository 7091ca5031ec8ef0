"""Run a share of a command on this thread, be it a worker or one of the host's.

The work runs on a large fenced stack of ours, in the default floating-point mode, and under the
fault guard. The thread's own stack and mode are untouched.
"""

from clpy_runtime._toolchain.native.cpython import Py_IsInitialized
from clpy_runtime._toolchain.native.language import NULL, sizeof, word
from clpy_runtime._toolchain.system.native import faults, threads
from clpy_runtime.engine.native import shares, tiers
from clpy_runtime.engine.native.pages import FENCE, map_fenced, unmap_fenced
from clpy_runtime.engine.native.records import Command, Runner, engine, lock, unlock
from clpy_runtime.engine.status import ABANDONED, COMPLETE, FAULTED

SCRATCH_TO_KEEP = 64 << 20


def this_runner() -> Runner:
    """NULL if memory has run out."""
    runner = Runner(threads.get_local(engine.own_runner))
    if runner:
        return runner
    lock()
    runner = engine.runners
    while runner and runner.in_use:
        runner = runner.next
    if not runner and (runner := Runner(map_fenced(sizeof(Runner)))):
        runner.next = engine.runners
        engine.runners = runner
    if runner:
        runner.in_use = True
        runner.is_equipped = False
        threads.reset(runner.alarm)
        threads.set_local(engine.own_runner, runner)
    unlock()
    return runner


def on_thread_exit(runner: Runner) -> None:
    faults.unequip(runner.guard)
    runner.in_use = False


def equip(runner: Runner) -> bool:
    """Prepare this thread to run commands. False if memory has run out."""
    if not runner.is_equipped:
        runner.is_equipped = faults.equip(runner.guard, word(map_fenced))
        claim_faults()
    return runner.is_equipped != 0


def claim_faults() -> None:
    if not faults.are_claimed():
        lock()
        faults.claim()
        unlock()


def resize_scratch(runner: Runner, size: int) -> None:
    if runner.scratch:
        unmap_fenced(runner.scratch, runner.scratch_size)
    size = (size + FENCE - 1) & -FENCE
    runner.scratch = map_fenced(size) if size else 0
    runner.scratch_size = size if runner.scratch else 0


def run_chunk(runner: Runner, command: Command) -> int:
    """Claim some items and run them. Returns how that ended, or 0 if there were none left."""
    if command.outcome != COMPLETE:
        return 0
    left = runner.left
    remaining = shares.length(left)
    if not remaining:
        return faults.RETURNED if shares.find_more(runner, command) else 0
    size = shares.chunk_size(command, remaining)
    if command.kernel:
        size = tiers.plan_chunk(runner, command, size, remaining)
    if not shares.claim(runner, left, size):
        return faults.RETURNED
    first = (left & shares.LOW_HALF) * shares.unit(command)
    end = min(first + size * shares.unit(command), command.items)
    if not Py_IsInitialized():  # The memory that the command uses may now be freed at any time.
        give_up(command, ABANDONED)
        return 0
    if command.kernel:
        how = run_groups(runner, command, first, end)
    else:
        how = faults.run(runner.guard, command.run, command, runner.scratch, first, end)
    note_any_crash(runner, how)
    return how


def run_groups(runner: Runner, command: Command, first: int, end: int) -> int:
    kernel = runner.code
    if not has_scratch(runner, command.scratch_size + kernel.more_scratch):
        give_up(command, FAULTED)
        return 0
    if runner.guard.movable_size:
        runner.guard.movable_start = kernel.code_start
        runner.guard.movable_size = kernel.code_size
    began = threads.now() if command.kernel.is_watched or command.kernel.is_paced else 0
    how = faults.run(runner.guard, kernel.entry_point, command.source, runner.scratch, first, end)
    if began:
        tiers.note_chunk(runner, command, end - first, threads.now() - began)
    return how


def has_scratch(runner: Runner, size: int) -> bool:
    if size > runner.scratch_size:
        resize_scratch(runner, size)
    return size <= runner.scratch_size


def note_any_crash(runner: Runner, how: int) -> None:
    if how == faults.CRASHED:
        runner.command.crash = runner.guard.crash
        runner.command.fault_address = runner.guard.address
        if kernel := runner.command.kernel:
            threads.use_default_float_mode()  # It may have been flushing denormals.
            runner.command.fault_kernel = kernel
            runner.command.fault_offset = runner.guard.instruction - kernel.code_start
        give_up(runner.command, FAULTED)


def give_up(command: Command, status: int) -> None:
    command.outcome = status


def enter_command(runner: Runner, command: Command, saved: threads.FloatMode) -> None:
    if not has_scratch(runner, command.scratch_size) or not equip(runner):
        give_up(command, FAULTED)
    if command.kernel:
        claim_faults()
        runner.opener = NULL
    if saved:
        threads.save_float_mode(saved)
        threads.use_default_float_mode()


def trim_scratch(runner: Runner) -> None:
    if runner.scratch_size > SCRATCH_TO_KEEP:
        resize_scratch(runner, 0)

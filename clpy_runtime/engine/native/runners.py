"""Run a share of a command on this thread, be it a worker or one of the host's.

The work runs on a large fenced stack of ours, in the default floating-point mode, and under the
fault guard. The thread's own stack and mode are untouched.
"""

from clpy_runtime._toolchain.native.cpython import Py_IsInitialized
from clpy_runtime._toolchain.native.language import (
    NULL,
    attributes,
    call,
    call_on_stack,
    compare_and_swap,
    sizeof,
)
from clpy_runtime._toolchain.system.linux import libc
from clpy_runtime.engine.native.guard import RETURNED, claim_faults, faults_are_blocked
from clpy_runtime.engine.native.pages import FENCE, map_fenced, unmap_fenced
from clpy_runtime.engine.native.records import Command, Runner, engine, lock, unlock
from clpy_runtime.engine.status import ABANDONED, COMPLETE, FAULTED

# One mapping holds both stacks. The kernel's comes first, so that it overflows into the fence.
KERNEL_STACK, SIGNAL_STACK = 16 << 20, 256 << 10
SCRATCH_TO_KEEP = 64 << 20


def this_runner() -> Runner:
    """NULL if memory has run out."""
    runner = Runner(libc.pthread_getspecific(engine.runner_key))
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
        libc.sem_init(runner.alarm, 0, 0)
        libc.pthread_setspecific(engine.runner_key, runner)
    unlock()
    return runner


def on_thread_exit(runner: Runner) -> None:
    stack = libc.SignalStack()
    libc.sigaltstack(NULL, stack)
    if stack.base == runner.stacks + KERNEL_STACK:
        stack.flags = libc.SS_DISABLE
        libc.sigaltstack(stack, NULL)
    runner.in_use = False


def equip(runner: Runner) -> bool:
    """Prepare this thread to run commands. False if it can't do so safely."""
    if runner.is_equipped:
        return True
    runner.stacks = runner.stacks or map_fenced(KERNEL_STACK + SIGNAL_STACK)
    if not runner.stacks or faults_are_blocked():
        return False
    stack = libc.SignalStack()
    libc.sigaltstack(NULL, stack)
    if stack.flags & libc.SS_DISABLE:  # the handler needs a stack when the kernel's is full
        stack.base = runner.stacks + KERNEL_STACK
        stack.size = SIGNAL_STACK
        stack.flags = 0
        libc.sigaltstack(stack, NULL)
    claim_faults()
    runner.is_equipped = True
    return True


def resize_scratch(runner: Runner, size: int) -> None:
    if runner.scratch:
        unmap_fenced(runner.scratch, runner.scratch_size)
    size = (size + FENCE - 1) & -FENCE
    runner.scratch = map_fenced(size) if size else 0
    runner.scratch_size = size if runner.scratch else 0


@attributes("noinline")
def run_and_escape(runner: Runner, first: int, end: int) -> int:
    """A kernel may have overrun a private array, so nothing on this stack is trusted afterwards."""
    call(runner.command.run, runner.command, runner.scratch, first, end)
    libc._longjmp(Runner(libc.pthread_getspecific(engine.runner_key)).escape, RETURNED)
    return 0


@attributes("noinline optnone")  # the optimiser assumes that the stack never moves
def run_guarded(runner: Runner, first: int, end: int) -> int:
    how = libc._setjmp(runner.escape)
    runner.is_guarded = not how
    if not how:
        call_on_stack(runner.stacks + KERNEL_STACK, run_and_escape, runner, first, end)
    return COMPLETE if how == RETURNED else FAULTED


def chunk_size(command: Command, remaining: int) -> int:
    """Large chunks first, which cost least, and small ones last, so that threads end together."""
    threads = command.team.threads
    smallest = command.items // (threads * (2 if command.is_tiny else 128))
    return min(max(max(remaining // (threads * 4), smallest), 1), remaining)


def run_chunk(runner: Runner, command: Command) -> bool:
    """Claim some items and run them. False if there were none left."""
    first = command.next_item
    if first >= command.items:
        return False
    end = first + chunk_size(command, command.items - first)
    if compare_and_swap(command.next_item, first, end):
        # Once Python has shut down, the memory that the command uses may be freed at any time.
        status = run_guarded(runner, first, end) if Py_IsInitialized() else ABANDONED
        if status != COMPLETE:
            give_up(command, status)
    return True


def give_up(command: Command, status: int) -> None:
    command.outcome = status
    command.next_item = command.items


def enter_command(runner: Runner, command: Command, saved: libc.FloatEnvironment) -> None:
    if command.scratch_size > runner.scratch_size:
        resize_scratch(runner, command.scratch_size)
    if command.scratch_size > runner.scratch_size or not equip(runner):
        give_up(command, FAULTED)
    if command.kernel:
        claim_faults()
    if saved:
        libc.fegetenv(saved)
        libc.fesetenv(libc.FE_DFL_ENV)


def leave_command(runner: Runner, saved: libc.FloatEnvironment) -> None:
    if saved:
        libc.fesetenv(saved)
    if runner.scratch_size > SCRATCH_TO_KEEP:
        resize_scratch(runner, 0)

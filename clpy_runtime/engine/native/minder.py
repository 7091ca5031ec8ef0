"""Keep Ctrl-C working while Python's main thread helps with a kernel.

That thread helps only with a launch that was quick last time, but this time it may never end. So
another thread, the minder, looks in now and then. If the main thread has been in one launch for too
long, the minder pauses the kernel, and takes it over as it stands. The main thread goes back to
waiting, where signals reach it. A launch that ends in time pays for none of this.
"""

from clpy_runtime._toolchain.native.language import NULL, Struct, inline
from clpy_runtime._toolchain.system.native import faults, threads
from clpy_runtime.engine.native import runners
from clpy_runtime.engine.native.records import MILLISECOND, Runner, lock, unlock

PATIENCE = 100 * MILLISECOND
RETRY_DELAY = MILLISECOND


class Minder(Struct):
    is_started: int
    is_asleep: int
    alarm: threads.Semaphore = inline()
    runner: Runner
    guest: Runner  # The main thread's, while it is in a launch.
    visits: int  # How many launches it has entered.


state = Minder()


def watch(guest: Runner) -> None:
    """The main thread is entering a launch. The caller holds the lock."""
    state.guest = guest
    state.visits += 1
    if state.is_asleep:
        state.is_asleep = False
        threads.post(state.alarm)


def wait_for_overstay(runner: Runner) -> None:
    """Called on the minder's thread. It returns when `runner` has a paused launch to finish."""
    state.runner = runner
    visits = -1
    while True:
        lock()
        is_unchanged = state.visits == visits
        visits = state.visits
        guest = state.guest if is_unchanged else Runner(NULL)
        is_idle = state.is_asleep = is_unchanged and not guest
        unlock()
        if is_idle:
            threads.wait(state.alarm)
        elif guest and runners.equip(runner) and faults.pause(guest.guard):
            while not runner.command:
                threads.yield_core()
            return
        else:
            threads.wait_at_most(state.alarm, RETRY_DELAY if guest else PATIENCE)


def hand_over(guest: Runner) -> None:
    """The minder's thread gets the guest's seat, and its post is vacant. Callers hold the lock."""
    taker = state.runner
    faults.hand_over(guest.guard, taker.guard)
    runners.resize_scratch(taker, 0)
    taker.scratch = guest.scratch
    taker.scratch_size = guest.scratch_size
    guest.scratch = guest.scratch_size = 0
    taker.left = guest.left
    taker.command = guest.command
    taker.command.team.guests -= 1
    taker.command.team.running -= 1  # It is counted again when it goes on.
    guest.command = NULL
    dismiss()


def dismiss() -> None:
    state.is_started = state.is_asleep = False
    state.guest = NULL

"""Time a kernel's code, set a rival against it, and swap in other code, even in mid-launch.

A launch chooses the code afresh for each chunk of work-groups. While a change is expected, its
chunks are short. In a trial they come in pairs, called duels: one thread runs two chunks of one
size, one with each code. Every work-group still runs just once.

Threads may overwrite each other's figures here, which only makes those less exact.
"""

from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.language import NULL
from clpy_runtime._toolchain.system.native import threads
from clpy_runtime.engine.native.records import (
    MILLISECOND,
    Command,
    Kernel,
    Runner,
    engine,
    lock,
    unlock,
)

SHORT_CHUNK = MILLISECOND // 2
DUELS = 60
WINNING_PERCENT = 95  # A rival wins a duel in less than this share of the other's time.


def plan_chunk(runner: Runner, command: Command, size: int, remaining: int) -> int:
    """Choose the code for the runner's next chunk, and return its size."""
    kernel = command.kernel
    rival = kernel.rival
    runner.code = kernel.replacement or kernel
    runner.is_duelling = False
    if not kernel.is_paced:
        return size
    size = min(size, max(command.pace, 1))
    if rival and runner.opener and runner.opening_groups <= remaining:
        runner.is_duelling = True
        runner.code = runner.code if runner.opener == rival else rival
        return runner.opening_groups
    runner.opener = NULL
    if rival and remaining >= 2 * size * command.team.size:
        runner.is_duelling = True
        # They take turns to go first, since the second finds warmer caches.
        runner.code = rival if kernel.duels & 1 else runner.code
    return size


def note_chunk(runner: Runner, command: Command, groups: int, duration: int) -> None:
    kernel = command.kernel
    if kernel.is_paced:
        command.pace = groups * 2 if duration < SHORT_CHUNK else groups // 2
    if runner.is_duelling:
        note_duel(runner, kernel, groups, duration)
    kernel.heat += duration
    if kernel.heat >= kernel.patience or kernel.duels >= DUELS:
        announce(kernel)


def note_duel(runner: Runner, kernel: Kernel, groups: int, duration: int) -> None:
    if not runner.opener:
        runner.opener = runner.code
        runner.opening_groups = groups
        runner.opening_time = duration
        return
    if runner.code == kernel.rival:
        kernel.wins += duration * 100 < runner.opening_time * WINNING_PERCENT
        kernel.duels += 1
    elif runner.opener == kernel.rival:
        kernel.wins += runner.opening_time * 100 < duration * WINNING_PERCENT
        kernel.duels += 1
    runner.opener = NULL


def announce(kernel: Kernel) -> None:
    lock()
    if kernel.is_watched:
        kernel.is_watched = False
        if kernel.rival:
            kernel.rival = NULL
            kernel.is_paced = False
        kernel.next_hot = engine.hot
        engine.hot = kernel
        threads.post(engine.notifier_alarm)
    unlock()


def forget(kernel: Kernel) -> bool:
    """Take it out of the list of hot kernels. False if it wasn't there."""
    lock()
    before = Kernel(NULL)
    each = engine.hot
    while each and each != kernel:
        before = each
        each = each.next_hot
    if each and before:
        before.next_hot = each.next_hot
    elif each:
        engine.hot = each.next_hot
    unlock()
    return each == kernel


# The module's functions. `_native.pyi` describes them.


def watch_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 5):
        return PyObject(NULL)
    kernel = Kernel(integer(arguments[0]))
    rival = Kernel(integer(arguments[3]))
    if rival:
        rival.more_scratch = integer(arguments[4])
    forget(kernel)
    lock()
    kernel.heat = kernel.duels = kernel.wins = 0
    kernel.patience = integer(arguments[1])
    kernel.is_paced = integer(arguments[2])
    kernel.rival = rival
    kernel.is_watched = True
    unlock()
    return py.share(py.NONE)


def next_hot_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    kernel = engine.hot
    if kernel:
        forget(kernel)
    return py.PyLong_FromLongLong(kernel)


def trial_score(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 1):
        return PyObject(NULL)
    kernel = Kernel(integer(arguments[0]))
    return py.Py_BuildValue(b"LL", kernel.wins, kernel.duels)


def idle_time(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    team = engine.teams
    while team and not team.running:
        team = team.next
    return py.PyLong_FromLongLong(0 if team else threads.now() - engine.last_launch)


def replace_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 3):
        return PyObject(NULL)
    kernel = Kernel(integer(arguments[0]))
    replacement = Kernel(integer(arguments[1]))
    replacement.more_scratch = integer(arguments[2])
    kernel.replacement = replacement
    kernel.is_paced = kernel.is_watched = False
    return py.share(py.NONE)

"""Turn a crash inside a command into that command's failure, and pass any other crash on.

Others install handlers too, at any time, and chain to the one that they found. If we simply took
the signal back and chained to them, the two would call each other for ever. So we have several
handlers, all alike, and each remembers the action that it displaced.
"""

from collections.abc import Callable

from clpy_runtime._toolchain.native.language import (
    NULL,
    WORD,
    Array,
    Struct,
    Table,
    call,
    i32,
    inline,
    sizeof,
)
from clpy_runtime._toolchain.system.linux import libc
from clpy_runtime._toolchain.system.linux.libc import SignalAction, SignalInfo, SignalSet
from clpy_runtime.engine.native.records import Runner, engine, lock, unlock

FAULTS = Table(libc.SIGSEGV, libc.SIGBUS, libc.SIGFPE, libc.SIGILL, libc.SIGTRAP)
FAULT_COUNT = len(FAULTS.items)
SIGNAL_LIMIT = libc.SIGSEGV + 1
GENERATIONS = 8
CRASHED, RETURNED = 1, 2  # why a runner jumps to its escape


class Displaced(Struct):
    actions: Array[int] = inline(GENERATIONS * SIGNAL_LIMIT * sizeof(SignalAction) // WORD)
    count: Array[int] = inline(SIGNAL_LIMIT)


displaced = Displaced()


def displaced_action(generation: int, signal: int) -> SignalAction:
    index = generation * SIGNAL_LIMIT + signal
    return SignalAction(displaced.actions + index * sizeof(SignalAction))


def handle(generation: int, signal: int, info: SignalInfo, context: int) -> None:
    runner = Runner(libc.pthread_getspecific(engine.runner_key))
    if runner and runner.is_guarded and info.code > 0:
        runner.is_guarded = False
        runner.command.signal = signal
        runner.command.fault_address = -1 if info.code == libc.SI_KERNEL else info.address
        libc._longjmp(runner.escape, CRASHED)

    action = displaced_action(generation, signal)
    if action.handler == libc.SIG_IGN and info.code <= 0:
        return
    if action.handler == libc.SIG_DFL or action.handler == libc.SIG_IGN:
        libc.sigaction(signal, SignalAction(), NULL)
        if info.code <= 0 or signal == libc.SIGTRAP:  # returning would not repeat it
            libc.gsignal(signal)
        return
    blocked = SignalSet()
    libc.memmove(blocked, action.mask, sizeof(SignalSet))
    if not action.flags & libc.SA_NODEFER:
        libc.sigaddset(blocked, signal)
    libc.pthread_sigmask(libc.SIG_BLOCK, blocked, NULL)
    call(action.handler, signal, info, context)


def _handler_for(generation: int) -> Callable[..., None]:
    def handler(signal: i32, info: SignalInfo, context: int) -> None:
        handle(generation, signal, info, context)

    return handler


HANDLERS = Table(*map(_handler_for, range(GENERATIONS)))


def is_ours(signal: int, current: SignalAction) -> bool:
    libc.sigaction(signal, NULL, current)
    generation = 0
    while generation < GENERATIONS and HANDLERS[generation] != current.handler:
        generation += 1
    return generation < GENERATIONS


def generation_for(signal: int, handler: int) -> int:
    for generation in range(min(displaced.count[signal], GENERATIONS)):
        if displaced_action(generation, signal).handler == handler:
            return generation
    displaced.count[signal] += 1
    return (displaced.count[signal] - 1) % GENERATIONS


def claim_faults() -> None:
    """Whoever takes any of these signals takes SIGSEGV, so one system call is enough to tell."""
    current = SignalAction()
    if is_ours(libc.SIGSEGV, current):
        return
    lock()
    for index in range(FAULT_COUNT):
        signal = FAULTS[FAULT_COUNT - 1 - index]
        if not is_ours(signal, current):
            generation = generation_for(signal, current.handler)
            libc.memmove(displaced_action(generation, signal), current, sizeof(SignalAction))
            ours = SignalAction()
            ours.handler = HANDLERS[generation]
            ours.flags = libc.SA_SIGINFO | libc.SA_ONSTACK | libc.SA_NODEFER
            libc.sigaction(signal, ours, NULL)
    unlock()


def all_but_faults(signals: SignalSet) -> None:
    libc.sigfillset(signals)
    for index in range(FAULT_COUNT):
        libc.sigdelset(signals, FAULTS[index])


def faults_are_blocked() -> bool:
    blocked = SignalSet()
    libc.pthread_sigmask(libc.SIG_BLOCK, NULL, blocked)
    count = 0
    for index in range(FAULT_COUNT):
        count += libc.sigismember(blocked, FAULTS[index])
    return count > 0

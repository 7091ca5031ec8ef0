"""Catch the signals of a crash, and pass on those that aren't ours.

Others install handlers too, at any time, and chain to the one that they found. If we simply took
the signal back and chained to them, the two would call each other for ever. So we have several
handlers, all alike, and each remembers the action that it displaced.
"""

from collections.abc import Callable

from clpy_runtime._toolchain.native import c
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

FAULTS = Table(libc.SIGSEGV, libc.SIGBUS, libc.SIGFPE, libc.SIGILL, libc.SIGTRAP)
FAULT_COUNT = len(FAULTS.items)
SIGNAL_LIMIT = libc.SIGSEGV + 1
GENERATIONS = 8


class Displaced(Struct):
    actions: Array[int] = inline(GENERATIONS * SIGNAL_LIMIT * sizeof(SignalAction) // WORD)
    count: Array[int] = inline(SIGNAL_LIMIT)


displaced = Displaced()
first_refusal = c.Cell()  # A function that sees each crash, and returns if it isn't ours.


def displaced_action(generation: int, signal: int) -> SignalAction:
    index = generation * SIGNAL_LIMIT + signal
    return SignalAction(displaced.actions + index * sizeof(SignalAction))


def handle(generation: int, signal: int, info: SignalInfo, context: int) -> None:
    if info.code > 0:
        call(first_refusal.value, signal, info, context)

    action = displaced_action(generation, signal)
    if action.handler == libc.SIG_IGN and info.code <= 0:
        return
    if action.handler == libc.SIG_DFL or action.handler == libc.SIG_IGN:
        libc.sigaction(signal, SignalAction(), NULL)
        if info.code <= 0 or signal == libc.SIGTRAP:  # returning would not repeat it
            libc.gsignal(signal)
        return
    blocked = SignalSet()
    c.memmove(blocked, action.mask, sizeof(SignalSet))
    if not action.flags & libc.SA_NODEFER:
        libc.sigaddset(blocked, signal)
    libc.pthread_sigmask(libc.SIG_BLOCK, blocked, NULL)
    handler = action.handler
    if action.flags & libc.SA_RESETHAND:  # It asked to be called only once.
        action.handler = libc.SIG_DFL
    call(handler, signal, info, context)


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


def are_installed() -> bool:
    """Whoever takes any of these signals takes SIGSEGV, so one system call is enough to tell."""
    return is_ours(libc.SIGSEGV, SignalAction())


def install(on_crash: int) -> None:
    first_refusal.value = on_crash
    current = SignalAction()
    for index in range(FAULT_COUNT):
        signal = FAULTS[FAULT_COUNT - 1 - index]
        if not is_ours(signal, current):
            generation = generation_for(signal, current.handler)
            c.memmove(displaced_action(generation, signal), current, sizeof(SignalAction))
            ours = SignalAction()
            ours.handler = HANDLERS[generation]
            ours.flags = libc.SA_SIGINFO | libc.SA_ONSTACK | libc.SA_NODEFER
            ours.flags |= current.flags & libc.SA_RESTART
            libc.sigaction(signal, ours, NULL)


def all_but_faults(signals: SignalSet) -> None:
    libc.sigfillset(signals)
    for index in range(FAULT_COUNT):
        libc.sigdelset(signals, FAULTS[index])


def holds_a_fault(signals: SignalSet) -> bool:
    count = 0
    for index in range(FAULT_COUNT):
        count += libc.sigismember(signals, FAULTS[index])
    return count > 0

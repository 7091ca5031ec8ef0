"""Run a function on a fenced stack of ours, so that the thread survives if it crashes.

Since all its frames are on that stack, it can also change threads. `pause` sends the running thread
a signal, whose handler leaves the registers on that stack and jumps out. Another thread then jumps
back in, and returns from the handler.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import (
    NULL,
    PerArchitecture,
    Struct,
    attributes,
    call,
    call_on_stack,
    compare_and_swap,
    i32,
    inline,
    word,
)
from clpy_runtime._toolchain.system.linux import libc
from clpy_runtime._toolchain.system.linux.libc import SignalAction, SignalInfo, SignalStack
from clpy_runtime._toolchain.system.linux.native import handlers, threads

RETURNED, CRASHED, PAUSED = 1, 2, 3  # How a run ends.
WORKER_STACK = 1 << 20  # Functions don't run on it.

_STACK, _SIGNAL_STACK = 16 << 20, 256 << 10
_PAUSE_SIGNAL = libc.SIGURG  # Few programs use it, and debuggers pass it on without stopping.
_PINNED, _MOVABLE, _SIGNALLED = 0, 1, 2
# Offsets in a `ucontext_t`.
_CONTEXT_STACK = 16
_CONTEXT_MASK = PerArchitecture(x86_64=296, aarch64=40)
_CONTEXT_PROGRAM_COUNTER = PerArchitecture(x86_64=168, aarch64=440)


class Guard(Struct):
    """A thread's means to run functions. Another thread may use it when that one has exited."""

    crash: int  # A key of `process.CRASHES`.
    address: int  # What the crash tried to access, or -1.
    instruction: int  # Where it crashed.
    # A run may be paused while it is in this code, which must not care which thread it is on.
    movable_start: int
    movable_size: int

    thread: int
    stack: int
    signal_stack: int
    is_running: int
    mobility: int
    paused_at: int  # A jump buffer on `stack`.
    escape: libc.JumpBuffer = inline()


class _Shared(Struct):
    guard: threads.Local = inline()
    longjmp: int
    can_pause: int
    displaced_by_pause: SignalAction = inline()


_shared = _Shared()


def initialise() -> None:
    threads.create_local(_shared.guard, NULL)
    # A sanitizer replaces `_longjmp` with one that objects to stacks that it doesn't know.
    library = libc.dlopen(word(b"libc.so.6"), libc.RTLD_NOW | libc.RTLD_NOLOAD)
    _shared.longjmp = libc.dlsym(library, b"_longjmp")
    # Valgrind restores the thread pointer too when a handler returns, so no run can move there.
    preloaded = c.getenv(b"LD_PRELOAD")
    _shared.can_pause = not preloaded or not c.strstr(preloaded, b"vgpreload")


def equip(guard: Guard, map_fenced: int) -> bool:
    """Make the guard this thread's. `map_fenced(size)` gives memory. False if it gave none."""
    guard.stack = guard.stack or call(map_fenced, _STACK)
    guard.signal_stack = guard.signal_stack or call(map_fenced, _SIGNAL_STACK)
    if not guard.stack or not guard.signal_stack:
        return False
    guard.thread = threads.current()
    guard.is_running = False
    guard.mobility = _PINNED
    threads.set_local(_shared.guard, guard)
    stack = SignalStack()
    libc.sigaltstack(NULL, stack)
    if stack.flags & libc.SS_DISABLE:  # The handler needs a stack when the function's is full.
        stack.base = guard.signal_stack
        stack.size = _SIGNAL_STACK
        stack.flags = 0
        libc.sigaltstack(stack, NULL)
    return True


def dedicate(guard: Guard) -> None:
    """This thread is a worker. Here it needs no more than any other."""


def unequip(guard: Guard) -> None:
    """This thread is about to exit."""
    threads.set_local(_shared.guard, NULL)
    stack = SignalStack()
    libc.sigaltstack(NULL, stack)
    if stack.base and stack.base == guard.signal_stack:
        stack.flags = libc.SS_DISABLE
        libc.sigaltstack(stack, NULL)


def suits_host_thread(is_kernel: bool, may_be_paused: bool) -> bool:
    """Whether the calling thread can do such work now. The host may block signals at any time."""
    blocked = libc.SignalSet()
    libc.pthread_sigmask(libc.SIG_BLOCK, NULL, blocked)
    if may_be_paused and (libc.sigismember(blocked, _PAUSE_SIGNAL) or not _shared.can_pause):
        return False
    return not handlers.holds_a_fault(blocked)


def are_claimed() -> bool:
    """False until `claim`, and again once the host has installed a handler of its own."""
    return handlers.are_installed()


def claim() -> None:
    """Only one thread at a time may call this."""
    handlers.install(word(_escape_if_guarded))


def _escape_if_guarded(signal: i32, info: SignalInfo, context: int) -> None:
    guard = Guard(threads.get_local(_shared.guard))
    if guard and guard.is_running:
        guard.crash = signal
        guard.address = -1 if info.code == libc.SI_KERNEL else info.address
        guard.instruction = c.Cell(context + _CONTEXT_PROGRAM_COUNTER).value
        _escape(guard, CRASHED)


def _escape(guard: Guard, how: int) -> None:
    guard.is_running = False
    call(_shared.longjmp, guard.escape, how)


@attributes("noinline")
def _call_and_escape(function: int, a: int, b: int, c: int, d: int) -> int:
    """A kernel may have overrun a private array, so nothing on this stack is trusted afterwards."""
    call(function, a, b, c, d)
    _escape(Guard(threads.get_local(_shared.guard)), RETURNED)
    return 0


@attributes("noinline optnone")  # The optimiser assumes that the stack never moves.
def run(guard: Guard, function: int, a: int, b: int, c: int, d: int) -> int:
    """Call `function(a, b, c, d)`, and say how it ended."""
    how = libc._setjmp(guard.escape)
    if not how:
        guard.is_running = True
        guard.mobility = _MOVABLE if guard.movable_size else _PINNED
        call_on_stack(guard.stack + _STACK, _call_and_escape, function, a, b, c, d)
    while guard.mobility != _PINNED:  # A signal that is on its way must not reach the host's code.
        compare_and_swap(guard.mobility, _MOVABLE, _PINNED)
    return how


def pause(guard: Guard) -> bool:
    """Try to make another thread's `run` return PAUSED. Only one thread at a time may call this."""
    if not compare_and_swap(guard.mobility, _MOVABLE, _SIGNALLED):
        return False
    guard.paused_at = 0
    ours = SignalAction()
    ours.handler = word(_on_pause_signal)
    ours.flags = libc.SA_SIGINFO | libc.SA_NODEFER | libc.SA_RESTART
    libc.sigaction(_PAUSE_SIGNAL, ours, _shared.displaced_by_pause)
    libc.pthread_kill(guard.thread, _PAUSE_SIGNAL)
    while guard.mobility == _SIGNALLED:
        threads.yield_core()
    libc.sigaction(_PAUSE_SIGNAL, _shared.displaced_by_pause, NULL)
    return guard.paused_at != 0


@attributes("noinline optnone")
def _on_pause_signal(signal: i32, info: SignalInfo, context: int) -> None:
    guard = Guard(threads.get_local(_shared.guard))
    if not guard or guard.mobility != _SIGNALLED:
        if _shared.displaced_by_pause.handler > libc.SIG_IGN:
            call(_shared.displaced_by_pause.handler, signal, info, context)
        return
    offset = c.Cell(context + _CONTEXT_PROGRAM_COUNTER).value - guard.movable_start
    if offset < 0 or offset >= guard.movable_size:  # It may be in `printf`, and hold a lock.
        guard.mobility = _MOVABLE
        return
    here = libc.JumpBuffer()
    if not libc._setjmp(here):
        guard.paused_at = here
        guard.mobility = _PINNED
        _escape(guard, PAUSED)
    # This is another thread, and returning would give it the first one's signal stack and mask.
    libc.sigaltstack(NULL, SignalStack(context + _CONTEXT_STACK))
    libc.pthread_sigmask(libc.SIG_BLOCK, NULL, libc.SignalSet(context + _CONTEXT_MASK))


def hand_over(paused: Guard, taker: Guard) -> None:
    """Let the thread that has `taker` resume a paused run."""
    spare = taker.stack
    taker.stack = paused.stack
    taker.paused_at = paused.paused_at
    paused.stack = spare


@attributes("noinline optnone")
def resume(guard: Guard) -> int:
    """Go on with the run that was handed over, and say how it ended."""
    how = libc._setjmp(guard.escape)
    if not how:
        guard.is_running = True
        call(_shared.longjmp, guard.paused_at, 1)
    return how

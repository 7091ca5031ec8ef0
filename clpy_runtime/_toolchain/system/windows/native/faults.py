"""Run a function so that the thread survives if it crashes.

Windows expects a thread to stay on the stack that it was given. So kernels run only on workers, on
the lower part of the thread's own stack, and a fence keeps their overruns from the frames above.
The host's threads do only copies, and so there is never a run to pause.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import (
    NULL,
    WORD,
    Array,
    Struct,
    Table,
    attributes,
    call,
    call_on_stack,
    inline,
    sizeof,
    word,
)
from clpy_runtime._toolchain.system.windows import kernel32, ucrt
from clpy_runtime._toolchain.system.windows.kernel32 import Context, ExceptionPointers
from clpy_runtime._toolchain.system.windows.native import threads
from clpy_runtime._toolchain.system.windows.process import (
    ACCESS_VIOLATION,
    CRASHES,
    STACK_OVERFLOW,
)

RETURNED, CRASHED, PAUSED = 1, 2, 3  # How a run ends.
WORKER_STACK = 17 << 20

_PAGE = 1 << 12
_WORKERS_OWN_PART, _FENCE, _ROOM_FOR_HANDLERS = 256 << 10, 64 << 10, 128 << 10
_ROOM_FOR_ARGUMENTS = 256  # A function may use the words above its return address.
_CRASH_CODES = Table(*CRASHES)
_CRASH_COUNT = len(CRASHES)


class Guard(Struct):
    """A thread's means to run functions. Another thread may use it when that one has exited."""

    crash: int  # A key of `process.CRASHES`.
    address: int  # What the crash tried to access, or -1.
    instruction: int  # It stays 0, because no kernel has lines here.
    movable_start: int
    movable_size: int

    fence: int  # Only a worker has one.
    is_running: int
    how: int
    call: Array[int] = inline(5)
    room_for_escape: Array[int] = inline(sizeof(Context) // WORD + 1)


class _Shared(Struct):
    guard: threads.Local = inline()
    handler: int


_shared = _Shared()


def initialise() -> None:
    threads.create_local(_shared.guard, NULL)


def equip(guard: Guard, map_fenced: int) -> bool:
    """Make the guard this thread's."""
    threads.set_local(_shared.guard, guard)
    return True


@attributes("noinline optnone")
def dedicate(guard: Guard) -> None:
    """This thread is a worker, with a stack of WORKER_STACK bytes."""
    room = c.Int()
    room.value = _ROOM_FOR_HANDLERS
    kernel32.SetThreadStackGuarantee(room)
    guard.fence = (room - _WORKERS_OWN_PART) & -_PAGE
    page = room & -_PAGE
    while page >= guard.fence:  # A stack grows only by one page at a time.
        page -= _PAGE
        c.Cell(page).value = 0
    kernel32.VirtualProtect(guard.fence, _FENCE, kernel32.PAGE_NOACCESS, c.Int())
    # Wine starts with the guard page at the very end, which leaves the handler no room.
    call_on_stack(guard.fence - _ROOM_FOR_ARGUMENTS, _restore_guard_page)


def unequip(guard: Guard) -> None:
    """This thread is about to exit."""
    threads.set_local(_shared.guard, NULL)
    guard.fence = 0


def suits_host_thread(is_kernel: bool, may_be_paused: bool) -> bool:
    return not is_kernel


def are_claimed() -> bool:
    return _shared.handler != 0


def claim() -> None:
    """Only one thread at a time may call this."""
    _shared.handler = _shared.handler or kernel32.AddVectoredExceptionHandler(True, _on_exception)


def _escape_of(guard: Guard) -> Context:
    return Context((guard.room_for_escape + WORD) & -16)


def _is_crash(code: int) -> bool:
    index = 0
    while index < _CRASH_COUNT and _CRASH_CODES[index] != code:
        index += 1
    return index < _CRASH_COUNT


def _on_exception(exception: ExceptionPointers) -> int:
    code = exception.record.code & 0xFFFFFFFF
    if not _is_crash(code):
        return kernel32.CONTINUE_SEARCH
    hosts_error = kernel32.GetLastError()
    guard = Guard(threads.get_local(_shared.guard))
    kernel32.SetLastError(hosts_error)
    if not guard or not guard.is_running:
        return kernel32.CONTINUE_SEARCH
    guard.is_running = False
    guard.how = CRASHED
    guard.crash = code
    guard.address = exception.record.address if code == ACCESS_VIOLATION else -1
    escape = _escape_of(guard)
    c.memmove(exception.context.integers, escape.integers, escape.x87 - escape.integers)
    c.memmove(exception.context.vectors, escape.vectors, escape.rest - escape.vectors)
    return kernel32.CONTINUE_EXECUTION


@attributes("noinline")
def _call_and_escape(words: Array[int]) -> int:
    """A kernel may have overrun a private array, so nothing on this stack is trusted afterwards."""
    call(words[0], words[1], words[2], words[3], words[4])
    guard = Guard(threads.get_local(_shared.guard))
    guard.is_running = False
    guard.how = RETURNED
    kernel32.RtlRestoreContext(_escape_of(guard), NULL)
    return 0


@attributes("noinline")
def _restore_guard_page() -> int:
    return ucrt._resetstkoflw()


@attributes("noinline optnone")  # The optimiser assumes that the stack never moves.
def run(guard: Guard, function: int, first: int, second: int, third: int, fourth: int) -> int:
    """Call `function` with four arguments, and say how it ended."""
    guard.how = 0
    kernel32.RtlCaptureContext(_escape_of(guard))
    top = guard.fence - _ROOM_FOR_ARGUMENTS
    if not guard.how:
        guard.is_running = True
        if not guard.fence:
            call(function, first, second, third, fourth)
            guard.is_running = False
            return RETURNED
        guard.call[0] = word(function)
        guard.call[1] = first
        guard.call[2] = second
        guard.call[3] = third
        guard.call[4] = fourth
        call_on_stack(top, _call_and_escape, guard.call)
    if guard.how == CRASHED and guard.crash == STACK_OVERFLOW and guard.fence:
        call_on_stack(top, _restore_guard_page)
    return guard.how


def pause(guard: Guard) -> bool:
    return False


def hand_over(paused: Guard, taker: Guard) -> None:
    pass


def resume(guard: Guard) -> int:
    return RETURNED

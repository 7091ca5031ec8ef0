# mypy: disable-error-code="empty-body"
"""Threads, semaphores, the clock and the floating-point mode."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import (
    NULL,
    Struct,
    address_of,
    call,
    in_llvm,
    word,
)
from clpy_runtime._toolchain.system.windows import kernel32
from clpy_runtime._toolchain.system.windows.native import process, text

FloatMode = c.Int

_MILLISECOND, _SECOND = 10**6, 10**9
_DEFAULT_MXCSR = 0x1F80

_ticks_in_a_second = c.Cell()


class Semaphore(Struct):
    lock: int
    condition: int
    count: int


class Local(Struct):
    """A variable of which each thread has its own. It starts as 0."""

    key: int
    exit_key: int  # Only storage that belongs to a fibre tells of its end.
    on_thread_exit: int


def start(run: object, argument: int, stack_size: int) -> bool:
    flags = kernel32.STACK_SIZE_IS_A_RESERVATION
    thread = kernel32.CreateThread(NULL, stack_size, run, argument, flags, NULL)
    return thread != 0 and kernel32.CloseHandle(thread) != 0


def current() -> int:
    return kernel32.GetCurrentThreadId()


def set_name(name: bytes) -> None:
    """Early releases of Windows 10 can't name threads."""
    library = kernel32.GetModuleHandleA(b"kernel32.dll")
    if describe := kernel32.GetProcAddress(library, b"SetThreadDescription"):
        call(describe, kernel32.CURRENT_THREAD, text.widen(word(name), text.WidePath()))


def set_cores(mask: int, size: int) -> None:
    """`mask` is the address of `size` bytes, with a bit for each core that this thread may use."""
    kernel32.SetThreadAffinityMask(kernel32.CURRENT_THREAD, c.Cell(mask).value)


def current_core() -> int:
    return kernel32.GetCurrentProcessorNumber()


def yield_core() -> None:
    kernel32.SwitchToThread()


def create_local(local: Local, on_thread_exit: object) -> None:
    """An exiting thread passes its value to `on_thread_exit`, unless either is NULL."""
    local.key = kernel32.TlsAlloc()
    local.on_thread_exit = word(on_thread_exit)
    if on_thread_exit:
        local.exit_key = kernel32.FlsAlloc(_on_fibre_end)


def get_local(local: Local) -> int:
    return kernel32.TlsGetValue(local.key)


def set_local(local: Local, value: int) -> None:
    kernel32.TlsSetValue(local.key, value)
    if local.on_thread_exit:
        kernel32.FlsSetValue(local.exit_key, local)


def _on_fibre_end(local: Local) -> None:
    """Deleting a fibre leads here too. The thread lives on then, and will set a new value."""
    if not process.is_ending() and (value := get_local(local)):
        kernel32.TlsSetValue(local.key, NULL)
        call(local.on_thread_exit, value)


def reset(semaphore: Semaphore) -> None:
    """Make it ready for use, with a count of 0."""
    semaphore.lock = semaphore.condition = semaphore.count = 0


def post(semaphore: Semaphore) -> None:
    kernel32.AcquireSRWLockExclusive(address_of(semaphore.lock))
    semaphore.count += 1
    kernel32.ReleaseSRWLockExclusive(address_of(semaphore.lock))
    kernel32.WakeConditionVariable(address_of(semaphore.condition))


def wait(semaphore: Semaphore) -> None:
    _take(semaphore, kernel32.INFINITE)


def wait_at_most(semaphore: Semaphore, nanoseconds: int) -> bool:
    """False if the time ran out."""
    return _take(semaphore, (nanoseconds + _MILLISECOND - 1) // _MILLISECOND)


def _take(semaphore: Semaphore, milliseconds: int) -> bool:
    lock = address_of(semaphore.lock)
    condition = address_of(semaphore.condition)
    kernel32.AcquireSRWLockExclusive(lock)
    while not semaphore.count:
        if not kernel32.SleepConditionVariableSRW(condition, lock, milliseconds, 0):
            break
    is_taken = semaphore.count > 0
    semaphore.count -= is_taken
    kernel32.ReleaseSRWLockExclusive(lock)
    return is_taken


def now() -> int:
    """The clock of Python's `time.perf_counter_ns`."""
    if not _ticks_in_a_second.value:
        kernel32.QueryPerformanceFrequency(_ticks_in_a_second)
    rate = _ticks_in_a_second.value
    ticks = c.Cell()
    kernel32.QueryPerformanceCounter(ticks)
    return ticks.value // rate * _SECOND + ticks.value % rate * _SECOND // rate


_ON_MXCSR = """i64 $self(i64 %mode) uwtable {
  %place = inttoptr i64 %mode to ptr
  call void @llvm.x86.sse.INSTRUCTION(ptr %place)
  ret i64 0
}"""


@in_llvm(_ON_MXCSR.replace("INSTRUCTION", "stmxcsr"))
def save_float_mode(mode: FloatMode) -> None: ...


@in_llvm(_ON_MXCSR.replace("INSTRUCTION", "ldmxcsr"))
def restore_float_mode(mode: FloatMode) -> None: ...


def use_default_float_mode() -> None:
    mode = FloatMode()
    mode.value = _DEFAULT_MXCSR
    restore_float_mode(mode)

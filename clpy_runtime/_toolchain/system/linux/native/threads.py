"""Threads, semaphores, the clock and the floating-point mode."""

from clpy_runtime._toolchain.native.language import Struct, i32, word
from clpy_runtime._toolchain.system.linux import libc
from clpy_runtime._toolchain.system.linux.native import handlers

Semaphore = libc.Semaphore
FloatMode = libc.FloatEnvironment

_SECOND = 10**9


class Local(Struct):
    """A variable of which each thread has its own. It starts as 0."""

    key: i32


def start(run: object, argument: int, stack_size: int) -> bool:
    """The new thread leaves every signal but its own faults to the host's threads."""
    blocked = libc.SignalSet()
    handlers.all_but_faults(blocked)
    return libc.start_thread(word(run), argument, stack_size, blocked)


def current() -> int:
    return libc.pthread_self()


def set_name(name: bytes) -> None:
    libc.pthread_setname_np(libc.pthread_self(), name)


def set_cores(mask: int, size: int) -> None:
    """`mask` is the address of `size` bytes, with a bit for each core that this thread may use."""
    libc.sched_setaffinity(0, size, mask)


def current_core() -> int:
    """Negative if that can't be told."""
    return libc.sched_getcpu()


def yield_core() -> None:
    libc.sched_yield()


def create_local(local: Local, on_thread_exit: object) -> None:
    """An exiting thread passes its value to `on_thread_exit`, unless either is NULL."""
    libc.pthread_key_create(local, on_thread_exit)


def get_local(local: Local) -> int:
    return libc.pthread_getspecific(local.key)


def set_local(local: Local, value: int) -> None:
    libc.pthread_setspecific(local.key, value)


def reset(semaphore: Semaphore) -> None:
    """Make it ready for use, with a count of 0."""
    libc.sem_init(semaphore, 0, 0)


def post(semaphore: Semaphore) -> None:
    libc.sem_post(semaphore)


def wait(semaphore: Semaphore) -> None:
    while libc.sem_wait(semaphore):
        pass


def wait_at_most(semaphore: Semaphore, nanoseconds: int) -> bool:
    """False if the time ran out, or a signal cut the wait short."""
    deadline = libc.Timespec()
    libc.clock_gettime(libc.CLOCK_REALTIME, deadline)
    deadline.seconds += (deadline.nanoseconds + nanoseconds) // _SECOND
    deadline.nanoseconds = (deadline.nanoseconds + nanoseconds) % _SECOND
    return not libc.sem_timedwait(semaphore, deadline)


def now() -> int:
    """The clock of Python's `time.perf_counter_ns`."""
    time = libc.Timespec()
    libc.clock_gettime(libc.CLOCK_MONOTONIC, time)
    return time.seconds * _SECOND + time.nanoseconds


def save_float_mode(mode: FloatMode) -> None:
    libc.fegetenv(mode)


def restore_float_mode(mode: FloatMode) -> None:
    libc.fesetenv(mode)


def use_default_float_mode() -> None:
    libc.fesetenv(libc.FE_DFL_ENV)

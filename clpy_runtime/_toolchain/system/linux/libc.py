# mypy: disable-error-code="empty-body"
"""The parts of glibc that native code uses. They are the same on Linux for x86-64 and AArch64.

An opaque type is given at least as many words as it has on either.
"""

from clpy_runtime._toolchain.native.c import Cell
from clpy_runtime._toolchain.native.language import (
    NULL,
    Array,
    Struct,
    attributes,
    extern,
    i32,
    inline,
)

CLOCK_REALTIME, CLOCK_MONOTONIC = 0, 1
PROT_NONE, PROT_READ, PROT_READ_WRITE = 0, 1, 3
MAP_SHARED, MAP_PRIVATE_ANONYMOUS, MAP_FIXED_NOREPLACE, MAP_FAILED = 1, 0x22, 0x100000, -1
MADV_DONTNEED, MADV_HUGEPAGE, MADV_NOHUGEPAGE = 4, 14, 15
RTLD_DEFAULT, RTLD_LAZY, RTLD_NOW, RTLD_NOLOAD, RTLD_NODELETE = 0, 1, 2, 4, 0x1000
SIGINT, SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGURG = 2, 4, 5, 7, 8, 11, 23
SIG_DFL, SIG_IGN = 0, 1
SIG_BLOCK, SIG_SETMASK = 0, 2
SA_SIGINFO, SA_ONSTACK, SA_NODEFER = 4, 0x08000000, 0x40000000
SA_RESTART, SA_RESETHAND = 0x10000000, 0x80000000
SS_DISABLE = 2
SI_KERNEL = 0x80  # the CPU did not say which address was at fault
FE_DFL_ENV = -1
STDERR = 2
X_OK = 1
O_CLOEXEC, O_PATH, MFD_CLOEXEC, SEEK_END = 0o2000000, 0o10000000, 1, 2


class Timespec(Struct):
    seconds: int
    nanoseconds: int


class Semaphore(Struct):
    opaque: Array[int] = inline(4)


class ThreadAttributes(Struct):
    opaque: Array[int] = inline(8)


class FloatEnvironment(Struct):
    opaque: Array[int] = inline(4)


class JumpBuffer(Struct):
    opaque: Array[int] = inline(40)


class SignalSet(Struct):
    opaque: Array[int] = inline(16)


class SignalAction(Struct):
    handler: int
    mask: SignalSet = inline()
    flags: i32
    restorer: int


class SignalInfo(Struct):
    number: i32
    errno: i32
    code: i32  # positive if the CPU raised it, and not `kill`
    address: int


class SignalStack(Struct):
    base: int
    flags: i32
    size: int


class SymbolInfo(Struct):
    library_path: int
    library_base: int
    name: int
    address: int


# fmt: off
@extern
def snprintf(text: int, room: int, layout: bytes, *arguments: object) -> i32: ...
@extern
def dprintf(descriptor: int, layout: bytes, *arguments: object) -> i32: ...
@extern
def access(path: int, mode: int) -> i32: ...
@extern
def open64(path: object, flags: int, *mode: int) -> i32: ...
@extern
def close(file: int) -> i32: ...
@extern
def lseek(file: int, offset: int, whence: int) -> int: ...
@extern
def pwrite(file: int, data: int, size: int, offset: int) -> int: ...
@extern
def memfd_create(name: bytes, flags: int) -> i32: ...
@extern
def readlink(path: bytes, target: int, size: int) -> int: ...

@extern
def mmap(hint: int, size: int, protection: int, flags: int, file: int, offset: int) -> int: ...
@extern
def mprotect(address: int, size: int, protection: int) -> i32: ...
@extern
def madvise(address: int, size: int, advice: int) -> i32: ...
@extern
def munmap(address: int, size: int) -> i32: ...

@extern
def dlopen(path: int, flags: int) -> int: ...
@extern
def dlsym(library: int, name: object) -> int: ...
@extern
def dlclose(library: int) -> i32: ...
@extern
def dlerror() -> int: ...
@extern
def dladdr(address: object, info: SymbolInfo) -> i32: ...

@extern
def clock_gettime(clock: int, time: Timespec) -> i32: ...
@extern
def sched_yield() -> i32: ...
@extern
def sched_getcpu() -> i32: ...
@extern
def sched_setaffinity(thread: int, size: int, mask: int) -> i32: ...
@extern
def pause() -> i32: ...
@extern
def sem_init(semaphore: Semaphore, shared: int, value: int) -> i32: ...
@extern
def sem_post(semaphore: Semaphore) -> i32: ...
@extern
def sem_wait(semaphore: Semaphore) -> i32: ...
@extern
def sem_timedwait(semaphore: Semaphore, deadline: Timespec) -> i32: ...
@extern
def pthread_attr_init(attributes: ThreadAttributes) -> i32: ...
@extern
def pthread_attr_setstacksize(attributes: ThreadAttributes, size: int) -> i32: ...
@extern
def pthread_getattr_np(thread: int, attributes: ThreadAttributes) -> i32: ...
@extern
def pthread_attr_getstack(attributes: ThreadAttributes, bottom: Cell, size: Cell) -> i32: ...
@extern
def pthread_attr_destroy(attributes: ThreadAttributes) -> i32: ...
@extern
def pthread_create(thread: Cell, attributes: ThreadAttributes, run: object, data: int) -> i32: ...
@extern
def pthread_self() -> int: ...
@extern
def pthread_setname_np(thread: int, name: bytes) -> i32: ...
@extern
def pthread_once(flag: int, function: object) -> i32: ...
@extern
def pthread_key_create(key: int, destructor: object) -> i32: ...
@extern
def pthread_getspecific(key: int) -> int: ...
@extern
def pthread_setspecific(key: int, value: int) -> i32: ...
@extern
def __register_atfork(before: object, in_parent: object, in_child: object, owner: int) -> i32: ...
@extern
def __cxa_atexit(function: object, argument: int, owner: int) -> i32: ...

@extern
def sigaction(signal: int, new: SignalAction, old: SignalAction) -> i32: ...
@extern
def sigaltstack(new: SignalStack, old: SignalStack) -> i32: ...
@extern
def sigfillset(signals: SignalSet) -> i32: ...
@extern
def sigaddset(signals: SignalSet, signal: int) -> i32: ...
@extern
def sigdelset(signals: SignalSet, signal: int) -> i32: ...
@extern
def sigismember(signals: SignalSet, signal: int) -> i32: ...
@extern
def pthread_sigmask(how: int, new: SignalSet, old: SignalSet) -> i32: ...
@extern
def pthread_kill(thread: int, signal: int) -> i32: ...
@extern
def gsignal(signal: int) -> i32: ...  # another name of raise, which is a keyword here
@attributes("returns_twice")
@extern
def _setjmp(buffer: JumpBuffer) -> i32: ...
@extern
def fegetenv(environment: FloatEnvironment) -> i32: ...
@extern
def fesetenv(environment: int) -> i32: ...
# fmt: on


def start_thread(run: int, data: int, stack_size: int, blocked: SignalSet) -> bool:
    before = SignalSet()
    pthread_sigmask(SIG_SETMASK, blocked, before)
    settings = ThreadAttributes()
    pthread_attr_init(settings)
    pthread_attr_setstacksize(settings, stack_size)
    error = pthread_create(Cell(), settings, run, data)
    if error:  # a host with much thread-local storage needs its usual stack size
        error = pthread_create(Cell(), NULL, run, data)
    pthread_sigmask(SIG_SETMASK, before, NULL)
    return not error

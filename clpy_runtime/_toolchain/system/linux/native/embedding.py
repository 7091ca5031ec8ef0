"""What a library needs to run Python inside another program."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import NULL, call
from clpy_runtime._toolchain.system.linux import libc
from clpy_runtime._toolchain.system.linux.native import private_python
from clpy_runtime._toolchain.system.linux.native.private_python import PATH_SIZE, SLASH, Path

HOST = libc.RTLD_DEFAULT  # Stands for the library of the host's own Python.
UTF8_MODE_OFFSET = 28  # In a `PyPreConfig`.
SET_UP = b""  # Python code that a private interpreter needs on this system.

snprintf = libc.snprintf
load_private_python = private_python.load
find_private_python = private_python.find


def can_run(program: int) -> bool:
    return not libc.access(program, libc.X_OK)


def is_python_command() -> bool:
    """Whether the process's program is Python itself, and not one that embeds it."""
    path = Path()
    libc.readlink(b"/proc/self/exe", path, PATH_SIZE - 1)
    name = c.strrchr(path, SLASH)
    return name != NULL and not c.strncmp(name, b"/python", 7)


def never_unload(address: object) -> None:
    info = libc.SymbolInfo()
    libc.dladdr(address, info)
    libc.dlopen(info.library_path, libc.RTLD_NOW | libc.RTLD_NOLOAD | libc.RTLD_NODELETE)


def run_once(flag: int, function: object) -> None:
    """`flag` is the address of a word that starts as 0. Later callers wait for the first."""
    libc.pthread_once(flag, function)


def start_deaf_thread(run: int, stack_size: int) -> bool:
    """No signal is ever delivered to it."""
    blocked = libc.SignalSet()
    libc.sigfillset(blocked)
    return libc.start_thread(run, NULL, stack_size, blocked)


def print_error(layout: bytes, detail: object) -> None:
    """It bypasses the host's `stderr` stream, and its buffer."""
    libc.dprintf(libc.STDERR, layout, detail)


def keeping_interrupt_action(function: int, argument: object) -> None:
    """Call it, and then put back what the host does on Ctrl-C."""
    action = libc.SignalAction()
    libc.sigaction(libc.SIGINT, NULL, action)
    call(function, argument)
    libc.sigaction(libc.SIGINT, action, NULL)


def stack_bottom() -> int:
    """The lowest address of the stack that this thread started on, or 0 if it is unknown."""
    attributes = libc.ThreadAttributes()
    bottom = c.Cell()
    if not libc.pthread_getattr_np(libc.pthread_self(), attributes):
        libc.pthread_attr_getstack(attributes, bottom, c.Cell())
        libc.pthread_attr_destroy(attributes)
    return bottom.value

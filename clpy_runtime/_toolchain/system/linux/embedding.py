# mypy: disable-error-code="empty-body"
"""Native code for a library that runs Python inside another program."""

from clpy_runtime._toolchain.native.language import NULL, call, extern, i32
from clpy_runtime._toolchain.system.linux import libc, private_python
from clpy_runtime._toolchain.system.linux.private_python import PATH_SIZE, SLASH, Path

HOST = libc.RTLD_DEFAULT  # Stands for the library of the host's own Python.

load_private_python = private_python.load
find_private_python = private_python.find


# fmt: off
@extern
def pthread_getattr_np(thread: int, attributes: libc.ThreadAttributes) -> i32: ...
@extern
def pthread_attr_getstack(attributes: libc.ThreadAttributes, bottom: int, size: int) -> i32: ...
@extern
def pthread_attr_destroy(attributes: libc.ThreadAttributes) -> i32: ...
# fmt: on


def symbol(python: int, name: bytes) -> int:
    """Its address in that Python, or NULL."""
    return libc.dlsym(python, name)


def load_error() -> int:
    return libc.dlerror()


def can_run(program: int) -> bool:
    return not libc.access(program, libc.X_OK)


def is_python_command() -> bool:
    """Whether the process's program is Python itself, and not one that embeds it."""
    path = Path()
    private_python.readlink(b"/proc/self/exe", path, PATH_SIZE - 1)
    name = private_python.strrchr(path, SLASH)
    return name != NULL and not private_python.strncmp(name, b"/python", 7)


def library_at(address: object) -> int:
    """Where the library that holds this address is loaded."""
    info = libc.SymbolInfo()
    libc.dladdr(address, info)
    return info.library_base


def never_unload(address: object) -> None:
    info = libc.SymbolInfo()
    libc.dladdr(address, info)
    libc.dlopen(info.library_path, libc.RTLD_NOW | libc.RTLD_NOLOAD | libc.RTLD_NODELETE)


def keeping_interrupt_action(function: int, argument: object) -> None:
    """Call it, and then put back what the host does on Ctrl-C."""
    action = libc.SignalAction()
    libc.sigaction(libc.SIGINT, NULL, action)
    call(function, argument)
    libc.sigaction(libc.SIGINT, action, NULL)


def stack_bottom() -> int:
    """The lowest address of the stack that this thread started on, or 0 if it is unknown."""
    attributes = libc.ThreadAttributes()
    bottom = libc.Cell()
    if not pthread_getattr_np(libc.pthread_self(), attributes):
        pthread_attr_getstack(attributes, bottom, libc.Cell())
        pthread_attr_destroy(attributes)
    return bottom.value

"""What a library needs to run Python inside another program.

Extension modules import Python's DLL by its name, so there can be no hidden copy of it. The private
interpreter is the ordinary DLL, and we load it only if the host has not.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import NULL, Array, Struct, call, inline, sizeof
from clpy_runtime._toolchain.system.windows import kernel32, ucrt
from clpy_runtime._toolchain.system.windows.native import loading, text, threads

HOST = loading.ANY_PYTHON  # Stands for the library of the host's own Python.
UTF8_MODE_OFFSET = 32  # In a `PyPreConfig`.
# Python takes the host for its executable, and so misses its virtual environment. The C library
# goes on translating the ends of lines for the host, so Python must not do that too.
SET_UP = b"""
sys.executable = sys.argv[0]
sys.path[:] = [folder for folder in sys.path if "site-packages" not in folder]
[stream.reconfigure(newline="\\n") for stream in (sys.stdout, sys.stderr) if stream]
"""

snprintf = text.snprintf
find_private_python = loading.find_private_python

_BACKSLASH = ord("\\")
_STREAMS, _STANDARD_ERROR = 3, 2


class _Modes(Struct):
    of_stream: Array[int] = inline(_STREAMS)


class _Path(Struct):
    characters: Array[int] = inline(128)


_hosts_modes = _Modes()


def load_private_python(path: int) -> int:
    """NULL if it can't be loaded, or the host has a Python of that version."""
    name = c.strrchr(path, _BACKSLASH)
    name = name + 1 if name else path
    if kernel32.GetModuleHandleA(name):
        kernel32.SetLastError(kernel32.ERROR_ALREADY_EXISTS)
        return 0
    for stream in range(_STREAMS):  # Python is about to make them binary.
        _hosts_modes.of_stream[stream] = _set_mode(stream, ucrt.O_BINARY)
    library = loading.open_library(path)
    if library:
        kernel32.AddAtomA(name)
    else:
        _restore_modes()
    return library


def _set_mode(stream: int, mode: int) -> int:
    """Returns the mode that it had. A program with no console has no such streams."""
    descriptor = ucrt._fileno(ucrt.__acrt_iob_func(stream))
    is_open = descriptor >= 0 and kernel32.GetStdHandle(kernel32.STD_INPUT_HANDLE - stream) > 0
    return ucrt._setmode(descriptor, mode) if is_open and mode > 0 else 0


def _restore_modes() -> None:
    for stream in range(_STREAMS):
        _set_mode(stream, _hosts_modes.of_stream[stream])


def can_run(program: int) -> bool:
    attributes = kernel32.GetFileAttributesW(text.widen(program, text.WidePath()))
    return attributes != kernel32.INVALID_FILE_ATTRIBUTES


def is_python_command() -> bool:
    """Whether the process's program is Python itself, and not one that embeds it."""
    path = _Path()
    kernel32.GetModuleFileNameA(NULL, path, sizeof(_Path) - 1)
    name = c.strrchr(path, _BACKSLASH)
    return name != NULL and not ucrt._strnicmp(name, b"\\python", 7)


def never_unload(address: object) -> None:
    flags = kernel32.MODULE_FROM_ADDRESS | kernel32.MODULE_PIN
    kernel32.GetModuleHandleExW(flags, address, c.Cell())


def _call_for_once(flag: int, function: int, context: int) -> bool:
    call(function)
    return True


def run_once(flag: int, function: object) -> None:
    """`flag` is the address of a word that starts as 0. Later callers wait for the first."""
    kernel32.InitOnceExecuteOnce(flag, _call_for_once, function, NULL)


def start_deaf_thread(run: int, stack_size: int) -> bool:
    """Windows gives Ctrl-C a thread of its own, so every other is deaf to it."""
    return threads.start(run, NULL, stack_size)


def print_error(layout: bytes, detail: object) -> None:
    """It bypasses the host's `stderr` stream, and its buffer."""
    text.dprintf(_STANDARD_ERROR, layout, detail)


def keeping_interrupt_action(function: int, argument: object) -> None:
    """Call it, and then put back what the host does on Ctrl-C, and its streams' modes."""
    action = ucrt.signal(ucrt.SIGINT, ucrt.SIG_DFL)
    ucrt.signal(ucrt.SIGINT, action)
    call(function, argument)
    ucrt.signal(ucrt.SIGINT, action)
    _restore_modes()


def stack_bottom() -> int:
    """The lowest address of this thread's stack."""
    bottom = c.Cell()
    kernel32.GetCurrentThreadStackLimits(bottom, c.Cell())
    return bottom.value

"""Call Windows from ordinary Python."""

import ctypes

THIS_PROCESS = -1

_COMMIT_AND_RESERVE = 0x3000
_READ_WRITE, _EXECUTE_READ = 0x04, 0x20
# This copy's settings are our own, unlike those of `ctypes.windll`.
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


def call(name: str, *arguments: object, result: type = ctypes.c_int) -> int:
    """Call a function of kernel32 that returns 0 if it fails. Raises OSError then."""
    function = _kernel32[name]
    function.restype = result
    words = [ctypes.c_int64(each) if isinstance(each, int) else each for each in arguments]
    if not (answer := function(*words)):
        raise ctypes.WinError(ctypes.get_last_error())
    return int(answer)


def allocate(size: int) -> int:
    return call("VirtualAlloc", 0, size, _COMMIT_AND_RESERVE, _READ_WRITE, result=ctypes.c_void_p)


def fill_with_code(start: int, code: bytes) -> None:
    """The pages can't be written afterwards."""
    ctypes.memmove(start, code, len(code))
    call("VirtualProtect", start, len(code), _EXECUTE_READ, ctypes.byref(ctypes.c_ulong()))
    call("FlushInstructionCache", THIS_PROCESS, start, len(code))

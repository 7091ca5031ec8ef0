"""Hardware watchpoints, which Linux offers as counters of `perf_event_open`."""

import ctypes
import os
import struct

from clpy_runtime._toolchain.system.linux import machine

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_ATTRIBUTES = struct.Struct("=II32xQ4xIQQ")  # type, size, flags, kind of access, address, length
_BREAKPOINT, _ONLY_USER_CODE, _READ_OR_WRITE, _CLOSE_ON_EXEC = 5, 0x60, 3, 8
_THIS_THREAD, _ANY_CORE, _NO_GROUP = 0, -1, -1
_LARGEST_READ = 1 << 30

_syscall = ctypes.CDLL(None).syscall


class Watchpoint:
    """Counts the calling thread's reads and writes of one byte, until it is closed.

    A thread can have about four. Raises OSError if there is none to be had.
    """

    def __init__(self, address: int) -> None:
        attributes = _ATTRIBUTES.pack(
            _BREAKPOINT, _ATTRIBUTES.size, _ONLY_USER_CODE, _READ_OR_WRITE, address, 1
        )
        number = _PERF_EVENT_OPEN[machine.architecture()]
        descriptor = _syscall(
            number, attributes, _THIS_THREAD, _ANY_CORE, _NO_GROUP, _CLOSE_ON_EXEC
        )
        if descriptor < 0:
            raise OSError("the system gives no watchpoint")
        self._counter = open(descriptor, "rb", buffering=0)  # noqa: SIM115

    def count(self) -> int:
        return int.from_bytes(self._counter.read(8), "little")

    def close(self) -> None:
        self._counter.close()


def read_memory(address: int, size: int) -> bytes:
    """It is cut short where the memory is not mapped. No watchpoint notices it."""
    pieces = []
    try:
        with open("/proc/thread-self/mem", "rb", buffering=0) as memory:
            while size and (piece := os.pread(memory.fileno(), min(size, _LARGEST_READ), address)):
                pieces.append(piece)
                address, size = address + len(piece), size - len(piece)
    except (OSError, OverflowError):
        pass
    return b"".join(pieces)

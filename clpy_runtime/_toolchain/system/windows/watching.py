"""Reading memory that may not be there. Windows offers no watchpoints that merely count."""

import contextlib
import ctypes

from clpy_runtime._toolchain.system.windows import machine, winapi


class Watchpoint:
    """Raises OSError, as it does on any system that has none to give."""

    def __init__(self, address: int) -> None:
        raise OSError("the system gives no watchpoint")

    def count(self) -> int:
        return 0

    def close(self) -> None:
        pass


def read_memory(address: int, size: int) -> bytes:
    """It is cut short where the memory is not mapped."""
    data = ctypes.create_string_buffer(size)
    done, step = 0, size
    while done < size:
        with contextlib.suppress(OSError):
            target = ctypes.byref(data, done)
            winapi.call("ReadProcessMemory", winapi.THIS_PROCESS, address + done, target, step, 0)
            done += step
            step = min(step, size - done)
            continue
        to_next_page = -(address + done) % machine.PAGE_SIZE or machine.PAGE_SIZE
        if step <= to_next_page:
            break
        step = max(step // 2, to_next_page)  # A read fails as a whole.
    return data.raw[:done]

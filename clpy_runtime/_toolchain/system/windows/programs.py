"""Wait for another program as a shell would."""

import signal
import subprocess

from clpy_runtime._toolchain.system.windows.process import CRASHES

_FROM_THE_CONSOLE = (signal.SIGINT, signal.SIGBREAK)
_FIRST_ERROR, _STOPPED_BY_CTRL_C = 0xC0000000, 0xC000013A


def wait(process: "subprocess.Popen[bytes]") -> None:
    """The console sends Ctrl-C to that program too, so this one ignores it meanwhile."""
    before = {number: signal.signal(number, lambda *_: None) for number in _FROM_THE_CONSOLE}
    try:
        process.wait()
    finally:
        for number, action in before.items():
            signal.signal(number, action)


def exit_status(return_code: int) -> int:
    """`sys.exit` wants it signed."""
    return return_code - (1 << 32) if return_code >> 31 else return_code


def cause_of_death(return_code: int) -> str | None:
    """None if the program exited, or ended in a way that a shell would not remark on."""
    if return_code >> 28 != _FIRST_ERROR >> 28 or return_code == _STOPPED_BY_CTRL_C:
        return None
    return f"{CRASHES.get(return_code, 'crashed').format(where='')} ({return_code:#x})"

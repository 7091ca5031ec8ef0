"""Wait for another program as a shell would."""

import os
import signal
import subprocess

_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_FROM_THE_TERMINAL = (signal.SIGINT, signal.SIGQUIT)


def wait(process: "subprocess.Popen[bytes]") -> None:
    """Meanwhile, a request to stop this process goes to that one."""

    def forward(number: int, frame: object) -> None:
        if number in _FORWARDED or not _is_in_foreground():
            process.send_signal(number)

    before = {number: signal.signal(number, forward) for number in _FORWARDED + _FROM_THE_TERMINAL}
    try:
        process.wait()
    finally:
        for number, action in before.items():
            signal.signal(number, action)


def exit_status(return_code: int) -> int:
    return return_code if return_code >= 0 else 128 - return_code


def cause_of_death(return_code: int) -> str | None:
    """None if the program exited, or ended in a way that a shell would not remark on."""
    is_remarkable = return_code < 0 and -return_code not in (signal.SIGINT, signal.SIGPIPE)
    return signal.strsignal(-return_code) if is_remarkable else None


def _is_in_foreground() -> bool:
    """If so, the terminal has already sent Ctrl-C to the program."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False

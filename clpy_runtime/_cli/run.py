"""Run a program on this platform alone, with nothing registered."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from clpy_runtime.icd import registration

_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_FROM_THE_TERMINAL = (signal.SIGINT, signal.SIGQUIT)


def configure(parser: argparse.ArgumentParser) -> None:
    add_command_argument(parser)


def main(arguments: argparse.Namespace) -> int:
    return run_command(arguments.command)


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND ...")


def run_command(command: Sequence[str], variables: Mapping[str, str] | None = None) -> int:
    """Run it, with `variables` added to its environment, and return its status as a shell would."""
    command = command[1:] if command and command[0] == "--" else command
    if not command:
        print("clpy: name a command, as in `clpy run -- clinfo`", file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory(prefix="clpy-") as folder:
        environment = {**os.environ, **(variables or {})}
        registration.select_alone(Path(folder), environment)
        try:
            process = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            print(f"clpy: can't run {command[0]}: {error.strerror}", file=sys.stderr)
            return 127 if isinstance(error, FileNotFoundError) else 126
        status = _wait(process)
    if status < 0 and -status not in (signal.SIGINT, signal.SIGPIPE):
        print(f"clpy: {command[0]}: {signal.strsignal(-status)}", file=sys.stderr)
    return status if status >= 0 else 128 - status


def _wait(process: "subprocess.Popen[bytes]") -> int:
    def forward(number: int, frame: object) -> None:
        if number in _FORWARDED or not _is_in_foreground():
            process.send_signal(number)

    before = {number: signal.signal(number, forward) for number in _FORWARDED + _FROM_THE_TERMINAL}
    try:
        return process.wait()
    finally:
        for number, action in before.items():
            signal.signal(number, action)


def _is_in_foreground() -> bool:
    """If so, the terminal has already sent Ctrl-C to the program."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False

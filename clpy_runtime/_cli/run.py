"""Run a program on this platform alone, with nothing registered."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clpy_runtime._cli.install import warn_if_unseen
from clpy_runtime._toolchain.system import programs
from clpy_runtime.icd import registration


def configure(parser: argparse.ArgumentParser) -> None:
    add_command_argument(parser)


def main(arguments: argparse.Namespace) -> int:
    return run_command(arguments.command)


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND ...")


@contextlib.contextmanager
def empty_journal() -> Iterator[Path]:
    """A temporary file for the command's processes to add to. This process doesn't hold it open."""
    with tempfile.TemporaryDirectory(prefix="clpy-", ignore_cleanup_errors=True) as folder:
        journal = Path(folder, "journal")
        journal.touch()
        yield journal


def run_command(command: Sequence[str], variables: Mapping[str, str] | None = None) -> int:
    """Run it, with `variables` added to its environment, and return its status as a shell would."""
    command = command[1:] if command and command[0] == "--" else command
    if not command:
        print("clpy: name a command, as in `clpy run -- clinfo`", file=sys.stderr)
        return 2
    warn_if_unseen()
    with tempfile.TemporaryDirectory(prefix="clpy-", ignore_cleanup_errors=True) as folder:
        environment = {**os.environ, **(variables or {})}
        registration.select_alone(Path(folder), environment)
        try:
            process = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            print(f"clpy: can't run {command[0]}: {error.strerror}", file=sys.stderr)
            return 127 if isinstance(error, FileNotFoundError) else 126
        programs.wait(process)
    if death := programs.cause_of_death(process.returncode):
        print(f"clpy: {command[0]}: {death}", file=sys.stderr)
    return programs.exit_status(process.returncode)

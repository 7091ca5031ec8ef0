"""Run a program on this platform alone, with nothing registered."""

import argparse
import contextlib
import os
import shlex
import shutil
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


def _advice(command: Sequence[str]) -> str:
    """What to type, if a file was named that is not a program."""
    path = Path(command[0])
    if not os.path.isfile(path):
        return ""
    if path.suffix == ".py":
        return f"it is a Python script, so write `python {shlex.join(command)}` in its place"
    if path.suffix in (".cl", ".spv"):
        example = f"clpy launch {shlex.quote(command[0])} --global 64 --arg a=arange:64 --check"
        return f"it holds kernels, and no host program. To run one alone, try `{example}`"
    if path.suffix in (".c", ".cc", ".cpp"):
        return "compile it first, with -lOpenCL, and name the program that comes out"
    if path.name == command[0] and not shutil.which(command[0]):
        return f"it is in this folder, so write `./{command[0]}`"
    return ""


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
            print(
                f"clpy: can't run {command[0]}: {_advice(command) or error.strerror}",
                file=sys.stderr,
            )
            return 127 if isinstance(error, FileNotFoundError) else 126
        programs.wait(process)
    if death := programs.cause_of_death(process.returncode):
        print(f"clpy: {command[0]}: {death}", file=sys.stderr)
    return programs.exit_status(process.returncode)

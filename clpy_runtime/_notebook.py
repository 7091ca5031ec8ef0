"""Private. The IPython extension: `%load_ext clpy_runtime` gives `%%kernel` and `%clpy`."""

import argparse
import codecs
import os
import shlex
import sys
import tempfile
import threading
from collections import deque
from typing import Any, NoReturn

from IPython.core.error import UsageError

from clpy_runtime.api import CLError
from clpy_runtime.core import log
from clpy_runtime.core.commands import Command
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.observers import OBSERVERS, Call, Observer
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.debug.checking.checker import Checker, finish_queues
from clpy_runtime.debug.checking.reporter import Reporter, load_suppressions, parse_checks
from clpy_runtime.debug.checking.reports import Report
from clpy_runtime.debug.recording import Recorder
from clpy_runtime.lab import Run
from clpy_runtime.lab._flags import add_flags, launch_by_flags

_STANDARD_OUTPUT = 1


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage()}")


class _HeldReporter(Reporter):
    """Reports arise on a thread of the runtime's, and Jupyter can't tell which cell that is for."""

    def __init__(self, checks: frozenset[str], held: deque[str]) -> None:
        super().__init__(checks, load_suppressions(None, defaults=True))
        self._held = held

    def show(self, report: Report) -> None:
        self._held.append(report.text())


class _Printed:
    """Takes what kernels print to the process's standard output, which belongs to no cell."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._taken = 0
        self._original = os.dup(_STANDARD_OUTPUT)
        os.dup2(self._file.fileno(), _STANDARD_OUTPUT)

    def take(self) -> str:
        self._file.seek(self._taken)
        data = self._file.read()
        self._taken += len(data)
        return self._decoder.decode(data)

    def close(self) -> str:
        os.dup2(self._original, _STANDARD_OUTPUT)
        os.close(self._original)
        with self._file:
            return self.take()


class Extension(Observer):
    """It brings what a cell's kernels have to say into that cell."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._thread = threading.current_thread()
        self._checker: Checker | None = None
        self._held: deque[str] = deque()
        self._printed: _Printed | None = None
        self._has_launched = False

    def load(self) -> None:
        self._shell.register_magic_function(self.kernel, "cell")
        self._shell.register_magic_function(self.clpy, "line")
        self._shell.events.register("post_run_cell", self._end_cell)
        self.start()

    def unload(self) -> None:
        self.clpy("check off")
        self._shell.events.unregister("post_run_cell", self._end_cell)
        self._end_cell(None)
        self.stop()

    def kernel(self, line: str, cell: str) -> Run | None:
        """Run this cell's kernel, check it, and draw it.

        %%kernel --global 8 --local 4 --arg a=arange:8 --as run

        It takes the flags of `clpy launch`. A parameter that has no --arg gets the variable of its
        name. --as keeps the result, a clpy_runtime.lab.Run, in a variable.
        """
        parser = _Parser("%%kernel", add_help=False)
        add_flags(parser)
        parser.add_argument("--as", dest="variable", metavar="NAME")
        variables = self._shell.user_ns
        try:
            flags = parser.parse_args(shlex.split(line))
            try:
                # The empty line stands for the magic's own, so that line numbers are the cell's.
                run = launch_by_flags("\n" + cell, flags, Recorder(True, flags.warp), variables)
            finally:  # After a failure, an old result must not pass for this cell's.
                variables.pop(flags.variable, None)
        except (CLError, OSError, TypeError, ValueError) as error:
            raise UsageError(str(error)) from None
        if flags.variable:
            variables[flags.variable] = run
        return run

    def clpy(self, line: str) -> None:
        """Check all later launches: `%clpy check`, `%clpy check races` or `%clpy check off`."""
        command, _, names = line.strip().partition(" ")
        try:
            if command != "check":
                raise ValueError("write `%clpy check`, `%clpy check LIST` or `%clpy check off`")
            checks = parse_checks(names or "all") - {"leaks"}  # Variables outlive their cells.
        except ValueError as error:
            raise UsageError(str(error)) from None
        if self._checker:
            self._checker.settle()
            self._checker.stop()
        self._checker = Checker(_HeldReporter(checks, self._held)) if checks else None
        if self._checker:
            self._checker.start()

    def replace(self, queue: CommandQueue, command: Command) -> Command:
        is_launch = isinstance(getattr(command, "original", command), Launch)
        if is_launch and threading.current_thread() is self._thread:
            self._has_launched = True
            if not self._printed and hasattr(self._shell, "kernel"):  # A terminal needs no help.
                self._printed = _Printed()
        return command

    def returned(self, call: Call) -> None:
        if threading.current_thread() is self._thread:
            self._pass_on(self._printed.take() if self._printed else "")

    def _end_cell(self, result: object) -> None:
        """What has been said once is said again, if the cell is run again."""
        try:
            # An interrupted cell may have left a kernel that never ends.
            if not isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
                self._settle()
        finally:
            printed, self._printed, self._has_launched = self._printed, None, False
            self._pass_on(printed.close() if printed else "")
        log.forget()

    def _settle(self) -> None:
        if self._has_launched:
            finish_queues()
        for checker in [each for each in OBSERVERS if isinstance(each, Checker)]:
            if self._has_launched or checker.reporter.tally.reports:
                checker.settle()

    def _pass_on(self, printed: str) -> None:
        if printed:
            print(printed, end="")
        while self._held:
            print(self._held.popleft(), end="\n\n", file=sys.stderr)


def unload() -> None:
    for extension in [each for each in OBSERVERS if isinstance(each, Extension)]:
        extension.unload()

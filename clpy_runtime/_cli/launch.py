"""Run one kernel with no host code, and print its buffers.

For example: clpy launch add.cl --global 64 --local 16 --arg a=arange:64 --arg b=data.npy

The exit status is 1 if the build or the launch fails, or --check finds an error.
"""

import argparse
import sys
from pathlib import Path

from clpy_runtime.api import CLError
from clpy_runtime.debug.checking.reporter import Tally
from clpy_runtime.debug.profiling import listing
from clpy_runtime.debug.recording import Recorder
from clpy_runtime.lab._flags import add_flags, launch_by_flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="OpenCL C, or SPIR-V named *.spv")
    add_flags(parser)
    parser.add_argument("--check", action="store_true", help="look for bugs, as `clpy check` does")
    parser.add_argument("--profile", action="store_true", help="count, as `clpy profile` does")
    parser.add_argument("--html", type=Path, metavar="FILE", help="draw the launch on a web page")


def main(arguments: argparse.Namespace) -> int:
    draws = bool(arguments.html)  # A picture needs both, to show the races.
    recorder = Recorder(arguments.check or draws, arguments.warp * (arguments.profile or draws))
    try:
        run = launch_by_flags(arguments.file, arguments, recorder, {})
    except (CLError, MemoryError) as error:
        print(f"clpy: {error}".rstrip(), file=sys.stderr)
        return 1
    except (TypeError, ValueError) as error:
        print(f"clpy: {error}", file=sys.stderr)
        return 2
    if arguments.html:
        arguments.html.write_text(run.html(), encoding="utf-8", errors="replace")
    if messages := run._messages():
        print(messages, end="\n\n", file=sys.stderr)
    print(run._buffers(whole=not sys.stdout.isatty()), flush=True)
    if arguments.profile and recorder.profile:
        print("", listing.as_text(recorder.profile), sep="\n", file=sys.stderr)
    tally = Tally(recorder.reports)
    if arguments.check:
        print(tally.summary(), file=sys.stderr)
    return int(bool(tally.errors))

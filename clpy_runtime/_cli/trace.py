"""Run a program, and print each OpenCL call that it makes."""

import argparse
import json
from pathlib import Path

from clpy_runtime._cli.run import add_command_argument, empty_journal, run_command
from clpy_runtime.debug.timeline import JOURNAL_VARIABLE, timeline


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="write the calls here, not to standard error"
    )
    parser.add_argument(
        "--timeline",
        type=Path,
        metavar="FILE",
        help="also write a timeline in the Chrome trace format, which Perfetto opens",
    )
    add_command_argument(parser)


def main(arguments: argparse.Namespace) -> int:
    for path in filter(None, (arguments.output, arguments.timeline)):
        path.write_bytes(b"")  # better to fail now than after a long run
    variables = {"CLPY_TRACE": str(arguments.output.absolute()) if arguments.output else "1"}
    if not arguments.timeline:
        return run_command(arguments.command, variables)
    with empty_journal() as journal:
        status = run_command(arguments.command, variables | {JOURNAL_VARIABLE: str(journal)})
        arguments.timeline.write_text(json.dumps(timeline(journal.read_bytes())), encoding="utf-8")
    return status

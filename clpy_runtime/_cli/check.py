"""Run a program, and report the bugs in its kernels and in its use of the API.

The exit status is the program's own if that failed, and otherwise 1 if there was an error.
Warnings don't count.
"""

import argparse
import json
import sys
from pathlib import Path

from clpy_runtime._cli.run import add_command_argument, empty_journal, run_command
from clpy_runtime.debug.checking import reporter
from clpy_runtime.debug.checking.reports import CHECKS, EXTRA_CHECKS
from clpy_runtime.debug.checking.watchdog import parse_timeout


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--checks",
        default="all",
        metavar="LIST",
        help=f"some of {','.join(CHECKS)}, or all of these (the default); "
        f"and {','.join(EXTRA_CHECKS)}",
    )
    parser.add_argument(
        "--timeout", metavar="SECONDS", help="stop a kernel that runs longer, and report its loop"
    )
    parser.add_argument(
        "--json",
        nargs="?",
        const="-",
        metavar="FILE",
        help="also write the reports as JSON, to FILE or else to standard output",
    )
    parser.add_argument(
        "--suppressions", metavar="FILE", help="ignore what a line KIND:PATTERN of FILE matches"
    )
    parser.add_argument(
        "--no-default-suppressions",
        action="store_true",
        help="also report the known faults of libraries such as PyOpenCL",
    )
    add_command_argument(parser)


def main(arguments: argparse.Namespace) -> int:
    variables = {"CLPY_CHECK": arguments.checks}
    if arguments.no_default_suppressions:
        variables["CLPY_DEFAULT_SUPPRESSIONS"] = "off"
    try:
        if not reporter.parse_checks(arguments.checks):
            raise ValueError("--checks names no check")
        if arguments.timeout is not None:
            variables["CLPY_TIMEOUT"] = str(parse_timeout(arguments.timeout))
        if arguments.suppressions:
            reporter.load_suppressions(arguments.suppressions, defaults=False)
            variables["CLPY_SUPPRESSIONS"] = str(Path(arguments.suppressions).absolute())
    except ValueError as error:
        print(f"clpy: {error}", file=sys.stderr)
        return 2
    if arguments.json not in (None, "-"):
        Path(arguments.json).touch()  # better to fail now than after a long run
    with empty_journal() as journal:
        status = run_command(
            arguments.command, variables | {reporter.JOURNAL_VARIABLE: str(journal)}
        )
        tally = reporter.read_journal(journal)
    if tally.reports or not status:
        print(tally.summary(), file=sys.stderr)
    if arguments.json:
        _write_json(tally, arguments.json)
    return status or int(bool(tally.errors))


def _write_json(tally: reporter.Tally, path: str) -> None:
    document = {
        "errors": len(tally.errors),
        "warnings": len(tally.reports) - len(tally.errors),
        "reports": [report.as_json() for report in tally.reports.values()],
    }
    text = json.dumps(document, indent=2) + "\n"
    if path == "-":
        sys.stdout.write(text)
    else:
        Path(path).write_text(text, encoding="utf-8")

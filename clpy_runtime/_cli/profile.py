"""Run a program, and show what each line of its kernels would cost on a GPU.

It counts executions, sectors of global memory, bank conflicts in local memory, and divergent
branches. The counts are exact, and are no prediction of time. The exit status is the program's own.
"""

import argparse
import json
import sys
from pathlib import Path

from clpy_runtime._cli.run import add_command_argument, empty_journal, run_command
from clpy_runtime.debug.profiling import listing, profiler
from clpy_runtime.debug.profiling.counter import WARP_SIZES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--warp",
        type=int,
        choices=WARP_SIZES,
        default=32,
        help="work-items in a warp (default: 32)",
    )
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a web page")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the counts as JSON")
    add_command_argument(parser)


def main(arguments: argparse.Namespace) -> int:
    for path in filter(None, (arguments.html, arguments.json)):
        path.touch()  # It is better to fail now than after a long run.
    with empty_journal() as journal:
        variables = {profiler.VARIABLE: f"{arguments.warp}:{journal}"}
        status = run_command(arguments.command, variables)
        profiles = profiler.read_journal(journal, arguments.warp)
    if profiles or not status:
        text = "\n\n".join(map(listing.as_text, profiles))
        print(text or "clpy profile: the program launched no kernel", file=sys.stderr)
    if arguments.html:
        arguments.html.write_text(listing.as_page(profiles), encoding="utf-8", errors="replace")
    if arguments.json:
        document = {"kernels": [profile.as_json() for profile in profiles]}
        arguments.json.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    return status

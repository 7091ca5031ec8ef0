"""Time real OpenCL programs on several runtimes, side by side.

    python -m benchmarks.real ours=VENDORS_DIR pocl=VENDORS_DIR intel=VENDORS_DIR

Each ratio is the faster peer's time over the first runtime's: above 1 it is ahead.
docs/performance.md says what is timed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import processes
from benchmarks.real import report
from benchmarks.real.measuring import Lab
from benchmarks.real.rows import ROWS, Library


def parse_options():
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    add, prefixes = parser.add_argument, lambda text: tuple(text.split(","))
    add("runtimes", nargs="+", metavar="LABEL=VENDORS_DIR")
    add("--only", type=prefixes, default=("",), help="how rows begin, such as poly,opencv/canny")
    add("--suites", type=Path, help="a folder with built polybenchGpu, gpu-rodinia and miniBUDE")
    add("--json", type=Path, help="write every figure here, after each row")
    add("--resume", action="store_true", help="keep the rows that the JSON file has")
    add("--redo", type=prefixes, default=(), help="with --resume, measure these rows again")
    add("--minutes", type=float, default=float("inf"), help="begin no row after so long")
    add("--timeout", type=float, default=300, help="the seconds that one process may take")
    options = parser.parse_args()
    if options.resume and not options.json:
        parser.error("--resume needs --json")
    if not any(name.startswith(options.only) for each in ROWS for name in each.names):
        parser.error("--only matches no row")
    return options


def main():
    options = parse_options()
    runtimes = dict(runtime.split("=", 1) for runtime in options.runtimes)
    deadline = time.monotonic() + 60 * options.minutes
    kept = json.loads(options.json.read_text()) if options.resume and options.json.exists() else {}
    table = {name: row for name, row in kept.items() if not name.startswith(options.redo)}
    if any(list(row) != list(runtimes) for row in table.values()):
        raise SystemExit(f"{options.json} has the figures of other runtimes")
    processes.announce_settings()
    report.print_heading(runtimes)
    report.print_rows(table)

    late, absent = [], []
    with tempfile.TemporaryDirectory() as scratch:
        layer, source = Path(scratch, "timer_layer.so"), Path(__file__).with_name("timer_layer.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", layer], check=True)
        lab = Lab(runtimes, layer, options.suites and options.suites.resolve(), options.timeout)
        for each in ROWS:
            names = [name for name in each.names if name.startswith(options.only)]
            if not (names := [name for name in names if name not in table]):
                continue
            if not each.is_present(lab.suites):
                absent += names
            elif time.monotonic() > deadline:
                late += names
            else:
                is_library = isinstance(each, Library)
                rows = lab.measure_library(each, names) if is_library else lab.measure_program(each)
                report.print_rows(rows)
                table |= rows
                if options.json:
                    options.json.write_text(json.dumps(table, indent=1))

    for reason, names in {"Not installed or not built": absent, "Left for --resume": late}.items():
        if names:
            print(f"{reason}: {', '.join(names)}")
    report.print_summary(table)
    return 1 if report.failures(table) else 0


if __name__ == "__main__":
    sys.exit(main())

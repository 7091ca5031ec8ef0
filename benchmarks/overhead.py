#!/usr/bin/env python3
"""Run overhead.c, replay.c and small_launch.py on each runtime in turn, and print the best figures.

    overhead.py ours=VENDORS_DIR pocl=VENDORS_DIR intel=VENDORS_DIR

The first run of each has an empty cache, and gives only the cold start. Memory includes the
compiler's helper processes.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import processes


def compiled(name, folder):
    program, source = f"{folder}/{name}", Path(__file__).with_name(f"{name}.c")
    subprocess.run(["cc", "-O2", source, "-o", program, "-lOpenCL"], check=True)
    return program


def run_once(command, environment):
    outcome = processes.run(command, environment)
    if outcome.status:
        raise SystemExit(f"{command[-1]} failed with status {outcome.status}:\n{outcome.output}")
    lines = re.findall(r"(?m)^(\w+) ([\d.]+)$", outcome.output)
    return {name: float(value) for name, value in lines}, outcome.peak_megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtimes", nargs="+", metavar="LABEL=VENDORS_DIR")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    runtimes = dict(runtime.split("=", 1) for runtime in options.runtimes)

    processes.announce_settings()
    from_python = [sys.executable, Path(__file__).with_name("small_launch.py")]
    table = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        program, replay = (compiled(name, scratch) for name in ("overhead", "replay"))
        for round in range(options.rounds + 1):
            for label, vendors in runtimes.items():
                environment = processes.environment(label, vendors, f"{scratch}/{label}")
                figures, peak = run_once([program], environment)
                if round == 0:
                    first_result = figures["first_result_ms"]
                    figures = {"cold_first_result_ms": first_result, "cold_peak_memory_mb": peak}
                else:
                    figures |= {"peak_memory_mb": peak} | run_once(from_python, environment)[0]
                    figures |= run_once([replay], environment)[0]
                for name, value in figures.items():
                    table[name][label].append(value)
    print(f"{'':22}" + "".join(f"{label:>10}" for label in runtimes))
    for name, row in table.items():
        print(f"{name:22}" + "".join(f"{min(values):10.2f}" for values in row.values()))


if __name__ == "__main__":
    main()

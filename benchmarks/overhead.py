#!/usr/bin/env python3
"""Run overhead.c on several runtimes in turn, and print the best of each figure.

    overhead.py ours=VENDORS_DIR pocl=VENDORS_DIR intel=VENDORS_DIR

The first run of each has an empty cache, and gives only the cold start.
"""

import argparse
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path


def environment(label, vendors, cache):
    (icd,) = Path(vendors).resolve().glob("*.icd")
    chosen = {"OCL_ICD_VENDORS": str(icd), "POCL_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}
    if label == "intel":  # it needs its own newer libstdc++
        chosen["LD_PRELOAD"] = str(icd.parents[2] / "intel/lib/libstdc++.so.6")
    return os.environ | chosen


def run_once(program, env):
    with subprocess.Popen([program], env=env, stdout=subprocess.PIPE, text=True) as process:
        figures = {name: float(value) for name, value in map(str.split, process.stdout)}
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"overhead.c failed with status {process.returncode}")
    return figures | {"peak_memory_mb": usage.ru_maxrss / 1024}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtimes", nargs="+", metavar="LABEL=VENDORS_DIR")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    runtimes = dict(runtime.split("=", 1) for runtime in options.runtimes)

    table = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        program, source = f"{scratch}/overhead", Path(__file__).with_name("overhead.c")
        subprocess.run(["cc", "-O2", source, "-o", program, "-lOpenCL"], check=True)
        for round in range(options.rounds + 1):
            for label, vendors in runtimes.items():
                figures = run_once(program, environment(label, vendors, scratch))
                if round == 0:
                    figures = {"cold_first_result_ms": figures["first_result_ms"]}
                for name, value in figures.items():
                    table[name][label].append(value)
    print(f"{'':22}" + "".join(f"{label:>10}" for label in runtimes))
    for name, row in table.items():
        print(f"{name:22}" + "".join(f"{min(values):10.2f}" for values in row.values()))


if __name__ == "__main__":
    main()

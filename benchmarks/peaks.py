#!/usr/bin/env python3
"""The share of this machine's bandwidth or arithmetic peak that each of the 20 kernels reaches.

    peaks.py workloads.json

The JSON is from compare.py, whose first runtime counts. peaks.c measures the machine. A kernel's
bandwidth is measured on as many bytes as it reads and writes, since those may fit in a cache.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import workloads

# These do little but read each input once and write their output.
STREAMING = "saxpy grid_stride reduce_tree scan stencil transpose spmv tone_rgba"

# The float operations of one work-item, from the kernel's arguments. The kernels that are in
# neither table are bound by branches, atomics, math functions or integer work.
OPERATIONS = {
    "gemm_naive": lambda c, a, b, n: 2 * n,
    "gemm_tiled": lambda c, a, b, n: 2 * n,
    "nbody": lambda acc, p, n: 20 * n,
    "convolve": lambda out, image, taps, n, r: 2 * taps.size,
    "kmeans": lambda label, points, centres, k, dims: 3 * centres.size,
    "hand_vectorised": lambda out, x, steps: 3 * 16 * steps,
}
FAR_BEYOND_CACHES = 1 << 29


def table(rows, measure):
    peak, size = measure(), FAR_BEYOND_CACHES
    reading, copying = size / measure(size, 0), size / measure(size // 2, size // 2)
    yield f"Peak: {peak / 1e9:.0f} GFLOPS in float."
    yield f"Memory: {reading / 1e9:.0f} GB/s to read, {copying / 1e9:.0f} GB/s to copy.\n"
    yield "| Kernel | Bound by | Reached | Of | Share |\n|---|---|--:|--:|--:|"
    for name, row in rows.items():
        seconds = next(iter(row.values())).get("run")
        if not seconds or name not in [*STREAMING.split(), *OPERATIONS]:
            continue
        job = getattr(workloads, name)(np.random.default_rng(1))
        if name in OPERATIONS:
            work = float(OPERATIONS[name](*job.args)) * np.prod(job.global_size)
            bound, unit, best = "arithmetic", "GFLOPS", peak
        else:
            written, *read = (each.nbytes for each in job.args if isinstance(each, np.ndarray))
            work = written + sum(read)
            bound, unit, best = "memory", "GB/s", work / measure(sum(read), written)
        rates = f"{work / seconds / 1e9:.0f} {unit} | {best / 1e9:.0f}"
        yield f"| {name} | {bound} | {rates} | {work / seconds / best:.0%} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    rows = json.loads(parser.parse_args().json.read_text())
    with tempfile.TemporaryDirectory() as scratch:
        program, source = f"{scratch}/peaks", Path(__file__).with_name("peaks.c")
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-fopenmp"]
        subprocess.run(["cc", *flags, source, "-o", program], check=True)

        def measure(*sizes):
            return float(subprocess.check_output([program, *map(str, sizes)]))

        print(*table(rows, measure), sep="\n")


if __name__ == "__main__":
    main()

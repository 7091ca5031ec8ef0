"""Time each workload from source, and from the SPIR-V that clang makes of it at -O0 and -O2.

    clpy run -- python -m benchmarks.spirv [--cpu-time] [NAME...]

The three take turns, and the best time counts. Every result is checked against NumPy.
"""

import argparse
import os
import statistics
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

from benchmarks.compare import load_workloads
from tools.spirv import RefusedError, compile_c

LEVELS = ("-O0", "-O2")
ROUNDS = 15


def measure(queue: cl.CommandQueue, job, clock) -> dict[str, float]:
    """Seconds per launch of each form. A level is missing where the translator refuses it."""
    forms = {"source": job.source}
    for level in LEVELS:
        try:
            forms[level] = compile_c(job.source, level)
        except RefusedError:
            if level == "-O0":
                raise
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    args = [
        cl.Buffer(queue.context, flags, hostbuf=arg) if isinstance(arg, np.ndarray) else arg
        for arg in job.args
    ]
    kernels = {name: cl.Program(queue.context, form).build().run for name, form in forms.items()}
    best = dict.fromkeys(forms, float("inf"))
    output = np.empty_like(job.args[0])
    for round in range(ROUNDS):
        for name, kernel in kernels.items():
            cl.enqueue_copy(queue, args[0], job.args[0])
            kernel.set_args(*args)
            start = clock()
            cl.enqueue_nd_range_kernel(queue, kernel, job.global_size, job.local_size).wait()
            best[name] = min(best[name], clock() - start)
            if round in (0, ROUNDS - 1):  # later launches may run other code than the first did
                cl.enqueue_copy(queue, output, args[0])
                job.check(output)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads (default: all)")
    parser.add_argument(
        "--cpu-time", action="store_true", help="count CPU time on one core: for a busy machine"
    )
    options = parser.parse_args()
    os.environ["CLPY_TIER"] = "best"
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.cpu_time:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    workloads = load_workloads(Path(__file__).with_name("workloads.py"))
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
    ratios: dict[str, list[float]] = {level: [] for level in LEVELS}
    print(f"{'':16}{'source, ms':>12}" + "".join(f"{level:>10}" for level in LEVELS))
    for name in options.names or workloads:
        best = measure(queue, workloads[name](np.random.default_rng(1)), clock)
        row = f"{name:16}{best['source'] * 1e3:12.2f}"
        for level in LEVELS:
            if level in best:
                ratios[level].append(best[level] / best["source"])
            row += f"{ratios[level][-1]:9.2f}x" if level in best else f"{'refused':>10}"
        print(row, flush=True)
    means = [statistics.geometric_mean(each or [1]) for each in ratios.values()]
    print(f"{'geometric mean':28}" + "".join(f"{mean:9.2f}x" for mean in means))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Count the planted bugs that Oclgrind finds. The tests see to it that `clpy check` finds them all.

Any message about the kernel counts as a find, whatever it says and wherever it points, under any of
the settings.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.checking import planted, twins

SIZE = 256
START, FAILED = "@ start", "@ failed"
BEST_FIRST = ["found", "missed", "can't run"]
# Its optimiser removes some bugs, and its check of uninitialised values crashes on some kernels.
SETTINGS = [
    ["--uninitialized"],
    ["--uninitialized", "--build-options", "-cl-opt-disable"],
    ["--build-options", "-cl-opt-disable"],
]
GROUPS = {
    "bounds, alignment and access flags": planted.MEMORY,
    "races": planted.RACES,
    "divergence": planted.DIVERGENCE,
    "uninitialised branches and addresses": planted.UNINITIALISED,
    "uninitialised results": twins.RESULTS,
    "output that was never written": twins.UNWRITTEN,
    "rows, members, and a variable that is gone": twins.OVERRUNS,
    "images": twins.IMAGES,
    "arithmetic": twins.ARITHMETIC,
}
CASES = [
    (group, name, twins.version(case, mended=False))
    for group, cases in GROUPS.items()
    for name, case in cases.items()
]


def argument(cl, queue, how, kept):
    context, flags = queue.context, cl.mem_flags
    if isinstance(how, planted.Picture):
        format = cl.ImageFormat(cl.channel_order.RGBA, getattr(cl.channel_type, how.channels))
        shape, zeros = (8, 8, 2)[: 2 + how.is_array], np.zeros(2 * 8 * 8 * 4, np.int32)
        return cl.create_image(
            context, flags.COPY_HOST_PTR, format, shape, hostbuf=zeros, is_array=how.is_array
        )
    if how == planted.SVM:
        return cl.SVM(cl.csvm_empty(context, SIZE, np.uint8)[4:])
    if how in (planted.NULL, planted.NEVER_WRITTEN):
        return None if how == planted.NULL else cl.Buffer(context, flags.READ_WRITE, SIZE)
    access = max(how, 0) or flags.READ_WRITE
    buffer = cl.Buffer(context, access | flags.COPY_HOST_PTR, hostbuf=np.zeros(SIZE, np.uint8))
    if how in (planted.MAPPED_TO_READ, planted.MAPPED_TO_WRITE):
        purpose = cl.map_flags.READ if how == planted.MAPPED_TO_READ else cl.map_flags.WRITE
        kept.append(cl.enqueue_map_buffer(queue, buffer, purpose, 0, SIZE, np.uint8))
    return buffer


def serve(first: int) -> None:
    import pyopencl as cl

    kept = []
    for _, _, case in CASES[first:]:
        print(START, file=sys.stderr, flush=True)
        try:
            queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
            kernel = cl.Kernel(cl.Program(queue.context, case.source).build(case.options), "k")
            made = {}
            for index, param in enumerate(case.params.split(",")):
                name = param.replace("*", " ").split()[-1]
                how = case.buffers.get(name, 0)
                if param.strip().startswith("local"):
                    made[name] = cl.LocalMemory(SIZE)
                else:
                    made[name] = made[how] if how in made else argument(cl, queue, how, kept)
                kernel.set_arg(index, made[name])
            cl.enqueue_nd_range_kernel(queue, kernel, case.size, case.group)
            if isinstance(made.get("a"), cl.Buffer):
                cl.enqueue_copy(queue, np.empty(SIZE, np.uint8), made["a"])
            queue.finish()
        except cl.Error:
            print(FAILED, file=sys.stderr, flush=True)


def verdicts(options: list[str]) -> list[str]:
    """Oclgrind is started again after a case that crashes it."""
    found: list[str] = []
    tool = ["oclgrind", "--data-races", "--max-errors", "1000000", *options]
    quiet = {"PYOPENCL_NO_CACHE": "1", "PYTHONWARNINGS": "ignore", "OPENBLAS_NUM_THREADS": "1"}
    while len(found) < len(CASES):
        command = [*tool, sys.executable, __file__, str(len(found))]
        done = subprocess.run(command, env=os.environ | quiet, capture_output=True, text=True)
        _, *outputs = done.stderr.split(START)
        if not outputs:
            sys.exit(done.stderr)
        for number, output in enumerate(outputs, 1):
            crashed = done.returncode and number == len(outputs)
            if re.search(r"Kernel: +k", output) and "FATAL" not in output:
                found.append("found")
            else:
                found.append(
                    "can't run" if crashed or FAILED in output or "FATAL" in output else "missed"
                )
    return found


def main() -> None:
    runs = zip(*map(verdicts, SETTINGS), strict=True)
    results = list(zip(CASES, (min(each, key=BEST_FIRST.index) for each in runs), strict=True))
    for group, cases in GROUPS.items():
        others = [
            f"{name} ({how})" for (g, name, _), how in results if g == group and how != "found"
        ]
        print(f"{group}: {len(cases) - len(others)} of {len(cases)}", *others, sep="\n    ")
    print(f"in all: {sum(how == 'found' for _, how in results)} of {len(results)}")


if __name__ == "__main__":
    serve(int(sys.argv[1])) if sys.argv[1:] else main()

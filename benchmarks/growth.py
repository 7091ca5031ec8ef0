#!/usr/bin/env python3
"""How time and memory grow when a program does ten times as much of one thing.

    growth.py [CASE ...] [--scale FACTOR]

It runs through PyOpenCL on the first platform, so OCL_ICD_VENDORS can choose a peer. Each figure is
from a fresh process. Time is CPU time, that of the compiler's processes included. Memory is what
the process holds at the end, over what it held at the start.
"""

import argparse
import multiprocessing
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl
from processes import cpu_seconds

INCREMENT = "kernel void k(global int *x) { atomic_inc(x); }"


class Session:
    def __init__(self):
        self.context = cl.Context(cl.get_platforms()[0].get_devices())
        self.queue = cl.CommandQueue(self.context)
        self.counter = cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.int32([0]))
        self.kernel = self.launch(INCREMENT)

    def launch(self, source):
        kernel = cl.Kernel(cl.Program(self.context, source).build(), "k")
        kernel.set_arg(0, self.counter)
        cl.enqueue_nd_range_kernel(self.queue, kernel, (1,), None).wait()
        return kernel

    def allocations(self, count):
        flags = cl.svm_mem_flags.READ_WRITE
        return [cl.SVMAllocation(self.context, 64, 64, flags) for _ in range(count)]


# A case returns whatever must still be alive when memory is measured.


def queued_behind_a_gate(session, count, enqueue):
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    queue, gate = cl.CommandQueue(session.context, None, unordered), cl.UserEvent(session.context)
    for _ in range(count):
        cl.enqueue_nd_range_kernel(queue, session.kernel, (1,), None, wait_for=[gate])
        enqueue(queue)
    return queue, gate


def barriers(session, count):
    return queued_behind_a_gate(session, count, cl.enqueue_barrier)


def markers(session, count):
    return queued_behind_a_gate(session, count, cl.enqueue_marker)


def live_maps(session, count):
    buffer = cl.Buffer(session.context, 0, count * 128)
    maps = [
        cl.enqueue_map_buffer(session.queue, buffer, cl.map_flags.WRITE, at, 128, "u1")[0]
        for at in range(0, buffer.size, 128)
    ]
    for each in maps:
        each.base.release(session.queue)


def svm_frees(session, count):
    for allocation in reversed(session.allocations(count)):
        allocation.release()


def interior_svm_pointers(session, count):
    allocations = session.allocations(count)
    for allocation in allocations:
        session.kernel.set_arg(0, cl.SVM(np.asarray(allocation.buf)[4:]))
    return allocations


def live_launched_programs(session, count):
    return [session.launch(INCREMENT) for _ in range(count)]


def else_if_chain(session, count):
    arms = " else ".join(f"if (v == {3 * n}) x[0] = v * {n} + 1;" for n in range(count))
    session.launch(f"kernel void k(global int *x) {{ int v = x[get_global_id(0)]; {arms} }}")


def conditional_chain(session, count):
    arms = "".join(f"v == {3 * n} ? v * {n} + 1 : " for n in range(count))
    session.launch(
        f"kernel void k(global int *x) {{ int v = x[get_global_id(0)]; *x = {arms} 0; }}"
    )


def cases_that_fall_through(session, count):
    cases = "".join(f"case {3 * n}: *x += v ^ {n};" for n in range(count))
    body = f"int v = x[get_global_id(0)]; switch (v) {{ {cases} }}"
    session.launch(f"kernel void k(global int *x) {{ {body} }}")


def table_entries(session, count):
    numbers = ", ".join(hex(n * 2654435761 % 2**32) for n in range(count))
    session.launch(
        f"constant uint t[] = {{{numbers}}}; kernel void k(global int *x) {{ *x = t[*x]; }}"
    )


def released_small_buffers(session, count):
    for size in (64 << 10, 96 << 10, 128 << 10):
        buffers = [cl.Buffer(session.context, 0, size) for _ in range(count)]
        for index in range(count):
            cl.enqueue_fill_buffer(session.queue, buffers[index], np.int32(1), 0, size)
        session.queue.finish()
        buffers.clear()


COUNTS = {
    barriers: 4000,
    markers: 4000,
    live_maps: 2000,
    svm_frees: 5000,
    interior_svm_pointers: 5000,
    live_launched_programs: 2000,
    else_if_chain: 150,
    conditional_chain: 150,
    cases_that_fall_through: 150,
    table_entries: 20_000,
    released_small_buffers: 500,
}


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure(case, count, cache, results):
    os.environ.update(XDG_CACHE_HOME=cache, POCL_CACHE_DIR=cache, PYOPENCL_NO_CACHE="1")
    warnings.simplefilter("ignore")
    session = Session()
    seconds, megabytes = cpu_seconds(), resident_megabytes()
    _alive = case(session, count)
    session.queue.finish()
    results.send((cpu_seconds() - seconds, resident_megabytes() - megabytes))
    os._exit(0)  # Some cases leave commands that will never run.


def in_fresh_process(case, count):
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as cache:
        process = spawn.Process(target=measure, args=(case, count, cache, theirs))
        process.start()
        theirs.close()
        process.join()
    return ours.recv()


def main():
    cases = {case.__name__: case for case in COUNTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    print("| Case | Count | Seconds | Growth | Megabytes |\n|---|--:|--:|--:|--:|")
    for name in options.cases or cases:
        count = max(round(COUNTS[cases[name]] * options.scale), 1)
        (few, small), (many, large) = (
            in_fresh_process(cases[name], n) for n in (count, 10 * count)
        )
        cells = (
            name.replace("_", " "),
            f"{count:,} to {10 * count:,}",
            f"{few:.2f} to {many:.2f}",
            f"{many / few:.1f}",
            f"{small:.0f} to {large:.0f}",
        )
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

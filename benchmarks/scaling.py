#!/usr/bin/env python3
"""How the time and memory of a build grow when the source is ten times as big.

Each build runs in a fresh process, with the cache off, after a small build that loads the compiler.
Time is CPU time, from source text to the first result of the best code. Memory is the peak. Both
include the compiler's helper processes.
"""

import multiprocessing
import os
import tempfile

import processes


def statements(count):
    lines = (f"v = v * {2 * i + 3} + (v >> {i % 7 + 1}) + data[id + {i}];" for i in range(count))
    return "", "\n".join(lines)


def branches(count):
    lines = (f"if (v % {i + 2} == 1) data[id + {i}] = v++;" for i in range(count))
    return "", "\n".join(lines)


def functions(count):
    body = "{ for (int i = 0; i < n; i++) v = v * %d + i; return v ^ v >> 3; }"
    helpers = (f"uint f{i}(uint v, int n) {body % (2 * i + 3)}" for i in range(count))
    return "\n".join(helpers), "\n".join(f"v = f{i}(v, n);" for i in range(count))


def barriers(count):
    stage = """if (n >> %d & 1) {
        ring[me] = v; barrier(CLK_LOCAL_MEM_FENCE);
        v += ring[(me + %d) & 63]; barrier(CLK_LOCAL_MEM_FENCE);
    }"""
    setup = "local uint ring[64]; uint me = get_local_id(0);\n"
    return "", setup + "\n".join(stage % (i % 30, i) for i in range(count))


SHAPES = {statements: 200, branches: 60, functions: 60, barriers: 16}


def build_and_run(helpers, body):
    import numpy as np

    from clpy_runtime import api

    source = f"""{helpers}
    kernel void run(global uint *data, int n) {{
        uint id = get_global_id(0), v = data[id];
        {body}
        data[id] = v;
    }}"""
    devices = api.clGetDeviceIDs(None, api.CL_DEVICE_TYPE_ALL)
    context = api.clCreateContext(None, devices)
    queue = api.clCreateCommandQueueWithProperties(context, devices[0], None)
    program = api.clCreateProgramWithSource(context, [source])
    api.clBuildProgram(program, None, "")
    kernel = api.clCreateKernel(program, "run")
    api.clSetKernelArg(kernel, 0, api.clCreateBuffer(context, 0, 1 << 16))
    api.clSetKernelArg(kernel, 1, np.int32(3))
    api.clEnqueueNDRangeKernel(queue, kernel, None, (1024,), (64,))
    api.clFinish(queue)


def measure(shape, count):
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(XDG_CACHE_HOME=cache, CLPY_CACHE="off", CLPY_TIER="best")
        build_and_run(*shape(2))
        start = processes.cpu_seconds()
        build_and_run(*shape(count))
        return processes.cpu_seconds() - start, processes.peak_megabytes()


def main():
    print(f"{'':12}{'count':>6}{'seconds':>18}{'ratio':>7}{'peak MB':>14}{'ratio':>7}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for shape, count in SHAPES.items():
            (small, low), (large, high) = (
                pool.apply(measure, (shape, size)) for size in (count, 10 * count)
            )
            print(
                f"{shape.__name__:12}{count:6}{small:9.2f}{large:9.2f}{large / small:7.1f}", end=""
            )
            print(f"{low:7.0f}{high:7.0f}{high / low:7.1f}", flush=True)


if __name__ == "__main__":
    main()

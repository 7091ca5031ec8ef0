"""A program for gdb and perf to run: `host.py FILE OPTIONS GLOBAL LOCAL [LAUNCHES]`.

It launches the file's last kernel on one buffer, and prints that.
"""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

file, options, global_size, local_size, *rest = sys.argv[1:]
sizes = [tuple(map(int, text.split(","))) for text in (global_size, local_size)]
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
kernel = cl.Program(context, Path(file).read_text()).build(options).all_kernels()[-1]
values = np.arange(np.prod(sizes[0]), dtype=np.int32)
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffer = cl.Buffer(context, flags, hostbuf=values)
for _ in range(int(*rest or "1")):
    kernel(queue, *sizes, buffer)
queue.finish()
cl.enqueue_copy(queue, values, buffer)
print("result:", *values[:32])

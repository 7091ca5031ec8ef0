"""A PyOpenCL program that runs the naive, the tiled and the padded transpose, each twice."""

from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = Path(__file__).with_name("transposes.cl").read_text()
N = 64

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
matrix = np.arange(N * N, dtype=np.float32).reshape(N, N)
given = cl.array.to_device(queue, matrix)
for name, padding in ("naive", 0), ("tiled", 0), ("tiled", 1):
    kernel = cl.Kernel(cl.Program(queue.context, SOURCE).build(f"-D PADDING={padding}"), name)
    result = cl.array.empty_like(given)
    for _ in range(2):
        kernel(queue, (N, N), (32, 32), result.data, given.data, np.int32(N))
    assert (result.get() == matrix.T).all()

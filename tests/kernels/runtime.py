"""Run kernels through PyOpenCL, as an unmodified client would."""

import ctypes
import mmap

import numpy as np
import pyopencl as cl

MF = cl.mem_flags
M32 = 0xFFFFFFFF


class Runtime:
    """A context and an in-order queue on the first device of the first platform."""

    def __init__(self):
        self.device = cl.get_platforms()[0].get_devices()[0]
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)

    def kernel(self, source, options=()):
        """Build the source and return its kernel named k."""
        program = cl.Program(self.context, source).build(list(options), cache_dir=False)
        return cl.Kernel(program, "k")

    def buffer(self, array):
        """Return a buffer holding a copy of the array."""
        return cl.Buffer(self.context, MF.READ_WRITE | MF.COPY_HOST_PTR, hostbuf=array)

    def read(self, buffer, dtype):
        """Return the contents of the buffer as a flat array."""
        array = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(self.queue, array, buffer)
        return array

    def run(self, source, size, group, *args, options=(), offset=None):
        """Run kernel k to completion; array arguments are updated in place."""
        passed = [self.buffer(a) if isinstance(a, np.ndarray) else a for a in args]
        self.kernel(source, options)(self.queue, size, group, *passed, global_offset=offset)
        for arg, buffer in zip(args, passed, strict=True):
            if isinstance(arg, np.ndarray):
                cl.enqueue_copy(self.queue, arg, buffer)
        self.queue.finish()

    def fenced(self, values):
        """Return a buffer over one host page whose two neighbours cannot be touched."""
        page = mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
        middle = pages[page : 2 * page].view(values.dtype)
        middle[:] = values
        for start in (0, 2 * page):
            address = ctypes.c_void_p(pages.ctypes.data + start)
            assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
        return cl.Buffer(self.context, MF.READ_WRITE | MF.USE_HOST_PTR, hostbuf=middle)


def noise(seed, shape, low, high, dtype):
    """Return reproducible integers in [low, high)."""
    return np.random.RandomState(seed).randint(low, high, shape, np.int64).astype(dtype)

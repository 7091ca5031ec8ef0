"""The kernel runner of all tests. It goes through PyOpenCL, as an unmodified client would."""

import functools
import os
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np
import pyopencl as cl

from tests.guarded import Guarded


class KernelError(Exception):
    """A build failed, or a kernel wrote outside a buffer."""


class SubBuffer(NamedTuple):
    """An argument: the part of an array's buffer from `origin` bytes on."""

    array: np.ndarray
    origin: int


class Runtime:
    """A context and an in-order queue, on the first platform whose name has `platform` in it."""

    def __init__(self, platform=""):
        found = next(each for each in cl.get_platforms() if platform.lower() in each.name.lower())
        self.device = found.get_devices()[0]
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)

    def kernel(self, program, options="", name="k"):
        """`program` is source text or a SPIR-V module."""
        # The low-level classes skip PyOpenCL's caches, and add no options of their own.
        make = cl._cl._Program if isinstance(program, str) else cl._cl._create_program_with_il
        built = make(self.context, program)
        try:
            with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                built.build(options.encode())
        except cl.Error as error:
            log = built.get_build_info(self.device, cl.program_build_info.LOG)
            raise KernelError(f"{error}\n{log}") from None
        return cl.Kernel(built, name)

    def buffer(self, array):
        """A buffer that holds a copy of `array`."""
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def read(self, buffer, dtype):
        array = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(self.queue, array, buffer)
        return array

    def run(
        self,
        program,
        size,
        *args,
        group=None,
        offset=None,
        options="",
        name="k",
        width=0,
        cpu="",
        tier="",
        guards_start=False,
    ):
        """Build a kernel and run it to its end. `width`, `cpu` and `tier` set CLPY_WIDTH etc.

        An array becomes a buffer that ends at a guard page, or starts at one, and is updated in
        place. An array that is given twice is one buffer. Other arguments go to PyOpenCL.
        """
        given = [arg.array if isinstance(arg, SubBuffer) else arg for arg in args]
        arrays = {id(each): each for each in given if isinstance(each, np.ndarray)}
        copies = {key: Guarded(array, at_start=guards_start) for key, array in arrays.items()}
        buffers = {
            key: cl.Buffer(self.context, cl.mem_flags.USE_HOST_PTR, hostbuf=copy.array)
            for key, copy in copies.items()
        }
        passed = [_argument(arg, buffers) for arg in args]
        settings = {"CLPY_WIDTH": width, "CLPY_CPU": cpu, "CLPY_TIER": tier}
        with mock.patch.dict(os.environ, {k: str(v) for k, v in settings.items() if v}):
            kernel = self.kernel(program, options, name)
            for position, each in enumerate(passed):
                kernel.set_arg(position, each)
            cl.enqueue_nd_range_kernel(self.queue, kernel, size, group, offset).wait()
        for key, array in arrays.items():
            if not copies[key].is_intact:
                position = [*map(id, given)].index(key)
                raise KernelError(f"the kernel wrote outside argument {position}")
            if array.flags.writeable:
                array[...] = self.read(buffers[key], array.dtype).reshape(array.shape)


def _argument(arg, buffers):
    if isinstance(arg, SubBuffer):
        return buffers[id(arg.array)].get_sub_region(arg.origin, arg.array.nbytes - arg.origin)
    return buffers.get(id(arg), arg)


shared_runtime = functools.cache(Runtime)


def run(program, size, *args, **settings):
    """`Runtime.run`, in a context that the tests share."""
    shared_runtime().run(program, size, *args, **settings)


def noise(seed, shape, low, high, dtype):
    """Reproducible integers from `low` up to `high`."""
    return np.random.RandomState(seed).randint(low, high, shape, np.int64).astype(dtype)

"""The kernels that PyOpenCL generates for its arrays and algorithms."""

import functools

import numpy as np
from pyopencl import array, clrandom
from pyopencl.algorithm import RadixSort
from pyopencl.clmath import exp, sin

from benchmarks.real.libraries import Call, close, noise, queue

VALUES = noise(1 << 22)
KEYS = np.random.default_rng(1).integers(0, 1 << 30, 1 << 22, np.int32)


def _call(function, given, is_right, times=1):
    start = functools.partial(function, array.to_device(queue(), given))
    return Call(start, queue().finish, lambda result: is_right(result.get()), times)


def clmath():
    expected = np.exp(VALUES) * np.sin(VALUES) + VALUES
    return _call(lambda x: exp(x) * sin(x) + x, VALUES, lambda found: close(found, expected))


def dot():
    expected = VALUES.astype(float) @ VALUES
    return _call(lambda x: array.dot(x, x), VALUES, lambda found: close(found, expected), times=10)


def cumsum():
    expected = KEYS.cumsum(dtype=np.int32)
    return _call(array.cumsum, KEYS, lambda found: np.array_equal(found, expected), times=3)


def radixsort():
    @functools.cache  # It builds programs, which belongs to the first call.
    def sorter():
        return RadixSort(queue().context, "int *a", key_expr="a[i]", sort_arg_names=["a"])

    def sort(keys):
        (result,), _event = sorter()(keys, key_bits=30)
        return result

    keys = KEYS[: 1 << 19]
    return _call(sort, keys, lambda found: np.array_equal(found, np.sort(keys)))


def philox_normal():
    generator = clrandom.PhiloxGenerator(queue().context, seed=1)

    def fill(target):
        generator.fill_normal(target, queue=queue())
        return target

    return _call(fill, VALUES, lambda found: abs(found.std() - 1) < 0.01, times=2)

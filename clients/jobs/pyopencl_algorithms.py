"""PyOpenCL's arrays, reductions, scans, sorts and random numbers, against NumPy."""

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl import algorithm, array, bitonic_sort, clmath, clrandom

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
random = np.random.default_rng(0)
reals = random.random(100_003, np.float32)
integers = random.integers(0, 1000, 100_003, np.int32)
x, n = array.to_device(queue, reals), array.to_device(queue, integers)

assert_allclose((clmath.sin(x) * 2 + x**2).get(), np.sin(reals) * 2 + reals**2, rtol=1e-5)
z = array.to_device(queue, reals + 1j * reals[::-1])
assert_allclose((z * z.conj()).real.get(), reals**2 + reals[::-1] ** 2, rtol=1e-5)
assert_allclose(array.dot(x, x).get(), reals.astype(float) @ reals, rtol=1e-5)
assert array.max(n).get() == integers.max()

assert_array_equal(array.cumsum(n).get(), integers.cumsum())
kept, count, _ = algorithm.copy_if(n, "ary[i] % 3 == 0")
assert_array_equal(kept.get()[: count.get()], integers[integers % 3 == 0])

radix_sort = algorithm.RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
[in_order], _ = radix_sort(n, key_bits=10)
assert_array_equal(in_order.get(), np.sort(integers))
in_order, _ = bitonic_sort.BitonicSort(context)(x[:1024].copy())
assert_array_equal(in_order.get(), np.sort(reals[:1024]))

normal = clrandom.PhiloxGenerator(context, seed=1).normal(queue, 200_000, np.float64).get()
assert_allclose([normal.mean(), normal.std(), (normal**4).mean()], [0, 1, 3], atol=0.06)
uniform = clrandom.ThreefryGenerator(context, seed=1).uniform(queue, 200_000, np.float32).get()
assert_allclose(np.histogram(uniform, 10, (0, 1))[0], 20_000, rtol=0.03)
print("arrays, reductions, scans, sorts and random numbers agree with NumPy")

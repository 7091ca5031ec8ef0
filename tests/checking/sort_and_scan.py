"""PyOpenCL's own scans, sorts and reductions, with their results checked."""

import numpy as np
import pyopencl as cl
from pyopencl import array
from pyopencl.algorithm import RadixSort, copy_if
from pyopencl.bitonic_sort import BitonicSort
from pyopencl.scan import ExclusiveScanKernel, InclusiveScanKernel

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
keys = np.random.default_rng(1).integers(0, 1 << 8, 20_011, np.int32)


def on_device(values=keys):
    return array.to_device(queue, values)


assert (
    InclusiveScanKernel(context, np.int32, "a+b", "0")(on_device()).get() == keys.cumsum()
).all()
exclusive = ExclusiveScanKernel(context, np.int32, "a+b", "0")(on_device())
assert (exclusive.get() == keys.cumsum() - keys).all()
kept, count, _ = copy_if(on_device(), "ary[i] > 99")
assert (kept.get()[: count.get()] == keys[keys > 99]).all()
assert array.sum(on_device()).get() == keys.sum()

(by_radix,), _ = RadixSort(context, "int *a", "a[i]", ["a"])(on_device(), key_bits=8)
assert (by_radix.get() == np.sort(keys)).all()
by_network, _ = BitonicSort(context)(on_device(keys[:512]))
assert (by_network.get() == np.sort(keys[:512])).all()
print("all right")

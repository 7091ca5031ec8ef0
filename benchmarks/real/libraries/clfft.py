"""clFFT, through its C interface."""

from ctypes import CDLL, byref, c_size_t, c_void_p

import numpy as np
from pyopencl.array import to_device

from benchmarks.real.libraries import Call, close, noise, queue

LIBRARY = CDLL("libclFFT.so.2")
FORWARD, OUT_OF_PLACE = -1, 2
assert LIBRARY.clfftSetup(None) == 0


def _transform(shape, batch):
    signals = (noise(batch, *shape, 2) - 0.5).view(np.complex64)[..., 0]
    source, target = to_device(queue(), signals), to_device(queue(), signals)
    plan, context = c_size_t(), c_void_p(queue().context.int_ptr)
    LIBRARY.clfftCreateDefaultPlan(byref(plan), context, len(shape), (c_size_t * 3)(*shape))
    LIBRARY.clfftSetResultLocation(plan, OUT_OF_PLACE)
    LIBRARY.clfftSetPlanBatchSize(plan, c_size_t(batch))

    def start():
        queues, inputs, outputs = (
            byref(c_void_p(each.int_ptr)) for each in (queue(), source.data, target.data)
        )
        status = LIBRARY.clfftEnqueueTransform(
            plan, FORWARD, 1, queues, 0, None, None, inputs, outputs, None
        )
        assert status == 0, f"clFFT's status is {status}"
        return target

    expected = np.fft.fftn(signals[0]).real
    return Call(start, queue().finish, lambda result: close(result.get()[0].real, expected), 4)


def line1024():
    return _transform((1024,), batch=2048)


def plane600():
    return _transform((600, 600), batch=2)

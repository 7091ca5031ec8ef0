"""Calls of libraries that use OpenCL. Each public function of a module sets up one `Call`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Call:
    start: Callable[[], Any]
    finish: Callable[[], None]
    is_right: Callable[[Any], bool]  # It is given what `start` returned.
    times: int = 1

    def __call__(self):
        for _ in range(self.times):
            result = self.start()
        self.finish()
        return result


def close(found, expected, tolerance=1e-3, misses=0.0):
    """The tolerance is a share of the largest value. `misses` is the share that may exceed it."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    allowed = tolerance * np.abs(expected).max()
    return found.shape == expected.shape and np.mean(~(abs(found - expected) <= allowed)) <= misses


def noise(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def queue():
    return _context_and_queue()[1]


@functools.cache  # On Intel's runtime, a queue doesn't keep its context valid.
def _context_and_queue():
    import pyopencl as cl  # OpenCV and OpenMM must not find its copy of the loader.

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    return context, cl.CommandQueue(context)

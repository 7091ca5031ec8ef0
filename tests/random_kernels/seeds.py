"""What a seed stands for: a test case, and how it is compiled."""

import random
from typing import NamedTuple

from clpy_runtime._toolchain import cpu

from .choices import Choices
from .large.program import large_case
from .pointed.program import SHAPES, pointed_case

DEFAULT_WIDTH = 0
# How often each is drawn. The widest take longest to build.
WIDTHS = {DEFAULT_WIDTH: 45, 1: 4, 2: 5, 4: 15, 8: 18, 16: 10, 32: 2, 64: 1}
LEVELS = ("sse2", "avx2", "avx512", "")  # the last is this very CPU, as is one that it lacks
LARGE_EVERY = 16
SHAPES_BY_NAME = {shape.__name__: shape for shape in SHAPES}


class Setting(NamedTuple):
    width: int
    level: str = ""

    def __str__(self):
        return f"width {self.width}, {self.level or 'this CPU'}"


def generate(seed, shape=None):
    """`shape` is the name of one that the kernel must have, or "large"."""
    if shape == "large" or (shape is None and seed % LARGE_EVERY == 0):
        return large_case(random.Random(seed))
    return pointed_case(random.Random(seed), SHAPES_BY_NAME.get(shape))


def setting_for(seed):
    choices = Choices(random.Random(f"setting {seed}"))
    width, level = choices.weighted(WIDTHS), choices.pick(*LEVELS)
    return Setting(width, level if level in cpu.levels() else "")

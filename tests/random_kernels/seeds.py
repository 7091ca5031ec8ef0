"""What a seed stands for: a test case, and how it is compiled."""

import random
from typing import NamedTuple

from .choices import Choices
from .large.program import large_case
from .pointed.program import SHAPES, pointed_case

DEFAULT_WIDTH = 0
# How often each is drawn. The widest take longest to build.
WIDTHS = {DEFAULT_WIDTH: 45, 1: 4, 2: 5, 4: 15, 8: 18, 16: 10, 32: 2, 64: 1}
LEVELS = {"": 2, "sse2": 3, "avx2": 2, "avx512": 2}
TIERS = {"best": 4, "quick": 1}
# The tuner may pick any legal schedule. These are how often each decision is forced.
DECISIONS = {
    "rows": ((2, 2, 4, 8), 0.35),
    "dimension": ((1, 1, 1, 2), 0.1),
    "strips": ((1,), 0.1),
    "flat": ((1,), 0.04),
    "interleaved": ((0, 1, 1), 0.1),
    "gathers": ((1,), 0.15),
}
LARGE_EVERY = 16
SHAPES_BY_NAME = {shape.__name__: shape for shape in SHAPES}


class Setting(NamedTuple):
    width: int = DEFAULT_WIDTH
    level: str = ""  # of x86-64, or nothing for this very CPU
    general: bool = False  # These three are for `tests.watching`.
    huge: bool = False
    forced: str = ""
    tier: str = "best"

    def __str__(self):
        chosen = [name for name in ("general", "huge") if getattr(self, name)]
        parts = [f"width {self.width}", self.level, *chosen, self.forced, f"{self.tier} code"]
        return ", ".join(filter(None, parts))


def generate(seed, shape=None):
    """`shape` is the name of one that the kernel must have, or "large"."""
    if shape == "large" or (shape is None and seed % LARGE_EVERY == 0):
        return large_case(random.Random(seed))
    return pointed_case(random.Random(seed), SHAPES_BY_NAME.get(shape))


def setting_for(seed):
    choices = Choices(random.Random(f"setting {seed}"))
    width, level = choices.weighted(WIDTHS), choices.weighted(LEVELS)
    forced = [
        f"{name}={choices.pick(*values)}"
        for name, (values, share) in DECISIONS.items()
        if choices.chance(share)
    ]
    if forced and forced[0].startswith("rows"):  # A flat schedule has no rows.
        forced.append("flat=0")
    general, huge = choices.chance(0.08), choices.chance(0.03)
    return Setting(width, level, general, huge, " ".join(forced), choices.weighted(TIERS))

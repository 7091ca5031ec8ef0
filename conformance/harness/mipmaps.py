"""A mipmapped image, with what each of its levels should hold."""

import numpy as np
from numpy.testing import assert_array_equal

from .device import needs

LEVELS = 4
SIZES = {  # The height and the depth reach 1 before the last level.
    "1D": {"width": 13},
    "1D_ARRAY": {"width": 13, "array_size": 3},
    "2D": {"width": 13, "height": 6},
    "2D_ARRAY": {"width": 13, "height": 6, "array_size": 3},
    "3D": {"width": 13, "height": 6, "depth": 5},
}


class Mipmap:
    """`pixels(level, shape)` gives the first contents of a level, indexed by z, y and x."""

    def __init__(self, lab, kind, format, pixels):
        needs("cl_khr_mipmap_image")
        self.lab, self.sizes = lab, SIZES[kind]
        self.image = lab.new_image(kind, format=format, num_mip_levels=LEVELS, **self.sizes)
        self.levels = [pixels(level, self.region(level)[::-1]) for level in range(LEVELS)]
        for level, contents in enumerate(self.levels):
            lab.call("EnqueueWriteImage", ptr=contents, **self.whole(level))

    def origin(self, level):
        return [*[0] * len(self.sizes), level, 0][: max(len(self.sizes) + 1, 3)]

    def region(self, level):
        sizes = [n if axis == "array_size" else n >> level or 1 for axis, n in self.sizes.items()]
        return (*sizes, 1, 1)[:3]

    def whole(self, level):
        """The arguments of a command for all of one level."""
        return {"image": self.image, "origin": self.origin(level), "region": self.region(level)}

    def assert_holds_levels(self):
        for level, expected in enumerate(self.levels):
            found = np.zeros_like(expected)
            self.lab.call("EnqueueReadImage", ptr=found, **self.whole(level))
            assert_array_equal(found, expected, f"level {level}")

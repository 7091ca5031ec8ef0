"""The kinds of image with the sizes that tests give them, and the formats."""

import numpy as np

from .binding import cl, out

KINDS = {
    "1D": {"width": 5},
    "1D_BUFFER": {"width": 5},
    "1D_ARRAY": {"width": 5, "array_size": 3},
    "2D": {"width": 5, "height": 4},
    "2D_ARRAY": {"width": 5, "height": 4, "array_size": 3},
    "3D": {"width": 5, "height": 4, "depth": 3},
}
CHANNEL_TYPES = {
    **{f"{name}_INT{bits}": np.dtype(f"{letter}{bits // 8}")
       for name, letter in {"SIGNED": "i", "UNSIGNED": "u"}.items() for bits in (8, 16, 32)},
    **{f"{name}_INT{bits}": np.dtype(f"{letter}{bits // 8}")
       for name, letter in {"SNORM": "i", "UNORM": "u"}.items() for bits in (8, 16)},
    "HALF_FLOAT": np.dtype(np.float16),
    "FLOAT": np.dtype(np.float32),
}  # fmt: skip
REQUIRED_FORMATS = [
    ("BGRA", "UNORM_INT8"),
    *(("RGBA", type) for type in CHANNEL_TYPES if not type.startswith("SNORM")),
]


def region_of(kind):
    return (*KINDS[kind].values(), 1, 1)[:3]


def supported_formats(lab, kind, flags):
    formats, count = out(np.uint32, (512, 2)), out(np.uint32)
    type = getattr(cl, f"MEM_OBJECT_IMAGE{kind}")
    cl.GetSupportedImageFormats(lab.context, flags, type, len(formats), formats, count)
    return set(map(tuple, formats[: count[0]].tolist()))

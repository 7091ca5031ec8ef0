"""More of `mistakes`: mipmapped images, and what samplers say about their levels."""

from clpy_runtime.api import *
from tests.api.mistakes import taking, wrong
from tests.api.mistakes_with_memory import COPIED, IMAGES, described

wrong(IMAGES, CL_INVALID_IMAGE_DESCRIPTOR, described(num_mip_levels=2) | COPIED)
wrong(
    "clCreateSamplerWithProperties",
    CL_INVALID_VALUE,
    {"sampler_properties": [CL_SAMPLER_MIP_FILTER_MODE, 0]},
    {"sampler_properties": [CL_SAMPLER_LOD_MIN, 2.5, CL_SAMPLER_LOD_MAX, 2]},
    {"sampler_properties": [CL_SAMPLER_LOD_MAX, None]},
)

for side in ("", "src_", "dst_"):
    image, origin = f"{side}image", f"{side}origin"
    wrong(
        " ".join(name for name in taking(image).split() if name in taking(origin).split()),
        CL_INVALID_MIP_LEVEL,
        lambda w, image=image, origin=origin: {image: w.image(num_mip_levels=2), origin: (0, 0, 2)},
    )

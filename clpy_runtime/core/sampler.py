"""A sampler: how a kernel turns coordinates into the pixels of an image."""

from typing import NamedTuple

from clpy_runtime.compiler.contract import mipmaps
from clpy_runtime.compiler.contract.abi import SAMPLER_FLAGS
from clpy_runtime.core.constants import CL_FILTER_LINEAR, CL_FILTER_NEAREST
from clpy_runtime.core.context import Context, ContextObject
from clpy_runtime.core.names import name_of

_MAXFLOAT = float.fromhex("0x1.fffffep127")


class MipFilter(NamedTuple):
    """How a level of detail picks among the levels of a mipmapped image."""

    mode: int = CL_FILTER_NEAREST
    least_lod: float = 0.0
    most_lod: float = _MAXFLOAT


class Sampler(ContextObject):
    __slots__ = ("addressing_mode", "bits", "filter_mode", "mip", "normalized_coords", "properties")

    def __init__(
        self,
        context: Context,
        normalized_coords: bool,
        addressing_mode: int,
        filter_mode: int,
        mip: MipFilter,
        properties: tuple[int, ...],
    ) -> None:
        super().__init__(context)
        self.normalized_coords = normalized_coords
        self.addressing_mode = addressing_mode
        self.filter_mode = filter_mode
        self.mip = mip
        self.properties = properties
        self.bits = sum(SAMPLER_FLAGS[name] for name in self._flag_names())  # as a kernel sees it
        self.bits |= mipmaps.sampler_bits(mip.mode == CL_FILTER_LINEAR, mip.least_lod, mip.most_lod)

    def _flag_names(self) -> tuple[str, ...]:
        return (
            f"NORMALIZED_COORDS_{self.normalized_coords}".upper(),
            name_of(self.addressing_mode).removeprefix("CL_"),
            name_of(self.filter_mode).removeprefix("CL_"),
        )

    def _describe(self) -> str:
        return " | ".join(self._flag_names())

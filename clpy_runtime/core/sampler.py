"""A sampler: how a kernel turns coordinates into the pixels of an image."""

from clpy_runtime.compiler.contract.abi import SAMPLER_FLAGS
from clpy_runtime.core.context import Context, ContextObject
from clpy_runtime.core.names import name_of


class Sampler(ContextObject):
    __slots__ = ("addressing_mode", "bits", "filter_mode", "normalized_coords", "properties")

    def __init__(
        self,
        context: Context,
        normalized_coords: bool,
        addressing_mode: int,
        filter_mode: int,
        properties: tuple[int, ...],
    ) -> None:
        super().__init__(context)
        self.normalized_coords = normalized_coords
        self.addressing_mode = addressing_mode
        self.filter_mode = filter_mode
        self.properties = properties
        self.bits = sum(SAMPLER_FLAGS[name] for name in self._flag_names())  # as a kernel sees it

    def _flag_names(self) -> tuple[str, ...]:
        return (
            f"NORMALIZED_COORDS_{self.normalized_coords}".upper(),
            name_of(self.addressing_mode).removeprefix("CL_"),
            name_of(self.filter_mode).removeprefix("CL_"),
        )

    def _describe(self) -> str:
        return " | ".join(self._flag_names())

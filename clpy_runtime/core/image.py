"""Images. Pixels lie in plain rows and slices, so every type of image is a box of bytes."""

from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import IMAGE_DESCRIPTOR, ImageDescriptor, Size3
from clpy_runtime.compiler.contract.mipmaps import level_extent, level_start
from clpy_runtime.core.constants import (
    CL_DEPTH,
    CL_MEM_OBJECT_IMAGE1D,
    CL_MEM_OBJECT_IMAGE1D_ARRAY,
    CL_MEM_OBJECT_IMAGE1D_BUFFER,
    CL_MEM_OBJECT_IMAGE2D,
    CL_MEM_OBJECT_IMAGE2D_ARRAY,
    CL_MEM_OBJECT_IMAGE3D,
)
from clpy_runtime.core.context import Context
from clpy_runtime.core.image_formats import ImageFormat, pixel_size
from clpy_runtime.core.limits import MAX_IMAGE_2D, MAX_IMAGE_3D, MAX_IMAGE_BUFFER, MAX_IMAGE_LAYERS
from clpy_runtime.core.memory import Box, Buffer, MemObject, Storage


class ImageType(NamedTuple):
    kernel_type: str
    limits: dict[str, int]  # for each axis, in the order of an origin's coordinates


IMAGE_TYPES = {
    CL_MEM_OBJECT_IMAGE1D: ImageType("image1d_t", {"width": MAX_IMAGE_2D}),
    CL_MEM_OBJECT_IMAGE1D_BUFFER: ImageType("image1d_buffer_t", {"width": MAX_IMAGE_BUFFER}),
    CL_MEM_OBJECT_IMAGE1D_ARRAY: ImageType(
        "image1d_array_t", {"width": MAX_IMAGE_2D, "array_size": MAX_IMAGE_LAYERS}
    ),
    CL_MEM_OBJECT_IMAGE2D: ImageType("image2d_t", {"width": MAX_IMAGE_2D, "height": MAX_IMAGE_2D}),
    CL_MEM_OBJECT_IMAGE2D_ARRAY: ImageType(
        "image2d_array_t",
        {"width": MAX_IMAGE_2D, "height": MAX_IMAGE_2D, "array_size": MAX_IMAGE_LAYERS},
    ),
    CL_MEM_OBJECT_IMAGE3D: ImageType(
        "image3d_t", {"width": MAX_IMAGE_3D, "height": MAX_IMAGE_3D, "depth": MAX_IMAGE_3D}
    ),
}
_DEPTH_TYPES = {"image2d_t": "image2d_depth_t", "image2d_array_t": "image2d_array_depth_t"}
KERNEL_TYPES = {*(each.kernel_type for each in IMAGE_TYPES.values()), *_DEPTH_TYPES.values()}
_SLICE_AXES = {
    CL_MEM_OBJECT_IMAGE1D_ARRAY: 1,
    CL_MEM_OBJECT_IMAGE2D_ARRAY: 2,
    CL_MEM_OBJECT_IMAGE3D: 2,
}


class Layout(NamedTuple):
    """Where the pixels of an image lie, in the image's memory or in the host's."""

    type: int
    format: ImageFormat
    extent: Size3  # in the order of an origin's coordinates; 1 for an axis that the type lacks
    row_pitch: int
    slice_pitch: int  # also the distance between the layers of an array
    mip_levels: int = 0  # 0 and 1 both mean that there is only the one

    @property
    def level_axis(self) -> int:
        """Which coordinate of an origin names a mipmap's level. 0 if the image is no mipmap."""
        return len(IMAGE_TYPES[self.type].limits) if self.mip_levels > 1 else 0

    @property
    def slice_axis(self) -> int:
        """Which coordinate counts slices or layers. 0 if the image has neither."""
        return _SLICE_AXES.get(self.type, 0)

    @property
    def size(self) -> int:
        return self.slice_pitch * self.extent[self.slice_axis or 2]

    def length(self, axis: str) -> int:
        """The "width", "height", "depth" or "array_size". 0 for an axis that the type lacks."""
        axes = tuple(IMAGE_TYPES[self.type].limits)
        return self.extent[axes.index(axis)] if axis in axes else 0

    def level(self, number: int) -> tuple[int, "Layout"]:
        """Where a level of a mipmap starts, in bytes, and its own layout from there."""
        axes = sum(axis != "array_size" for axis in IMAGE_TYPES[self.type].limits)
        start = level_start(self.extent[0], number) * pixel_size(self.format)
        return start, self._replace(extent=level_extent(self.extent, axes, number), mip_levels=0)

    def box(self, address: int, origin: Size3 = (0, 0, 0), region: Size3 | None = None) -> Box:
        x, y, z = origin
        width, rows, slices = region or self.extent
        pixel = pixel_size(self.format)
        if self.slice_axis == 1:  # the layers of a 1D array stand in for rows
            row_step, slice_step = self.slice_pitch, self.size
        else:
            row_step, slice_step = self.row_pitch, self.slice_pitch
        start = address + x * pixel + y * row_step + z * slice_step
        return Box(start, (width * pixel, rows, slices), row_step, slice_step)


def lay_out(
    image_type: int, image_format: ImageFormat, extent: Size3, row: int = 0, slice_: int = 0
) -> Layout:
    """A pitch of 0 means that there is no padding."""
    row = row or extent[0] * pixel_size(image_format)
    rows = 1 if image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY else extent[1]
    return Layout(image_type, image_format, extent, row, slice_ or row * rows)


def lay_out_mipmap(layout: Layout, levels: int) -> Layout:
    """Widen the rows to hold all the levels."""
    start, last = layout.level(levels - 1)
    row = start + last.extent[0] * pixel_size(layout.format)
    return lay_out(layout.type, layout.format, layout.extent, row)._replace(mip_levels=levels)


class Image(MemObject):
    __slots__ = ("descriptor", "layout")

    def __init__(
        self,
        context: Context,
        flags: int,
        layout: Layout,
        storage: Storage,
        parent: Buffer | None,
        properties: tuple[int, ...],
    ) -> None:
        super().__init__(context, flags, layout.size, storage, parent, properties)
        self.layout = layout
        width, height, depth, layers = (
            layout.length(axis) or 1 for axis in ("width", "height", "depth", "array_size")
        )
        place = self.address, layout.row_pitch, layout.slice_pitch, layout.mip_levels or 1
        self.descriptor = IMAGE_DESCRIPTOR.pack(  # as a kernel sees it
            *ImageDescriptor(*layout.format, width, height, depth, layers, *place)
        )

    @property
    def type(self) -> int:
        return self.layout.type

    @property
    def kernel_type(self) -> str:
        name = IMAGE_TYPES[self.type].kernel_type
        return _DEPTH_TYPES[name] if self.layout.format[0] == CL_DEPTH else name

    def _describe(self) -> str:
        layout = self.layout
        sizes = "x".join(map(str, layout.extent[: len(IMAGE_TYPES[self.type].limits)]))
        levels = f" of {layout.mip_levels} levels" if layout.level_axis else ""
        return f"{sizes} {self.kernel_type}{levels}, {layout.format}"

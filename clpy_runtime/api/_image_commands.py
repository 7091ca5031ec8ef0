"""The commands that read, write, copy and fill images.

An origin and a region count pixels along (x, y, z). The layers of an array take the axis after the
image's last: y for a 1D array, z for a 2D one. On an unused axis the origin is 0 and the region 1.
For a mipmapped image, the origin has one more coordinate after those: the level.
"""

import struct
from collections.abc import Sequence

from clpy_runtime.api._buffer import address_in, require_apart, transfer_box, triple
from clpy_runtime.api._commands import WaitList, enqueue
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, bytes_of
from clpy_runtime.api._memory import require_mutable
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live, member
from clpy_runtime.core.commands import Command, CopyBox, FillBox
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.event import Event
from clpy_runtime.core.image import Image, Layout, lay_out
from clpy_runtime.core.image_formats import color_layout, pack_pixel
from clpy_runtime.core.memory import Box, Buffer
from clpy_runtime.core.queue import CommandQueue


def _level(image: Image, origin: Sequence[int], argument: str) -> tuple[int, Layout, Sequence[int]]:
    """The address and layout of the level that `origin` names, and the origin within it."""
    axis, count = image.layout.level_axis, image.layout.mip_levels
    if not axis or origin is None or len(origin) <= axis:
        return image.address, image.layout, origin
    number = int(origin[axis])
    require(
        0 <= number < count,
        CL_INVALID_MIP_LEVEL,
        f"{argument}[{axis}] names level {number}, and the image has the levels 0 to {count - 1}",
    )
    start, layout = image.layout.level(number)
    return image.address + start, layout, [*origin[:axis], *origin[axis + 1 :]]


def pixels(image: Image, origin: Sequence[int], region: Sequence[int], argument: str) -> Box:
    address, layout, origin = _level(image, origin, argument)
    start, size = triple(origin, argument, 0), triple(region, "region", 1)
    extent = layout.extent
    require(
        all(at + count <= limit for at, count, limit in zip(start, size, extent, strict=True)),
        CL_INVALID_VALUE,
        f"{argument} {start} and region {size} reach outside an image of {extent}",
    )
    return layout.box(address, start, size)


def _host_pixels(image: Image, region: Sequence[int], row_pitch: int, slice_pitch: int) -> Box:
    """How a region lies outside the image, counted from address 0."""
    shape = image.type, image.layout.format, triple(region, "region", 1)
    layout = lay_out(*shape, int(row_pitch), int(slice_pitch))
    require(
        layout.row_pitch >= lay_out(*shape).row_pitch,
        CL_INVALID_VALUE,
        "row_pitch is less than a row of region",
    )
    require(
        layout.slice_axis or not slice_pitch,
        CL_INVALID_VALUE,
        "slice_pitch must be 0 for a 1D or 2D image",
    )
    require(
        layout.slice_pitch >= lay_out(*shape, layout.row_pitch).slice_pitch,
        CL_INVALID_VALUE,
        "slice_pitch is less than a slice of region",
    )
    return layout.box(0)


def _buffer_pixels(
    buffer: Buffer, offset: int, image: Image, region: Sequence[int], argument: str
) -> Box:
    require(
        image.parent is not buffer,
        CL_INVALID_MEM_OBJECT,
        "the image was created from the buffer, so they can't be copied to each other",
    )
    packed = _host_pixels(image, region, 0, 0)
    return packed._replace(address=address_in(buffer, offset, packed.end, argument))


@entry_point(since="1.0", spec="5.3.4")
def clEnqueueReadImage(
    command_queue: CommandQueue,
    image: Image,
    blocking_read: bool,
    origin: Sequence[int],
    region: Sequence[int],
    row_pitch: int,
    slice_pitch: int,
    ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy pixels into `ptr`, unconverted. The pitches are those of `ptr`; 0 means packed."""
    queue = live(CommandQueue, command_queue)
    device = pixels(member(Image, image, queue.context), origin, region, "origin")
    kind, host = CL_COMMAND_READ_IMAGE, _host_pixels(image, region, row_pitch, slice_pitch)
    return transfer_box(
        kind, True, queue, image, device, host, ptr, blocking_read, event_wait_list, event
    )


@entry_point(since="1.0", spec="5.3.4")
def clEnqueueWriteImage(
    command_queue: CommandQueue,
    image: Image,
    blocking_write: bool,
    origin: Sequence[int],
    region: Sequence[int],
    row_pitch: int,
    slice_pitch: int,
    ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy pixels from `ptr`, unconverted. The pitches are those of `ptr`; 0 means packed."""
    queue = live(CommandQueue, command_queue)
    device = pixels(member(Image, image, queue.context), origin, region, "origin")
    kind, host = CL_COMMAND_WRITE_IMAGE, _host_pixels(image, region, row_pitch, slice_pitch)
    return transfer_box(
        kind, False, queue, image, device, host, ptr, blocking_write, event_wait_list, event
    )


def copy_image(
    context: Context,
    src_image: Image,
    dst_image: Image,
    src_origin: Sequence[int],
    dst_origin: Sequence[int],
    region: Sequence[int],
) -> Command:
    member(Image, src_image, context, "src_image")
    require_mutable(member(Image, dst_image, context, "dst_image"))
    require(
        src_image.layout.format == dst_image.layout.format,
        CL_IMAGE_FORMAT_MISMATCH,
        "src_image and dst_image have different formats, and a copy converts nothing",
    )
    source = pixels(src_image, src_origin, region, "src_origin")
    target = pixels(dst_image, dst_origin, region, "dst_origin")
    require_apart(target, source)
    kind = CL_COMMAND_COPY_IMAGE
    return CopyBox(kind, target, source, dst_image.lease, src_image.lease)


@entry_point(since="1.0", spec="5.3.4")
def clEnqueueCopyImage(
    command_queue: CommandQueue,
    src_image: Image,
    dst_image: Image,
    src_origin: Sequence[int],
    dst_origin: Sequence[int],
    region: Sequence[int],
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy pixels between images of one format. Their types may differ."""
    queue = live(CommandQueue, command_queue)
    command = copy_image(queue.context, src_image, dst_image, src_origin, dst_origin, region)
    return enqueue(queue, command, event_wait_list, event)


def copy_image_to_buffer(
    context: Context,
    src_image: Image,
    dst_buffer: Buffer,
    src_origin: Sequence[int],
    region: Sequence[int],
    dst_offset: int,
) -> Command:
    member(Image, src_image, context, "src_image")
    require_mutable(member(Buffer, dst_buffer, context, "dst_buffer"))
    source = pixels(src_image, src_origin, region, "src_origin")
    target = _buffer_pixels(dst_buffer, dst_offset, src_image, region, "dst_offset")
    kind = CL_COMMAND_COPY_IMAGE_TO_BUFFER
    return CopyBox(kind, target, source, dst_buffer.lease, src_image.lease)


@entry_point(since="1.0", spec="5.3.6")
def clEnqueueCopyImageToBuffer(
    command_queue: CommandQueue,
    src_image: Image,
    dst_buffer: Buffer,
    src_origin: Sequence[int],
    region: Sequence[int],
    dst_offset: int = 0,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy pixels into a buffer, where they lie with no padding."""
    queue = live(CommandQueue, command_queue)
    command = copy_image_to_buffer(
        queue.context, src_image, dst_buffer, src_origin, region, dst_offset
    )
    return enqueue(queue, command, event_wait_list, event)


def copy_buffer_to_image(
    context: Context,
    src_buffer: Buffer,
    dst_image: Image,
    src_offset: int,
    dst_origin: Sequence[int],
    region: Sequence[int],
) -> Command:
    member(Buffer, src_buffer, context, "src_buffer")
    require_mutable(member(Image, dst_image, context, "dst_image"))
    target = pixels(dst_image, dst_origin, region, "dst_origin")
    source = _buffer_pixels(src_buffer, src_offset, dst_image, region, "src_offset")
    kind = CL_COMMAND_COPY_BUFFER_TO_IMAGE
    return CopyBox(kind, target, source, dst_image.lease, src_buffer.lease)


@entry_point(since="1.0", spec="5.3.6")
def clEnqueueCopyBufferToImage(
    command_queue: CommandQueue,
    src_buffer: Buffer,
    dst_image: Image,
    src_offset: int,
    dst_origin: Sequence[int],
    region: Sequence[int],
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy pixels from a buffer, where they lie with no padding."""
    queue = live(CommandQueue, command_queue)
    command = copy_buffer_to_image(
        queue.context, src_buffer, dst_image, src_offset, dst_origin, region
    )
    return enqueue(queue, command, event_wait_list, event)


def _color_bytes(image: Image, fill_color: Sequence[float] | HostMemory) -> bytes:
    layout = color_layout(image.layout.format)
    is_depth = image.layout.format[0] == CL_DEPTH  # Then one float is enough.
    try:
        if isinstance(fill_color, tuple | list):
            return layout.pack(*fill_color, *[0] * (3 if is_depth and len(fill_color) == 1 else 0))
        given = bytes_of(fill_color, CL_INVALID_VALUE, "fill_color")
        return layout.pack(*layout.unpack(given + bytes(12 if is_depth and len(given) == 4 else 0)))
    except (struct.error, OverflowError):
        reason = "fill_color must be four 32-bit floats, integers for an integer format, or a depth"
        raise CLError(CL_INVALID_VALUE, reason) from None


def fill_image(
    context: Context,
    image: Image,
    fill_color: Sequence[float] | HostMemory,
    origin: Sequence[int],
    region: Sequence[int],
) -> Command:
    require_mutable(member(Image, image, context))
    box = pixels(image, origin, region, "origin")
    pixel = pack_pixel(image.layout.format, _color_bytes(image, fill_color))
    return FillBox(CL_COMMAND_FILL_IMAGE, box, pixel, image.lease)


@entry_point(since="1.2", spec="5.3.5")
def clEnqueueFillImage(
    command_queue: CommandQueue,
    image: Image,
    fill_color: Sequence[float] | HostMemory,
    origin: Sequence[int],
    region: Sequence[int],
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Fill a region with an (r, g, b, a) colour, converted as a kernel's write would convert it.

    For a depth image the colour is (depth,).
    """
    queue = live(CommandQueue, command_queue)
    command = fill_image(queue.context, image, fill_color, origin, region)
    return enqueue(queue, command, event_wait_list, event)

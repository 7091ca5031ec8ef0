"""Images: pixels of a known format, which kernels read through samplers. Creation and queries."""

from typing import Any, NamedTuple

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, host_storage
from clpy_runtime.api._info import answer, fixed
from clpy_runtime.api._memory import (
    HOST_POINTER,
    inherit_flags,
    new_storage,
    validate_flags,
    validate_host_ptr,
    validate_properties,
    writes_to_host_ptr,
)
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import Properties, live
from clpy_runtime.compiler.contract import features
from clpy_runtime.core import image_formats, limits
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.image import IMAGE_TYPES, Image, Layout, lay_out, lay_out_mipmap
from clpy_runtime.core.image_formats import ImageFormat, pixel_size, supported_formats
from clpy_runtime.core.memory import Buffer, MemObject, copy_now


class ImageDesc(NamedTuple):
    """C's cl_image_desc. Sizes are in pixels, and the pitches are those of `host_ptr`, in bytes."""

    image_type: int
    image_width: int
    image_height: int = 0
    image_depth: int = 0
    image_array_size: int = 0
    image_row_pitch: int = 0
    image_slice_pitch: int = 0
    num_mip_levels: int = 0
    num_samples: int = 0
    mem_object: MemObject | None = None


_QUERIES = {
    CL_IMAGE_FORMAT: Query("cl_image_format", lambda image: image.layout.format),
    CL_IMAGE_ELEMENT_SIZE: Query("size_t", lambda image: pixel_size(image.layout.format)),
    CL_IMAGE_ROW_PITCH: Query("size_t", lambda image: image.layout.row_pitch),
    CL_IMAGE_SLICE_PITCH: Query(
        "size_t", lambda image: image.layout.slice_pitch if image.layout.slice_axis else 0
    ),
    CL_IMAGE_WIDTH: Query("size_t", lambda image: image.layout.length("width")),
    CL_IMAGE_HEIGHT: Query("size_t", lambda image: image.layout.length("height")),
    CL_IMAGE_DEPTH: Query("size_t", lambda image: image.layout.length("depth")),
    CL_IMAGE_ARRAY_SIZE: Query("size_t", lambda image: image.layout.length("array_size")),
    CL_IMAGE_BUFFER: Query("handle", lambda image: image.parent),
    CL_IMAGE_NUM_MIP_LEVELS: Query("cl_uint", lambda image: image.layout.mip_levels),
    CL_IMAGE_NUM_SAMPLES: fixed("cl_uint", 0),
}


def _validate_format(image_format: ImageFormat) -> ImageFormat:
    require(
        image_format and image_formats.is_valid(image_format),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "image_format must be a channel order, and a channel type that goes with it",
    )
    return ImageFormat(*image_format)


def _require_supported(image_format: ImageFormat, image_type: int) -> None:
    require(
        image_format in supported_formats(image_type),
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "image_format is not one of those that clGetSupportedImageFormats lists for the image type",
    )


def _with_levels(layout: Layout, levels: int) -> Layout:
    if levels in (0, 1):
        return layout._replace(mip_levels=levels)
    most = max(map(layout.length, ("width", "height", "depth"))).bit_length()
    require(
        1 < levels <= most,
        CL_INVALID_IMAGE_DESCRIPTOR,
        f"num_mip_levels is {levels}, and an image of this size has at most {most}",
    )
    return _within_limit(lay_out_mipmap(layout, levels))


def _validate_layout(image_format: ImageFormat, desc: ImageDesc, padded: bool, code: int) -> Layout:
    """The layout of the memory that the image comes from. `code` is the error for a bad pitch."""
    _require_supported(image_format, desc.image_type)
    sizes = [1, 1, 1]
    for index, (axis, limit) in enumerate(IMAGE_TYPES[desc.image_type].limits.items()):
        sizes[index] = int(getattr(desc, f"image_{axis}"))
        require(
            0 < sizes[index] <= limit,
            CL_INVALID_IMAGE_SIZE,
            f"image_{axis} is {sizes[index]}, and must be from 1 to {limit}",
        )
    shape = desc.image_type, image_format, (sizes[0], sizes[1], sizes[2])
    packed = lay_out(*shape)
    row_pitch = int(desc.image_row_pitch)
    slice_pitch = int(desc.image_slice_pitch) if packed.slice_axis else 0
    require(
        padded or not (row_pitch or slice_pitch),
        code,
        "image_row_pitch and image_slice_pitch must be 0 without host_ptr",
    )
    layout = lay_out(*shape, row_pitch, slice_pitch)
    require(
        layout.row_pitch >= packed.row_pitch and layout.row_pitch % pixel_size(image_format) == 0,
        code,
        "image_row_pitch must be a whole number of pixels, and hold a row",
    )
    require(
        layout.slice_pitch >= lay_out(*shape, row_pitch).slice_pitch
        and layout.slice_pitch % layout.row_pitch == 0,
        code,
        "image_slice_pitch must be a whole number of rows, and hold a slice",
    )
    return _within_limit(layout)


def _within_limit(layout: Layout) -> Layout:
    require(
        layout.size <= limits.max_allocation(),
        CL_INVALID_IMAGE_SIZE,
        f"the image needs {layout.size} bytes, more than CL_DEVICE_MAX_MEM_ALLOC_SIZE",
    )
    return layout


def _from_host(
    context: Context,
    properties: tuple[int, ...],
    flags: int,
    layout: Layout,
    host_ptr: HostMemory | None,
) -> Image:
    flags = flags or CL_MEM_READ_WRITE
    if host_ptr is None:
        return Image(context, flags, layout, new_storage(layout.size), None, properties)
    needed = layout.box(0).end
    given = host_storage(
        context, host_ptr, needed, writes_to_host_ptr(flags), CL_INVALID_IMAGE_SIZE
    )
    if flags & CL_MEM_USE_HOST_PTR:
        return Image(context, flags, layout, given, None, properties)
    packed = lay_out(layout.type, layout.format, layout.extent)._replace(
        mip_levels=layout.mip_levels
    )
    storage = new_storage(packed.size)
    copy_now(packed.box(storage.address), layout.box(given.address))
    return Image(context, flags, packed, storage, None, properties)


def _create(
    context: Context,
    properties: tuple[int, ...],
    flags: int,
    image_format: ImageFormat,
    desc: ImageDesc,
    host_ptr: HostMemory | None,
) -> Image:
    live(Context, context)
    validate_flags(flags)
    image_format = _validate_format(image_format)
    require(
        isinstance(desc, ImageDesc) and desc.image_type in IMAGE_TYPES,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "image_desc must be given, with one of the six CL_MEM_OBJECT_IMAGE* types",
    )
    require(
        not desc.num_samples, CL_INVALID_IMAGE_DESCRIPTOR, "num_samples in image_desc must be 0"
    )
    buffer, levels = desc.mem_object, int(desc.num_mip_levels)
    require(
        levels <= 1 or (buffer is None and host_ptr is None),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "with num_mip_levels above 1, an image can't come from host_ptr or a mem_object",
    )
    if buffer is None and desc.image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER:
        validate_host_ptr(flags, host_ptr)
        padded = host_ptr is not None
        layout = _validate_layout(image_format, desc, padded, CL_INVALID_IMAGE_DESCRIPTOR)
        return _from_host(context, properties, flags, _with_levels(layout, levels), host_ptr)

    if not (isinstance(buffer, Buffer) and buffer.alive and buffer.context is context):
        raise CLError(
            CL_INVALID_IMAGE_DESCRIPTOR, "mem_object in image_desc must be a buffer of context"
        )
    require(
        desc.image_type in (CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "only a 1D image buffer or a 2D image may have a mem_object in image_desc",
    )
    inherited = inherit_flags(flags, buffer)
    require(
        not inherited & ~flags & CL_MEM_IMMUTABLE_EXT,
        CL_INVALID_VALUE,
        "flags must have CL_MEM_IMMUTABLE_EXT, since mem_object in image_desc has it",
    )
    validate_host_ptr(flags & HOST_POINTER, host_ptr)
    layout = _validate_layout(image_format, desc, True, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
    require(
        layout.size <= buffer.size,
        CL_INVALID_IMAGE_SIZE,
        f"the image needs {layout.size} bytes, and mem_object has {buffer.size}",
    )
    layout = _with_levels(layout, levels)
    return Image(context, inherited, layout, buffer.storage_at(0), buffer, properties)


def _create_without_desc(
    context: Context,
    flags: int,
    image_format: ImageFormat,
    desc: ImageDesc,
    host_ptr: HostMemory | None,
) -> Image:
    live(Context, context)
    validate_flags(flags)
    image_format = _validate_format(image_format)
    validate_host_ptr(flags, host_ptr)
    require(desc.image_depth != 1, CL_INVALID_IMAGE_SIZE, "image_depth must be more than 1")
    layout = _validate_layout(image_format, desc, host_ptr is not None, CL_INVALID_IMAGE_SIZE)
    return _from_host(context, (), flags, layout, host_ptr)


@entry_point(since="1.2", spec="5.3.1")
def clCreateImage(
    context: Context,
    flags: int,
    image_format: ImageFormat,
    image_desc: ImageDesc,
    host_ptr: HostMemory | None = None,
) -> Image:
    """Create an image. `flags` and `host_ptr` mean what they do for a buffer.

    A 1D image buffer shares the bytes of `image_desc.mem_object`, and a 2D image may do so.
    With `image_desc.num_mip_levels` above 1 the image is a mipmap, and starts with no contents.
    """
    return _create(context, (), flags, image_format, image_desc, host_ptr)


@entry_point(since="3.0", spec="5.3.1")
def clCreateImageWithProperties(
    context: Context,
    properties: Properties | None,
    flags: int,
    image_format: ImageFormat,
    image_desc: ImageDesc,
    host_ptr: HostMemory | None = None,
) -> Image:
    """Like clCreateImage. Only extensions define properties, so here the list must be empty."""
    return _create(
        context, validate_properties(properties), flags, image_format, image_desc, host_ptr
    )


@entry_point(since="1.0", spec="5.3.1")
def clCreateImage2D(
    context: Context,
    flags: int,
    image_format: ImageFormat,
    image_width: int,
    image_height: int,
    image_row_pitch: int = 0,
    host_ptr: HostMemory | None = None,
) -> Image:
    """The deprecated form of clCreateImage, for 2D images."""
    desc = ImageDesc(CL_MEM_OBJECT_IMAGE2D, image_width, image_height, 0, 0, image_row_pitch)
    return _create_without_desc(context, flags, image_format, desc, host_ptr)


@entry_point(since="1.0", spec="5.3.1")
def clCreateImage3D(
    context: Context,
    flags: int,
    image_format: ImageFormat,
    image_width: int,
    image_height: int,
    image_depth: int,
    image_row_pitch: int = 0,
    image_slice_pitch: int = 0,
    host_ptr: HostMemory | None = None,
) -> Image:
    """The deprecated form of clCreateImage, for 3D images."""
    sizes = image_width, image_height, image_depth
    desc = ImageDesc(CL_MEM_OBJECT_IMAGE3D, *sizes, 0, image_row_pitch, image_slice_pitch)
    return _create_without_desc(context, flags, image_format, desc, host_ptr)


@entry_point(since="1.0", spec="5.3.2")
def clGetSupportedImageFormats(context: Context, flags: int, image_type: int) -> list[ImageFormat]:
    """List the formats that kernels can use as `flags` says. Only 2D images have depths."""
    live(Context, context)
    validate_flags(flags & ~CL_MEM_KERNEL_READ_AND_WRITE)
    require(
        image_type in IMAGE_TYPES,
        CL_INVALID_VALUE,
        "image_type must be one of the six CL_MEM_OBJECT_IMAGE* types",
    )
    read_write_images = "__opencl_c_read_write_images" in features.LANGUAGE_FEATURES
    if flags & CL_MEM_KERNEL_READ_AND_WRITE and not read_write_images:
        return []
    return list(supported_formats(image_type))


@entry_point(since="1.0", spec="5.3.8", queries=_QUERIES)
def clGetImageInfo(image: Image, param_name: int) -> Any:
    """Answer a CL_IMAGE_* query. The size along an axis that the image lacks is 0."""
    return answer(_QUERIES, param_name, live(Image, image))

"""Read what C's pointers point to. NULL becomes None.

A list comes as a count and a pointer, and either both are zero or neither is. The API sees only the
list, so that rule is checked here.
"""

import itertools
import struct
from collections.abc import Iterator
from typing import Any

from clpy_runtime.api import Address, CLError, ImageDesc, ImageFormat
from clpy_runtime.api._errors import require
from clpy_runtime.core.constants import (
    CL_CONTEXT_PLATFORM,
    CL_DEPTH,
    CL_DEVICE_PARTITION_BY_NAMES_INTEL,
    CL_INVALID_EVENT_WAIT_LIST,
    CL_INVALID_VALUE,
    CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR,
)
from clpy_runtime.core.image import Image
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.icd import callbacks
from clpy_runtime.icd.handles import MEMORY, WORD, find
from clpy_runtime.icd.loader import bridge

READ_SIZES = [struct.Struct(f"{count}Q").unpack_from for count in range(4)]

_IMAGE_DESC = struct.Struct("I6Q2IQ")
_LARGEST_VALUE = 1 << 16  # the API refuses anything near this size, so there is no need to read on


def not_null(address: int, name: str) -> None:
    if not address:
        raise CLError(CL_INVALID_VALUE, f"{name} is NULL")


def block(address: int, size: int) -> bytes | None:
    return bridge.block(address, size) if address else None


def small_block(address: int, size: int) -> bytes | None:
    return block(address, min(size, _LARGEST_VALUE))


def string(address: int) -> str | None:
    return bridge.string(address).decode(errors="surrogateescape") if address else None


def words(address: int, count: int) -> tuple[int, ...] | None:
    return struct.unpack_from(f"{count}Q", MEMORY, address) if address else None


def require_count_matches(count: int, address: int, name: str, code: int) -> None:
    if bool(count) != bool(address):
        raise CLError(code, f"{name} is {'given' if address else 'NULL'}, but its count is {count}")


def _list(count: int, address: int, name: str, code: int = CL_INVALID_VALUE) -> tuple[int, ...]:
    require_count_matches(count, address, name, code)
    return words(address, count) or ()


def objects(count: int, address: int, name: str, code: int = CL_INVALID_VALUE) -> list[Any] | None:
    if count == 1 and address:  # PyOpenCL waits for one event after each launch.
        (handle,) = READ_SIZES[1](MEMORY, address)
        return [find(handle, handle)]
    return [find(handle, handle) for handle in _list(count, address, name, code)] or None


def wait_list(count: int, address: int) -> list[Any] | None:
    return objects(count, address, "event_wait_list", CL_INVALID_EVENT_WAIT_LIST)


def addresses(count: int, address: int, name: str) -> list[Address | None] | None:
    return [Address(word) if word else None for word in _list(count, address, name)] or None


def header_names(count: int, address: int) -> list[str | None] | None:
    return [string(name) for name in _list(count, address, "header_include_names")] or None


def sources(count: int, strings: int, lengths: int) -> list[bytes | None]:
    """A string whose length is 0, or isn't given, ends at its NUL."""
    pieces = zip(
        _list(count, strings, "strings"), words(lengths, count) or [0] * count, strict=True
    )
    return [block(text, size) if size or not text else bridge.string(text) for text, size in pieces]


def binaries(count: int, lengths: int, images: int) -> list[bytes | None]:
    pairs = zip(_list(count, images, "binaries"), _list(count, lengths, "lengths"), strict=True)
    return list(itertools.starmap(block, pairs))


def _endless_words(address: int) -> Iterator[int]:
    return (READ_SIZES[1](MEMORY, at)[0] for at in itertools.count(address, WORD))


def properties(address: int) -> list[Any] | None:
    """Names and values in turn, and the 0 that stands in place of a last name."""
    if not address:
        return None
    items = _endless_words(address)
    result: list[int] = []
    while name := next(items):
        result += name, next(items)
    return [*result, 0]


def context_properties(address: int) -> list[Any] | None:
    items = properties(address)
    for index in range(1, len(items or ()), 2):
        if items and items[index - 1] == CL_CONTEXT_PLATFORM:
            items[index] = find(items[index], items[index])
    return items


def semaphore_properties(address: int) -> list[Any] | None:
    if not address:
        return None
    items = _endless_words(address)
    result: list[Any] = []
    while name := next(items):
        if name == CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR:
            result += name, *(find(each, each) for each in itertools.takewhile(bool, items)), 0
        else:
            result += name, next(items)
    return [*result, 0]


def partition(address: int) -> list[int] | None:
    if not address:
        return None
    items = (item - (item >> 63 << 64) for item in _endless_words(address))
    if not (scheme := next(items)):
        return [0]
    end = -1 if scheme == CL_DEVICE_PARTITION_BY_NAMES_INTEL else 0
    return [scheme, *itertools.takewhile(lambda item: item != end, items), end]


def image_format(address: int) -> ImageFormat | None:
    return ImageFormat(*struct.unpack_from("2I", MEMORY, address)) if address else None


def image_description(address: int) -> ImageDesc | None:
    if not address:
        return None
    fields = list(_IMAGE_DESC.unpack_from(MEMORY, address))
    fields[-1] = find(fields[-1], fields[-1])
    return ImageDesc(*fields)


def origin(image: object, address: int) -> tuple[int, ...] | None:
    """Three numbers, or four if a mipmap's level comes after those."""
    return words(address, 4 if isinstance(image, Image) and image.layout.level_axis == 3 else 3)


def color(image: object, address: int) -> bytes | None:
    """Four numbers, but only one for a depth image."""
    is_depth = isinstance(image, Image) and image.layout.format[0] == CL_DEPTH
    data = block(address, 4 if is_depth else 16)
    return data and data.ljust(16, b"\0")


def kernel_argument(kernel: object, index: int, size: int, address: int) -> object:
    """Only the kernel knows whether eight bytes are a number or a handle."""
    if not address:
        return None
    if size == WORD and isinstance(kernel, Kernel) and index in kernel.object_args:
        (handle,) = READ_SIZES[1](MEMORY, address)
        return find(handle, handle)
    return bridge.block(address, size if size < _LARGEST_VALUE else _LARGEST_VALUE)


def native_call(
    function: int, args: int, size: int, count: int, buffers: int, places: int
) -> tuple[object, ...]:
    require(bool(args) == bool(size), CL_INVALID_VALUE, "args and cb_args must both be given")
    offsets = [place - args for place in _list(count, places, "args_mem_loc")] or None
    memory_objects = objects(count, buffers, "mem_list")
    return callbacks.for_native_kernel(function), block(args, size), memory_objects, offsets


def sub_group_input(size: int, address: int) -> tuple[int, ...] | None:
    """A size that no query takes becomes an empty tuple."""
    return words(address, 0 if size % WORD or size > 3 * WORD else size // WORD)

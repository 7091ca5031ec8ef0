"""Write results through C's pointers. A NULL pointer means that the caller doesn't want one."""

import functools
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from clpy_runtime.api import CLError
from clpy_runtime.api._errors import require
from clpy_runtime.api._memory import require_mutable
from clpy_runtime.api._registry import Query
from clpy_runtime.core.constants import (
    CL_INVALID_VALUE,
    CL_MAP_WRITE,
    CL_MAP_WRITE_INVALIDATE_REGION,
)
from clpy_runtime.core.image import Image
from clpy_runtime.core.objects import CLObject
from clpy_runtime.engine import address_of
from clpy_runtime.icd import read
from clpy_runtime.icd.handles import MEMORY, WORD, handle_of

_WORD = struct.Struct("Q")
pack_word, pack_int = _WORD.pack_into, struct.Struct("i").pack_into
_NAME_VERSION = struct.Struct("I64s")


def _pack(code: str, values: Iterable[int]) -> bytes:
    numbers = tuple(values)
    return struct.pack(f"{len(numbers)}{code}", *numbers)


def _pack_words(values: Iterable[Any]) -> bytes:
    return _pack("Q", (v % 2**64 if isinstance(v, int) else handle_of(v) for v in values))


# By the C type that an info query names.
_ENCODERS: dict[str, Callable[[Any], bytes]] = {
    "cl_int": struct.Struct("i").pack,
    "cl_uint": struct.Struct("I").pack,
    "cl_bool": struct.Struct("I").pack,
    "cl_ulong": _WORD.pack,
    "size_t": _WORD.pack,
    "void*": lambda address: _WORD.pack(address or 0),
    "handle": lambda target: _WORD.pack(handle_of(target)),
    "char[]": lambda text: text.encode(errors="surrogateescape") + b"\0",
    "uchar[]": bytes,
    "cl_uint[]": lambda values: _pack("I", values),
    "cl_image_format": lambda values: _pack("I", values),
    "size_t[]": _pack_words,
    "handle[]": _pack_words,
    "properties[]": _pack_words,
    "cl_name_version[]": lambda items: b"".join(
        _NAME_VERSION.pack(version, name.encode()) for version, name in items
    ),
}


def block(address: int, data: bytes) -> None:
    if address:
        MEMORY[address : address + len(data)] = data


def word(address: int, value: int) -> None:
    if address:
        pack_word(MEMORY, address, value)


def words(address: int, values: Iterable[Any]) -> None:
    block(address, _pack_words(values))


def ints(address: int, values: Iterable[int]) -> None:
    if address:
        block(address, _pack("i", values))


def info(query: Query, value: Any, room: int, address: int, size_address: int) -> None:
    if query.ctype == "char*[]":
        value, query = _lasting_strings(tuple(value)), Query("size_t[]", query.getter)
    is_indirect = query.ctype == "uchar*[]"  # the caller gives an array of places to write to
    data = bytes(len(value) * WORD) if is_indirect else _ENCODERS[query.ctype](value)
    if address and room < len(data):
        reason = f"param_value_size is {room}, and the answer takes {len(data)} bytes"
        raise CLError(CL_INVALID_VALUE, reason)
    if is_indirect:
        for place, item in zip(read.words(address, len(value)) or (), value, strict=False):
            block(place, item)
    else:
        block(address, data)
    word(size_address, len(data))


@functools.cache  # for ever, since the caller is given pointers into it
def _c_string(text: str) -> bytes:
    return _ENCODERS["char[]"](text)


def _lasting_strings(texts: tuple[str, ...]) -> list[int]:
    return [address_of(_c_string(text)) for text in texts]


def sub_group_info(query: Query, value: Any, room: int, address: int, size_address: int) -> None:
    """The room that the caller gives for a local size says how many dimensions it wants."""
    if query.ctype == "size_t[]" and room >= WORD:
        value = value[: room // WORD]
    info(query, value, room, address, size_address)


def _check_room(room: int, address: int, name: str) -> None:
    require(room or not address, CL_INVALID_VALUE, f"{name} is given, but num_entries is 0")


def check_ids(room: int, address: int, count_address: int, name: str) -> None:
    _check_room(room, address, name)
    require(address or count_address, CL_INVALID_VALUE, f"{name} and num_{name} are both NULL")
    ints(count_address, (0,))  # many programs read it without looking at the status


def handles(items: Sequence[CLObject], room: int, address: int, count_address: int) -> None:
    if address:
        words(address, items[:room])
    ints(count_address, (len(items),))


def formats(items: Sequence[Sequence[int]], room: int, address: int, count_address: int) -> None:
    _check_room(room, address, "image_formats")
    ints(address, (number for item in items[:room] for number in item))
    ints(count_address, (len(items),))


def new_objects(
    items: Sequence[CLObject], room: int, address: int, count_address: int, name: str
) -> None:
    """If the caller only counts them, or has no room, they should never have been created."""
    if not address or room < len(items):
        for item in items:
            item.release()
        require(not address, CL_INVALID_VALUE, f"{name} has room for {room} of {len(items)}")
    handles(items, room, address, count_address)


def check_pitches(image: object, map_flags: int, row_address: int, slice_address: int) -> None:
    if isinstance(image, Image):
        # The spec puts errors in no order, but Khronos's tests expect this one first.
        if map_flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION):
            require_mutable(image)
        read.not_null(row_address, "image_row_pitch")
        read.not_null(slice_address or not image.layout.slice_axis, "image_slice_pitch")

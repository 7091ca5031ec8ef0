"""Wrap the host's C callbacks as the Python functions that the API takes. NULL becomes None."""

import struct
from collections.abc import Callable, Sequence

from clpy_runtime.core.objects import CLObject
from clpy_runtime.engine import address_of
from clpy_runtime.icd.handles import handle_of
from clpy_runtime.icd.loader import bridge

Callback = Callable[..., None] | None


def for_object(function: int) -> Callback:
    def callback(subject: CLObject, user_data: int | None) -> None:
        bridge.call(function, handle_of(subject), user_data or 0)

    return callback if function else None


def for_context(function: int) -> Callback:
    def callback(message: str, user_data: int | None) -> None:
        text = message.encode(errors="backslashreplace") + b"\0"
        bridge.call(function, address_of(text), 0, 0, user_data or 0)

    return callback if function else None


def for_event(function: int) -> Callback:
    def callback(event: CLObject, status: int, user_data: int | None) -> None:
        bridge.call(function, handle_of(event), status, user_data or 0)

    return callback if function else None


def for_svm_free(function: int) -> Callback:
    def callback(queue: CLObject, pointers: Sequence[int | None], user_data: int | None) -> None:
        array = bytearray(struct.pack(f"{len(pointers)}Q", *(p or 0 for p in pointers)))
        bridge.call(function, handle_of(queue), len(pointers), address_of(array), user_data or 0)

    return callback if function else None


def for_native_kernel(function: int) -> Callback:
    def callback(arguments: bytearray | None) -> None:
        bridge.call(function, 0 if arguments is None else address_of(arguments))

    return callback if function else None

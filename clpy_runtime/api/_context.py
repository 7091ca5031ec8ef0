"""Contexts. Every other object belongs to one, and can be used only with objects of the same."""

from collections.abc import Callable, Sequence
from typing import Any

from clpy_runtime.api._device import find_devices
from clpy_runtime.api._errors import require
from clpy_runtime.api._info import answer
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import (
    Properties,
    add_destructor,
    bind,
    live,
    parse_properties,
    release,
)
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.device import Device, Platform

ContextNotify = Callable[[str, Any], object]

_BOTH_MEMORIES = CL_CONTEXT_MEMORY_INITIALIZE_LOCAL_KHR | CL_CONTEXT_MEMORY_INITIALIZE_PRIVATE_KHR

_QUERIES = {
    CL_CONTEXT_REFERENCE_COUNT: Query("cl_uint", lambda context: context.references),
    CL_CONTEXT_NUM_DEVICES: Query("cl_uint", lambda context: len(context.devices)),
    CL_CONTEXT_DEVICES: Query("handle[]", lambda context: context.devices),
    CL_CONTEXT_PROPERTIES: Query("properties[]", lambda context: context.properties),
}


def _validate_properties(properties: Properties | None) -> tuple[object, ...]:
    known = (CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC, CL_CONTEXT_MEMORY_INITIALIZE_KHR)
    values, as_given = parse_properties(properties, known, CL_INVALID_PROPERTY)
    if CL_CONTEXT_PLATFORM in values:
        live(Platform, values[CL_CONTEXT_PLATFORM], "CL_CONTEXT_PLATFORM in properties")
    require(
        values.get(CL_CONTEXT_INTEROP_USER_SYNC, CL_FALSE) in (CL_FALSE, CL_TRUE),
        CL_INVALID_PROPERTY,
        "CL_CONTEXT_INTEROP_USER_SYNC in properties must be CL_TRUE or CL_FALSE",
    )
    require(
        values.get(CL_CONTEXT_MEMORY_INITIALIZE_KHR, 0) in range(_BOTH_MEMORIES + 1),
        CL_INVALID_PROPERTY,
        "CL_CONTEXT_MEMORY_INITIALIZE_KHR in properties has unknown bits",
    )
    return as_given


@entry_point(since="1.0", spec="4.4")
def clCreateContext(
    properties: Properties | None,
    devices: Sequence[Device],
    pfn_notify: ContextNotify | None = None,
    user_data: object = None,
) -> Context:
    """Create a context over `devices`. A device that is named twice counts once.

    `pfn_notify(message, user_data)` is told the reason for every error in the context.
    """
    as_given = _validate_properties(properties)
    require(devices, CL_INVALID_VALUE, "devices is empty, and a context needs at least one")
    notify = bind(pfn_notify, user_data)
    unique = dict.fromkeys(live(Device, device, "an entry of devices") for device in devices)
    return Context(tuple(unique), as_given, notify)


@entry_point(since="1.0", spec="4.4")
def clCreateContextFromType(
    properties: Properties | None = None,
    device_type: int = CL_DEVICE_TYPE_DEFAULT,
    pfn_notify: ContextNotify | None = None,
    user_data: object = None,
) -> Context:
    """Create a context over the devices that clGetDeviceIDs finds for `device_type`."""
    as_given = _validate_properties(properties)
    notify = bind(pfn_notify, user_data)
    return Context(tuple(find_devices(None, device_type)), as_given, notify)


@entry_point(since="1.0", spec="4.4")
def clRetainContext(context: Context) -> None:
    """Add a reference. A library that is handed a context does this to keep it."""
    live(Context, context).retain()


@entry_point(since="1.0", spec="4.4")
def clReleaseContext(context: Context) -> None:
    """Give up a reference. The context lasts until the last object in it has gone too."""
    release(Context, context)


@entry_point(since="1.0", spec="4.4", queries=_QUERIES)
def clGetContextInfo(context: Context, param_name: int) -> Any:
    """Answer a CL_CONTEXT_* query. The properties come back as given, or empty if none were."""
    return answer(_QUERIES, param_name, live(Context, context))


@entry_point(since="3.0", spec="4.4")
def clSetContextDestructorCallback(
    context: Context, pfn_notify: Callable[[Context, Any], object], user_data: object = None
) -> None:
    """Have `pfn_notify(context, user_data)` called when the context is destroyed, newest first."""
    add_destructor(live(Context, context), pfn_notify, user_data)

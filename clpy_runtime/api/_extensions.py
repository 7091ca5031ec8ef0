"""The functions that extensions add. Some have since become core functions too."""

from collections.abc import Callable
from typing import Any

from clpy_runtime.api._registry import ENTRY_POINTS, entry_named, entry_point
from clpy_runtime.compiler.contract import features
from clpy_runtime.core.device import PLATFORM, Platform

_CORE_NAMES = {
    "cl_khr_create_command_queue": "clCreateCommandQueueWithProperties",
    "cl_khr_il_program": "clCreateProgramWithIL",
    "cl_khr_subgroups": "clGetKernelSubGroupInfo",
    "cl_khr_suggested_local_work_size": "clGetKernelSuggestedLocalWorkSize",
}
_ADDED = {f"{core}KHR": core for name, core in _CORE_NAMES.items() if name in features.EXTENSIONS}
_ADDED["clIcdGetPlatformIDsKHR"] = "clGetPlatformIDs"  # of cl_khr_icd


def _find(func_name: str) -> Callable[..., Any] | None:
    if func_name in _ADDED:
        return ENTRY_POINTS[_ADDED[func_name]].public
    entry = entry_named(func_name)
    return entry.public if entry and entry.since in features.EXTENSIONS else None


@entry_point(since="1.2", spec="4.5")
def clGetExtensionFunctionAddressForPlatform(
    platform: Platform | None, func_name: str
) -> Callable[..., Any] | None:
    """Look up a function that one of the platform's extensions adds. None if there is none."""
    return _find(func_name) if platform in (None, PLATFORM) else None


@entry_point(since="1.0", spec="4.5")
def clGetExtensionFunctionAddress(func_name: str) -> Callable[..., Any] | None:
    """The deprecated form of clGetExtensionFunctionAddressForPlatform."""
    return _find(func_name)

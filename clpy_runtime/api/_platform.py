"""The platform: one vendor's implementation of OpenCL, and the way to its devices."""

from typing import Any

from clpy_runtime import __version__
from clpy_runtime.api._info import CL_MAKE_VERSION, answer, fixed, with_versions
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live
from clpy_runtime.compiler.contract import features
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import PLATFORM, Platform

PROFILE = fixed("char[]", "FULL_PROFILE")
VENDOR = fixed("char[]", PLATFORM.name)
VERSION = fixed("char[]", "OpenCL {}.{} clpy {}".format(*features.OPENCL_VERSION[:2], __version__))
NUMERIC_VERSION = fixed("cl_uint", CL_MAKE_VERSION(*features.OPENCL_VERSION))
SEMAPHORE_TYPES = fixed("cl_uint[]", (CL_SEMAPHORE_TYPE_BINARY_KHR,))

# What every device supports, the platform lists too.
_EXTENSIONS = {"cl_khr_icd": (2, 0, 0), **features.EXTENSIONS}

_QUERIES = {
    CL_PLATFORM_PROFILE: PROFILE,
    CL_PLATFORM_VERSION: VERSION,
    CL_PLATFORM_NUMERIC_VERSION: NUMERIC_VERSION,
    CL_PLATFORM_NAME: fixed("char[]", PLATFORM.name),
    CL_PLATFORM_VENDOR: VENDOR,
    CL_PLATFORM_EXTENSIONS: fixed("char[]", " ".join(_EXTENSIONS)),
    CL_PLATFORM_EXTENSIONS_WITH_VERSION: with_versions(_EXTENSIONS),
    CL_PLATFORM_HOST_TIMER_RESOLUTION: fixed("cl_ulong", 1),
    CL_PLATFORM_SEMAPHORE_TYPES_KHR: SEMAPHORE_TYPES,
    CL_PLATFORM_ICD_SUFFIX_KHR: fixed("char[]", "CLPY"),
}


def platform_or_default(platform: Platform | None) -> Platform:
    """The spec lets an implementation say what a NULL platform means. Here it means ours."""
    return PLATFORM if platform is None else live(Platform, platform)


@entry_point(since="1.0", spec="4.1")
def clGetPlatformIDs() -> list[Platform]:
    """List the platforms. There is one; only an ICD loader knows of other vendors'."""
    return [PLATFORM]


@entry_point(since="1.0", spec="4.1", queries=_QUERIES)
def clGetPlatformInfo(platform: Platform | None, param_name: int) -> Any:
    """Answer a CL_PLATFORM_* query."""
    return answer(_QUERIES, param_name, platform_or_default(platform))


@entry_point(since="1.2", spec="5.8.8")
def clUnloadPlatformCompiler(platform: Platform) -> None:
    """Hint that nothing will be built for a while. Python can't unload modules, so ours stays."""
    live(Platform, platform)


@entry_point(since="1.0", spec="5.8.8")
def clUnloadCompiler() -> None:
    """The deprecated form of clUnloadPlatformCompiler."""

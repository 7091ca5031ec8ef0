"""Samplers. One says how coordinates are scaled, what lies past the edge, and how to filter."""

import struct
from numbers import Real
from typing import Any

from clpy_runtime.api._errors import require
from clpy_runtime.api._info import answer
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import Properties, live, parse_properties, release
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.sampler import MipFilter, Sampler

_DEFAULTS: dict[int, Any] = {
    CL_SAMPLER_NORMALIZED_COORDS: CL_TRUE,
    CL_SAMPLER_ADDRESSING_MODE: CL_ADDRESS_CLAMP,
    CL_SAMPLER_FILTER_MODE: CL_FILTER_NEAREST,
    CL_SAMPLER_MIP_FILTER_MODE: MipFilter().mode,
    CL_SAMPLER_LOD_MIN: MipFilter().least_lod,
    CL_SAMPLER_LOD_MAX: MipFilter().most_lod,
}
_LEAST_NORMAL_BITS = 1 << 23

_QUERIES = {
    CL_SAMPLER_REFERENCE_COUNT: Query("cl_uint", lambda sampler: sampler.references),
    CL_SAMPLER_CONTEXT: Query("handle", lambda sampler: sampler.context),
    CL_SAMPLER_NORMALIZED_COORDS: Query("cl_bool", lambda sampler: sampler.normalized_coords),
    CL_SAMPLER_ADDRESSING_MODE: Query("cl_uint", lambda sampler: sampler.addressing_mode),
    CL_SAMPLER_FILTER_MODE: Query("cl_uint", lambda sampler: sampler.filter_mode),
    CL_SAMPLER_PROPERTIES: Query("properties[]", lambda sampler: sampler.properties),
}


def _lod(value: float) -> float:
    """C has to put a float in a list of integers. Some programs pass its bits, and some cast it."""
    if isinstance(value, int) and value >= _LEAST_NORMAL_BITS:
        return float(struct.unpack("f", struct.pack("I", value & 0xFFFFFFFF))[0])
    return float(value)


def _validate_mip_filter(mode: int, least: float, most: float) -> MipFilter:
    require(
        mode in (CL_FILTER_NEAREST, CL_FILTER_LINEAR),
        CL_INVALID_VALUE,
        "CL_SAMPLER_MIP_FILTER_MODE_KHR must be CL_FILTER_NEAREST or CL_FILTER_LINEAR",
    )
    require(
        isinstance(least, Real) and isinstance(most, Real) and _lod(least) <= _lod(most),
        CL_INVALID_VALUE,
        "CL_SAMPLER_LOD_MIN_KHR must be a number, and at most CL_SAMPLER_LOD_MAX_KHR",
    )
    return MipFilter(mode, _lod(least), _lod(most))


def _create(
    context: Context,
    normalized: int,
    addressing: int,
    filtering: int,
    mip: MipFilter,
    properties: tuple[int, ...],
) -> Sampler:
    require(
        normalized in (CL_FALSE, CL_TRUE),
        CL_INVALID_VALUE,
        "normalized_coords must be CL_TRUE or CL_FALSE",
    )
    require(
        addressing in range(CL_ADDRESS_NONE, CL_ADDRESS_MIRRORED_REPEAT + 1),
        CL_INVALID_VALUE,
        "addressing_mode must be one of the CL_ADDRESS_* values",
    )
    require(
        filtering in (CL_FILTER_NEAREST, CL_FILTER_LINEAR),
        CL_INVALID_VALUE,
        "filter_mode must be CL_FILTER_NEAREST or CL_FILTER_LINEAR",
    )
    return Sampler(context, bool(normalized), addressing, filtering, mip, properties)


@entry_point(since="2.0", spec="5.7.1")
def clCreateSamplerWithProperties(
    context: Context, sampler_properties: Properties | None = None
) -> Sampler:
    """Create a sampler. By default it has normalised coordinates, clamps, and doesn't filter.

    The bounds CL_SAMPLER_LOD_MIN_KHR and CL_SAMPLER_LOD_MAX_KHR are floats.
    """
    live(Context, context)
    values, as_given = parse_properties(sampler_properties, _DEFAULTS, CL_INVALID_VALUE)
    normalized, addressing, filtering, *mip = (_DEFAULTS | values).values()
    return _create(context, normalized, addressing, filtering, _validate_mip_filter(*mip), as_given)


@entry_point(since="1.0", spec="5.7.1")
def clCreateSampler(
    context: Context, normalized_coords: int, addressing_mode: int, filter_mode: int
) -> Sampler:
    """The deprecated form of clCreateSamplerWithProperties."""
    live(Context, context)
    return _create(context, normalized_coords, addressing_mode, filter_mode, MipFilter(), ())


@entry_point(since="1.0", spec="5.7.1")
def clRetainSampler(sampler: Sampler) -> None:
    """Add a reference."""
    live(Sampler, sampler).retain()


@entry_point(since="1.0", spec="5.7.1")
def clReleaseSampler(sampler: Sampler) -> None:
    """Give up a reference. Launches that are already queued are not affected."""
    release(Sampler, sampler)


@entry_point(since="1.0", spec="5.7.2", queries=_QUERIES)
def clGetSamplerInfo(sampler: Sampler, param_name: int) -> Any:
    """Answer a CL_SAMPLER_* query."""
    return answer(_QUERIES, param_name, live(Sampler, sampler))

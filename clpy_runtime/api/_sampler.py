"""Samplers. One says how coordinates are scaled, what lies past the edge, and how to filter."""

from typing import Any

from clpy_runtime.api._errors import require
from clpy_runtime.api._info import answer
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import Properties, live, parse_properties, release
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.sampler import Sampler

_DEFAULTS = {
    CL_SAMPLER_NORMALIZED_COORDS: CL_TRUE,
    CL_SAMPLER_ADDRESSING_MODE: CL_ADDRESS_CLAMP,
    CL_SAMPLER_FILTER_MODE: CL_FILTER_NEAREST,
}

_QUERIES = {
    CL_SAMPLER_REFERENCE_COUNT: Query("cl_uint", lambda sampler: sampler.references),
    CL_SAMPLER_CONTEXT: Query("handle", lambda sampler: sampler.context),
    CL_SAMPLER_NORMALIZED_COORDS: Query("cl_bool", lambda sampler: sampler.normalized_coords),
    CL_SAMPLER_ADDRESSING_MODE: Query("cl_uint", lambda sampler: sampler.addressing_mode),
    CL_SAMPLER_FILTER_MODE: Query("cl_uint", lambda sampler: sampler.filter_mode),
    CL_SAMPLER_PROPERTIES: Query("properties[]", lambda sampler: sampler.properties),
}


def _create(
    context: Context, normalized: int, addressing: int, filtering: int, properties: tuple[int, ...]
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
    return Sampler(context, bool(normalized), addressing, filtering, properties)


@entry_point(since="2.0", spec="5.7.1")
def clCreateSamplerWithProperties(
    context: Context, sampler_properties: Properties | None = None
) -> Sampler:
    """Create a sampler. By default it has normalised coordinates, clamps, and doesn't filter."""
    live(Context, context)
    values, as_given = parse_properties(sampler_properties, _DEFAULTS, CL_INVALID_VALUE)
    normalized, addressing, filtering = (_DEFAULTS | values).values()
    return _create(context, normalized, addressing, filtering, as_given)


@entry_point(since="1.0", spec="5.7.1")
def clCreateSampler(
    context: Context, normalized_coords: int, addressing_mode: int, filter_mode: int
) -> Sampler:
    """The deprecated form of clCreateSamplerWithProperties."""
    return _create(live(Context, context), normalized_coords, addressing_mode, filter_mode, ())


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

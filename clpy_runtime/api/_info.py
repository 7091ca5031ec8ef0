"""What the clGet*Info calls share. Each looks its `param_name` up in a table of queries."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from clpy_runtime.api._errors import CLError
from clpy_runtime.api._registry import Query
from clpy_runtime.compiler.contract.features import Version
from clpy_runtime.core.constants import (
    CL_INVALID_VALUE,
    CL_VERSION_MAJOR_MASK,
    CL_VERSION_MINOR_BITS,
    CL_VERSION_MINOR_MASK,
    CL_VERSION_PATCH_BITS,
    CL_VERSION_PATCH_MASK,
)
from clpy_runtime.core.names import name_of


class NameVersion(NamedTuple):
    """C's cl_name_version."""

    version: int
    name: str


def CL_MAKE_VERSION(major: int, minor: int, patch: int) -> int:
    return (
        (major & CL_VERSION_MAJOR_MASK) << (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS)
        | (minor & CL_VERSION_MINOR_MASK) << CL_VERSION_PATCH_BITS
        | patch & CL_VERSION_PATCH_MASK
    )


def CL_VERSION_MAJOR(version: int) -> int:
    return version >> (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS)


def CL_VERSION_MINOR(version: int) -> int:
    return version >> CL_VERSION_PATCH_BITS & CL_VERSION_MINOR_MASK


def CL_VERSION_PATCH(version: int) -> int:
    return version & CL_VERSION_PATCH_MASK


def fixed(ctype: str, value: object) -> Query:
    """A query whose answer is the same for every object."""
    return Query(ctype, lambda *_: value)


def with_versions(versions: Mapping[str, Version]) -> Query:
    named = tuple(NameVersion(CL_MAKE_VERSION(*v), name) for name, v in versions.items())
    return fixed("cl_name_version[]", named)


def answer(queries: Mapping[int, Query], param_name: int, *subjects: object) -> Any:
    query = queries.get(param_name)
    if query is None:
        raise CLError(CL_INVALID_VALUE, f"param_name {name_of(param_name)} is not a query here")
    value = query.getter(*subjects)
    return bool(value) if query.ctype == "cl_bool" else value

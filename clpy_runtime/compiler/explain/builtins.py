"""Describe a built-in function: what it is for, and the signatures that the compiler accepts."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from clpy_runtime.compiler.language import builtins, ctype
from clpy_runtime.compiler.language.builtins import (
    atomics,
    collectives,
    common,
    conversions,
    geometric,
    images,
    integer,
    math,
    memory,
    relational,
    sub_groups,
    work_item,
)
from clpy_runtime.compiler.language.builtins.overload import Overload
from clpy_runtime.compiler.language.ctype import Pointer, Vector

_VERSIONS = (1, 2), (3, 0)
_FAMILIES = {
    "Work-item functions, barriers and fences (OpenCL C 6.15.1, 6.15.8, 6.15.9)": work_item.TABLE,
    "Math functions (OpenCL C 6.15.2)": math.TABLE,
    "Integer functions (OpenCL C 6.15.3)": integer.TABLE,
    "Common functions (OpenCL C 6.15.4)": common.TABLE,
    "Geometric functions (OpenCL C 6.15.5)": geometric.TABLE,
    "Relational functions and shuffles (OpenCL C 6.15.6, 6.15.13)": relational.TABLE,
    "Conversions (OpenCL C 6.4)": conversions.TABLE,
    "Loads, address spaces and copies (OpenCL C 6.15.7, 6.15.10, 6.15.11)": memory.TABLE,
    "Atomics (OpenCL C 6.15.12)": atomics.TABLE,
    "Image functions (OpenCL C 6.15.15)": images.TABLE,
    "Collectives (OpenCL C 6.15.16, 6.15.20)": collectives.TABLE,
    "Sub-group functions (OpenCL C 6.15.20)": sub_groups.TABLE,
}
# These are the functions whose names don't say enough. The first pattern that matches counts.
_MEANINGS = {
    "get_global_id": "This work-item's place in the whole range, in dimension 0, 1 or 2.",
    "get_local_id": "This work-item's place in its work-group, in dimension 0, 1 or 2.",
    "get_group_id": "The place of this work-item's group among the groups, in a dimension.",
    "get_global_size": "The number of work-items in the range, along a dimension.",
    "get_local_size": "The number of work-items in this work-group, along a dimension.",
    "get_num_groups": "The number of work-groups along a dimension.",
    "sub_group_barrier": "Waits for the rest of the sub-group.",
    "*barrier": "Waits until the whole work-group has come here, so all of it must come. Each "
    "work-item then sees the others' writes to the memory that the flags name: "
    "CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE, or both joined by `|`.",
    "*m_fence": "Orders this work-item's own accesses. Unlike a barrier, it waits for nobody.",
    "atom*_cmpxchg": "Stores the third argument if memory holds the second, in one step. Returns "
    "what was there.",
    "atom*": "Works on memory in one step, which no other atomic can split. "
    "Those that read and write return the old value.",
    "vload*": "Reads a vector. The offset counts whole vectors.",
    "vstore*": "Writes a vector. The offset counts whole vectors.",
    "async_*": "The whole group copies together. Call wait_group_events before using the copy.",
    "work_group_*": "Combines a value from each work-item of the group, so all must call it.",
    "native_*": "A version that may be faster, and whose accuracy is up to the device.",
    "convert_*": "Converts each component's value. With _sat, one that doesn't fit is clamped.",
    "select": "The second argument where the third is true, and else the first. In a vector, a "
    "component is true if its top bit is set.",
    "clamp": "The first argument, held between the second and the third.",
    "mix": "For (x, y, t) it gives x + (y - x) * t.",
    "step": "0 if the second argument is below the first, and else 1.",
    "mad": "For (a, b, c) it gives a * b + c, as fast as the device can, and maybe less exactly.",
    "fma": "For (a, b, c) it gives a * b + c, rounded only once.",
}
_REINTERPRETATIONS = {
    f"as_{name}{length}" for name in ctype.SCALARS for length in ("", *ctype.VECTOR_LENGTHS)
}
_PRINTF = (
    "int printf(constant char *format, ...)\n\nAs in C, but the format must be a literal, and "
    "`%v4hlf` prints a float4. Work-items print in no fixed order. (OpenCL C 6.15.14)"
)


def names() -> Collection[str]:
    return {*builtins.names(), *_REINTERPRETATIONS, "printf"}


def describe(name: str) -> str:
    if name == "printf":
        return _PRINTF
    if name in _REINTERPRETATIONS:
        return f"{name}(x) reads the bits of x as a {name[3:]} of the same size. (OpenCL C 6.4.4)"
    families = [title for title, table in _FAMILIES.items() if name in table]
    meanings = [text for pattern, text in _MEANINGS.items() if fnmatchcase(name, pattern)]
    old, new = (builtins.overloads(name, version) for version in _VERSIONS)
    every = {_signature(name, each): _length(each) for each in (*old, *new)}
    shortest, *longer = sorted(set(every.values())) or [0]
    known = {_signature(name, each) for each in old}
    lines = [f"{name}, a built-in function", *families, *meanings[:1], ""]
    for signature in (each for each, length in every.items() if length == shortest):
        lines.append(f"  {signature}{'' if signature in known else '  (needs -cl-std=CL3.0)'}")
    if longer:
        lines.append(f"\nIt also takes vectors of {', '.join(map(str, longer))} components.")
    return "\n".join(lines)


def _signature(name: str, overload: Overload) -> str:
    return f"{overload.result} {name}({', '.join(map(str, overload.params))})"


def _length(overload: Overload) -> int:
    types = (each.target.type if isinstance(each, Pointer) else each for each in overload.params)
    return max((len(each.parts) for each in types if isinstance(each, Vector)), default=1)

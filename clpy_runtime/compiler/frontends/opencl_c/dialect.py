"""Which OpenCL C a program is written in: its version, and the optional features of that."""

from functools import cache
from typing import NamedTuple

from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.language import builtins, ctype
from clpy_runtime.compiler.language.ctype import Atomic, CType, Vector


class Dialect(NamedTuple):
    version: tuple[int, int]
    features: frozenset[str]  # the `__opencl_c_` names that are in force
    types: dict[str, CType]  # the names of the built-in types that aren't keywords
    enumerators: dict[str, int]

    def has(self, feature: str) -> bool:
        return f"__opencl_c_{feature}" in self.features


@cache
def dialect(version: tuple[int, int]) -> Dialect:
    types: dict[str, CType] = {
        **ctype.SCALARS,
        **{
            f"{name}{length}": Vector(element, length)
            for name, element in ctype.SCALARS.items()
            for length in ctype.VECTOR_LENGTHS
        },
        **{name: ctype.image(name, "read_only") for name in ctype.IMAGE_NAMES},
        "bool": ctype.BOOL,
        "_Float16": ctype.HALF,
        "__fp16": ctype.HALF,
        "size_t": ctype.SIZE_T,
        "uintptr_t": ctype.ULONG,
        "ptrdiff_t": ctype.LONG,
        "intptr_t": ctype.LONG,
        "sampler_t": ctype.SAMPLER,
        "event_t": ctype.EVENT,
        "cl_mem_fence_flags": ctype.UINT,
    }
    for keyword in ("char", "short", "int", "long", "float", "double"):
        del types[keyword]
    enumerators = {"false": 0, "true": 1}
    if version < (2, 0):
        return Dialect(version, frozenset(), types, enumerators)
    for name, element in (ctype.SCALARS | types).items():
        if isinstance(element, ctype.Scalar) and (element.bits >= 32 or element.is_float):
            types[f"atomic_{name}"] = Atomic(element)
    types |= {
        "atomic_flag": Atomic(ctype.INT),
        "memory_order": ctype.UINT,
        "memory_scope": ctype.UINT,
        "kernel_enqueue_flags_t": ctype.INT,
        "clk_profiling_info": ctype.INT,
        **{str(each): each for each in (*ctype.HANDLES, ctype.NDRANGE)},
    }
    enumerators |= builtins.ENUMERATORS
    return Dialect(version, frozenset(features.LANGUAGE_FEATURES), types, enumerators)

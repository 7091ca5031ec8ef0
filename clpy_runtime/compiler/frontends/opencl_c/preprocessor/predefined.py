"""The macros that every program starts with."""

from functools import cache

from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.frontends.opencl_c.dialect import dialect
from clpy_runtime.compiler.language import builtins

_VERSIONS = ((1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1))
_KERNEL_EXEC = (
    "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1)))"
    " __attribute__((vec_type_hint(typen)))"
)


@cache
def predefined(version: tuple[int, int], flags: frozenset[str]) -> dict[str, str]:
    """By name, the rest of each `#define` line."""
    values: dict[str, object] = {
        "__STDC__": 1,
        "__STDC_VERSION__": "199901L",
        "__OPENCL_VERSION__": _number(*features.OPENCL_VERSION[:2]),
        "__OPENCL_C_VERSION__": _number(*version),
        "__ENDIAN_LITTLE__": 1,
        "__IMAGE_SUPPORT__": 1,
        "__ROUNDING_MODE__": "rte",
        "__FINITE_MATH_ONLY__": int("-cl-finite-math-only" in flags),
        "__CLPY__": 1,
        "__SIZEOF_POINTER__": 8,
        "__SIZEOF_SIZE_T__": 8,
        "__extension__": "",
        "NULL": "((void*)0)",
        **{f"CL_VERSION_{major}_{minor}": _number(major, minor) for major, minor in _VERSIONS},
        **dict.fromkeys(features.EXTENSIONS, 1),
        **dict.fromkeys(dialect(version).features, 1),
        **builtins.MACROS,
    }
    if "-cl-fast-relaxed-math" in flags:
        values["__FAST_RELAXED_MATH__"] = 1
    macros = dict.fromkeys(("kernel_exec", "__kernel_exec"), _KERNEL_EXEC)
    if version >= (2, 0):
        macros["ATOMIC_VAR_INIT"] = "(value) (value)"
        values["ATOMIC_FLAG_INIT"] = 0
    for signature, value in values.items():
        name, parenthesis, params = signature.partition("(")
        macros[name] = f"{parenthesis}{params} {value}"
    return macros


def _number(major: int, minor: int) -> int:
    return 100 * major + 10 * minor

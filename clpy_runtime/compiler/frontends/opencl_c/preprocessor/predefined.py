"""The macros that every program starts with."""

from functools import cache

from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.contract.abi import ALIGNMENT
from clpy_runtime.compiler.frontends.opencl_c.dialect import dialect
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.builtins import enqueue, pipes

_VERSIONS = ((1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1))
_KERNEL_EXEC = (
    "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1)))"
    " __attribute__((vec_type_hint(typen)))"
)

_ORDERS = ("RELAXED", "CONSUME", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST")
# This is what clang and gcc tell a program about the target. We claim to be neither compiler.
_TARGET = {
    **dict.fromkeys(("_LP64", "__LP64__", "__LITTLE_ENDIAN__", "__STDC_HOSTED__"), 1),
    "__ORDER_LITTLE_ENDIAN__": 1234,
    "__ORDER_BIG_ENDIAN__": 4321,
    "__ORDER_PDP_ENDIAN__": 3412,
    "__BYTE_ORDER__": "__ORDER_LITTLE_ENDIAN__",
    "__CHAR_BIT__": 8,
    "__POINTER_WIDTH__": 64,
    "__BIGGEST_ALIGNMENT__": ALIGNMENT,
    "__VERSION__": '"clpy-runtime"',
    **{f"__SIZEOF_{name}__": 8 for name in ("LONG", "LONG_LONG", "DOUBLE")},
    **{f"__SIZEOF_{name}__": 8 for name in ("POINTER", "SIZE_T", "PTRDIFF_T")},
    **{f"__SIZEOF_{name}__": size for name, size in (("SHORT", 2), ("INT", 4), ("FLOAT", 4))},
    **{f"__ATOMIC_{name}": order for order, name in enumerate(_ORDERS)},
}
_INTEGER_NAMES = {
    (8, "char"): "SCHAR INT8 UINT8",
    (16, "short"): "SHRT INT16 UINT16",
    (32, "int"): "INT INT32 UINT32",
    (64, "long"): "LONG LONG_LONG INT64 UINT64 INTMAX UINTMAX INTPTR UINTPTR PTRDIFF SIZE",
}
# Each type's name in those macros and in OpenCL's, and its least subnormal number.
_FLOAT_NAMES = (
    ("FLT16", "HALF", "0x1p-24h"),
    ("FLT", "FLT", "0x1p-149f"),
    ("DBL", "DBL", "0x1p-1074"),
)


def _integer_macros() -> dict[str, object]:
    macros: dict[str, object] = {}
    for (bits, keyword), names in _INTEGER_NAMES.items():
        variants = [f"{u}INT_{kind}{bits}" for u in ("", "U") for kind in ("LEAST", "FAST")]
        for name in (*names.split(), *variants):
            signed = not name.startswith(("U", "SIZE"))
            suffix = "U" * (not signed and bits >= 32) + "L" * (bits == 64)
            macros[f"__{name}_TYPE__"] = f"{'signed' if signed else 'unsigned'} {keyword}"
            macros[f"__{name}_MAX__"] = f"{(1 << bits - signed) - 1}{suffix}"
            macros[f"__{name}_WIDTH__"] = bits
            macros[f"__{name}_C_SUFFIX__"] = suffix
    return macros


def _float_macros() -> dict[str, object]:
    macros: dict[str, object] = {}
    for name, prefix, least in _FLOAT_NAMES:
        for macro, value in builtins.MACROS.items():
            if macro.startswith(f"{prefix}_"):
                macros[f"__{name}{macro.removeprefix(prefix)}__"] = value
        macros[f"__{name}_DENORM_MIN__"] = least
        macros |= {f"__{name}_HAS_{each}__": 1 for each in ("DENORM", "INFINITY", "QUIET_NAN")}
    return macros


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
        **_TARGET,
        **_integer_macros(),
        **_float_macros(),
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
        values |= pipes.MACROS | enqueue.MACROS
    for signature, value in values.items():
        name, parenthesis, params = signature.partition("(")
        macros[name] = f"{parenthesis}{params} {value}"
    return macros


def _number(major: int, minor: int) -> int:
    return 100 * major + 10 * minor

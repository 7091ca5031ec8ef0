"""The named constants that go with the built-in functions."""

import math
from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import SAMPLER_FLAGS
from clpy_runtime.compiler.ir.nodes import F16, F32, F64, Type


class FloatFormat(NamedTuple):
    digits: int  # binary digits, with the implicit one
    max_exponent: int  # every finite number is below 2 ** max_exponent

    @property
    def epsilon(self) -> float:
        return math.ldexp(1, 1 - self.digits)

    @property
    def smallest_normal(self) -> float:
        return math.ldexp(1, 2 - self.max_exponent)

    @property
    def largest(self) -> float:
        return math.ldexp(2 - self.epsilon, self.max_exponent - 1)


FLOAT_FORMATS: dict[Type, FloatFormat] = {
    F16: FloatFormat(11, 16),
    F32: FloatFormat(24, 128),
    F64: FloatFormat(53, 1024),
}

LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE = 1, 2, 4
INLINE_ASSEMBLY = "<asm>"  # An `asm` statement with instructions is a call to this.

# The values of the types memory_order and memory_scope, which OpenCL C 2.0 added.
ENUMERATORS = {
    "memory_order_relaxed": 0,
    "memory_order_acquire": 2,
    "memory_order_release": 3,
    "memory_order_acq_rel": 4,
    "memory_order_seq_cst": 5,
    "memory_scope_work_item": 0,
    "memory_scope_work_group": 1,
    "memory_scope_device": 2,
    "memory_scope_all_svm_devices": 3,
    "memory_scope_all_devices": 3,
    "memory_scope_sub_group": 4,
}

# These count up from the API's CL_R and CL_SNORM_INT8, as an image's descriptor does.
_CHANNEL_ORDERS = (
    *("R", "A", "RG", "RA", "RGB", "RGBA", "BGRA", "ARGB", "INTENSITY", "LUMINANCE"),
    *("Rx", "RGx", "RGBx", "DEPTH", "DEPTH_STENCIL", "sRGB", "sRGBx", "sRGBA", "sBGRA", "ABGR"),
)
_CHANNEL_TYPES = (
    *("SNORM_INT8", "SNORM_INT16", "UNORM_INT8", "UNORM_INT16"),
    *("UNORM_SHORT_565", "UNORM_SHORT_555", "UNORM_INT_101010"),
    *("SIGNED_INT8", "SIGNED_INT16", "SIGNED_INT32"),
    *("UNSIGNED_INT8", "UNSIGNED_INT16", "UNSIGNED_INT32"),
    *("HALF_FLOAT", "FLOAT", "UNORM_INT24", "UNORM_INT_101010_2"),
)
_FLAGS = {
    "LOCAL_MEM_FENCE": LOCAL_FENCE,
    "GLOBAL_MEM_FENCE": GLOBAL_FENCE,
    "IMAGE_MEM_FENCE": IMAGE_FENCE,
    **SAMPLER_FLAGS,
    **{name: code for code, name in enumerate(_CHANNEL_ORDERS, 0x10B0)},
    **{name: code for code, name in enumerate(_CHANNEL_TYPES, 0x10D0)},
}
_MATH_CONSTANTS = {
    "E": math.e,
    "LOG2E": 1.4426950408889634,
    "LOG10E": 0.4342944819032518,
    "LN2": 0.6931471805599453,
    "LN10": 2.302585092994046,
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 1 / math.pi,
    "2_PI": 2 / math.pi,
    "2_SQRTPI": 2 / math.sqrt(math.pi),
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}


def _float_macros(prefix: str, type: Type, suffix: str) -> dict[str, str]:
    """What <float.h> and <math.h> say about one type."""
    format = FLOAT_FORMATS[type]
    limits = {
        "DIG": math.floor(-math.log10(format.epsilon)),
        "MANT_DIG": format.digits,
        "MAX_10_EXP": math.floor(math.log10(format.largest)),
        "MAX_EXP": format.max_exponent,
        "MIN_10_EXP": f"({math.ceil(math.log10(format.smallest_normal))})",
        "MIN_EXP": f"({3 - format.max_exponent})",
        "RADIX": 2,
        "MAX": format.largest.hex() + suffix,
        "MIN": format.smallest_normal.hex() + suffix,
        "EPSILON": format.epsilon.hex() + suffix,
    }
    ending = suffix and f"_{suffix.upper()}"
    return {
        **{f"{prefix}_{name}": str(value) for name, value in limits.items()},
        **{f"M_{name}{ending}": f"{value!r}{suffix}" for name, value in _MATH_CONSTANTS.items()},
    }


MACROS: dict[str, str] = {
    **{f"CLK_{name}": hex(value) for name, value in _FLAGS.items()},
    **_float_macros("HALF", F16, "h"),
    **_float_macros("FLT", F32, "f"),
    **_float_macros("DBL", F64, ""),
    "MAXFLOAT": "FLT_MAX",
    "INFINITY": "__builtin_inff()",
    "HUGE_VALF": "__builtin_inff()",
    "HUGE_VAL": "__builtin_inf()",
    "NAN": '__builtin_nanf("")',
    "FP_ILOGB0": "INT_MIN",
    "FP_ILOGBNAN": "INT_MAX",
    "CHAR_BIT": "8",
    "CHAR_MAX": "SCHAR_MAX",
    "CHAR_MIN": "SCHAR_MIN",
    "SCHAR_MAX": "127",
    "SCHAR_MIN": "(-127 - 1)",
    "UCHAR_MAX": "255",
    "SHRT_MAX": "32767",
    "SHRT_MIN": "(-32767 - 1)",
    "USHRT_MAX": "65535",
    "INT_MAX": "2147483647",
    "INT_MIN": "(-2147483647 - 1)",
    "UINT_MAX": "0xffffffffU",
    "LONG_MAX": "0x7fffffffffffffffL",
    "LONG_MIN": "(-0x7fffffffffffffffL - 1)",
    "ULONG_MAX": "0xffffffffffffffffUL",
}

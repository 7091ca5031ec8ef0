"""The instruction set OpenCL.std: built-in functions of OpenCL C, by number."""

from clpy_runtime.compiler.frontends.spirv.binary import (
    Instruction,
    MalformedError,
    choice,
    require,
)
from clpy_runtime.compiler.frontends.spirv.context import Context
from clpy_runtime.compiler.frontends.spirv.environment import OPENCL_STD
from clpy_runtime.compiler.frontends.spirv.grammar import ROUNDING_MODES, numbered
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.frontends.spirv.pointers import known_address
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import SIZE_T, Pointer, Scalar, Vector

# Under their names in OpenCL C. "s:" and "u:" say how integers are to be read.
_FUNCTIONS = numbered("""
    0 acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign
    14 cos cosh cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp
    32 hypot ilogb ldexp lgamma lgamma_r log log2 log10 log1p logb mad maxmag minmag modf nan
    47 nextafter pow pown powr remainder remquo rint rootn round rsqrt sin sincos sinh sinpi sqrt
    62 tan tanh tanpi tgamma trunc
    67 half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr
    76 half_recip half_rsqrt half_sin half_sqrt half_tan
    81 native_cos native_divide native_exp native_exp2 native_exp10 native_log native_log2
    88 native_log10 native_powr native_recip native_rsqrt native_sin native_sqrt native_tan
    95 clamp degrees max min mix radians step smoothstep sign
    104 cross distance length normalize fast_distance fast_length fast_normalize
    141 s:abs s:abs_diff s:add_sat u:add_sat s:hadd u:hadd s:rhadd u:rhadd s:clamp u:clamp clz ctz
    153 s:mad_hi u:mad_sat s:mad_sat s:max u:max s:min u:min s:mul_hi rotate s:sub_sat u:sub_sat
    164 u:upsample s:upsample popcount s:mad24 u:mad24 s:mul24 u:mul24
    171 vload vstore vload_half vload_half vstore_half vstore_half vstore_half vstore_half
    179 vloada_half vstorea_half vstorea_half
    182 shuffle shuffle2 printf prefetch bitselect select
    201 u:abs u:abs_diff u:mul_hi u:mad_hi
""")


def has_meaning(cx: Context, inst: Instruction) -> bool:
    """The other sets that a module may import only carry notes for debuggers."""
    return cx.definition(inst.word(0), "ExtInstImport").string(0) == OPENCL_STD


def lower(cx: Context, inst: Instruction) -> Parts:
    signs, _, name = choice(_FUNCTIONS, inst.word(1), "the function").rpartition(":")
    inst = inst._replace(operands=inst.operands[2:])
    if name.startswith("vload"):
        name += _length(len(cx.type(inst.type_id).parts))
        return call(cx, name, cx.integer(inst.word(0), SIZE_T), cx.value(inst.word(1)))
    if name.startswith("vstore"):
        data = cx.value(inst.word(0))
        rounding = [choice(ROUNDING_MODES, each, "the rounding mode") for each in inst.operands[3:]]
        name += _length(len(data.parts)) + "".join(rounding)
        return call(cx, name, data, cx.integer(inst.word(1), SIZE_T), cx.value(inst.word(2)))
    if name == "printf":
        return _printf(cx, inst)
    if name == "prefetch":  # a hint, which unlike OpenCL C's takes any type
        return ()
    return call(cx, name, *map(cx.value, inst.operands), signs=signs)


def _length(count: int) -> str:
    return str(count) if count != 1 else ""


def _printf(cx: Context, inst: Instruction) -> Parts:
    slot, start = known_address(cx.pointer(inst.word(0))[0]) or (None, 0)
    if slot is None or slot.space != "constant" or slot.data is None:
        raise MalformedError("the format of printf must be a constant string")
    args = [cx.value(each) for each in inst.operands[1:]]
    for type, _ in args:
        require(isinstance(type, Scalar | Vector | Pointer), f"printf can't print a '{type}'")
    return [builtins.lower_printf(cx.b, slot.data[start:], args)]

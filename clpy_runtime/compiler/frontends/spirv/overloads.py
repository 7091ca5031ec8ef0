"""Call a built-in function of OpenCL C on SPIR-V's values, whose integers have no sign."""

import functools

from clpy_runtime.compiler.frontends.spirv.binary import MalformedError
from clpy_runtime.compiler.frontends.spirv.context import Context
from clpy_runtime.compiler.frontends.spirv.layout import Operand
from clpy_runtime.compiler.ir.nodes import I1
from clpy_runtime.compiler.language import builtins, ctype
from clpy_runtime.compiler.language.builtins.overload import Overload, Parts
from clpy_runtime.compiler.language.ctype import Atomic, CType, Opaque, Pointer, Scalar, Vector

_LANGUAGE = (3, 1)


def call(cx: Context, name: str, *args: Operand, signs: str = "") -> Parts:
    """`signs` has an "s" or a "u" for each of the first arguments, where their sign matters."""
    overload = _find(name, tuple(arg.type for arg in args), signs)
    return overload.lower(cx.b, [arg.parts for arg in args])


def call_test(cx: Context, name: str, *args: Operand) -> Parts:
    """Call a function whose truth values are integers in OpenCL C, and give booleans."""
    results = call(cx, name, *[truth_as_int(cx, arg) for arg in args])
    return [cx.b.op("ne", each, 0) for each in results]


def truth_as_int(cx: Context, value: Operand) -> Operand:
    if value.type.parts != (I1,):
        return value
    return Operand(ctype.INT, [cx.b.resize(value.parts[0], ctype.INT.ir_type)])


@functools.lru_cache(maxsize=1024)
def _find(name: str, types: tuple[CType, ...], signs: str) -> Overload:
    for overload in builtins.overloads(name, _LANGUAGE):
        params = overload.params
        fits = len(params) == len(types) and all(map(_fits, types, params))
        if fits and "".join(map(_sign, params)).startswith(signs):
            return overload
    raise MalformedError(f"there is no {name}({', '.join(map(str, types))})")


def _fits(type: CType, param: CType) -> bool:
    if isinstance(param, Pointer):
        if not isinstance(type, Pointer) or type.target.space != param.target.space:
            return False
        return param.target.type is ctype.VOID or _fits(type.target.type, param.target.type)
    if isinstance(param, Opaque):
        return type == param
    return isinstance(type, Scalar | Vector) and type.parts == param.parts


def _sign(type: CType) -> str:
    if isinstance(type, Pointer):
        type = type.target.type
    if isinstance(type, Vector | Atomic):
        type = type.element
    return "s" if isinstance(type, Scalar) and type.signed else "u"

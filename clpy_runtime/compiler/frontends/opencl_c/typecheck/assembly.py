"""`asm` statements. One with no instructions means the same on every CPU, so it is allowed."""

import re

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Assembly
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    conversions,
    dispatch,
    places,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.builtins.overload import Overload
from clpy_runtime.compiler.language.ctype import VOID

_FENCE = Overload((), VOID, lambda b, _: b.effect("fence", ()))
# The linker refuses this call, but only if a kernel can reach it.
_INSTRUCTIONS = Overload((), VOID, lambda b, _: b.call(builtins.INLINE_ASSEMBLY, ()))


def check(cx: Context, node: Assembly) -> tree.Statement:
    at = node.coord
    outputs = [places.modifiable(at, dispatch.expression(cx, each)) for _, each in node.outputs]
    untied, effects = dict(enumerate(outputs)), []
    for constraint, operand in node.inputs:
        value = dispatch.value(cx, operand)
        # An input whose constraint is a number is in the register of that output.
        if re.fullmatch(rb"\d\d?", constraint) and (place := untied.pop(int(constraint), None)):
            value = tree.Assign(at, place.type, place, conversions.explicit(at, value, place.type))
        effects.append(value)
    effects += [places.read(each) for each in untied.values() if not isinstance(each, tree.Name)]
    if re.sub(rb"(?s:/\*.*?\*/)|(?m://.*|^\s*#.*)|[\s;]", b"", node.template):
        effects.append(tree.BuiltinCall(at, VOID, "asm", _INSTRUCTIONS, []))
    elif b"memory" in node.clobbers:
        effects.append(tree.BuiltinCall(at, VOID, "asm", _FENCE, []))
    return tree.Compound(at, [tree.Evaluate(at, each) for each in effects])

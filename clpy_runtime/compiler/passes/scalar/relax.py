"""Use the freedom that `-cl-fast-relaxed-math` gives, on floats.

    x / y                  →    x * (1 / y)        A shared or invariant y is then divided by once.
    x * (c ? 1 : 0)        →    c ? x : 0
    x + 0, x * 0           →    x, 0
    sin(x)                 →    native_sin(x)      It lacks only the path for huge angles.

It runs on each function before it is inlined, so no result depends on the variant or the schedule.
"""

from collections.abc import Sequence
from typing import Any

from clpy_runtime.compiler.ir.match import made_by
from clpy_runtime.compiler.ir.nodes import F32, Const, Function, Module, Type, Value, walk
from clpy_runtime.compiler.language.builtins.overload import LIBRARY_PREFIX
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_NEEDED_FLAGS = frozenset({"-cl-unsafe-math-optimizations", "-cl-finite-math-only"})
_FLUSHING_FLAGS = frozenset({"-cl-unsafe-math-optimizations", "-cl-denorms-are-zero"})
_HINT = "relaxed"
_ROUGH_FORMS = {
    f"{LIBRARY_PREFIX}{name}_f32": f"{LIBRARY_PREFIX}native_{name}_f32"
    for name in ("sin", "cos", "tan")
}


def apply_math_flags(module: Module, flags: frozenset[str]) -> Module:
    """Mark a unit's functions, if its options allow. Calls have to change before linking."""
    if flags & _FLUSHING_FLAGS:
        for function in module.functions.values():
            function.hints |= {"may_flush"}  # See `codegen.float_mode`.
    if flags >= _NEEDED_FLAGS:
        for function in module.functions.values():
            function.hints |= {_HINT}
            for call in (op for op in walk([function.body]) if op.opcode == "call"):
                call.attr = _ROUGH_FORMS.get(call.attr, call.attr)
    return module


def relax(function: Function) -> Function:
    return prune(_Relaxer().rewrite(function)) if _HINT in function.hints else function


class _Relaxer(Rewriter):
    def pure(self, opcode: str, args: Sequence[Value], type: Type, attr: Any = None) -> Value:
        relaxed = self._relaxed(opcode, args) if type is F32 else None
        return relaxed or super().pure(opcode, args, type, attr)

    def _relaxed(self, opcode: str, args: Sequence[Value]) -> Value | None:
        if opcode == "fdiv" and not _is(args[0], 1):
            return self.op("fmul", args[0], self.op("fdiv", 1, args[1]))
        if opcode not in ("fadd", "fmul", "fmuladd"):
            return None
        for x, y in (args[:2], args[1::-1]):
            if opcode == "fadd":
                result = x if _is(y, 0) else None
            elif (result := self._product(x, y)) and opcode == "fmuladd":
                result = self.op("fadd", result, args[2])
            if result:
                return result
        return None

    def _product(self, x: Value, y: Value) -> Value | None:
        """`x * y`, if that needs no multiplication."""
        if _is(y, 0) or _is(y, 1):
            return y if _is(y, 0) else x
        choice = made_by(y, "select")
        if choice and all(_is(arm, 0) or _is(arm, 1) for arm in choice.args[1:]):
            return self.select(choice.args[0], *[self.op("fmul", x, y) for y in choice.args[1:]])
        return None


def _is(value: Value, number: float) -> bool:
    return isinstance(value, Const) and value.real == number

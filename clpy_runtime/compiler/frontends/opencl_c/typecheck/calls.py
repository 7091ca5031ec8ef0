"""Check calls, to the program's own functions and to built-in ones."""

import re
from collections.abc import Sequence

from pycparser import c_ast

from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.frontends.opencl_c import hints, tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    conversions,
    declarators,
    expressions,
    intrinsics,
    overloading,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context, Invalid, Overloads
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.builtins.overload import Overload
from clpy_runtime.compiler.language.ctype import FLOATS, VOID, Array, CType, Pointer, Record

# Choosing among a hundred overloads is slow, and programs make the same few calls again and again.
_chosen: dict[tuple[str, tuple[int, int], tuple[CType, ...]], Overload] = {}


def check(cx: Context, node: Node) -> Expression:
    at = node.coord
    if not isinstance(node.name, c_ast.ID):
        raise SourceError(at, "only a function can be called")
    name, operands = node.name.name, node.args.exprs if node.args else []
    symbol = cx.lookup(name)
    if isinstance(symbol, Invalid):
        raise SourceError(at, "")
    if symbol is None and (special := intrinsics.check(cx, at, operands)):
        return special
    if symbol is not None and not isinstance(symbol, Overloads):
        note = (symbol.at, f"'{name}' is declared here")
        raise SourceError(at, f"'{name}' is not a function", [note])
    args = [expressions.value(cx, each) for each in operands]
    if symbol is None:
        return builtin_call(cx, at, name, args)
    position, functions = 0, symbol.functions
    if functions[0].overloadable:
        inherited = builtins.overloads(name, cx.dialect.version)
        signatures = [each.param_types for each in functions] + [each.params for each in inherited]
        position = overloading.choose(at, signatures, args)
        if position >= len(functions):
            return _call_overload(cx, at, name, inherited[position - len(functions)], args)
    return _call_function(cx, at, functions[position], args)


def _call_function(
    cx: Context, at: Token, function: tree.Function, args: list[Expression]
) -> Expression:
    count = len(function.param_types)
    if len(args) != count:
        amount = "many" if len(args) > count else "few"
        message = f"too {amount} arguments to '{function.name}': it takes {count}, not {len(args)}"
        raise SourceError(at, message, [(function.at, f"'{function.name}' is declared here")])
    if function.result is not VOID:
        declarators.require_complete(function.result, at, "the result")
    if cx.body:
        cx.body.function.calls.setdefault(function, []).append(tree.CallSite(at, cx.guard))
    return tree.Call(at, function.result, function, _passed(cx, args, function.param_types))


def builtin_call(cx: Context, at: Token, name: str, args: list[Expression]) -> Expression:
    key = (name, cx.dialect.version, tuple([each.type for each in args]))
    overload = _chosen.get(key)
    if overload is None:
        overloads = builtins.overloads(name, cx.dialect.version)
        if not overloads:
            raise _undeclared(cx, at, name)
        if _is_integer_atomic_on_float(name, args):
            return _atomic_on_float(cx, at, overloads, args)
        overload = overloads[overloading.choose(at, [each.params for each in overloads], args)]
        if all(map(_depends_on_type_alone, args, overload.params)):
            _chosen[key] = overload
    return _call_overload(cx, at, name, overload, args)


def _is_integer_atomic_on_float(name: str, args: list[Expression]) -> bool:
    if not (args and re.fullmatch("atom(ic)?_(add|sub|inc|dec|min|max|cmpxchg)", name)):
        return False
    pointer = args[0].type
    return isinstance(pointer, Pointer) and pointer.target.type in FLOATS


def _atomic_on_float(
    cx: Context, at: Token, overloads: Sequence[Overload], args: list[Expression]
) -> Expression:
    """A cast would make it build, and add the floats' bit patterns. So advise something else."""
    message = f"'{at.value}' works only on integers; {hints.for_float_atomic(at.value)}"
    try:
        position = overloading.choose(at, [each.params for each in overloads], args)
    except SourceError:
        raise SourceError(at, message) from None
    cx.log.warn(at, message)
    return _call_overload(cx, at, at.value, overloads[position], args)


def _depends_on_type_alone(arg: Expression, param: CType) -> bool:
    """False for a null pointer constant, and for a program's own types, which must not be kept."""
    type = arg.type
    while target := getattr(type, "target", None):
        type = target.type
    return not (isinstance(type, Record | Array) or conversions.is_special_conversion(arg, param))


def _call_overload(
    cx: Context, at: Token, name: str, overload: Overload, args: list[Expression]
) -> Expression:
    return tree.BuiltinCall(at, overload.result, name, overload, _passed(cx, args, overload.params))


def _passed(cx: Context, args: list[Expression], params: Sequence[CType]) -> list[Expression]:
    return [
        conversions.implicit(cx, arg, param, "passing")
        for arg, param in zip(args, params, strict=True)
    ]


def _undeclared(cx: Context, at: Token, name: str) -> SourceError:
    if name in cx.skipped_names:
        return SourceError(at, "")
    major, minor, _ = max(features.LANGUAGE_VERSIONS)
    if builtins.overloads(name, (major, minor)):
        hint = f"; it needs a later version of the language, such as -cl-std=CL{major}.{minor}"
    else:
        hint = hints.translation(name) or suggestion(
            name, [*cx.visible_names(), *builtins.names(), "printf"]
        )
    return SourceError(at, f"call to undeclared function '{name}'{hint}")

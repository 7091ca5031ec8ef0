"""Check calls, to the program's own functions and to built-in ones."""

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    blocks,
    builtin_calls,
    conversions,
    dispatch,
    intrinsics,
    overloading,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context, Invalid, Overloads
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.ctype import VOID


def check(cx: Context, node: Node) -> Expression:
    at, operands = node.coord, node.args.exprs if node.args else []
    name = node.name.name if isinstance(node.name, c_ast.ID) else ""
    symbol = cx.lookup(name)
    is_block = isinstance(symbol, tree.Variable) and isinstance(
        symbol.qualified.type, types.Closure
    )
    if is_block or not name:
        block = dispatch.value(cx, node.name)
        return blocks.call(cx, at, block, [dispatch.value(cx, each) for each in operands])
    if isinstance(symbol, Invalid):
        raise SourceError(at, "")
    if symbol is None and (special := intrinsics.check(cx, at, operands)):
        return special
    if symbol is not None and not isinstance(symbol, Overloads):
        note = (symbol.at, f"'{name}' is declared here")
        raise SourceError(at, f"'{name}' is not a function", [note])
    args = [dispatch.value(cx, each) for each in operands]
    if symbol is None:
        return builtin_calls.check(cx, at, name, args)
    position, functions = 0, symbol.functions
    if functions[0].overloadable:
        inherited = builtins.overloads(name, cx.dialect.version)
        signatures = [each.param_types for each in functions] + [each.params for each in inherited]
        position = overloading.choose(at, signatures, args)
        if position >= len(functions):
            return builtin_calls.call_overload(
                cx, at, name, inherited[position - len(functions)], args
            )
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
        types.require_complete(function.result, at, "the result")
    if cx.body:
        cx.body.function.calls.setdefault(function, []).append(tree.CallSite(at, cx.guard))
    return tree.Call(
        at, function.result, function, conversions.arguments(cx, args, function.param_types)
    )

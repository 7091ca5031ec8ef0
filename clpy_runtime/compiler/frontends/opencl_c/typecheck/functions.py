"""Check the declarations and definitions of functions."""

import re

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Note, SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import constant_value
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Statement
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    attributes,
    conversions,
    declarators,
    dispatch,
    kernels,
    places,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import (
    Body,
    Context,
    Overloads,
    can_hold,
    conflict,
    redefinition,
)
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.ctype import VOID, CType


def declare(cx: Context, node: Node, type: types.FunctionType) -> tree.Function | None:
    """None for a declaration of printf, which adds nothing to the built-in one."""
    name, at = node.name, node.coord
    if type.variadic:
        if name == "printf":
            return None
        raise SourceError(at, "variadic functions are not allowed in OpenCL C")
    if node.init is not None:
        raise SourceError(at, "a function cannot have an initialiser")
    if name == "main":
        raise SourceError(at, "a function cannot be called 'main' in OpenCL C")
    found = attributes.of_declaration(cx, node)
    function = _find_or_add(cx, at, name, type, overloadable=attributes.has(found, "overloadable"))
    function.is_static |= "static" in node.storage
    function.is_inline &= "inline" in node.funcspec and "extern" not in node.storage
    function.is_kernel |= "kernel" in node.funcspec
    function.hints |= attributes.HINTS & {each.name for each in found}
    cx.function_attributes.setdefault(function, []).extend(found)
    if function.is_kernel:
        kernels.check_declaration(cx, function, type.params)
    for each in found:
        if each.name in attributes.OF_KERNELS and not function.is_kernel:
            cx.log.error(each.coord, f"the attribute '{each.name}' can only be used on a kernel")
    return function


def _find_or_add(
    cx: Context, at: Token, name: str, type: types.FunctionType, *, overloadable: bool
) -> tree.Function:
    params = tuple(each.qualified.type for each in type.params)
    overloads = cx.linked.get(name, Overloads(at, []))
    if not isinstance(overloads, Overloads):
        raise conflict(at, name, overloads.at)
    for old in overloads.functions:
        same_params = same_types(old.param_types, params)
        if same_params and conversions.same_type(old.result, type.result):
            cx.define(name, overloads)
            return old
        if same_params or not (overloadable and old.overloadable):
            raise conflict(at, name, old.at)
    symbol = name
    if overloadable:
        symbol += "".join("." + re.sub(r"\W+", "_", str(each).replace("*", "p")) for each in params)
    function = tree.Function(name, at, symbol, type.result, params, overloadable)
    for each in builtins.overloads(name, cx.dialect.version):
        if each.params == params and each.result == type.result:
            function.builtin = each
    cx.define(name, overloads)
    cx.linked[name] = overloads
    overloads.functions.append(function)
    cx.program.functions.append(function)
    return function


def same_types(first: tuple[CType, ...], second: tuple[CType, ...]) -> bool:
    return len(first) == len(second) and all(map(conversions.same_type, first, second))


def define(cx: Context, node: Node) -> None:
    at = node.decl.coord
    type = declarators.resolve(cx, node.decl.type, at).type
    if not isinstance(type, types.FunctionType) or node.param_decls:
        raise SourceError(at, "expected ';' after the declaration")
    function = declare(cx, node.decl, type)
    if function is None:
        raise SourceError(at, "printf cannot be defined again")
    if function.body is not None:
        raise redefinition(at, function.name, function.at)
    function.at = at
    check_body(cx, Body(function), type, node.body)
    if function.is_kernel:
        function.kernel = kernels.describe(cx, function, type.params)


def check_body(cx: Context, body: Body, type: types.FunctionType, node: Node) -> None:
    function, at = body.function, body.function.at
    if type.result is not VOID:
        types.require_complete(type.result, at, "the result")
    errors = cx.log.errors
    with cx.scope():
        function.params = [_parameter(cx, each) for each in type.params]
        cx.body = body
        try:
            function.body = _function_body(cx, body, node)
        finally:
            cx.body = body.outer
    if function.result is not VOID and cx.log.errors == errors and _can_finish(function.body):
        cx.log.warn(
            at, f"the non-void function '{function.name}' can end without returning a value"
        )


def _parameter(cx: Context, param: types.Parameter) -> tree.Variable:
    types.require_complete(param.qualified.type, param.at, "the parameter")
    variable = places.new_variable(param.name or "", param.at, param.qualified)
    if param.name:
        cx.define(param.name, variable)
    return variable


def _can_finish(node: tree.Statement | None) -> bool:
    """Whether control surely can run off the end. In doubt it says no, to spare a false warning."""
    match node:
        case tree.Compound():
            return not node.entered and all(map(_can_finish, node.statements))
        case tree.If():
            arms = [_can_finish(each.body) for each in node.branches]
            arms.append(_can_finish(node.otherwise))
            is_open = not any(constant_value(each.condition) for each in node.branches)
            return all(arms) or (any(arms) and is_open)
        case tree.Loop():
            return node.tests_first and bool(node.condition and not constant_value(node.condition))
        case tree.Evaluate():
            return not isinstance(node.value, tree.Constant)  # as __builtin_unreachable() is
    return node is None or isinstance(node, tree.Declare)


def refuse_recursion(cx: Context) -> None:
    """Only what a kernel can reach matters. The linker finds cycles that span several units."""
    finished: set[tree.Function] = set()
    path: dict[tree.Function, Token] = {}  # each caller, with the call that is being followed

    def visit(function: tree.Function) -> None:
        for callee, sites in function.calls.items():
            at = next((each.at for each in sites if can_hold(each.guard)), None)
            if at is None:
                continue
            path[function] = at
            if callee in path:
                cycle = list(path)[list(path).index(callee) :]
                names = " -> ".join(each.name for each in [*cycle[:10], callee])
                notes: list[Note] = [
                    (path[each], f"called by '{each.name}'") for each in cycle[:-1]
                ]
                cx.log.error(at, f"recursion is not allowed in OpenCL C: {names}", notes[:10])
            elif callee not in finished:
                visit(callee)
            del path[function]
        finished.add(function)

    for function in cx.program.functions:
        if function.is_kernel and function not in finished:
            visit(function)


def _function_body(cx: Context, body: Body, node: Node) -> Statement:
    statement = dispatch.sequence(cx, node.coord, node.block_items or [])
    statement.entered = body.entries > 0
    for at, around in body.gotos:
        if at.value not in body.defined_labels:
            if at.value not in cx.skipped_names:
                hint = suggestion(at.value, body.defined_labels)
                cx.log.error(at, f"use of undeclared label '{at.value}'{hint}")
        elif not set(body.defined_labels[at.value]) <= set(around):
            cx.log.error(at, "cannot jump into a statement expression")
    return statement

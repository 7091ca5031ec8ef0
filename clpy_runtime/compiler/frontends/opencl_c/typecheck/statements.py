"""Check statements. Declarations and pragmas, which stand among them, are dispatched here too."""

import re
from collections.abc import Callable

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import (
    Assembly,
    AttributedStatement,
    IfChain,
    Node,
)
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token, decode
from clpy_runtime.compiler.frontends.opencl_c.tree import Statement
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    assembly,
    attributes,
    conversions,
    declarations,
    dispatch,
    functions,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import (
    Body,
    Cases,
    Context,
    redefinition,
)
from clpy_runtime.compiler.ir.nodes import Const
from clpy_runtime.compiler.language.ctype import VOID


def as_expression(cx: Context, node: Node) -> tree.Expression:
    """GNU C's `({ statements; value; })`."""
    at, body = node.coord, cx.body
    if body is None:
        raise SourceError(at, "a statement expression can only be used in a function")
    outer = body.statement_expressions, body.switch, body.entries
    body.statement_expressions, body.switch = (*body.statement_expressions, at), None
    with cx.scope():
        whole = dispatch.sequence(cx, at, node.block_items or [])
    whole.entered = body.entries > outer[2]
    body.statement_expressions, body.switch, body.entries = outer
    statements = whole.statements
    if statements and isinstance(node.block_items[-1], c_ast.DeclList):  # a labelled value
        statements = getattr(statements[-1], "statements", statements)
    if statements and isinstance(last := statements[-1], tree.Evaluate):
        statements.pop()
        return tree.Sequenced(at, last.value.type, whole, last.value)
    if cx.log.errors:  # the statement that gave the value may have been dropped
        raise SourceError(at, "")
    return tree.Sequenced(at, VOID, whole, tree.Constant(at, VOID, ()))


def _body(cx: Context) -> Body:
    assert cx.body is not None  # the grammar allows statements nowhere else
    return cx.body


def _inner(cx: Context, node: Node, at: Token) -> Statement:
    return dispatch.statement(cx, node) or tree.Compound(at, [])


def _compound(cx: Context, node: Node) -> Statement:
    with cx.scope():
        return dispatch.sequence(cx, node.coord, node.block_items or [])


def _condition(cx: Context, node: Node) -> tree.Expression:
    """An error here doesn't stop the statements under the condition from being checked."""
    try:
        return conversions.condition(dispatch.value(cx, node))
    except SourceError as error:
        cx.log.report(error)
        return conversions.zero(error.at, VOID)


def _if(cx: Context, node: IfChain) -> Statement:
    branches, outer = [], cx.guard
    for at, condition_node, body in node.branches:
        condition = _condition(cx, condition_node)
        earlier, cx.guard = cx.guard, tree.Guard(condition, True, cx.guard)
        branches.append(tree.Branch(at, condition, _inner(cx, body, at)))
        cx.guard = tree.Guard(condition, False, earlier)
    otherwise = None if node.otherwise is None else dispatch.statement(cx, node.otherwise)
    cx.guard = outer
    return tree.If(node.coord, branches, otherwise)


def _loop(cx: Context, node: Node) -> Statement:
    body, unroll, cx.unroll = _body(cx), cx.unroll, False
    entries = body.entries
    condition = None if node.cond is None else _condition(cx, node.cond)
    step = dispatch.statement(cx, node.next) if getattr(node, "next", None) is not None else None
    outer = body.can_break, body.continues
    body.can_break, body.continues = True, []
    inner = _inner(cx, node.stmt, node.coord)
    has_continue = bool(body.continues)
    body.can_break, body.continues = outer
    tests_first = not isinstance(node, c_ast.DoWhile)
    entered = body.entries > entries
    return tree.Loop(
        node.coord, condition, inner, step, tests_first, has_continue, unroll, entered=entered
    )


def _for(cx: Context, node: Node) -> Statement:
    with cx.scope():
        start = [] if node.init is None else [_inner(cx, node.init, node.coord)]
        return tree.Compound(node.coord, [*start, _loop(cx, node)])


def _switch(cx: Context, node: Node) -> Statement:
    body = _body(cx)
    value = conversions.promote(dispatch.value(cx, node.cond))
    if not conversions.is_integer(value.type):
        raise SourceError(value.at, f"a switch needs an integer, not '{value.type}'")
    cases, outer = Cases(value.type, {}), (body.switch, body.can_break)
    body.switch, body.can_break = cases, True
    inner = _inner(cx, node.stmt, node.coord)
    body.switch, body.can_break = outer
    body.entries -= len(set(cases.labels.values()))  # only the switch itself jumps to those
    return tree.Switch(node.coord, value, inner, cases.labels)


def _case(cx: Context, node: Node) -> Statement:
    at, body = node.coord, _body(cx)
    if body.switch is None:
        raise SourceError(at, f"'{at.value}' is not in a switch statement")
    names: dict[Const | None, str] = {None: "default"}
    if node.expr is not None:
        numbers = dispatch.integer_range(cx, node.expr, "a case needs an integer constant")
        names = {Const(body.switch.type.parts[0], each): f"case {each}" for each in numbers}
    label = tree.Label(at, next(iter(names.values())))
    for value, name in names.items():
        if (first := body.switch.labels.setdefault(value, label)) is not label:
            note = (first.at, "the first is here")
            raise SourceError(at, f"duplicate '{name}' in one switch", [note])
    body.entries += 1
    return label


def _label(cx: Context, node: Node) -> Statement:
    at, body = node.coord, _body(cx)
    label = body.labels.setdefault(node.name, tree.Label(at, node.name))
    if node.name in body.defined_labels:
        raise redefinition(at, node.name, label.at)
    label.at = at
    body.defined_labels[node.name] = body.statement_expressions
    body.entries += 1
    return label


def _goto(cx: Context, node: Node) -> Statement:
    at, body = node.coord.replaced("ID", node.name), _body(cx)
    body.gotos.append((at, body.statement_expressions))
    return tree.Goto(at, body.labels.setdefault(node.name, tree.Label(at, node.name)))


def _break(cx: Context, node: Node) -> Statement:
    if not _body(cx).can_break:
        raise SourceError(node.coord, "'break' is not in a loop or a switch statement")
    return tree.Break(node.coord)


def _continue(cx: Context, node: Node) -> Statement:
    continues = _body(cx).continues
    if continues is None:
        raise SourceError(node.coord, "'continue' is not in a loop")
    continues.append(node.coord)
    return tree.Continue(node.coord)


def _return(cx: Context, node: Node) -> Statement:
    at, body = node.coord, _body(cx)
    function = body.function
    value = None if node.expr is None else dispatch.value(cx, node.expr)
    if body.infers_result:
        function.result, body.infers_result = value.type if value else VOID, False
        types.refuse_block(function.result, at, "the result")
    if function.result is VOID:
        if value and value.type is not VOID:
            raise SourceError(at, f"the void function '{function.name}' should not return a value")
    elif value is None:
        raise SourceError(at, f"the non-void function '{function.name}' should return a value")
    else:
        value = conversions.implicit(cx, value, function.result, "returning")
    return tree.Return(at, value)


def _attributed(cx: Context, node: Node) -> Statement | None:
    for each in attributes.checked(cx, node.attributes):
        if each.name == "opencl_unroll_hint":
            if not isinstance(node.stmt, c_ast.For | c_ast.While | c_ast.DoWhile):
                raise SourceError(each.coord, f"'{each.name}' must stand before a loop")
            cx.unroll = not each.args or attributes.integers(cx, each, 1) != [1]
    return dispatch.statement(cx, node.stmt)


def _pragma(cx: Context, node: Node) -> None:
    match re.findall(r"\w+", node.string):
        case ["unroll", *count]:
            cx.unroll = count != ["1"]
        case [_, "FP_CONTRACT", state]:
            cx.contract = state != "OFF"
        case ["pack", "pop", *_]:
            cx.packing = cx.packing[:-1] or [0]
        case ["pack", *words]:
            if "push" in words:
                cx.packing.append(cx.packing[-1])
            if words != ["push"]:
                cx.packing[-1] = int(words[-1]) if words[-1:] in _PACKINGS else 0


def _static_assert(cx: Context, node: Node) -> None:
    if not dispatch.integer_constant(cx, node.cond):
        reason = f": {decode(node.message.value)}" if node.message else ""
        raise SourceError(node.coord, f"static assertion failed{reason}")


_PACKINGS = (["1"], ["2"], ["4"], ["8"], ["16"])
RULES: dict[type, Callable[[Context, Node], Statement | None]] = {
    AttributedStatement: _attributed,
    c_ast.Break: _break,
    c_ast.Case: _case,
    c_ast.Compound: _compound,
    c_ast.Continue: _continue,
    c_ast.Decl: declarations.declaration,
    c_ast.DeclList: lambda cx, node: dispatch.sequence(cx, node.coord, node.decls),
    c_ast.DoWhile: _loop,
    c_ast.EmptyStatement: lambda _cx, _node: None,
    c_ast.For: _for,
    c_ast.FuncDef: functions.define,
    c_ast.Goto: _goto,
    c_ast.Label: _label,
    c_ast.Pragma: _pragma,
    c_ast.Return: _return,
    c_ast.StaticAssert: _static_assert,
    c_ast.Switch: _switch,
    c_ast.Typedef: declarations.typedef,
    c_ast.While: _loop,
    Assembly: assembly.check,
    IfChain: _if,
}

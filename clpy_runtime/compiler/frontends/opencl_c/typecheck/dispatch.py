"""Check a part of what is being checked, by handing it to the rule for its kind of syntax.

The grammar is recursive: types hold expressions, and expressions hold types and statements. So the
rules reach one another through here, and their modules need not import each other.
"""

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import constant_value
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import conversions, places, types
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context, Invalid
from clpy_runtime.compiler.language import limits
from clpy_runtime.compiler.language.ctype import BOOL, Qualified, Scalar


def expression(cx: Context, node: Node) -> Expression:
    """The result may be a place."""
    return cx.rules.expressions.get(type(node), _no_expression)(cx, node)


def value(cx: Context, node: Node) -> Expression:
    operand = cx.rules.expressions.get(type(node), _no_expression)(cx, node)
    return places.read(operand) if isinstance(operand, tree.Place) else operand


def _no_expression(cx: Context, node: Node) -> Expression:
    raise SourceError(node.coord, "expected an expression")


def unevaluated(cx: Context, node: Node) -> Expression:
    """An operand of which only the type matters: the calls in it are never made."""
    outer, cx.guard = cx.guard, tree.Guard(conversions.zero(node.coord, BOOL), True, None)
    operand = expression(cx, node)
    cx.guard = outer
    return operand


def integer_constant(cx: Context, node: Node, why: str = "expected an integer constant") -> int:
    operand = value(cx, node)
    if not isinstance(operand.type, Scalar) or operand.type.is_float:
        raise SourceError(operand.at, f"expected an integer, not '{operand.type}'")
    parts = constant_value(operand)
    if parts is None:
        raise SourceError(operand.at, why)
    return parts[0].signed if operand.type.signed else parts[0].bits


def integer_range(cx: Context, bounds: tuple[Node, Node], why: str) -> range:
    first = integer_constant(cx, bounds[0], why)
    last = first if bounds[1] is bounds[0] else integer_constant(cx, bounds[1], why)
    if last < first:
        raise SourceError(bounds[0].coord, "the range is empty")
    cx.range_values += last - first
    if cx.range_values > limits.RANGE_VALUES:
        message = f"the program's ranges exceed the limit of {limits.RANGE_VALUES:,} values"
        raise cx.log.fatal(bounds[0].coord, message)
    return range(first, last + 1)


def statement(cx: Context, node: Node) -> tree.Statement | None:
    """Check one statement or declaration. An error in it is reported, and goes no further."""
    entries, guard = cx.body.entries if cx.body else 0, cx.guard
    try:
        checked = cx.rules.statements.get(type(node), _evaluate)(cx, node)
    except SourceError as error:
        cx.log.report(error)
        cx.guard = guard
        declared = node.decl if isinstance(node, c_ast.FuncDef) else node
        if isinstance(declared, c_ast.Decl | c_ast.Typedef) and declared.name:
            cx.scopes[-1].setdefault(declared.name, Invalid(declared.coord))
        return None
    if checked and cx.body:
        checked.entered = cx.body.entries > entries
    return checked


def sequence(cx: Context, at: Token, nodes: list[Node]) -> tree.Compound:
    """A node that comes again is checked once. `parser/repeats.py` says when that can be."""
    distinct = {id(node): node for node in nodes}
    checked = {key: statement(cx, node) for key, node in distinct.items()}
    return tree.Compound(at, [each for node in nodes if (each := checked[id(node)])])


def _evaluate(cx: Context, node: Node) -> tree.Statement:
    operand = value(cx, node)
    return tree.Evaluate(operand.at, operand)


def declared_type(cx: Context, declarator: Node, at: Token) -> Qualified:
    """The result may have `types.NO_SPACE`."""
    return cx.rules.declarator(cx, declarator, at)


def type_name(cx: Context, node: Node) -> Qualified:
    """The type in a cast, a `sizeof` or the like."""
    return types.placed(declared_type(cx, node.type, node.coord), "private")

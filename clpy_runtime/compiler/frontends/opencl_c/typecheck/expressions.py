"""Check expressions, one function for each kind of syntax node."""

from collections.abc import Callable

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import hints, literals, tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import constant_value
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import (
    AlreadyChecked,
    BlockLiteral,
    CompoundLiteral,
    GenericSelection,
    Node,
    StatementExpression,
    VectorLiteral,
)
from clpy_runtime.compiler.frontends.opencl_c.tokens import NUMBER, STRING, Token, encode
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    blocks,
    calls,
    conversions,
    declarations,
    dispatch,
    operations,
    places,
    statements,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context, Invalid, Overloads
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.ctype import (
    BOOL,
    CHAR,
    INT,
    LONG,
    SIZE_T,
    VECTOR_LENGTHS,
    VOID,
    Array,
    CType,
    Qualified,
    Record,
    Scalar,
    Vector,
    element_of,
)


def _identifier(cx: Context, node: Node) -> Expression:
    name, at = node.name, node.coord
    symbol = cx.lookup(name)
    if isinstance(symbol, tree.Variable):
        is_in_block = cx.body and cx.body.outer
        return blocks.reach(cx.body, symbol, at) if is_in_block else symbol.named_at(at)
    if isinstance(symbol, tree.Constant):
        return tree.Constant(at, symbol.type, symbol.parts)
    if isinstance(symbol, Invalid) or (name in cx.skipped_names and cx.log.errors):
        raise SourceError(at, "")
    if name in cx.dialect.enumerators:
        type = BOOL if name in ("true", "false") else INT
        return conversions.integer(at, type, cx.dialect.enumerators[name])
    if name in ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__") and cx.body:
        return places.string(cx, at, encode(cx.body.function.name))
    if isinstance(symbol, Overloads) or builtins.overloads(name, cx.dialect.version):
        message = f"the function '{name}' can only be called: OpenCL C has no pointers to functions"
        raise SourceError(at, message)
    hint = hints.translation(name) or suggestion(
        name, [*cx.visible_names(), *cx.dialect.enumerators, *builtins.MACROS]
    )
    raise SourceError(at, f"use of undeclared identifier '{name}'{hint}")


def _constant(cx: Context, node: Node) -> Expression:
    at = node.coord
    if node.type == NUMBER:
        type, number = literals.number(at, cx.unsuffixed_float)
        return tree.Constant(at, type, (number,))
    if node.type == STRING:
        return places.string(cx, at, node.value)
    return tree.Constant(at, INT, (literals.character(at),))


def _unary(cx: Context, node: Node) -> Expression:
    operator, at = node.op, node.coord
    if operator == "*":
        return places.dereference(at, dispatch.value(cx, node.expr))
    if operator == "&":
        if isinstance(node.expr, c_ast.ArrayRef):
            return places.address_of(at, _subscript(cx, node.expr, may_be_end=True))
        return places.address_of(at, dispatch.expression(cx, node.expr))
    if operator == "-" and type(node.expr) is c_ast.Constant and _is_one_past_long(node.expr.coord):
        return conversions.integer(at, LONG, -1 << 63)
    if operator in ("+", "-", "~", "!"):
        return operations.unary(at, operator, dispatch.value(cx, node.expr))
    if operator in ("++", "--", "p++", "p--"):
        return _step(cx, node)
    return _measure(cx, node)


def _is_one_past_long(literal: Token) -> bool:
    """C gives this number no type. Other compilers make it 128 bits wide, so it can be negated."""
    return literal.value.rstrip("lL") == str(1 << 63)


def _step(cx: Context, node: Node) -> Expression:
    at = node.coord
    place = places.modifiable(at, dispatch.expression(cx, node.expr))
    if isinstance(place.type, Vector) and place.type.element.is_float:
        raise SourceError(at, f"cannot increment or decrement a '{place.type}'")
    step = element_of(place.type) if isinstance(place.type, Vector) else INT
    one = conversions.integer(at, step, 1)
    return _update(cx, at, node.op[-1], place, one, gives_old=node.op[0] == "p")


def _measure(cx: Context, node: Node) -> Expression:
    """`sizeof`, `vec_step` and `_Alignof`."""
    at = node.coord
    if isinstance(node.expr, c_ast.Typename):
        qualified = dispatch.type_name(cx, node.expr)
    else:
        operand = dispatch.unevaluated(cx, node.expr)
        qualified = (
            operand.qualified if isinstance(operand, tree.Place) else Qualified(operand.type)
        )
    type = CHAR if qualified.type is VOID else qualified.type
    types.require_complete(type, at, f"the operand of '{node.op}'")
    if node.op != "vec_step":
        return conversions.integer(
            at, SIZE_T, type.size if node.op == "sizeof" else qualified.align
        )
    if not isinstance(type, Scalar | Vector):
        raise SourceError(at, f"vec_step needs a scalar or a vector, not '{type}'")
    return conversions.integer(at, INT, type.size // element_of(type).size)


def _binary(cx: Context, node: Node) -> Expression:
    left = dispatch.value(cx, node.left)
    if node.op in ("&&", "||"):
        right = _guarded_value(cx, node.right, left, wanted=node.op == "&&")
    else:
        right = dispatch.value(cx, node.right)
    return operations.binary(cx, node.coord, node.op, left, right)


def _guarded_value(cx: Context, node: Node, condition: Expression, *, wanted: bool) -> Expression:
    outer, cx.guard = cx.guard, tree.Guard(condition, wanted, cx.guard)
    operand = dispatch.value(cx, node)
    cx.guard = outer
    return operand


def _assignment(cx: Context, node: Node) -> Expression:
    at = node.coord
    place, operand = (
        places.modifiable(at, dispatch.expression(cx, node.lvalue)),
        dispatch.value(cx, node.rvalue),
    )
    if node.op != "=":
        return _update(cx, at, node.op[:-1], place, operand, gives_old=False)
    return tree.Assign(
        at, place.type, place, conversions.implicit(cx, operand, place.type, "assigning")
    )


def _update(
    cx: Context,
    at: Token,
    operator: str,
    place: tree.Place,
    operand: Expression,
    *,
    gives_old: bool,
) -> Expression:
    current = tree.Current(at, place.type)
    result = operations.binary(cx, at, operator, current, operand)
    if isinstance(result, tree.Binary):
        result.right_first = True  # a call on the right may change the place
    result = conversions.implicit(cx, result, place.type, "assigning")
    return tree.Update(at, place.type, place, current, result, gives_old)


def _conditional(cx: Context, node: Node) -> Expression:
    condition = dispatch.value(cx, node.cond)
    if node.iftrue is None:
        return _first_or_else(cx, node.coord, condition, dispatch.value(cx, node.iffalse))
    first = _guarded_value(cx, node.iftrue, condition, wanted=True)
    second = _guarded_value(cx, node.iffalse, condition, wanted=False)
    return operations.conditional(cx, node.coord, condition, first, second)


def _first_or_else(cx: Context, at: Token, first: Expression, second: Expression) -> Expression:
    """`first ?: second`, which evaluates `first` once."""
    if parts := constant_value(first):
        first = tree.Constant(at, first.type, parts)
    if parts or not first.type.parts:
        return operations.conditional(cx, at, first, first, second)
    variable = places.new_variable("condition", at, Qualified(first.type))
    kept = places.read(variable.named_at(at))
    result = operations.conditional(cx, at, kept, kept, second)
    keep = tree.Declare(at, variable, tree.Initialiser({0: first}, complete=True))
    return tree.Sequenced(at, result.type, keep, result)


def _comma(cx: Context, node: Node) -> Expression:
    *before, last = [dispatch.value(cx, each) for each in node.exprs]
    effects = tree.Compound(node.coord, [tree.Evaluate(each.at, each) for each in before])
    if not node.coord.origin and all(map(_has_no_effect, node.exprs[:-1])):
        message = "the operands before the last ',' have no effect"
        if isinstance(last.type, Scalar) and len(node.exprs) in VECTOR_LENGTHS:
            message += f"; for a vector, put its type first: ({last.type}{len(node.exprs)})(...)"
        cx.warn_if_reached(node.coord, message)
    return tree.Sequenced(last.at, last.type, effects, last)


def _has_no_effect(node: Node) -> bool:
    """In doubt it says no."""
    match node:
        case c_ast.UnaryOp(op="+" | "-" | "~" | "!"):
            return _has_no_effect(node.expr)
        case c_ast.BinaryOp():
            return _has_no_effect(node.right) and _has_no_effect(node.left)
        case c_ast.ArrayRef():
            return _has_no_effect(node.name) and _has_no_effect(node.subscript)
        case c_ast.StructRef():
            return _has_no_effect(node.name)
    return isinstance(node, c_ast.Constant | c_ast.ID)


def _cast(cx: Context, node: Node) -> Expression:
    type = dispatch.type_name(cx, node.to_type).type
    if isinstance(type, Vector) and isinstance(node.expr, c_ast.ExprList):
        return operations.vector_of(
            node.coord, type, [dispatch.value(cx, each) for each in node.expr.exprs]
        )
    operand = dispatch.value(cx, node.expr)
    if isinstance(type, Record) and type.keyword == "union" and operand.type is not type:
        return _to_union(node.coord, operand, type)
    return conversions.explicit(node.coord, operand, type)


def _to_union(at: Token, operand: Expression, union: Record) -> Expression:
    """GNU C lets a value be cast to a union that has a member of just its type."""
    if not any(conversions.same_type(each.type.type, operand.type) for each in union.members or ()):
        raise SourceError(
            at, f"cannot cast to '{union}': it has no member of type '{operand.type}'"
        )
    variable = places.new_variable("literal", at, Qualified(union))
    initialiser = tree.Initialiser({0: operand}, complete=operand.type.size == union.size)
    declaration = tree.Declare(at, variable, initialiser)
    return places.read(tree.CompoundLiteral(at, union, variable.qualified, declaration))


def _vector_literal(cx: Context, node: VectorLiteral) -> Expression:
    type = dispatch.type_name(cx, node.type).type
    operands = [dispatch.value(cx, each) for each in node.args]
    if len(operands) == 1 or not isinstance(type, Vector):
        return conversions.explicit(node.coord, operands[-1], type)
    return operations.vector_of(node.coord, type, operands)


def _subscript(cx: Context, node: Node, *, may_be_end: bool = False) -> Expression:
    base, index = dispatch.expression(cx, node.name), dispatch.expression(cx, node.subscript)
    return places.subscript(cx, node.coord, base, index, may_be_end=may_be_end)


def _member(cx: Context, node: Node) -> Expression:
    base = dispatch.expression(cx, node.name)
    if node.type == "->":
        if not (base.type.parts or isinstance(base.type, Array)) or isinstance(base.type, Vector):
            raise SourceError(
                node.field.coord, f"'{base.type}' is not a pointer; did you mean '.'?"
            )
        base = places.dereference(base.at, places.read(base))
    return places.member(cx, base, node.field.coord)


def _generic_selection(cx: Context, node: Node) -> Expression:
    controlling: CType = places.read(dispatch.unevaluated(cx, node.expr)).type
    chosen = None
    for each in node.associations:
        if each.type is None:
            chosen = chosen or each
        elif conversions.same_type(dispatch.type_name(cx, each.type).type, controlling):
            chosen = each
    if chosen is None:
        raise SourceError(node.coord, f"_Generic has no association for '{controlling}'")
    return dispatch.expression(cx, chosen.expr)


RULES: dict[type, Callable[[Context, Node], Expression]] = {
    c_ast.ArrayRef: _subscript,
    c_ast.Assignment: _assignment,
    c_ast.BinaryOp: _binary,
    BlockLiteral: blocks.literal,
    c_ast.Cast: _cast,
    CompoundLiteral: declarations.compound_literal,
    c_ast.Constant: _constant,
    c_ast.ExprList: _comma,
    c_ast.FuncCall: calls.check,
    GenericSelection: _generic_selection,
    c_ast.ID: _identifier,
    c_ast.StructRef: _member,
    c_ast.TernaryOp: _conditional,
    c_ast.UnaryOp: _unary,
    AlreadyChecked: lambda _cx, node: node.value,
    StatementExpression: lambda cx, node: statements.as_expression(cx, node.body),
    VectorLiteral: _vector_literal,
}

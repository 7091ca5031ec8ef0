"""Check blocks. Which one an expression means is always known, so each is a plain function.

    int (^add)(int) = ^(int x) { return x + n; };      struct closure { int n; } add = {n};
    add(1);                                        →   body(add, 1);

A block's value is a struct of the variables that it captures, and its type names its function.
"""

from pycparser import c_ast

from clpy_runtime.compiler.contract.abi import round_up
from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import BlockLiteral, Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    conversions,
    declarators,
    dispatch,
    functions,
    places,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Body, Context
from clpy_runtime.compiler.frontends.opencl_c.typecheck.types import BlockType, Closure
from clpy_runtime.compiler.language.ctype import Array, Member, Qualified


def literal(cx: Context, node: BlockLiteral) -> Expression:
    at = node.coord
    types.require_blocks(cx.dialect, at)
    void = c_ast.TypeDecl(None, [], None, c_ast.IdentifierType(["void"], at))
    signature = declarators.resolve(cx, c_ast.FuncDecl(node.params, node.result or void), at).type
    assert isinstance(signature, types.FunctionType)
    if signature.variadic:
        raise SourceError(at, "a block cannot be variadic")
    name = _new_name(cx)
    function = tree.Function(name, at, f"{name}.body", signature.result, (), False, is_static=True)
    body = Body(function, cx.body, cx.scopes.copy(), infers_result=node.result is None)
    guard, cx.guard = cx.guard, None
    try:
        functions.check_body(cx, body, signature, node.body)
    finally:
        cx.guard = guard
    signature.result = function.result
    closure = Closure(signature, function)
    values = _lay_out(at, closure, body)
    function.param_types = tuple(each.qualified.type for each in function.params)
    cx.program.functions.append(function)

    variable = places.new_variable("block", at, Qualified(closure, const=True))
    if not values:
        return places.read(variable.named_at(at))
    declaration = tree.Declare(at, variable, tree.Initialiser(values, complete=True))
    return places.read(tree.CompoundLiteral(at, closure, variable.qualified, declaration))


def _new_name(cx: Context) -> str:
    """It may become a kernel's, so no other unit may give it to another block."""
    cx.block_count += 1
    body = cx.body
    while body and body.outer:
        body = body.outer
    if body and not body.function.internal:
        return f"{body.function.symbol}.block{cx.block_count}"
    return f"{body.function.name if body else 'program'}.block{cx.block_count}.{cx.fingerprint()}"


def _lay_out(at: Token, closure: Closure, body: Body) -> dict[int, Expression]:
    """Make the struct a parameter, from which the copies are filled. Gives its values by offset."""
    members, values = [], {}
    for copy, value in body.captures.values():
        offset = round_up(closure.byte_size, value.type.align)
        members.append(Member(copy.name, Qualified(value.type), offset))
        values[offset] = value
        closure.byte_size = offset + max(value.type.size, 1)
        closure.alignment = max(closure.alignment, value.type.align)
    closure.members, closure.byte_size = members, round_up(closure.size, closure.align)
    function = body.function
    if members and function.body:
        whole = places.new_variable("captured", at, Qualified(closure))
        function.params.insert(0, whole)
        steps: list[tree.Statement] = []
        for (copy, _), (_, qualified, offset) in zip(body.captures.values(), members, strict=True):
            field = tree.Field(at, qualified.type, qualified, whole.named_at(at), offset)
            steps.append(tree.Declare(at, copy, tree.Initialiser({0: places.read(field)}, True)))
        function.body = tree.Compound(function.body.at, [*steps, function.body])
    return values


def reach(body: Body | None, variable: tree.Variable, at: Token) -> tree.Place:
    """The variable, or in a block the copy of it. An array is captured by its address."""
    if not (body and variable.qualified.space == "private" and body.finds_outside(variable)):
        return variable.named_at(at)
    type = variable.qualified.type
    if isinstance(type, Closure):
        raise SourceError(at, f"a block cannot capture the block '{variable.name}'")
    if variable not in body.captures:
        outside = reach(body.outer, variable, body.function.at)
        is_array = isinstance(type, Array)
        value = places.address_of(at, outside) if is_array else places.read(outside)
        copy = places.new_variable(variable.name, variable.at, Qualified(value.type, const=True))
        copy.known = variable.known
        body.captures[variable] = copy, value
    place = body.captures[variable][0].named_at(at)
    return places.dereference(at, places.read(place)) if isinstance(type, Array) else place


def declare(cx: Context, node: Node, type: BlockType) -> tree.Statement | None:
    """A block variable is constant, so it takes the type of its own block."""
    name, at = node.name, node.coord
    if "extern" in node.storage:
        raise SourceError(at, "a block variable cannot be extern")
    if node.init is None:
        raise SourceError(at, "a block variable must be initialised where it is declared")
    value = dispatch.value(cx, node.init)
    closure = value.type
    if not (isinstance(closure, Closure) and _agree(closure.signature, type.signature)):
        message = f"incompatible types: initialising '{closure}' where '{type}' is expected"
        raise SourceError(value.at, message)
    is_static = cx.body is None or "static" in node.storage
    if is_static and closure.members:
        raise SourceError(value.at, "a static block cannot capture variables")
    qualified = Qualified(closure, "constant" if is_static else "private", const=True)
    cx.define(name, variable := places.new_variable(name, at, qualified))
    if closure.members:
        return tree.Declare(at, variable, tree.Initialiser({0: value}, complete=True))
    return None if is_static else tree.Evaluate(at, value)


def _agree(first: types.FunctionType, second: types.FunctionType) -> bool:
    both = ([each.result, *(p.qualified.type for p in each.params)] for each in (first, second))
    return functions.same_types(*map(tuple, both))


def call(cx: Context, at: Token, block: Expression, args: list[Expression]) -> Expression:
    closure = block.type
    if not isinstance(closure, Closure):
        raise SourceError(at, "only a function or a block can be called")
    params = [each.qualified.type for each in closure.signature.params]
    if len(args) != len(params):
        amount = "many" if len(args) > len(params) else "few"
        message = f"too {amount} arguments to the block: it takes {len(params)}, not {len(args)}"
        raise SourceError(at, message, [(closure.function.at, "the block is defined here")])
    function, args = closure.function, conversions.arguments(cx, args, params)
    if cx.body:
        cx.body.function.calls.setdefault(function, []).append(tree.CallSite(at, cx.guard))
    if closure.members:
        return tree.Call(at, function.result, function, [block, *args])
    result = tree.Call(at, function.result, function, args)
    return tree.Sequenced(at, result.type, tree.Evaluate(at, block), result)

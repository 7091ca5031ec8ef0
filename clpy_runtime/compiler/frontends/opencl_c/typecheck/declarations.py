"""Check the declarations of variables and typedefs, and decide where each variable lives."""

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.lowering import constants
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import AlreadyChecked, Node, TypeOf
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    attributes,
    blocks,
    conversions,
    declarators,
    dispatch,
    functions,
    initialisers,
    places,
    records,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import (
    Context,
    Typedef,
    conflict,
    redefinition,
)
from clpy_runtime.compiler.language import ctype, limits
from clpy_runtime.compiler.language.ctype import Array, Opaque, Qualified, Record


def typedef(cx: Context, node: Node) -> None:
    name, at = node.name, node.coord
    found = attributes.of_declaration(cx, node)
    qualified = attributes.vectorised(cx, declarators.resolve(cx, node.type, at), found)
    qualified = qualified._replace(aligned=attributes.alignment(cx, found) or qualified.aligned)
    if isinstance(qualified.type, Record) and qualified.type.tag is None:
        qualified.type.tag = name  # so that messages can name it
    old = cx.scopes[-1].get(name)
    if not (isinstance(old, Typedef) and conversions.same_type(old.qualified.type, qualified.type)):
        spelling = declarators.spelling(cx, node.type, through_typedefs=True)
        cx.define(name, Typedef(at, qualified, spelling))


def declaration(cx: Context, node: Node) -> tree.Statement | None:
    """Returns what must run where the declaration stands, if anything."""
    name, at = node.name, node.coord
    if not isinstance(node.type, types.DECLARATORS):
        records.tagged_type(cx, node.type, declares=True)
        return None
    if len(node.storage) > 1:
        raise SourceError(at, f"'{name}' has more than one storage class")
    qualified = declarators.resolve(cx, _with_inferred_type(cx, node), at)
    if isinstance(qualified.type, types.FunctionType):
        functions.declare(cx, node, qualified.type)
        return None
    if node.funcspec:
        raise SourceError(at, f"'{node.funcspec[0]}' can only be used on a function")
    if isinstance(qualified.type, types.BlockType):
        return blocks.declare(cx, node, qualified.type)
    if isinstance(closure := qualified.type, types.Closure):
        return blocks.declare(cx, node, types.BlockType(closure.signature))
    if isinstance(qualified.type, Opaque) and qualified.type.access:
        noun = "a pipe" if isinstance(qualified.type, ctype.Pipe) else "an image"
        raise SourceError(at, f"{noun} can only be a parameter of a function")
    found = attributes.of_declaration(cx, node)
    qualified, align = attributes.vectorised(cx, qualified, found), attributes.alignment(cx, found)
    if align > qualified.align:
        qualified = qualified._replace(aligned=align)
    if cx.body is None or "extern" in node.storage:
        _linked_variable(cx, node, _static_space(cx, qualified, at))
        return None
    if "static" in node.storage or qualified.space == "constant":
        _static_variable(cx, node, qualified)
        return None
    return _automatic_variable(cx, node, types.placed(qualified, "private"))


def _with_inferred_type(cx: Context, node: Node) -> Node:
    """The declarator. `__auto_type` in it becomes `typeof` the initialiser's value."""
    declarator = node.type
    if getattr(declarator.type, "names", None) != ["__auto_type"]:
        return declarator
    if node.init is None or not isinstance(declarator, c_ast.TypeDecl):
        raise SourceError(node.coord, "'__auto_type' needs a plain name and an initialiser")
    # The initialiser is checked once, here: twice would be exponential in nested macros.
    node.init = AlreadyChecked(dispatch.value(cx, node.init), node.coord)
    inferred = TypeOf(node.init, node.coord)
    return c_ast.TypeDecl(node.name, declarator.quals, None, inferred)


def _automatic_variable(cx: Context, node: Node, qualified: Qualified) -> tree.Statement | None:
    name, at = node.name, node.coord
    if qualified.space == "local":
        _require_kernel_scope(cx, at, "local")
        if node.init is not None:
            raise SourceError(at, "a __local variable cannot have an initialiser; assign to it")
        element = types.innermost(qualified.type)
        if isinstance(element, Opaque) and element not in ctype.HANDLES:
            raise SourceError(at, f"a '{qualified.type}' cannot be in the __local address space")
    elif qualified.space != "private":
        message = f"a variable in a function cannot be in the __{qualified.space} address space"
        raise SourceError(at, message)
    variable = places.new_variable(name, at, qualified)
    cx.define(name, variable)
    initialiser = _initialise(cx, variable, node.init)
    return tree.Declare(at, variable, initialiser) if qualified.space == "private" else None


def _require_kernel_scope(cx: Context, at: Token, space: str) -> None:
    if not (cx.body and cx.body.function.is_kernel and len(cx.scopes) == 2):
        message = f"a __{space} variable can only be declared in the outermost scope of a kernel"
        raise SourceError(at, message + (", or as static" if space == "constant" else ""))


def _initialise(cx: Context, variable: tree.Variable, node: Node) -> tree.Initialiser | None:
    qualified = variable.qualified
    if node is None or not isinstance(qualified.type, Array):
        types.require_complete(qualified.type, variable.at, f"the variable '{variable.name}'")
    if node is None:
        return None
    type, initialiser = initialisers.check(cx, qualified.type, node)
    if type is not qualified.type:
        variable.qualified = qualified._replace(type=type)
    variable.slot.size = type.size
    is_fixed = qualified.const or qualified.space == "constant" or type is ctype.SAMPLER
    if is_fixed and type.parts and not qualified.volatile:
        variable.known = constants.constant_value(initialiser.values[0])
    return initialiser


def _static_space(cx: Context, qualified: Qualified, at: Token) -> Qualified:
    has_globals = cx.dialect.has("program_scope_global_variables")
    if qualified.type is ctype.SAMPLER and qualified.space in (types.NO_SPACE, "constant"):
        return qualified._replace(space="constant")
    if isinstance(types.innermost(qualified.type), Opaque):
        raise SourceError(at, f"a '{qualified.type}' cannot be declared here")
    qualified = types.placed(qualified, "global")
    if qualified.space != "constant" and not (qualified.space == "global" and has_globals):
        spaces = "__constant or __global" if has_globals else "__constant"
        kind = "static" if cx.body else "program scope"
        raise SourceError(at, f"a {kind} variable must be in the {spaces} address space")
    return qualified


def _static_variable(cx: Context, node: Node, qualified: Qualified) -> None:
    if "static" not in node.storage and qualified.type is not ctype.SAMPLER:
        _require_kernel_scope(cx, node.coord, "constant")
    variable = places.new_variable(node.name, node.coord, _static_space(cx, qualified, node.coord))
    cx.define(node.name, variable)
    _define_unlinked(cx, variable, node.init)


def _define_unlinked(cx: Context, variable: tree.Variable, node: Node) -> None:
    _define_static(cx, variable, node)
    if variable.slot.space == "global":  # all kernels share it, so the module must list it
        variable.slot.name += f".{len(cx.program.variables)}"
        variable.internal = True
        cx.program.variables.append(variable)


def _linked_variable(cx: Context, node: Node, qualified: Qualified) -> None:
    name, at = node.name, node.coord
    variable = cx.linked.get(name)
    if variable is None:
        variable = cx.linked[name] = places.new_variable(name, at, qualified)
        variable.internal = "static" in node.storage or qualified.type is ctype.SAMPLER
        variable.defined = False
        cx.program.variables.append(variable)
    if not isinstance(variable, tree.Variable) or not (
        conversions.same_type(variable.qualified.type, qualified.type)
        and variable.qualified.space == qualified.space
    ):
        raise conflict(at, name, variable.at)
    if qualified.type.size > variable.slot.size:
        variable.qualified, variable.slot.size = qualified, qualified.type.size
    cx.define(name, variable)
    variable.defined |= "extern" not in node.storage or node.init is not None
    if node.init is not None:
        if cx.body:
            raise SourceError(at, "an extern variable in a function cannot have an initialiser")
        if variable.slot.data is not None:
            raise redefinition(at, name, variable.at)
        _define_static(cx, variable, node.init)


def _define_static(cx: Context, variable: tree.Variable, node: Node) -> None:
    at, slot = variable.at, variable.slot
    slot.data = None
    if node is None and slot.space == "constant":
        raise SourceError(at, "a variable in the __constant address space must be initialised")
    variable.defined = False  # so that an error here is not reported again at the end
    initialiser = _initialise(cx, variable, node) or tree.Initialiser({}, complete=False)
    slot.size, slot.align = variable.qualified.type.size, variable.qualified.align
    if slot.size > limits.STATIC_BYTES:
        raise SourceError(
            at, f"'{variable.name}' exceeds the limit of {limits.STATIC_BYTES:,} bytes"
        )
    try:
        constants.fill(slot, initialiser)
    except constants.NotConstantError as error:
        message = f"the initialiser of '{variable.name}' is not a compile-time constant"
        raise SourceError(error.at or at, message) from None


def finish(cx: Context) -> None:
    """Define the program scope variables that never got an initialiser."""
    for variable in cx.program.variables:
        if variable.defined and variable.slot.data is None:
            try:
                _define_static(cx, variable, None)
            except SourceError as error:
                cx.log.report(error)


def compound_literal(cx: Context, node: Node) -> tree.Expression:
    at = node.coord
    qualified = declarators.resolve(cx, node.type.type, at)
    if cx.body is None or qualified.space == "constant":
        if not cx.dialect.has("program_scope_global_variables"):
            qualified = types.placed(qualified, "constant")
        variable = places.new_variable("literal", at, _static_space(cx, qualified, at))
        _define_unlinked(cx, variable, node.init)
        return variable.named_at(at)
    if qualified.space not in (types.NO_SPACE, "private"):
        raise SourceError(
            at, f"a compound literal cannot be in the __{qualified.space} address space"
        )
    variable = places.new_variable("literal", at, types.placed(qualified, "private"))
    declare = tree.Declare(at, variable, _initialise(cx, variable, node.init))
    return tree.CompoundLiteral(at, variable.qualified.type, variable.qualified, declare)

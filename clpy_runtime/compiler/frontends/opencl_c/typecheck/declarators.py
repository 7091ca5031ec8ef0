"""Work out the type that a declaration's specifiers and declarator describe."""

from functools import lru_cache

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node, TypeOf
from clpy_runtime.compiler.frontends.opencl_c.tokens import ACCESSES, SPACES, Token
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    attributes,
    dispatch,
    records,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context, Invalid, Typedef
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import (
    VOID,
    Array,
    CType,
    Opaque,
    Pointer,
    Qualified,
)


def _keyword_types() -> dict[tuple[str, ...], CType]:
    """By their sorted keywords. `long long` is reserved, but code that uses it means long."""
    types: dict[tuple[str, ...], CType] = {
        ("void",): VOID,
        ("_Bool",): ctype.BOOL,
        ("float",): ctype.FLOAT,
        ("double",): ctype.DOUBLE,
    }
    sizes = {"char": 8, "": 32, "int": 32, "short": 16, "short int": 16}
    sizes |= dict.fromkeys(("long", "long int", "long long", "long long int"), 64)
    for words, bits in sizes.items():
        for sign in ("", "signed", "__signed", "__signed__", "unsigned"):
            key = tuple(sorted(f"{sign} {words}".split()))
            types[key] = ctype.integer(bits, signed=sign != "unsigned")
    return types


_KEYWORD_TYPES = _keyword_types()


def resolve(cx: Context, node: Node, at: Token, *, pointed_to: bool = False) -> Qualified:
    """`node` is a declarator. The result may have types.NO_SPACE."""
    if isinstance(node, c_ast.TypeDecl):
        return _qualify(cx, _specified(cx, node.type, pointed_to=pointed_to), node.quals or [], at)
    if not isinstance(node, types.DECLARATORS):
        return _specified(cx, node)
    inner = resolve(cx, node.type, at, pointed_to=pointed_to or isinstance(node, c_ast.PtrDecl))
    if isinstance(node, c_ast.PtrDecl) and node.coord and node.coord.value == "^":
        return _qualify(cx, Qualified(_block(cx, inner.type, at), types.NO_SPACE), node.quals, at)
    if isinstance(node, c_ast.PtrDecl):
        return _qualify(cx, Qualified(_pointer(cx, inner, at), types.NO_SPACE), node.quals, at)
    if isinstance(node, c_ast.ArrayDecl):
        return inner._replace(type=_array(cx, inner.type, node.dim, at))
    return Qualified(_function(cx, inner, node.args, at), types.NO_SPACE)


@lru_cache(maxsize=256)
def _keyword_type(*words: str) -> CType | None:
    return _KEYWORD_TYPES.get(tuple(sorted(words)))


def _specified(cx: Context, node: Node, *, pointed_to: bool = False) -> Qualified:
    """`typeof(*p) *q` points where `p` does, but `typeof(*p) x` is an ordinary variable."""
    if isinstance(node, c_ast.IdentifierType):
        names = node.names
        symbol = cx.lookup(names[0]) if len(names) == 1 else None
        if isinstance(symbol, Typedef):
            return symbol.qualified
        type = _keyword_type(*names)
        if type is None and len(names) == 1:
            type = cx.dialect.types.get(names[0])
            if type is None or isinstance(symbol, Invalid):
                raise SourceError(
                    node.coord, "" if cx.log.errors else f"'{names[0]}' is not a type"
                )
        if type is None:
            raise SourceError(node.coord, f"'{' '.join(names)}' is not a type of OpenCL C")
        return Qualified(type, types.NO_SPACE)
    if isinstance(node, TypeOf):
        if isinstance(node.expr, c_ast.Typename):
            return resolve(cx, node.expr.type, node.coord)
        operand = dispatch.unevaluated(cx, node.expr)
        if not isinstance(operand, tree.Place):
            return Qualified(operand.type, types.NO_SPACE)
        keeps_space = pointed_to and operand.qualified.space != "private"
        return (
            operand.qualified if keeps_space else operand.qualified._replace(space=types.NO_SPACE)
        )
    return Qualified(records.tagged_type(cx, node), types.NO_SPACE)


def _qualify(cx: Context, qualified: Qualified, words: list[Node], at: Token) -> Qualified:
    if not words:
        return qualified
    type, space, const, volatile, restrict, aligned = qualified
    access = None
    if "pipe" in words:
        type = _pipe(type, at)
    for word in words:
        if word == "const":
            const = True
        elif word == "volatile":
            volatile = True
        elif word == "restrict":
            if not isinstance(types.innermost(type), Pointer):
                raise SourceError(at, f"restrict needs a pointer, and '{type}' is not one")
            restrict = True
        elif word in ACCESSES:
            if access not in (None, word):
                raise SourceError(at, "multiple access qualifiers")
            access = word
            type = _with_access(cx, type, word, at)
        elif word in SPACES:
            if space and space != word:
                raise SourceError(at, f"multiple address spaces: __{space} and __{word}")
            if word == "generic" and cx.default_space != "generic":
                raise SourceError(at, "the generic address space needs -cl-std=CL2.0 or later")
            space = word
    return Qualified(type, space, const, volatile, restrict, aligned)


def _with_access(cx: Context, type: CType, access: str, at: Token) -> CType:
    if not (isinstance(type, Opaque) and type.access):
        raise SourceError(
            at, f"the access qualifier {access} can only be used on an image or a pipe"
        )
    if isinstance(type, ctype.Pipe):
        if access == "read_write":
            raise SourceError(at, "a pipe is either read_only or write_only")
        return ctype.pipe(type.packet, access)
    if access == "read_write" and not cx.dialect.has("read_write_images"):
        raise SourceError(at, "read_write images need -cl-std=CL2.0 or later")
    return ctype.image(type.name, access)


def _pipe(packet: CType, at: Token) -> CType:
    types.require_complete(packet, at, "a pipe's packet")
    if isinstance(packet, Opaque):
        raise SourceError(at, f"a pipe cannot carry a '{packet}'")
    return ctype.pipe(packet)


def _block(cx: Context, signature: CType, at: Token) -> CType:
    types.require_blocks(cx.dialect, at)
    if not isinstance(signature, types.FunctionType):
        raise SourceError(at, "a block needs a list of parameters, as in 'void (^name)(void)'")
    if signature.variadic:
        raise SourceError(at, "a block cannot be variadic")
    return types.BlockType(signature)


def _pointer(cx: Context, target: Qualified, at: Token) -> Pointer:
    types.refuse_block(target.type, at, "what a pointer points to")
    if isinstance(target.type, types.FunctionType):
        raise SourceError(at, "pointers to functions are not allowed in OpenCL C")
    if types.is_only_passed(target.type):
        raise SourceError(at, f"a pointer to '{target.type}' is not allowed in OpenCL C")
    return Pointer(types.placed(target, cx.default_space))


def _array(cx: Context, element: CType, length_node: Node, at: Token) -> Array:
    if types.is_only_passed(element):
        raise SourceError(at, f"an array of '{element}' is not allowed in OpenCL C")
    types.require_complete(element, at, "an array's element")
    if length_node is None:
        return Array(element, None)
    why = "variable length arrays are not allowed in OpenCL C: the length must be a constant"
    length = dispatch.integer_constant(cx, length_node, why)
    if length < 0:
        raise SourceError(at, "an array's length cannot be negative")
    return types.sized_array(element, length, at)


def _function(cx: Context, result: Qualified, param_list: Node, at: Token) -> types.FunctionType:
    if isinstance(result.type, Array | types.FunctionType) or types.is_only_passed(result.type):
        raise SourceError(at, f"a function cannot return '{result.type}'")
    types.refuse_block(result.type, at, "the result")
    if result.space not in (types.NO_SPACE, "private"):
        raise SourceError(at, "a return value cannot be qualified with an address space")
    nodes = list(param_list.params) if param_list else []
    variadic = bool(nodes) and isinstance(nodes[-1], c_ast.EllipsisParam)
    params = [_parameter(cx, each) for each in nodes[: len(nodes) - variadic]]
    if len(params) == 1 and params[0].qualified.type is VOID and not params[0].name:
        params = []
    for each in params:
        if each.qualified.type is VOID:
            raise SourceError(each.at, "a parameter cannot have the type 'void'")
    return types.FunctionType(result.type, params, variadic=variadic)


def _parameter(cx: Context, node: Node) -> types.Parameter:
    at = node.coord
    if isinstance(node, c_ast.ID):
        raise SourceError(at, f"the parameter '{node.name}' has no type")
    declarator = node.type
    attributes.of_declaration(cx, node)
    if isinstance(declarator, c_ast.ArrayDecl):  # it is a pointer, so its length doesn't matter
        words = [each for each in declarator.dim_quals if each != "static"]
        declarator = c_ast.PtrDecl(words, declarator.type)
    qualified = resolve(cx, declarator, at)
    types.refuse_block(qualified.type, at, "a parameter")
    if isinstance(qualified.type, Array):
        pointer = _pointer(cx, qualified._replace(type=qualified.type.element), at)
        qualified = Qualified(pointer, types.NO_SPACE)
    elif isinstance(qualified.type, types.FunctionType):
        _pointer(cx, qualified, at)
    if qualified.space not in (types.NO_SPACE, "private"):
        message = f"a parameter cannot be in the __{qualified.space} address space"
        raise SourceError(at, f"{message}; only what a pointer points to can")
    if getattr(node, "storage", None):
        raise SourceError(at, "a parameter cannot have a storage class")
    return types.Parameter(node.name, at, types.placed(qualified, "private"), node)


def spelling(cx: Context, node: Node, *, through_typedefs: bool = False) -> str:
    """The type of a declarator as it was written, without qualifiers."""
    if isinstance(node, types.DECLARATORS):
        inner = spelling(cx, node.type, through_typedefs=through_typedefs)
        return inner if isinstance(node, c_ast.TypeDecl) else f"{inner}*"
    if isinstance(node, c_ast.IdentifierType):
        symbol = cx.lookup(node.names[0])
        if through_typedefs and isinstance(symbol, Typedef):
            return symbol.spelling
        return str(_keyword_type(*node.names) or node.names[0])
    if isinstance(node, TypeOf):
        return str(_specified(cx, node).type)
    return f"{node.keyword} {node.name or '(unnamed)'}"

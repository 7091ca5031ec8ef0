"""Questions about types that need no knowledge of the program."""

from typing import NamedTuple, cast

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.dialect import Dialect
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.ir.nodes import Space
from clpy_runtime.compiler.language import ctype, limits
from clpy_runtime.compiler.language.ctype import (
    VOID,
    Array,
    CType,
    Member,
    Opaque,
    Qualified,
    Record,
)

# Until it is known what is being declared, since the default address space depends on that.
NO_SPACE = cast(Space, "")


class Parameter(NamedTuple):
    name: str | None
    at: Token
    qualified: Qualified
    node: Node


class FunctionType(CType):
    def __init__(self, result: CType, params: list[Parameter], *, variadic: bool) -> None:
        self.result = result
        self.params = params
        self.variadic = variadic

    def __str__(self) -> str:
        return f"{self.result} ({', '.join(str(each.qualified.type) for each in self.params)})"


class BlockType(CType):
    """What a declaration calls a block. No value has this type: see `Closure`."""

    def __init__(self, signature: FunctionType) -> None:
        self.signature = signature

    def __str__(self) -> str:
        params = ", ".join(str(each.qualified.type) for each in self.signature.params)
        return f"{self.signature.result} (^)({params or 'void'})"


class Closure(Record):
    """The type of one block literal: a struct of what it captures."""

    def __init__(self, signature: FunctionType, function: tree.Function) -> None:
        super().__init__("struct", "block", [])
        self.signature = signature
        self.function = function
        self.kernel: tree.Function | None = None  # It has one once it is enqueued.

    def __str__(self) -> str:
        return str(BlockType(self.signature))


def require_blocks(dialect: Dialect, at: Token) -> None:
    if not dialect.has("device_enqueue"):
        raise SourceError(at, "blocks need -cl-std=CL2.0 or later")


def refuse_block(type: CType, at: Token, what: str) -> None:
    if isinstance(type, BlockType | Closure):
        raise SourceError(at, f"{what} cannot be a block")


def placed(qualified: Qualified, default: Space) -> Qualified:
    return qualified if qualified.space else Qualified(qualified.type, default, *qualified[2:])


def sized_array(element: CType, length: int, at: Token) -> Array:
    if length * max(element.size, 1) > limits.OBJECT_BYTES:
        raise SourceError(
            at, f"an array of {length:,} elements exceeds the limit on the size of a type"
        )
    return Array(element, length)


def innermost(type: CType) -> CType:
    while isinstance(type, Array):
        type = type.element
    return type


def is_only_passed(type: CType) -> bool:
    """Images, samplers and pipes can't be changed, pointed to or kept in an array."""
    return isinstance(type, Opaque) and (type is ctype.SAMPLER or bool(type.access))


def require_complete(type: CType, at: Token, what: str) -> None:
    refuse_block(type, at, what)
    if (
        type is VOID
        or isinstance(type, FunctionType)
        or (isinstance(type, Record) and type.members is None)
        or (isinstance(type, Array) and type.length is None)
    ):
        raise SourceError(at, f"{what} has the incomplete type '{type}'")


def member_names(members: list[Member]) -> list[str]:
    names = []
    for member in members:
        if member.name:
            names.append(member.name)
        elif isinstance(member.type.type, Record):
            names += member_names(member.type.type.members or [])
    return names


DECLARATORS = (c_ast.TypeDecl, c_ast.PtrDecl, c_ast.ArrayDecl, c_ast.FuncDecl)

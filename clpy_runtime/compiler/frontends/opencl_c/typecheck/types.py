"""Questions about types that need no knowledge of the program."""

from typing import NamedTuple, cast

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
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


def is_image_or_sampler(type: CType) -> bool:
    return isinstance(type, Opaque) and type is not ctype.EVENT


def require_complete(type: CType, at: Token, what: str) -> None:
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

"""The nodes that we add to pycparser's syntax tree."""

from typing import Any, NamedTuple

from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    Token,
)

Node = Any  # a node of pycparser's tree, or of one of the classes below


class Attribute(NamedTuple):
    name: str
    args: list[Node]
    coord: Token


class AttributedStatement(NamedTuple):
    attributes: list[Attribute]
    stmt: Node
    coord: Token


class Tagged:
    """A struct, a union or an enum. Two that are spelt alike are still different types."""

    def __init__(self, keyword: str, name: str | None, coord: Token) -> None:
        self.keyword, self.name, self.coord = keyword, name, coord
        self.members: list[Node] | None = None  # It is None unless this is the definition.
        self.attributes: list[Attribute] = []
        self.base: Node = None  # An enum may say which integer type it is.


class TypeOf(NamedTuple):
    expr: Node  # or the name of a type
    coord: Token


class ArrayDesignator(NamedTuple):
    expr: tuple[Node, Node]  # the first and the last index
    coord: Token


class CompoundLiteral(NamedTuple):
    type: Node
    init: Node
    coord: Token


class Association(NamedTuple):
    type: Node  # It is None for `default`.
    expr: Node


class GenericSelection(NamedTuple):
    expr: Node
    associations: list[Association]
    coord: Token


class StatementExpression(NamedTuple):
    body: Node
    coord: Token


class BlockLiteral(NamedTuple):
    result: Node  # a declarator, or None if the body decides
    params: Node
    body: Node
    coord: Token


class VectorLiteral(NamedTuple):
    type: Node
    args: list[Node]
    coord: Token


class AlreadyChecked(NamedTuple):
    """Type checking puts this in place of an expression that it will come to again."""

    value: Any
    coord: Token


class Assembly(NamedTuple):
    template: bytes
    outputs: list[tuple[bytes, Node]]  # each with its constraint
    inputs: list[tuple[bytes, Node]]
    clobbers: list[bytes]
    coord: Token


class IfChain(NamedTuple):
    """An `if` and the `else if`s that follow it, side by side however many there are."""

    branches: list[tuple[Token, Node, Node]]  # each has its `if`, its condition and its body
    otherwise: Node
    coord: Token

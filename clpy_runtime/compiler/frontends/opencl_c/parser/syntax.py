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


class StatementExpression(NamedTuple):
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

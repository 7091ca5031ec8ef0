"""Recognise a statement that a macro has repeated, so that it is parsed and checked only once.

    #define FOUR_TIMES(x) x; x; x; x

Every copy of the argument is made of the very same tokens. Within one block, and with nothing
declared in between, they mean the same and are reported at the same place, so they share one node.
"""

from itertools import pairwise

from clpy_runtime.compiler.frontends.opencl_c.parser.reader import DECLARATION_STARTS
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import CHARACTER, NUMBER, PUNCTUATORS, Token

_PLAIN = frozenset(PUNCTUATORS.values()) | {
    *("ID", "TYPEID", NUMBER, CHARACTER, "SIZEOF", "DO", "WHILE"),
    *("CHAR", "SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "SIGNED", "UNSIGNED", "VOID", "CONST"),
}


class Repeats:
    """It serves one block."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        # A statement's first token may be a copy with other spacing, so the second is the key.
        self._seen: set[Token] = set()
        self._shared: dict[Token, tuple[list[Token], Node]] = {}

    def find(self, start: int) -> tuple[int, Node] | None:
        """The end and the node of the statement that starts here, if it is a repeat."""
        if not (known := self._shared.get(self._tokens[start + 1])):
            return None
        earlier, node = known
        end = start + len(earlier)
        # The closing `;` often comes from the repeating macro.
        is_same = self._tokens[start + 1 : end - 1] == earlier[1:-1]
        is_whole = is_same and self._tokens[end - 1].type == "SEMI"
        return (end, node) if is_whole and _is_copy(self._tokens[start], earlier[0]) else None

    def note(self, start: int, end: int, nodes: list[Node]) -> None:
        """The block's next item has been parsed. Only one that has come twice is looked into."""
        key = self._tokens[start + 1]
        if self._shared or key in self._seen:
            tokens = self._tokens[start:end]
            if len(nodes) != 1 or not _is_plain(tokens):
                self._shared.clear()
            elif key in self._seen and len(tokens) > 2:
                self._shared[key] = tokens, nodes[0]
        self._seen.add(key)


def _is_copy(one: Token, other: Token) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in ("value", "offset", "origin"))


def _is_plain(tokens: list[Token]) -> bool:
    """Whether it makes no name, label or object: an expression, or a `do` or `while` of those."""
    types = [token.type for token in tokens]
    return (
        types[-1] == "SEMI"
        and _PLAIN.issuperset(types)
        and types.count("COLON") == types.count("CONDOP")
        and not any(
            before != "DO" if each == "LBRACE" else _declares(before, each)
            for before, each in pairwise(["SEMI", *types])
        )
    )


def _declares(before: str, each: str) -> bool:
    return before in ("SEMI", "LBRACE", "RBRACE") and each in DECLARATION_STARTS

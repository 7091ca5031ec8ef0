"""Read a `#define` line, and cut the macro's body into the pieces that a use puts together.

#define f(a, b) 1 + a ## b + #b       Text(1 +)  Pasted(a, b)  Text(+)  Quoted(b)
"""

from __future__ import annotations

from functools import cache, cached_property
from typing import NamedTuple

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.tokens import Source, Token, lex, spell


class Text(NamedTuple):
    at: Token
    tokens: list[Token]


class Argument(NamedTuple):
    at: Token
    position: int


class IfVariadic(NamedTuple):
    """`__VA_OPT__(pieces)`"""

    at: Token
    pieces: list[Piece]


class Quoted(NamedTuple):
    """`# operand`"""

    at: Token
    operand: Piece


class Pasted(NamedTuple):
    """`first ## second ## ...`"""

    at: Token
    operands: list[Piece]


Piece = Text | Argument | IfVariadic | Quoted | Pasted


class Macro:
    """`params` gives each parameter's position, and is None for a macro without parentheses."""

    def __init__(
        self, name: Token, body: list[Token], params: dict[str, int] | None, *, variadic: bool
    ) -> None:
        self.name = name
        self.body = body
        self.params = params
        self.variadic = variadic

    def spelling(self) -> tuple[object, ...]:
        return self.params, self.variadic, spell(self.body)

    @cached_property
    def pieces(self) -> list[Piece]:
        """Most macros of a header are never used, so the body is cut at the first use."""
        return self._cut(self.body)

    def _cut(self, body: list[Token]) -> list[Piece]:
        pieces: list[Piece] = []
        pending = body[::-1]
        while pending:
            operands = [self._operand(pending)]
            while len(pending) > 1 and pending[-1].type == "PASTE":
                pending.pop()
                operands.append(self._operand(pending))
            piece = operands[0] if len(operands) == 1 else Pasted(operands[0].at, operands)
            if isinstance(piece, Text) and pieces and isinstance(last := pieces[-1], Text):
                last.tokens.append(piece.at)
            else:
                pieces.append(piece)
        return pieces

    def _operand(self, pending: list[Token]) -> Piece:
        token = pending.pop()
        if self.params is not None:
            if token.type == "HASH" and pending:
                return Quoted(token, self._operand(pending))
            if token.value in self.params:
                return Argument(token, self.params[token.value])
            if token.value == "__VA_OPT__" and self.variadic:
                return IfVariadic(token, self._cut(_parenthesised(token, pending)))
        return Text(token, [token])


def _parenthesised(operator: Token, pending: list[Token]) -> list[Token]:
    tokens: list[Token] = []
    depth = 0
    while pending and (depth or pending[-1].type == "LPAREN"):
        token = pending.pop()
        depth += (token.type == "LPAREN") - (token.type == "RPAREN")
        if not depth:
            return tokens[1:]
        tokens.append(token)
    raise SourceError(operator, f"'{operator.value}' needs an operand in parentheses")


def parse_definition(tokens: list[Token]) -> Macro:
    """`tokens` is what follows `#define`, and starts with the name."""
    name, *body = tokens
    params, variadic = None, False
    if body and body[0].type == "LPAREN" and not body[0].space:
        params, variadic, body = _parse_params(body)
        for token, following in zip(body, [*body[1:], name], strict=False):
            is_operand = following.value in params or following.value == "__VA_OPT__"
            if token.type == "HASH" and (following is name or not is_operand):
                raise SourceError(token, "'#' is not followed by a macro parameter")
    for token in body[:1] + body[-1:]:
        if token.type == "PASTE":
            raise SourceError(token, "'##' cannot appear at either end of a macro's body")
    return Macro(name, body, params, variadic=variadic)


def _parse_params(tokens: list[Token]) -> tuple[dict[str, int], bool, list[Token]]:
    params: dict[str, int] = {}
    rest = iter(tokens[1:])
    for token in rest:
        if token.type == "RPAREN" and not params:
            return params, False, list(rest)
        variadic = token.type == "ELLIPSIS"
        if not (variadic or token.is_name):
            raise SourceError(token, "invalid token in macro parameter list")
        if token.value in params:
            raise SourceError(token, f"duplicate macro parameter name '{token.value}'")
        params["__VA_ARGS__" if variadic else token.value] = len(params)
        after = next(rest, token)
        if after.type == "ELLIPSIS" and not variadic:
            variadic, after = True, next(rest, token)
        if after.type == "RPAREN":
            return params, variadic, list(rest)
        if after.type != "COMMA" or variadic:
            break
    raise SourceError(tokens[0], "missing ')' in macro parameter list")


@cache
def parse_predefined(name: str, text: str) -> Macro:
    """`text` follows the name, as on a `#define` line."""
    return parse_definition(lex(Source("<built-in>", name + text)))

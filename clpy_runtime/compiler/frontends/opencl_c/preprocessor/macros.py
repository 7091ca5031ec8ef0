"""Macro definitions and their expansion.

The tokens still to be read wait on a stack. Expanding a macro pushes its replacement, on top of a
marker. Until that marker is reached the macro is active, and any use of its name is painted so that
it never expands: that is why `#define x x + 1` ends.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log, SourceError
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    CHARACTER,
    STRING,
    Source,
    Token,
    lex,
    spell,
    type_of_single,
)
from clpy_runtime.compiler.language import limits

_END_OF_MACRO = "END_OF_MACRO"
_PLACEHOLDER = "PLACEHOLDER"  # stands for an empty argument beside `##`


class Macro(NamedTuple):
    name: Token
    body: list[Token]
    params: dict[str, int] | None = None  # by name, the position; None without parentheses
    variadic: bool = False
    pastes: bool = False

    def spelling(self) -> tuple[object, ...]:
        return self.params, self.variadic, spell(self.body)


# Gives the replacement of a macro such as `__LINE__`, and may take operands from the stack.
Computed = Callable[[Token, list[Token]], list[Token]]
# Text is a predefined macro, which is lexed only if it is used.
Definition = Macro | Computed | str

_predefined: dict[tuple[str, str], Macro] = {}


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
    return Macro(name, body, params, variadic, any(each.type == "PASTE" for each in body))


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


def resolve(name: str, text: str) -> Macro:
    """A predefined macro. `text` follows the name, as on a `#define` line."""
    if (name, text) not in _predefined:
        _predefined[name, text] = parse_definition(lex(Source("<built-in>", name + text)))
    return _predefined[name, text]


class Expander:
    def __init__(self, definitions: Mapping[str, Definition], log: Log) -> None:
        self.definitions = dict(definitions)
        self._log = log
        self._active: set[str] = set()
        self._depth = 0  # of arguments being expanded
        self._work = 0
        self._work_at_last_use = 0

    def expand(self, tokens: list[Token], more: Iterator[list[Token]] | None = None) -> list[Token]:
        """`more` gives the text after the next directive, for arguments that reach past it."""
        definitions, active = self.definitions, self._active
        pending, output = tokens[::-1], []
        while pending:
            token = pending.pop()
            if token.value not in definitions or token.painted:
                if token.type is _END_OF_MACRO:
                    self._leave(token)
                else:
                    output.append(token)
            elif token.value in active:
                output.append(_painted(token))
            else:
                if not (active or self._depth):
                    self._work_at_last_use = self._work
                try:
                    if not self._push_replacement(token, pending, more):
                        output.append(token)
                except SourceError as error:
                    self._log.report(error)
        return output

    def spend(self, at: Token, tokens: int) -> None:
        self._work += tokens
        if self._work > limits.PROGRAM_TOKENS:
            raise self._log.fatal(at, f"the program exceeds {limits.PROGRAM_TOKENS:,} tokens")

    def pop(self, pending: list[Token]) -> Token | None:
        """The next token, not expanded."""
        while pending and pending[-1].type is _END_OF_MACRO:
            self._leave(pending.pop())
        return pending.pop() if pending else None

    def _leave(self, marker: Token) -> None:
        self._active.discard(marker.space)

    def _spend_on_macro(self, use: Token, tokens: int) -> None:
        self.spend(use, tokens)
        if self._work - self._work_at_last_use > limits.EXPANSION_TOKENS:
            message = f"macro expansion exceeds the limit of {limits.EXPANSION_TOKENS:,} tokens"
            raise self._log.fatal(use.site, message)

    def _push_replacement(
        self, use: Token, pending: list[Token], more: Iterator[list[Token]] | None
    ) -> bool:
        macro = self.definitions[use.value]
        if isinstance(macro, str):
            macro = resolve(use.value, macro)
        elif not isinstance(macro, Macro):
            pending += reversed(macro(use, pending))
            return True
        args: list[list[Token]] = []
        if macro.params is not None:
            following = self.pop(pending)
            if following is None or following.type != "LPAREN":
                pending += [following] if following else []
                return False
            args = self._collect_args(use, macro, pending, more)
        replacement = self._substitute(use, macro, macro.body, args, {})
        if macro.pastes:
            replacement = [each for each in replacement if each.type is not _PLACEHOLDER]
        self._spend_on_macro(use, len(replacement) + 1)
        if replacement:
            replacement[0] = _spaced(replacement[0], use.space)
            self._active.add(use.value)
            # The marker has no spelling, and carries the macro's name in place of its space.
            pending.append(Token(_END_OF_MACRO, "", use.source, use.offset, use.value))
            pending += reversed(replacement)
        elif use.space and (following := self.pop(pending)):
            pending.append(_spaced(following, use.space))
        return True

    def _collect_args(
        self, use: Token, macro: Macro, pending: list[Token], more: Iterator[list[Token]] | None
    ) -> list[list[Token]]:
        count = len(macro.params or ())
        args: list[list[Token]] = [[]]
        depth = 0
        while True:
            if not pending:
                text = next(more, None) if more else None
                if text is None:
                    raise SourceError(use, f"unterminated use of the macro '{use.value}'")
                pending += reversed(text)
                continue
            token = pending.pop()
            type = token.type
            if type == "LPAREN":
                depth += 1
            elif type == "RPAREN":
                if not depth:
                    break
                depth -= 1
            elif type == "COMMA" and not depth and not (macro.variadic and len(args) == count):
                args.append([])
                continue
            elif type is _END_OF_MACRO:
                self._leave(token)
                continue
            args[-1].append(_painted(token) if token.value in self._active else token)
        self._spend_on_macro(use, sum(map(len, args)))
        if macro.variadic and len(args) == count - 1:
            args.append([])
        if len(args) != count and (count or args != [[]]):
            amount = "many" if len(args) > count else "few"
            message = f"too {amount} arguments for the macro '{use.value}', which takes {count}"
            raise SourceError(use, message, [(macro.name, "the macro is defined here")])
        return args

    def _substitute(
        self,
        use: Token,
        macro: Macro,
        body: list[Token],
        args: list[list[Token]],
        expanded: dict[int, list[Token]],
    ) -> list[Token]:
        if not (macro.params or macro.pastes):
            return [Token(t.type, t.value, t.source, t.offset, t.space, use) for t in body]
        params = macro.params or {}

        def expanded_arg(position: int) -> list[Token]:
            if position not in expanded:
                self._depth += 1
                expanded[position] = self.expand(args[position])
                self._depth -= 1
            return expanded[position]

        output: list[Token] = []
        at, pasting, quoting = 0, False, None
        while at < len(body):
            token = body[at]
            at += 1
            if token.type == "PASTE":
                pasting = True
                continue
            if token.type == "HASH" and macro.params is not None:
                quoting = token
                continue
            position = params.get(token.value)
            if position is not None:
                raw = pasting or quoting or (at < len(body) and body[at].type == "PASTE")
                piece = args[position] if raw else expanded_arg(position)
                self._spend_on_macro(use, len(piece))
                is_rest = macro.variadic and position == len(args) - 1
                if is_rest and pasting and output and output[-1].type == "COMMA":
                    output[-1:] = [output[-1], *piece] if piece else []  # GNU's `, ## rest`
                    pasting = False
                    continue
            elif token.value == "__VA_OPT__" and macro.variadic:
                end = _closing_parenthesis(token, body, at)
                optional = body[at + 1 : end] if expanded_arg(len(args) - 1) else []
                piece, at = self._substitute(use, macro, optional, args, expanded), end + 1
            else:
                piece = [
                    Token(token.type, token.value, token.source, token.offset, token.space, use)
                ]
            if quoting:
                piece, token, quoting = [self._quote(use, quoting, piece)], quoting, None
            if not piece and macro.pastes:
                piece = [token.replaced(_PLACEHOLDER, "")]
            if pasting and output:
                output[-1:] = [self._paste(use, output[-1], piece[0]), *piece[1:]]
            elif piece:
                output.append(_spaced(piece[0], token.space))
                output += piece[1:]
            pasting = False
        return output

    def _quote(self, use: Token, hash: Token, tokens: list[Token]) -> Token:
        escaped = [
            each.replaced(STRING, escape(each.value)) if each.type in (STRING, CHARACTER) else each
            for each in tokens
        ]
        text = f'"{spell(escaped)}"'
        self._spend_on_macro(use, len(text) // 4)
        return Token(STRING, text, hash.source, hash.offset, hash.space, use)

    def _paste(self, use: Token, left: Token, right: Token) -> Token:
        if not (left.value and right.value):
            return left if left.value else _spaced(right, left.space)
        text = left.value + right.value
        self._spend_on_macro(use, len(text) // 4)
        if type := type_of_single(text):
            return left.replaced(type, text)
        raise SourceError(left, f"pasting formed '{text}', an invalid preprocessing token")


def escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _closing_parenthesis(at: Token, tokens: list[Token], start: int) -> int:
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index].type == "LPAREN") - (tokens[index].type == "RPAREN")
        if depth <= 0:
            if index > start:
                return index
            break
    raise SourceError(at, f"'{at.value}' needs an operand in parentheses")


def _painted(token: Token) -> Token:
    copy = token.replaced(token.type, token.value)
    copy.painted = True
    return copy


def _spaced(token: Token, space: str) -> Token:
    if token.space == space:
        return token
    copy = Token(token.type, token.value, token.source, token.offset, space, token.origin)
    copy.painted = token.painted
    return copy

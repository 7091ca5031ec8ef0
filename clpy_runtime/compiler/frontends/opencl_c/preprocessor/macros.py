"""Expand macros.

The tokens still to be read wait on a stack. Expanding a macro pushes its replacement, on top of a
marker. Until that marker is reached the macro is active, and any use of its name is painted so that
it never expands: that is why `#define x x + 1` ends.
"""

from collections.abc import Callable, Iterator, Mapping

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log, SourceError
from clpy_runtime.compiler.frontends.opencl_c.preprocessor.definitions import (
    Argument,
    IfVariadic,
    Macro,
    Pasted,
    Piece,
    Quoted,
    Text,
    parse_predefined,
)
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    CHARACTER,
    STRING,
    Token,
    spell,
    type_of_single,
)
from clpy_runtime.compiler.language import limits

_END_OF_MACRO = "END_OF_MACRO"
_TOKENS_FOR_A_USE = 20  # A use takes as long as this many tokens, whatever it gives.

# Gives the replacement of a macro such as `__LINE__`, and may take operands from the stack.
Computed = Callable[[Token, list[Token]], list[Token]]
# Text is a predefined macro, which is lexed only if it is used.
Definition = Macro | Computed | str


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

    def spend_on_macro(self, use: Token, tokens: int) -> None:
        self.spend(use, tokens)
        if self._work - self._work_at_last_use > limits.EXPANSION_TOKENS:
            message = f"macro expansion exceeds the limit of {limits.EXPANSION_TOKENS:,} tokens"
            raise self._log.fatal(use.site, message)

    def expand_argument(self, tokens: list[Token]) -> list[Token]:
        if self.definitions.keys().isdisjoint([each.value for each in tokens]):
            return tokens
        self._depth += 1
        expanded = self.expand(tokens)
        self._depth -= 1
        return expanded

    def _push_replacement(
        self, use: Token, pending: list[Token], more: Iterator[list[Token]] | None
    ) -> bool:
        """Returns False for the name of a macro with parameters, if no arguments follow it."""
        macro = self.definitions[use.value]
        if isinstance(macro, str):
            macro = parse_predefined(use.value, macro)
        elif not isinstance(macro, Macro):
            pending += reversed(macro(use, pending))
            return True
        args: list[list[Token]] = []
        if macro.params is not None:
            following = self.pop(pending)
            if following is None or following.type != "LPAREN":
                pending += [following] if following else []
                return False
            args = _matched(use, macro, self._collect_args(use, macro, pending, more))
        replacement = _Substitution(self, use, macro, args).join(macro.pieces)
        self.spend_on_macro(use, len(replacement) + _TOKENS_FOR_A_USE)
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
        self.spend_on_macro(use, sum(map(len, args)))
        return args


def _matched(use: Token, macro: Macro, args: list[list[Token]]) -> list[list[Token]]:
    """One argument for each parameter. That of `...` may have been left out."""
    count = len(macro.params or ())
    if macro.variadic and len(args) == count - 1:
        return [*args, []]
    if len(args) != count and (count or args != [[]]):
        amount = "many" if len(args) > count else "few"
        message = f"too {amount} arguments for the macro '{use.value}', which takes {count}"
        raise SourceError(use, message, [(macro.name, "the macro is defined here")])
    return args


class _Substitution:
    """One use of a macro. Its arguments are expanded first, except beside `#` or `##`."""

    __slots__ = ("_args", "_expanded", "_expander", "_macro", "_use")

    def __init__(
        self, expander: Expander, use: Token, macro: Macro, args: list[list[Token]]
    ) -> None:
        self._expander = expander
        self._use = use
        self._macro = macro
        self._args = args
        self._expanded: dict[int, list[Token]] = {}

    def join(self, pieces: list[Piece]) -> list[Token]:
        output: list[Token] = []
        for piece in pieces:
            if isinstance(piece, Argument):
                tokens = self._expanded_argument(piece.position)
            else:
                tokens = self._as_written(piece)
            if tokens:
                start = len(output)
                output += tokens
                output[start] = _spaced(tokens[0], piece.at.space)
        return output

    def _expanded_argument(self, position: int) -> list[Token]:
        if position not in self._expanded:
            self._expanded[position] = self._expander.expand_argument(self._args[position])
        return self._counted(self._expanded[position])

    def _counted(self, tokens: list[Token]) -> list[Token]:
        self._expander.spend_on_macro(self._use, len(tokens))
        return tokens

    def _as_written(self, piece: Piece) -> list[Token]:
        if isinstance(piece, Text):
            use = self._use
            return [Token(t.type, t.value, t.source, t.offset, t.space, use) for t in piece.tokens]
        if isinstance(piece, Argument):
            return self._counted(self._args[piece.position])
        if isinstance(piece, IfVariadic):
            return self.join(piece.pieces) if self._expanded_argument(len(self._args) - 1) else []
        return [self._quote(piece)] if isinstance(piece, Quoted) else self._paste(piece)

    def _quote(self, piece: Quoted) -> Token:
        escaped = [
            each.replaced(STRING, escape(each.value)) if each.type in (STRING, CHARACTER) else each
            for each in self._as_written(piece.operand)
        ]
        text, at = f'"{spell(escaped)}"', piece.at
        self._expander.spend_on_macro(self._use, len(text) // 4)
        return Token(STRING, text, at.source, at.offset, at.space, self._use)

    def _paste(self, piece: Pasted) -> list[Token]:
        output: list[Token] = []
        for operand in piece.operands:
            tokens = self._as_written(operand)
            if output and output[-1].type == "COMMA" and self._is_rest(operand):
                # GNU's `, ## rest` pastes nothing, and drops the comma if there is no rest.
                output = output + tokens if tokens else output[:-1]
            elif output and tokens:
                output[-1:] = [self._fuse(output[-1], tokens[0]), *tokens[1:]]
            else:
                output += tokens
        return output

    def _is_rest(self, piece: Piece) -> bool:
        is_last = isinstance(piece, Argument) and piece.position == len(self._args) - 1
        return is_last and self._macro.variadic

    def _fuse(self, left: Token, right: Token) -> Token:
        text = left.value + right.value
        self._expander.spend_on_macro(self._use, len(text) // 4)
        if type := type_of_single(text):
            return left.replaced(type, text)
        raise SourceError(left, f"pasting formed '{text}', an invalid preprocessing token")


def escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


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

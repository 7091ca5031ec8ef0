"""Give pycparser our tokens, say where and why it failed, and carry on after an error."""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from pycparser import c_ast, c_parser

from clpy_runtime.compiler.frontends.opencl_c import hints
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log, SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.dialect import Dialect
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    KEYWORDS,
    PUNCTUATORS,
    STRAY,
    STRING,
    Token,
    encode,
)
from clpy_runtime.compiler.language import limits
from clpy_runtime.compiler.language.ctype import Vector

_SPELLINGS = {type: f"'{text}'" for text, type in (PUNCTUATORS | {"while": "WHILE"}).items()}
_STATEMENT_ENDS = ("SEMI", "LBRACE", "RBRACE", "COLON")
_LATER_TYPES = ("pipe", "reserve_id_t", "queue_t", "ndrange_t", "clk_event_t")
# Versions of pycparser differ on the last two, so we parse all that may start with them.
DECLARATION_STARTS = frozenset({*c_parser._DECL_START, "ATTRIBUTE", "TYPEOF"})
BRACKETS = {"LPAREN": 1, "RPAREN": -1}


class Reader(c_parser.CParser):  # type: ignore[misc]
    def __init__(self, tokens: list[Token], dialect: Dialect, log: Log) -> None:
        self._list = [*tokens, tokens[-1]]  # a second EOF, for looking ahead
        self._at = 0
        self._log = log
        self._depth = 0
        self._dialect = "legacy"
        self.clex = self  # pycparser gives `clex.filename` where it has no place for an error
        self.filename = None
        self._scope_stack: list[dict[str, Any]] = [dict.fromkeys(dialect.types, True), {}]
        self._type_names = set(dialect.types)  # in any scope
        self._vector_names = {name for name, t in dialect.types.items() if isinstance(t, Vector)}
        self._operand: Node = None  # It has been read, and waits for its postfix operators
        self._bracketed: set[Node] = set()  # assignments that have parentheses of their own
        self.skipped_names: set[str] = set()  # may have been declared by text that was in error
        if dialect.version >= (2, 0):
            self._mark_later_keywords()

    def _mark_later_keywords(self) -> None:
        """If no type follows the first `pipe`, the program has its own use for the name."""
        words = [(at, t) for at, t in enumerate(self._list) if t.value in ("generic", "pipe")]
        has_pipes = next(
            (self._list[at + 1].is_name for at, t in words if t.value == "pipe"), False
        )
        for _, token in words:
            if token.value == "generic" or has_pipes:
                token.type = "CONST"

    def fingerprint(self) -> str:
        """It tells this translation unit from others."""
        text = " ".join([token.value for token in self._list])
        return f"{zlib.crc32(encode(text)):08x}"

    # Tokens

    def _peek(self, k: int = 1) -> Token:
        token = self._list[self._at + k - 1]
        if token.value in self._type_names:
            is_type = self._is_type_in_scope(token.value) and not self._is_label(self._at + k - 1)
            token.type = "TYPEID" if is_type else "ID"
        return token

    def _is_label(self, at: int) -> bool:
        before = self._list[at - 1].type
        return before == "GOTO" or (
            self._list[at + 1].type == "COLON" and before in _STATEMENT_ENDS
        )

    def _peek_type(self, k: int = 1) -> str:
        token = self._list[self._at + k - 1]
        return self._peek(k).type if token.value in self._type_names else token.type

    def _advance(self) -> Token:
        token = self._peek()
        if token.type == "EOF":
            self._fail("unexpected end of the program")
        self._at += 1
        return token

    def _accept(self, token_type: str) -> Token | None:
        token = self._list[self._at]  # never asked for a name, so typedefs don't matter
        if token.type != token_type:
            return None
        self._at += 1
        return token

    def _expect(self, token_type: str) -> Token:
        token = self._peek()
        if token.type == token_type:
            self._at += 1
            return token
        last = self._list[self._at - 1]
        if token_type == "SEMI" and token.type != STRAY:
            end = Token("SEMI", ";", last.site.source, last.site.offset + len(last.site.value))
            if "\n" in token.space or token.type == "RBRACE":
                self._log.error(end, "expected ';'")
                return end
        self._fail(f"expected {_SPELLINGS.get(token_type, 'an identifier')}")

    def _starts_declaration(self, tok: Token | None = None) -> bool:
        return (tok or self._peek()).type in DECLARATION_STARTS

    @contextlib.contextmanager
    def _scope(self) -> Iterator[None]:
        self._scope_stack.append({})
        yield
        self._scope_stack.pop()  # After an error, `_recovering` does this.

    def _mark(self) -> int:
        return self._at

    def _reset(self, mark: int) -> None:
        self._at = mark

    def _tok_coord(self, tok: Token) -> Token:
        return tok

    # Errors

    def _fail(self, message: str) -> NoReturn:
        token, last = self._peek(), self._list[self._at - 1]
        if last.value == "__block":
            raise SourceError(last, "OpenCL C has no '__block'; let the block capture a pointer")
        could_be_type = token.type in ("ID", "TYPEID") or hints.is_from_cuda(last.value)
        if last.type == "ID" and could_be_type and not self._is_declared(last.value):
            self._unknown_type(last)
        if (last.type, token.type) == ("EXTERN", STRING):
            raise SourceError(last, "OpenCL C is not C++, and needs no 'extern \"C\"'")
        if token.type != "EOF":
            keyword = "the keyword " if token.value in KEYWORDS else ""
            message += f" before {keyword}'{token.value}'"
        raise SourceError(token, message)

    def _parse_error(self, msg: str, coord: object) -> NoReturn:
        if "previously declared" in msg and isinstance(coord, Token):
            raise SourceError(coord, f"redefinition of '{coord.value}' as another kind of symbol")
        if msg == "Missing type in declaration" or msg == "Invalid specifier list":
            if self._peek_type() == "ID":
                self._unknown_type(self._peek())
            self._fail("expected a type")
        expected = {"Invalid expression": "an expression", "Invalid declarator": "an identifier"}
        if msg in expected or not isinstance(coord, Token):
            self._fail(f"expected {expected.get(msg, 'a declaration')}")
        raise SourceError(coord, msg[0].lower() + msg[1:])

    def _is_declared(self, name: str) -> bool:
        return any(name in scope for scope in self._scope_stack)

    def _unknown_type(self, name: Token) -> NoReturn:
        if name.value in self.skipped_names:
            raise SourceError(name, "")
        if name.value in _LATER_TYPES:
            raise SourceError(name, f"'{name.value}' needs -cl-std=CL2.0 or later")
        hint = hints.translation(name.value) or suggestion(
            name.value, [*self._type_names, *KEYWORDS]
        )
        raise SourceError(name, f"unknown type name '{name.value}'{hint}")

    def _recovering(self, parse: Callable[[], Any], *, inside_braces: bool) -> list[Node]:
        """Parse one statement or declaration. If that fails, report why and skip to its end."""
        start, scopes, depth = self._at, len(self._scope_stack), self._depth
        try:
            parsed = parse()
            return parsed if isinstance(parsed, list) else [parsed]
        except SourceError as error:
            if not error.message and not self._log.errors:
                error.message = "invalid syntax"
            self._log.report(error)
            if self._peek_type() == "EOF":
                raise self._log.failure() from None
        del self._scope_stack[scopes:]
        self._depth, self._operand = depth, None
        self._skip_item(start, inside_braces=inside_braces)
        return [c_ast.EmptyStatement(None)] if inside_braces else []

    def _skip_item(self, start: int, *, inside_braces: bool) -> None:
        """Go past the `;` or `}` that ends the statement or declaration in which we failed."""
        failed_at, self._at = self._at, start
        is_for = self._list[start].type == "FOR"
        braces = parentheses = 0
        while (token := self._peek()).type != "EOF":
            if token.type == "RBRACE" and not braces and inside_braces:
                return
            self._at += 1
            if token.type == "ID" and not self._is_declared(token.value):
                self.skipped_names.add(token.value)
            braces += (token.type == "LBRACE") - (token.type == "RBRACE")
            parentheses += BRACKETS.get(token.type, 0)
            is_nested = braces > 0 or (is_for and parentheses > 0)
            ends = token.type in ("SEMI", "RBRACE") and not is_nested
            if ends and self._at > failed_at and self._peek_type() != "ELSE":
                return

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > limits.NESTING:
            message = f"nesting exceeds the limit of {limits.NESTING:,} levels"
            raise self._log.fatal(self._peek(), message)

    def _nested(self, parse: Callable[[], Node]) -> Node:
        self._descend()
        node = parse()
        self._depth -= 1
        return node

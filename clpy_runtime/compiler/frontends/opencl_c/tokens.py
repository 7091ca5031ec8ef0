"""Source files, and the lexer that cuts them into tokens.

A token remembers only its offset in its file: lines and columns are worked out for the few that
need them. Token types have pycparser's names, so that the parser can read our tokens as they are.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

from clpy_runtime.compiler.ir.nodes import Location

_PUNCTUATORS = """
    ... ELLIPSIS  <<= LSHIFTEQUAL  >>= RSHIFTEQUAL  ++ PLUSPLUS  -- MINUSMINUS  -> ARROW  && LAND
    || LOR  << LSHIFT  >> RSHIFT  <= LE  >= GE  == EQ  != NE  *= TIMESEQUAL  /= DIVEQUAL
    %= MODEQUAL  += PLUSEQUAL  -= MINUSEQUAL  &= ANDEQUAL  |= OREQUAL  ^= XOREQUAL  ## PASTE
    %:%: PASTE  %: HASH  <: LBRACKET  :> RBRACKET  <% LBRACE  %> RBRACE  # HASH  = EQUALS  + PLUS
    - MINUS  * TIMES  / DIVIDE  % MOD  | OR  & AND  ~ NOT  ^ XOR  ! LNOT  < LT  > GT  ? CONDOP
    ( LPAREN  ) RPAREN  [ LBRACKET  ] RBRACKET  { LBRACE  } RBRACE  , COMMA  . PERIOD  ; SEMI
    : COLON
"""
PUNCTUATORS = dict(re.findall(r"(\S+) (\w+)", _PUNCTUATORS))
SPACES = ("global", "local", "constant", "private", "generic")
ACCESSES = ("read_only", "write_only", "read_write")

# OpenCL's keywords borrow the type of the C keyword that has the same place in the grammar.
KEYWORDS = {
    **{
        word: word.upper()
        for word in re.findall(
            r"\w+",
            """auto break case char const continue default do double else enum extern float for goto
            if inline int long register restrict return short signed sizeof static struct switch
            typedef union unsigned void volatile while _Bool _Generic _Noreturn _Static_assert
            _Alignas""",
        )
    },
    **{prefix + word: "CONST" for word in SPACES + ACCESSES for prefix in ("", "__")},
    **{
        f"__{word}{suffix}": word.upper()
        for word in ("const", "inline", "restrict", "signed", "typeof", "volatile")
        for suffix in ("", "__")
    },
    **dict.fromkeys(("_Nonnull", "_Nullable", "_Null_unspecified"), "CONST"),
    **dict.fromkeys(("kernel", "__kernel"), "INLINE"),
    **dict.fromkeys(("vec_step", "_Alignof", "__alignof", "__alignof__"), "SIZEOF"),
    **dict.fromkeys(("__attribute", "__attribute__"), "ATTRIBUTE"),
    **{
        f"__builtin_{name}": "TAKES_TYPE"
        for name in ("astype", "bit_cast", "convertvector", "types_compatible_p")
    },
    "__builtin_offsetof": "OFFSETOF",
    "typeof": "TYPEOF",
    "__auto_type": "VOID",  # like it, a whole type in one word
    "__label__": "LOCAL_LABELS",
    **dict.fromkeys(("__asm", "__asm__"), "ASM"),
}
del KEYWORDS["generic"]  # a common name in code written for OpenCL 1.2: see `parser.Parser`

NUMBER, CHARACTER, STRING, STRAY = "INT_CONST_DEC", "CHAR_CONST", "STRING_LITERAL", "STRAY"

BLANK = r"[ \t\f\v\0\ufeff\x1a]"
_QUOTED = r"""  "(?:\\.|[^"\\\n])*+"  |  '(?:\\.|[^'\\\n])*+'  """
_TOKEN = re.compile(
    rf"""((?:{BLANK}|\n)*+)
    ( [(),;\[\]{{}}] | L?(?:{_QUOTED}) | \.?[0-9](?:[eEpP][-+]|[\w.])*+ | [\w$]+
    | {"|".join(re.escape(each) for each in PUNCTUATORS if len(each) > 1)} | . | \Z )""",
    re.VERBOSE,
)
_COMMENT = re.compile(rf"//[^\n]* | /\*(?s:.*?)(?:\*/|\Z) | {_QUOTED}", re.VERBOSE)
_SPLICE = re.compile(r"\\[ \t]*\n")
_TRIGRAPHS = dict(zip("=/'()!<>-", "#\\^[]|{}~", strict=True))
_TYPES = PUNCTUATORS | KEYWORDS


class Source:
    """A file. `code` is its text with continued lines joined and comments blanked out."""

    __slots__ = ("code", "line_starts", "name", "open_comment", "renumbered", "text")

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.renumbered: list[tuple[int, int, str]] = []  # by #line: (from line, number, name)
        self.open_comment: int | None = None
        if "??" in text:
            text = re.sub(r"\?\?([=/'()!<>-])", lambda match: _TRIGRAPHS[match[1]], text)
        pieces = _SPLICE.split(text)
        lengths: list[int] = []
        for piece in pieces:
            lengths += [len(line) + 1 for line in piece.split("\n")]
            lengths[-1] -= 1
        self.line_starts = [0, *accumulate(lengths[:-1])]
        self.code = _COMMENT.sub(self._blank_out, "".join(pieces))

    def _blank_out(self, match: re.Match[str]) -> str:
        found = match[0]
        if found[0] != "/":
            return found
        if found[1] == "*" and not found.endswith("*/", 2):
            self.open_comment = match.start()
        return " " * len(found)

    def locate(self, offset: int) -> Location:
        line = bisect_right(self.line_starts, offset)
        return Location(self.name, line, offset - self.line_starts[line - 1] + 1)

    def presume(self, offset: int) -> Location:
        """The location, as `#line` directives would have it."""
        name, line, column = self.locate(offset)
        for start, number, given_name in reversed(self.renumbered):
            if start <= line:
                return Location(given_name, number + line - start, column)
        return Location(name, line, column)


class Token:
    """`space` is the white space before it. `origin` is the use of the macro that it came from."""

    __slots__ = ("offset", "origin", "painted", "source", "space", "type", "value")

    def __init__(
        self,
        type: str,
        value: str,
        source: Source,
        offset: int,
        space: str = "",
        origin: Token | None = None,
    ) -> None:
        self.type = type
        self.value = value
        self.source = source
        self.offset = offset
        self.space = space
        self.origin = origin
        self.painted = False  # a macro's name met inside that macro, which must never expand

    def replaced(self, type: str, value: str) -> Token:
        """Another token in the same place."""
        return Token(type, value, self.source, self.offset, self.space, self.origin)

    @property
    def is_name(self) -> bool:
        return self.type == "ID" or self.value in KEYWORDS

    @property
    def site(self) -> Token:
        """The token that the user wrote: this one, or the outermost macro that produced it."""
        token = self
        while token.origin:
            token = token.origin
        return token

    @property
    def location(self) -> Location:
        site = self.site if self.origin else self
        return site.source.locate(site.offset)


def lex(source: Source, start: int = 0, end: int | None = None) -> list[Token]:
    tokens = []
    offset = start
    for space, value in _TOKEN.findall(
        source.code, start, len(source.code) if end is None else end
    ):
        if not value:
            break
        offset += len(space)
        tokens.append(Token(_TYPES.get(value) or _type_of(value), value, source, offset, space))
        offset += len(value)
    return tokens


def type_of_single(text: str) -> str | None:
    """The type of the token that `text` spells, or None if it isn't exactly one."""
    match = _TOKEN.match(text)
    return (_TYPES.get(text) or _type_of(text)) if match and match[2] == text else None


def _type_of(value: str) -> str:
    if value.isidentifier():
        return "ID"
    if value[0] in "0123456789.":
        return NUMBER
    if len(value) > 1 and value[-1] in "\"'":
        return STRING if value[-1] == '"' else CHARACTER
    return "ID" if value.replace("$", "_").isidentifier() else STRAY


def spell(tokens: list[Token]) -> str:
    """The tokens on one line, with a space wherever the source had any."""
    return "".join([" " + each.value if each.space else each.value for each in tokens]).lstrip(" ")


def decode(data: bytes) -> str:
    """Bytes that aren't UTF-8 survive, so that comments and strings may be in any encoding."""
    return data.decode("utf-8-sig", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def printable(text: str) -> str:
    return encode(text).decode("utf-8", "replace").replace("\0", " ")

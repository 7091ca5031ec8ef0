"""Walk through the source files, obeying the lines that start with `#`."""

import codecs
import os
import re
import time
from collections.abc import Callable, Iterator
from os.path import basename

from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.contract.options import CompileOptions
from clpy_runtime.compiler.frontends.opencl_c import hints, literals
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log, SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.preprocessor import conditions
from clpy_runtime.compiler.frontends.opencl_c.preprocessor.definitions import (
    Macro,
    parse_definition,
    parse_predefined,
)
from clpy_runtime.compiler.frontends.opencl_c.preprocessor.includes import Includes
from clpy_runtime.compiler.frontends.opencl_c.preprocessor.macros import (
    Computed,
    Definition,
    Expander,
    escape,
)
from clpy_runtime.compiler.frontends.opencl_c.preprocessor.predefined import predefined
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    BLANK,
    NUMBER,
    STRING,
    Source,
    Token,
    decode,
    lex,
    spell,
)
from clpy_runtime.compiler.language import limits

PRAGMA = "PPPRAGMA"  # the type of a token that hands a pragma on to `typecheck`

_DIRECTIVE = re.compile(rf"^{BLANK}*+(?:#|%:){BLANK}*+(\w*).*", re.MULTILINE)
_OPENING = ("if", "ifdef", "ifndef")
_CONTINUING = ("elif", "elifdef", "elifndef", "else")
_OTHERS = ("endif", "define", "undef", "include", "line", "error", "warning", "pragma")


class _Conditional:
    def __init__(self, start: Token, *, skipped: bool) -> None:
        self.start = start
        self.active = False
        self.settled = skipped  # no later branch can be taken
        self.seen_else = False


class Preprocessor:
    """`queries` answers `__has_attribute(name)` and its like."""

    def __init__(
        self,
        options: CompileOptions,
        includes: Includes,
        queries: dict[str, Callable[[str], bool]],
        log: Log,
    ) -> None:
        self._options = options
        self._includes = includes
        self._log = log
        self._expander = Expander(predefined(options.version, options.flags), log)
        self._macros = self._expander.definitions
        self._macros.update(self._computed_macros(queries))
        self._pushed: dict[str, list[Definition | None]] = {}
        self._once: set[str] = set()
        self._include_count = 0
        self.sources: dict[str, Source] = {}

    def run(self, name: str, data: bytes) -> list[Token]:
        """The program's tokens, and then one of type EOF."""
        for macro, body in self._options.macros:
            line = f"#undef {macro}" if body is None else f"#define {macro} {body}"
            list(self._read(Source("<command line>", " ".join(line.splitlines())), 0))
        source = self._open(name, data)
        texts = self._read(source, 0)
        tokens = []
        for text in texts:
            tokens += self._expander.expand(text, texts)
        return [*tokens, Token("EOF", "", source, len(source.code.rstrip()))]

    def _open(self, name: str, data: bytes) -> Source:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or (
            len(data) > 4 and data[1:4:2].count(0) + data[:4:2].count(0) == 2
        ):
            start = Token("", "", Source(name, ""), 0)
            raise self._log.fatal(start, "the source is in UTF-16 or UTF-32; save it as UTF-8")
        source = self.sources[name] = Source(name, decode(data))
        if source.open_comment is not None:
            self._log.error(Token("", "", source, source.open_comment), "unterminated /* comment")
        return source

    def _read(self, source: Source, depth: int) -> Iterator[list[Token]]:
        """The runs of text between directives. Each must be expanded before the next is read."""
        stack: list[_Conditional] = []
        start = 0
        for match in _DIRECTIVE.finditer(source.code):
            active = not stack or stack[-1].active
            if active and match.start() > start + 1:
                yield self._lex(source, start, match.start())
            start = match.end()
            name = Token("ID", match[1], source, match.start(1))
            try:
                if name.value in _OPENING or name.value in _CONTINUING or name.value == "endif":
                    self._conditional(name, stack, match)
                elif active:
                    yield from self._obey(name, self._lex(source, match.end(1), start), depth)
            except SourceError as error:
                self._log.report(error)
        if stack:
            self._log.error(stack[-1].start, f"unterminated #{stack[-1].start.value}: no #endif")
        else:
            yield self._lex(source, start, None)

    def _lex(self, source: Source, start: int, end: int | None) -> list[Token]:
        tokens = lex(source, start, end)
        if tokens:
            self._expander.spend(tokens[0], len(tokens))
        return tokens

    def _conditional(self, name: Token, stack: list[_Conditional], line: re.Match[str]) -> None:
        if name.value in _OPENING:
            stack.append(_Conditional(name, skipped=bool(stack) and not stack[-1].active))
        elif not stack:
            raise SourceError(name, f"#{name.value} without #if")
        elif name.value == "endif":
            stack.pop()
            return
        elif stack[-1].seen_else:
            raise SourceError(name, f"#{name.value} after #else")
        current = stack[-1]
        current.seen_else = name.value == "else"
        current.active = False
        if not current.settled:
            operands = self._lex(name.source, line.end(1), line.end())
            current.active = current.settled = current.seen_else or self._holds(name, operands)

    def _holds(self, name: Token, operands: list[Token]) -> bool:
        if name.value.endswith("def"):
            return (_macro_name(name, operands) in self._macros) != name.value.endswith("ndef")
        self._macros["defined"] = self._defined
        expanded = self._expander.expand(operands)
        del self._macros["defined"]
        return conditions.holds(name, expanded)

    def _obey(self, name: Token, operands: list[Token], depth: int) -> Iterator[list[Token]]:
        match name.value:
            case "define":
                self._define(name, operands)
            case "undef":
                self._macros.pop(_macro_name(name, operands), None)
            case "include":
                yield from self._include(name, operands, depth)
            case "line":
                self._renumber(name, self._expander.expand(operands), operands)
            case "error":
                raise SourceError(name, spell(operands) or "#error")
            case "warning":
                self._log.warn(name, spell(operands))
            case "ident" | "sccs":
                pass
            case "pragma":
                yield self._pragma(name, operands)
            case number if number.isdigit():  # as an outside preprocessor writes `#line`
                self._renumber(name, [name, *operands], [name])
            case other if other or operands:
                hint = suggestion(other, _OPENING + _CONTINUING + _OTHERS)
                raise SourceError(name, f"invalid preprocessing directive '#{other}'{hint}")

    def _define(self, directive: Token, operands: list[Token]) -> None:
        name = _macro_name(directive, operands)
        macro, old = parse_definition(operands), self._macros.get(name)
        self._macros[name] = macro
        if isinstance(old, str):
            old = parse_predefined(name, old)
        if isinstance(old, Macro) and old.spelling() != macro.spelling():
            note = (old.name, "previous definition is here")
            self._log.warn(macro.name, f"'{name}' macro redefined", [note])

    def _include(self, at: Token, operands: list[Token], depth: int) -> Iterator[list[Token]]:
        name, found = self._find(at, operands)
        self._include_count += 1
        if found is None:
            raise self._log.fatal(
                operands[0], f"'{name}' file not found{hints.for_missing_header(name)}"
            )
        if depth == limits.INCLUDE_DEPTH:
            message = f"#include is nested more than {limits.INCLUDE_DEPTH} deep"
            raise self._log.fatal(at, f"{message}; does '{name}' include itself?")
        if self._include_count > limits.INCLUDES:
            raise self._log.fatal(at, f"#include is used more than {limits.INCLUDES:,} times")
        if os.path.normcase(found[0]) not in self._once:
            self._expander.spend(at, len(found[1]) // 16)
            yield from self._read(self._open(*found), depth + 1)

    def _find(self, at: Token, operands: list[Token]) -> tuple[str, tuple[str, bytes] | None]:
        if operands and operands[0].type not in (STRING, "LT"):
            operands = self._expander.expand(operands)
        match = re.match(r'"([^"]+)"|<([^>]+)>', spell(operands))
        if match is None:
            raise SourceError([*operands, at][0], 'expected "FILENAME" or <FILENAME>')
        name = match[1] or match[2]
        return name, self._includes.find(name, at.site.source.name if match[1] else None)

    def _renumber(self, at: Token, operands: list[Token], written: list[Token]) -> None:
        if not (operands and re.fullmatch("[0-9]{1,10}", operands[0].value)):
            raise SourceError(at, "#line needs a line number")
        source = at.source
        name = source.presume(at.offset).file
        if len(operands) > 1:
            if operands[1].type != STRING:
                raise SourceError(operands[1], "#line needs its file name in quotes")
            name = decode(literals.string(operands[1]))
        following = source.locate(written[-1].offset).line + 1
        source.renumbered.append((following, int(operands[0].value), name))

    def _pragma(self, at: Token, operands: list[Token]) -> list[Token]:
        """Unknown pragmas are ignored, as C asks."""
        match [each.value for each in operands]:
            case ["once"]:
                self._once.add(os.path.normcase(at.site.source.name))
            case ["push_macro", "(", quoted, ")"]:
                self._pushed.setdefault(quoted, []).append(self._macros.get(quoted[1:-1]))
            case ["pop_macro", "(", quoted, ")"] if self._pushed.get(quoted):
                self._macros.pop(quoted[1:-1], None)
                if (old := self._pushed[quoted].pop()) is not None:
                    self._macros[quoted[1:-1]] = old
            case ["OPENCL", "EXTENSION", name, ":", "enable"] if name not in features.EXTENSIONS:
                self._log.warn(at, f"unsupported OpenCL extension '{name}' is ignored")
            case ["OPENCL" | "STDC", "FP_CONTRACT", "ON" | "OFF" | "DEFAULT"]:
                return [at.replaced(PRAGMA, spell(operands))]
            case ["unroll" | "pack" as name, *_]:
                rest = spell(self._expander.expand(operands[1:]))
                return [at.replaced(PRAGMA, f"{name} {rest}".rstrip())]
        return []

    # Macros whose value is worked out at each use

    def _computed_macros(self, queries: dict[str, Callable[[str], bool]]) -> dict[str, Computed]:
        def number(compute: Callable[[Token, list[Token]], int]) -> Computed:
            return lambda use, pending: [use.replaced(NUMBER, str(int(compute(use, pending))))]

        def text(compute: Callable[[Token], str]) -> Computed:
            return lambda use, _: [use.replaced(STRING, f'"{escape(compute(use.site))}"')]

        def query(answer: Callable[[str], bool]) -> Computed:
            return number(lambda use, pending: answer(spell(self._operands(use, pending))))

        counter = iter(range(limits.PROGRAM_TOKENS))
        return {
            "__LINE__": number(lambda use, _: use.site.source.presume(use.site.offset).line),
            "__FILE__": text(lambda site: site.source.presume(site.offset).file),
            "__FILE_NAME__": text(lambda site: basename(site.source.presume(site.offset).file)),
            "__TIMESTAMP__": text(lambda _: time.asctime()),
            "__DATE__": text(lambda _: time.asctime()[4:11] + time.asctime()[-4:]),
            "__TIME__": text(lambda _: time.asctime()[11:19]),
            "__COUNTER__": number(lambda _use, _pending: next(counter, 0)),
            "__has_include": number(
                lambda use, pending: self._find(use, self._operands(use, pending))[1] is not None
            ),
            "_Pragma": self._pragma_operator,
            **{name: query(answer) for name, answer in queries.items()},
        }

    def _operands(self, use: Token, pending: list[Token]) -> list[Token]:
        operands: list[Token] = []
        depth = 0
        while (token := self._expander.pop(pending)) and (depth or token.type == "LPAREN"):
            depth += (token.type == "LPAREN") - (token.type == "RPAREN")
            if not depth:
                return operands[1:]
            operands.append(token)
        raise SourceError(use, f"'{use.value}' needs an operand in parentheses")

    def _defined(self, use: Token, pending: list[Token]) -> list[Token]:
        first = self._expander.pop(pending)
        operands = [first] if first else []
        if first and first.type == "LPAREN":
            pending.append(first)
            operands = self._operands(use, pending)
        return [use.replaced(NUMBER, str(int(_macro_name(use, operands) in self._macros)))]

    def _pragma_operator(self, use: Token, pending: list[Token]) -> list[Token]:
        operands = self._expander.expand(self._operands(use, pending))
        if [each.type for each in operands] != [STRING]:
            raise SourceError(use, "_Pragma takes one string in parentheses")
        text = re.sub(r'\\([\\"])', r"\1", operands[0].value.removeprefix("L")[1:-1])
        return self._pragma(use, lex(Source("<_Pragma>", text)))


def _macro_name(directive: Token, operands: list[Token]) -> str:
    if not operands:
        raise SourceError(directive, "macro name missing")
    if not operands[0].is_name or operands[0].value == "defined":
        raise SourceError(operands[0], f"'{operands[0].value}' cannot be a macro's name")
    return operands[0].value


def format_tokens(tokens: list[Token]) -> str:
    """The preprocessed program as text, in the lines and indentation of its source."""
    pieces = []
    previous: Token | None = None
    for token in tokens:
        if previous is None or PRAGMA in (token.type, previous.type) or "\n" in token.space:
            pieces.append("\n" + token.space.rpartition("\n")[2])
        elif token.space or token.offset != previous.offset + len(previous.value):
            brackets = previous.type in ("LPAREN", "LBRACKET") or token.value in ")],;"
            pieces.append("" if brackets and not token.space else " ")
        pieces.append(f"#pragma {token.value}" if token.type == PRAGMA else token.value)
        previous = token
    return "".join(pieces).strip() + "\n"

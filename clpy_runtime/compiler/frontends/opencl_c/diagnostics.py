"""The build log: errors and warnings in clang's form, with the source line and a caret."""

import unicodedata
from collections.abc import Iterable, Sequence

from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.compiler.frontends.opencl_c.tokens import STRAY, Token, printable
from clpy_runtime.compiler.language import limits

Note = tuple[Token | None, str]

_SHOWN_COLUMNS = 160
_SHOWN_MACROS = 6


class SourceError(Exception):
    """Abandons one directive, declaration or statement. The rest of the program is still read."""

    def __init__(self, at: Token, message: str, notes: Sequence[Note] = ()) -> None:
        self.at = at
        self.message = message  # empty if it only follows from an error already reported
        self.notes = notes


class Log:
    def __init__(self, flags: frozenset[str]) -> None:
        self._flags = flags
        self._entries: dict[str, None] = {}
        self.errors = 0
        self._warnings = 0

    def __str__(self) -> str:
        return printable("".join(self._entries))

    @property
    def shows_warnings(self) -> bool:
        return "-w" not in self._flags and self._warnings < limits.WARNINGS

    def report(self, error: SourceError) -> None:
        if error.at.type == STRAY:  # whatever was expected, this is the real trouble
            self.error(error.at, _describe_stray(error.at.value[0]))
        elif error.message:
            self.error(error.at, error.message, error.notes)

    def error(self, at: Token, message: str, notes: Sequence[Note] = ()) -> None:
        if self.errors == limits.ERRORS:
            raise self.fatal(at, "too many errors; stopping here")
        self.errors += 1
        self._add("error", at, message, notes)

    def warn(self, at: Token, message: str, notes: Sequence[Note] = ()) -> None:
        if not self.shows_warnings:
            return
        if "-Werror" in self._flags:
            self.error(at, f"{message} [-Werror]", notes)
        else:
            self._warnings += 1
            self._add("warning", at, message, notes)

    def fatal(self, at: Token, message: str) -> BuildError:
        """The exception that ends the build at once."""
        self._add("error", at, message, ())
        return self.failure()

    def failure(self) -> BuildError:
        return BuildError(str(self))

    def _add(self, severity: str, at: Token, message: str, notes: Sequence[Note]) -> None:
        entry = _quote(severity, at.site, message)
        expansions = []
        while at.origin:
            expansions.append((at, at.origin.value))
            at = at.origin
        for token, macro in reversed(expansions[:_SHOWN_MACROS]):
            entry += _quote("note", token, f"expanded from macro '{macro}'")
        for place, text in notes:
            entry += _quote("note", place.site, text) if place else f"note: {text}\n"
        self._entries[entry] = None


def _quote(severity: str, at: Token, message: str) -> str:
    file, line, column = at.source.presume(at.offset)
    true_line = at.source.locate(at.offset).line
    text = at.source.text.split("\n", true_line)[true_line - 1]
    start = max(column - _SHOWN_COLUMNS * 3 // 4, 0) if len(text) > _SHOWN_COLUMNS else 0
    indent = "".join(each if each == "\t" else " " for each in text[start : column - 1])
    shown = text[start : start + _SHOWN_COLUMNS]
    return f"{file}:{line}:{column}: {severity}: {message}\n{shown}\n{indent}^\n"


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message: "; did you mean ...?", or nothing."""
    import difflib  # only failed builds pay for it

    close = difflib.get_close_matches(name[:100], sorted(set(known) - {name}), n=1, cutoff=0.72)
    return f"; did you mean '{close[0]}'?" if close else ""


def _describe_stray(character: str) -> str:
    if character in "\"'":
        return f"missing terminating {character} character"
    if character.isascii() and character.isprintable():
        return f"unexpected character '{character}'"
    if "\udc80" <= character <= "\udcff":
        return f"the byte 0x{ord(character) & 0xFF:X} is not UTF-8; retype it in plain ASCII"
    name = unicodedata.name(character, "a control character")
    return f"unexpected character U+{ord(character):04X} ({name}); retype it in plain ASCII"

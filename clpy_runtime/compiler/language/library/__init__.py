"""The built-ins that are too long to write as IR. They are scalar OpenCL C, in the .cl files here.

The files are cut into *definitions*, and each function is compiled alone, with just the definitions
that it mentions by name. `compiler.ready_library` keeps the resulting IR.

- A definition is a function, a `#define`, a `typedef` or a `constant` table. It starts in column 0.
  Its other lines are indented, except for a closing brace. Comments start with `//`.
- All files share one set of names, so there is no `#include` and no prototype, and order is free.
  `#if` and `#pragma` may stand only inside a function, indented.
- A function is called `PREFIX + name` from outside. Here the prefix may be left out.
  Attributes (`always_inline`, `noinline`, `cold`) go before the result type. Nothing is `static`.
- A definition whose name ends in `_real` is a template for `_f32` and `_f64`, where those have no
  definition of their own. In it the ending `_real` of any name becomes `_f32` or `_f64`; the types
  `real`, `real_int` and `real_uint` become `float`, `int` and `uint`, or `double`, `long` and
  `ulong`, also in `as_real`, `as_real_int` and `as_real_uint`; and `REAL(1.5)` is `(real)(1.5)`.
- Library code may call built-ins. It is OpenCL C 1.2, and `a * b + c` is never contracted.
"""

import functools
import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

PREFIX = "__clpy_"

_COMMENT = re.compile(r"//.*")
_DEFINITION = re.compile(r"^[#\w].*(?:\n(?![#\w]).*)*", re.MULTILINE)
_ATTRIBUTES = r"(?:__attribute__\(\(.*?\)\)\s*)*"
_NAME = re.compile(
    r"#define\s+(?P<macro>\w+)"
    r"|typedef\b.*?(?P<type>\w+);\s*\Z"
    rf"|{_ATTRIBUTES}[\w\s*]*?(?:(?P<function>\w+)\(|(?P<table>\w+)\s*[\[=])",
    re.DOTALL,
)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_TEMPLATE_WORDS = {
    "_f32": {"real": "float", "real_int": "int", "real_uint": "uint"},
    "_f64": {"real": "double", "real_int": "long", "real_uint": "ulong"},
}
_TEMPLATE_WORD = re.compile(r"\b(?P<cast>as_)?(?P<type>real(?:_u?int)?)\b|_real\b|\bREAL\b")


class _Definition(NamedTuple):
    name: str  # without the prefix
    kind: str  # the name of a group of `_NAME`
    text: str


def defines(name: str) -> bool:
    definition = _find(name)
    return definition is not None and definition.kind == "function"


def function_names() -> list[str]:
    """Every function, by the name that calls use. A template stands for its instances."""
    names = set()
    for name, kind, _ in _index().values():
        if kind == "function" and name.endswith("_real"):
            names |= {name.removesuffix("_real") + ending for ending in _TEMPLATE_WORDS}
        elif kind == "function":
            names.add(name)
    return [PREFIX + name for name in sorted(names)]


def source(name: str) -> str:
    """A translation unit that defines one function, and declares those that it calls."""
    wanted = _find(name)
    assert wanted is not None
    needed: dict[str, _Definition] = {}  # each comes after what it mentions
    seen = {wanted.name}

    def add_mentioned(text: str) -> None:
        for definition in filter(None, map(_find, dict.fromkeys(_WORD.findall(text)))):
            if definition.name not in seen:
                seen.add(definition.name)
                if definition.kind == "function":
                    definition = definition._replace(text=definition.text.partition("{")[0] + ";")
                add_mentioned(definition.text)
                needed[definition.name] = definition

    add_mentioned(wanted.text)
    definitions = [*needed.values(), wanted]
    functions = [each.name for each in definitions if each.kind == "function"]
    macros_first = sorted(definitions, key=lambda each: each.kind != "macro")
    lines = [
        "#pragma OPENCL FP_CONTRACT OFF",
        *(f"#define {each} {PREFIX}{each}" for each in functions),
        *(each.text for each in macros_first),
    ]
    return "\n".join(lines) + "\n"


def _find(name: str) -> _Definition | None:
    name = name.removeprefix(PREFIX)
    if name in _index():
        return _index()[name]
    stem, ending = name[:-4], name[-4:]
    if ending in _TEMPLATE_WORDS and (template := _index().get(f"{stem}_real")):
        return _Definition(name, template.kind, _instantiate(template.text, ending))
    return None


def _instantiate(template: str, ending: str) -> str:
    types = _TEMPLATE_WORDS[ending]

    def replace(word: re.Match[str]) -> str:
        if word["type"]:
            return (word["cast"] or "") + types[word["type"]]
        return f"({types['real']})" if word[0] == "REAL" else ending

    return _TEMPLATE_WORD.sub(replace, template)


@functools.cache
def _index() -> dict[str, _Definition]:
    index: dict[str, _Definition] = {}
    folder = os.path.dirname(__file__)  # importing pathlib would take longer than all of this
    for name in glob.glob("**/*.cl", root_dir=folder, recursive=True):
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            for definition in _definitions(file.read()):
                assert definition.name not in index, f"{name} defines {definition.name} again"
                index[definition.name] = definition
    return index


def _definitions(text: str) -> Iterator[_Definition]:
    for piece in _DEFINITION.findall(_COMMENT.sub("", text)):
        match = _NAME.match(piece)
        assert match and match.lastgroup, f"not a definition: {piece}"
        name = match[match.lastgroup].removeprefix(PREFIX)
        yield _Definition(name, match.lastgroup, piece.rstrip())

"""The option strings of clBuildProgram, clCompileProgram and clLinkProgram."""

import shlex
from typing import NamedTuple

from clpy_runtime._toolchain.system import files
from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.contract.abi import OptionError

DEFAULT_VERSION = (1, 2)

_MATH_FLAGS = frozenset(
    {
        "-cl-denorms-are-zero",
        "-cl-fast-relaxed-math",
        "-cl-finite-math-only",
        "-cl-no-signed-zeros",
        "-cl-no-subgroup-ifp",
        "-cl-unsafe-math-optimizations",
    }
)
_COMPILE_FLAGS = _MATH_FLAGS | {
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-opt-disable",
    "-cl-single-precision-constant",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-g",
    "-w",
    "-Werror",
}
_LINK_FLAGS = _MATH_FLAGS | {"-create-library", "-enable-link-options"}
_IMPLIED = {
    "-cl-fast-relaxed-math": ("-cl-finite-math-only", "-cl-unsafe-math-optimizations"),
    "-cl-unsafe-math-optimizations": ("-cl-no-signed-zeros", "-cl-mad-enable"),
    "-cl-no-signed-zeroes": ("-cl-no-signed-zeros",),  # as older specs spell it
}


class CompileOptions(NamedTuple):
    macros: tuple[tuple[str, str | None], ...]  # (name with any parameters, body or None for -U)
    include_folders: tuple[str, ...]
    version: tuple[int, int]  # of the language
    flags: frozenset[str]  # as they are spelt, with those that they imply


class LinkOptions(NamedTuple):
    flags: frozenset[str]

    @property
    def create_library(self) -> bool:
        return "-create-library" in self.flags


def parse_compile_options(text: str) -> CompileOptions:
    macros: list[tuple[str, str | None]] = []
    folders, flags, version = [], [], DEFAULT_VERSION
    words = iter(_split(text))
    for word in words:
        option = word[:2]
        if option in ("-D", "-U", "-I"):
            argument = word[2:] or next(words, "")
            if not argument:
                raise OptionError(f"the option {option} needs an argument")
            if option == "-I":
                folders.append(argument)
                continue
            name, equals, body = argument.partition("=")
            if not name.partition("(")[0].replace("$", "_").isidentifier():
                raise OptionError(f"'{name}', after {option}, is not a macro's name")
            macros.append((name, None if option == "-U" else body if equals else "1"))
        elif word.startswith("-cl-std="):
            version = _language_version(word.removeprefix("-cl-std="))
        else:
            flags.append(word)
    return CompileOptions(tuple(macros), tuple(folders), version, _flags(flags, _COMPILE_FLAGS))


def parse_link_options(text: str) -> LinkOptions:
    options = LinkOptions(_flags(_split(text), _LINK_FLAGS))
    if "-enable-link-options" in options.flags and not options.create_library:
        raise OptionError("-enable-link-options needs -create-library")
    return options


def _split(text: str) -> list[str]:
    words = shlex.shlex(files.protect_separators(text), posix=True)
    words.whitespace_split = True
    words.commenters = ""
    words.quotes = '"'  # single quotes belong to character constants
    try:
        return list(words)
    except ValueError as error:
        raise OptionError(f"the options can't be split into words: {str(error).lower()}") from None


def _language_version(name: str) -> tuple[int, int]:
    known = {f"CL{major}.{minor}": (major, minor) for major, minor, _ in features.LANGUAGE_VERSIONS}
    if name.upper() not in known:
        raise OptionError(f"-cl-std={name} is not one of {', '.join(sorted(known))}")
    return known[name.upper()]


def _flags(words: list[str], known: frozenset[str]) -> frozenset[str]:
    flags = set(words)
    for word in words:
        if word not in known and word not in _IMPLIED:
            raise OptionError(f"unknown option '{word}'")
    for flag, implied in _IMPLIED.items():
        if flag in flags:
            flags.update(implied)
    return frozenset(flags)

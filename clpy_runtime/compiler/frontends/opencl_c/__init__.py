"""The front end: OpenCL C in, the IR out.

    source ─ preprocessor ─► tokens ─ parser ─► syntax ─ typecheck ─► typed tree ─ lowering ─► IR

Every stage but the last may add to the build log, and carries on after an error, so that one build
reports several. A program with no errors always lowers. The stages recurse as deeply as the program
nests, up to the bounds in `limits`: call them on a thread with a large stack.
"""

from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.contract.options import parse_compile_options
from clpy_runtime.compiler.frontends.opencl_c import lowering, tree, typecheck
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log
from clpy_runtime.compiler.frontends.opencl_c.dialect import dialect
from clpy_runtime.compiler.frontends.opencl_c.parser import Parser
from clpy_runtime.compiler.frontends.opencl_c.preprocessor.directives import (
    Preprocessor,
    format_tokens,
)
from clpy_runtime.compiler.frontends.opencl_c.preprocessor.includes import Includes
from clpy_runtime.compiler.frontends.opencl_c.printer import format_program
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token, printable
from clpy_runtime.compiler.frontends.translation import Translation
from clpy_runtime.compiler.ir import nodes as ir

SOURCE_NAME = "<source>"
LIBRARY_NAME = "<library>"


class Checked(NamedTuple):
    """A unit that has no errors. Lowering can wait until it is known what the unit is linked to."""

    program: tree.Program
    sources: dict[str, str]
    log: str
    files: dict[str, bytes | None]

    def lower(self, *, alone: bool = False) -> ir.Module:
        module = lowering.lower(self.program, alone=alone)
        module.sources = self.sources
        return module


def check(unit: Unit, *, read_disk: bool = True, name: str = SOURCE_NAME) -> Checked:
    """Raises OptionError or BuildError. `name` is what locations call the unit's source."""
    stages = _Stages(unit, name, read_disk=read_disk)
    program = stages.check(stages.preprocess())
    sources = {path: printable(each.text) for path, each in stages.sources.items()}
    return Checked(program, sources, str(stages.log), stages.includes.tried)


def translate(
    unit: Unit, *, read_disk: bool = True, library: bool = False, name: str = SOURCE_NAME
) -> Translation:
    checked = check(unit, read_disk=read_disk, name=LIBRARY_NAME if library else name)
    return Translation(checked.lower(), checked.log, checked.files)


def preprocessed_text(unit: Unit, *, read_disk: bool = True, name: str = SOURCE_NAME) -> str:
    return printable(format_tokens(_Stages(unit, name, read_disk=read_disk).preprocess()))


def typed_tree_text(unit: Unit, *, read_disk: bool = True, name: str = SOURCE_NAME) -> str:
    return format_program(check(unit, read_disk=read_disk, name=name).program)


class _Stages:
    def __init__(self, unit: Unit, name: str, *, read_disk: bool) -> None:
        self._unit = unit
        self._name = name
        self._options = options = parse_compile_options(unit.options)
        self._dialect = dialect(options.version)
        self.log = Log(options.flags)
        self.includes = Includes(unit, options.include_folders, read_disk=read_disk)
        self._preprocessor = Preprocessor(options, self.includes, typecheck.QUERIES, self.log)
        self.sources = self._preprocessor.sources

    def preprocess(self) -> list[Token]:
        tokens = self._preprocessor.run(self._name, self._unit.source)
        if self.log.errors:  # the text may now mean anything
            raise self.log.failure()
        return tokens

    def check(self, tokens: list[Token]) -> tree.Program:
        parser = Parser(tokens, self._dialect, self.log)
        program = typecheck.check(parser, self._dialect, self._options.flags, self.log)
        if self.log.errors:
            raise self.log.failure()
        return program

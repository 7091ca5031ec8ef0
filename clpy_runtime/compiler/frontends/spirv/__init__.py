"""The second front end: a SPIR-V module in, the IR out.

    bytes ─ binary ─► instructions ─ module ─► types, constants, variables, kernels
                                   └ functions ─► a graph of blocks ─ structurise, scopes ─► IR

SPIR-V is a flat list of instructions, each of which names its result with a number, its id. Another
compiler has already checked the program's types, but nothing says that it did it well:
so every operand is checked where it is used, and the first fault ends the build. Types become those
of `ctype`, and most instructions become a call of the built-in function that they came from.

The API imports `binary` and `environment` alone, which need nothing else of the compiler.
"""

from typing import TYPE_CHECKING

from clpy_runtime.compiler.contract.abi import Unit

if TYPE_CHECKING:
    from clpy_runtime.compiler.frontends.translation import Translation


def translate(unit: Unit) -> "Translation":
    """Raises OptionError or BuildError."""
    from clpy_runtime.compiler.contract.options import parse_compile_options
    from clpy_runtime.compiler.frontends.spirv.module import read_module
    from clpy_runtime.compiler.frontends.translation import Translation

    parse_compile_options(unit.options)  # they must be valid, though the module has settled them
    return Translation(read_module(unit.source, unit.constants), "", {})

"""What a built-in function is to type checking and to the lowering."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import Value
from clpy_runtime.compiler.language import library
from clpy_runtime.compiler.language.ctype import CType

Parts = Sequence[Value]  # one OpenCL C value: see `CType.parts`
Lowering = Callable[[Builder, Sequence[Parts]], Parts]

# A call to a function whose name starts so is resolved from the `library` package when linking.
LIBRARY_PREFIX = library.PREFIX


class Overload(NamedTuple):
    """One signature of a built-in. `lower` gets arguments already converted to `params`."""

    params: tuple[CType, ...]
    result: CType
    lower: Lowering

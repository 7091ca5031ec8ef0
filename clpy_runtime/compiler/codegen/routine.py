"""What the emitter is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from clpy_runtime.compiler.analysis.uniformity import Uniformity
from clpy_runtime.compiler.ir.nodes import Function, Op


@dataclass(frozen=True, eq=False)
class Routine:
    """A function that has been through every pass, for one number of lanes."""

    function: Function
    uniformity: Uniformity
    lanes: int
    masked: bool  # Its last parameter, in LLVM, says which lanes are on.
    gathers: bool  # See `Schedule.gathers`.
    callees: Mapping[Op, Routine]

"""Find how each call that was not inlined is made, so that its callee can be compiled to suit.

if (id < n) y = f(id, n);    →    f for all the lanes, with the first parameter varying, masked
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.nodes import Construct, Op, Region
from clpy_runtime.compiler.ir.opcodes import CALLS


class CallForm(NamedTuple):
    """A function is compiled once for each form in which it is called."""

    name: str
    lanes: int
    varying: tuple[bool, ...]
    masked: bool


def call_forms(context: PassContext, cold: Collection[str]) -> Iterator[tuple[Op, CallForm]]:
    """A `cold` function is compiled for one lane, and is called for each in turn."""
    lanes = context.schedule.lanes

    def visit(region: Region, masked: bool) -> Iterator[tuple[Op, CallForm]]:
        uniformity = context.lane_uniformity
        for op in region:
            if isinstance(op, Construct):
                for inner in op.regions:
                    yield from visit(inner, masked or uniformity.needs_mask(op))
                masked = masked or op in uniformity.leaky
            elif op.opcode in CALLS:
                varying = tuple(arg in uniformity.varying for arg in op.args)
                is_uniform = op.opcode == "reading_call" and not any(varying)
                if lanes == 1 or op.attr in cold or is_uniform:
                    yield op, CallForm(op.attr, 1, (False,) * len(varying), masked=False)
                else:
                    yield op, CallForm(op.attr, lanes, varying, masked)

    if any(op.opcode in CALLS for op in context.structure.ops):
        yield from visit([context.function.body], context.setting.masked)

"""What a caller has to know about a function that stays a call."""

from collections.abc import Mapping
from typing import NamedTuple

from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.ir.nodes import Op
from clpy_runtime.compiler.ir.opcodes import CALLS, OPCODES, PER_ITEM, Effect


class Summary(NamedTuple):
    """Each fact covers the function's own callees too."""

    # It changes no memory that its caller can see. Its results follow from its arguments and from
    # memory alone, so they are uniform wherever the arguments are.
    only_reads: bool
    is_pure: bool  # It only reads, and only memory that never changes or is its own.
    polls: bool  # It looks at memory that other work-items may be changing.
    may_wait: bool  # It may spin until another work-item has done something.


def only_reads(structure: Structure, pointers: PrivatePointers) -> bool:
    """The calls in the function that only read must have been marked as such."""

    def is_harmless(op: Op) -> bool:
        if op.opcode in ("store", "declare"):
            return op.args[0] in pointers.places
        if op.opcode == "load":
            return not op.attr.volatile
        effect = OPCODES[op.opcode].effect
        return effect in (Effect.PURE, Effect.READS, Effect.CONTROL) and op.opcode not in PER_ITEM

    return all(map(is_harmless, structure.ops))


def reads_shared_memory(
    structure: Structure, pointers: PrivatePointers, summaries: Mapping[str, Summary]
) -> bool:
    def reads(op: Op) -> bool:
        if op.opcode == "load":
            return op.attr.space != "constant" and op.args[0] not in pointers.places
        return op.opcode in CALLS and not summaries[op.attr].is_pure

    return any(map(reads, structure.ops))

"""Decide what an address may assume about the 32-bit index in it."""

from enum import Enum, auto

from clpy_runtime.compiler.analysis.aliasing import is_object
from clpy_runtime.compiler.ir.match import made_by, split_address
from clpy_runtime.compiler.ir.nodes import Value

SMALL = 1 << 30  # No object is this large, unless the variant is huge.
NEAR = 1 << 28  # Three such distances and a small index still fit in 32 bits with a sign.


class Extending(Enum):
    """How to find the form of a 32-bit index once it is extended, though it might wrap mid-vector.

    The active lanes all point into one object, so the index can't wrap between two of them.
    """

    WITH_GUARD = auto()  # Test at run time that it doesn't wrap. That is always right.
    AS_LANE_ZERO = auto()  # All the lanes are active, so the others follow from lane 0.
    # The index counts from the start of the object, so it is small in the active lanes. Lane 0 may
    # be off, and have -1 for an unsigned index.
    AS_SIGNED = auto()
    AS_SIGNED_MASKED = auto()


def how_to_extend(pointer: Value, *, masked: bool) -> Extending:
    base, constant = split_address(pointer)
    indexing = made_by(base, "offset")
    start, more = split_address(indexing.args[0]) if indexing else (base, 0)
    if is_object(start) and abs(constant + more) < NEAR:
        return Extending.AS_SIGNED_MASKED if masked else Extending.AS_SIGNED
    return Extending.WITH_GUARD if masked else Extending.AS_LANE_ZERO

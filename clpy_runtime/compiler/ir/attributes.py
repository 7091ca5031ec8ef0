"""The kinds of `Op.attr`, beside `Access`, numbers and names. `opcodes` says which has which."""

from enum import StrEnum
from typing import NamedTuple

from clpy_runtime.compiler.ir.nodes import Access


class Mark(StrEnum):
    """A promise or a hint. An operation has at most one, and is still right without it."""

    NO_SIGNED_WRAP = "nsw"  # The language leaves this overflow undefined.
    NEVER_WRAPS = "small"  # The operand is far from wrapping, in inactive lanes too.
    UNROLL = "unroll"  # The source asks for the loop to be unrolled.
    NEVER_UNROLL = "rolled"
    LIKELY = "likely"  # The first arm is nearly always taken.


class Query(NamedTuple):
    """A question about the work-item's place in the range."""

    name: str  # one of `opcodes.WORK_ITEM_QUERIES`
    dimension: int


class Scan(NamedTuple):
    opcode: str  # It combines the lanes, and has an `opcodes.identity`.
    inclusive: bool = False


class LibcFunction(NamedTuple):
    name: str
    fixed_params: int  # The rest are variadic.


class LaneLayout(NamedTuple):
    """Lane k's address is `steps[k] + Σ factor * pattern[k]` bytes past that of lane 0."""

    access: Access
    steps: tuple[int, ...]
    patterns: tuple[tuple[int, ...], ...]


class Statement(NamedTuple):
    """Where in the source a work-item is. See `stepping`."""

    stops: tuple[int, ...]  # those of the inlined calls that lead here, and then its own
    has_barrier: bool = False


class Probe(NamedTuple):
    """What `clpy explain` wants to know about."""

    subject: str
    access_size: int = 0

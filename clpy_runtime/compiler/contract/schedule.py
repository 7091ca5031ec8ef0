"""How a kernel is turned into loops and lanes. A schedule may change its speed, but no result."""

from typing import NamedTuple

MOST_LANES = 64  # A mask has to fit in a word.


class Schedule(NamedTuple):
    """Every decision about one variant of a kernel. The package `schedule` makes them."""

    lanes: int = 1  # This many work-items run side by side.
    dimension: int = 0  # The lanes lie along it, in what we call a row.
    rows: int = 1  # The lanes form a tile of this many rows.
    flat: bool = False  # The lanes run on from one row into the next.
    strips: bool = False  # A vector goes down all the rows before the next one starts.
    interleaved: bool = False  # The whole group takes each step of a grid-stride loop together.
    gathers: bool = False  # Scattered loads use the CPU's gather instruction, if it has one.
    skipped: tuple[str, ...] = ()  # The optimisations that are switched off.
    llvm: tuple[str, ...] = ()  # See `_toolchain.llvm.Pipeline`.
    best_llvm: tuple[str, ...] = ()  # It makes the best code of quick code's text, if that can be.
    reason: str = ""  # Why there are that many lanes.

    @property
    def columns(self) -> int:
        return max(self.lanes // self.rows, 1)

    @property
    def order(self) -> list[int]:
        """The dimensions, from that of the lanes to the outermost."""
        return sorted(range(3), key=lambda each: each != self.dimension)


# Some fields of a schedule, by name. They win over the compiler's choice wherever they are legal.
Forced = tuple[tuple[str, int | tuple[str, ...]], ...]


def parse_forced(text: str) -> Forced:
    """Read `lanes=16 strips=1 skipped=one,other`. Raises ValueError."""
    forced: dict[str, int | tuple[str, ...]] = {}
    for word in text.split():
        name, _, value = word.partition("=")
        default = Schedule._field_defaults.get(name)
        if isinstance(default, tuple):
            forced[name] = tuple(value.split(","))
        elif isinstance(default, int):
            forced[name] = type(default)(int(value))
        else:
            raise ValueError(f"a schedule has no decision named '{name}'")
    return tuple(sorted(forced.items()))

"""Say in a sentence what to mend first."""

from collections.abc import Iterator

from clpy_runtime.core.objects import count_of
from clpy_runtime.debug.profiling.profile import Line, Profile

_RARELY = 8  # A branch that splits at most one warp in this many is the edge of a range.


def advise(profile: Profile) -> str:
    """The worst line is the one with the most extra sectors, passes or splits."""
    several_files = len({line.file for line in profile.lines}) > 1
    faults = [(waste, line, text) for line in profile.lines for waste, text in _faults(line)]
    if not faults:
        return "Nothing to mend: no sector is wasted, no bank conflicts, and warps rarely split."
    _, line, text = max(faults, key=lambda fault: fault[0])
    return f"Line {line.number}{f' of {line.file}' if several_files else ''}: {text}."


def _faults(line: Line) -> Iterator[tuple[int, str]]:
    if wasted := line.sectors - line.fewest_sectors:
        cure = (
            "start each warp's run of elements at a multiple of 32 bytes, and leave no gaps in it"
            if not line.is_strided
            else "let work-items with neighbouring ids in dimension 0 use neighbouring elements, "
            "through a tile of local memory if need be"
        )
        cost = f"{line.sectors:,} sectors move where {line.fewest_sectors:,} would do"
        yield wasted, f"{cost}, because of {_named(line.scattered)}; {cure}"
    if line.bank_conflicts:
        yield (
            line.bank_conflicts,
            f"work-items queue for the same bank in {_named(line.conflicting)}; make the step "
            "between neighbours an odd number of elements, as by padding [32][32] to [32][33]",
        )
    if line.divergent_branches * _RARELY > line.branches:
        yield (
            line.divergent_branches,
            f"a warp splits here in {line.divergent_branches:,} of "
            f"{count_of(line.branches, 'visit')}, and then runs both ways; "
            "give neighbouring work-items the same choice where you can",
        )


def _named(accesses: tuple[str, ...]) -> str:
    return " and ".join(f"the {each}" for each in accesses)

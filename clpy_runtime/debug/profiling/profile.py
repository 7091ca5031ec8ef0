"""A kernel's counts, line by line."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Line(NamedTuple):
    file: str
    number: int
    text: str
    has_code: bool
    executions: int = 0  # This counts work-items. All the other counts are summed over warps.
    sectors: int = 0
    fewest_sectors: int = 0
    bank_conflicts: int = 0
    divergent_branches: int = 0
    branches: int = 0
    scattered: tuple[str, ...] = ()  # The accesses that take more sectors than they need.
    conflicting: tuple[str, ...] = ()
    is_strided: bool = False  # One of `scattered` takes at least twice the sectors that it needs.

    def plus(self, other: "Line") -> "Line":
        return self._replace(
            has_code=self.has_code or other.has_code,
            executions=self.executions + other.executions,
            sectors=self.sectors + other.sectors,
            fewest_sectors=self.fewest_sectors + other.fewest_sectors,
            bank_conflicts=self.bank_conflicts + other.bank_conflicts,
            divergent_branches=self.divergent_branches + other.divergent_branches,
            branches=self.branches + other.branches,
            scattered=tuple(dict.fromkeys((*self.scattered, *other.scattered))),
            conflicting=tuple(dict.fromkeys((*self.conflicting, *other.conflicting))),
            is_strided=self.is_strided or other.is_strided,
        )

    @property
    def never_ran(self) -> bool:
        return self.has_code and not self.executions

    def as_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "line": self.number,
            "executions": self.executions,
            "sectors": self.sectors,
            "fewest_sectors": self.fewest_sectors,
            "bank_conflicts": self.bank_conflicts,
            "divergent_branches": self.divergent_branches,
        }


@dataclass
class Profile:
    name: str
    warp_size: int
    launches: int = 1
    is_inexact: bool = False  # Some warp ran past `counters.MOST_REQUESTS`.
    by_place: dict[tuple[str, int], Line] = field(default_factory=dict)

    @property
    def lines(self) -> list[Line]:
        return [self.by_place[place] for place in sorted(self.by_place)]

    @property
    def total(self) -> Line:
        total = Line("", 0, "", False)
        for line in self.by_place.values():
            total = total.plus(line)
        return total

    def add(self, line: Line) -> None:
        earlier = self.by_place.get(line[:2])
        self.by_place[line[:2]] = earlier.plus(line) if earlier else line

    def add_part(self, part: Line) -> None:
        """A line has run as often as its busiest part, such as the condition of a `for`."""
        so_far = self.by_place.get(part[:2], part._replace(executions=0)).executions
        self.add(part._replace(executions=max(part.executions - so_far, 0)))

    def as_json(self) -> dict[str, Any]:
        lines = [line.as_json() for line in self.lines if line.has_code]
        return {"name": self.name, "lines": lines}

"""The counters of one launch, laid out as `compiler.sanitizer.counters` describes."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from clpy_runtime.compiler.sanitizer import counters
from clpy_runtime.compiler.sanitizer.counters import COUNTERS, EVENT, REQUEST, TOTAL
from clpy_runtime.compiler.sanitizer.records import Notes, Site
from clpy_runtime.debug.checking.findings import Grid
from clpy_runtime.debug.checking.shadows import Zeros
from clpy_runtime.debug.checking.verdicts import Subject
from clpy_runtime.debug.profiling.profile import Line, Profile

WARP_SIZES = (32, 64)


class Workspace:
    """Where a warp's requests wait. Launches that never overlap can share one."""

    def __init__(self, warp_size: int) -> None:
        self.warp_size = warp_size
        self.buckets = Zeros(4 * counters.BUCKETS)
        self.requests = Zeros((counters.MOST_REQUESTS + 1) * (REQUEST.size + 8 * warp_size))


class Event(NamedTuple):
    """An access to shared memory, or an arrival at a barrier."""

    item: int
    site: Site
    what: int  # See `counters.READS`.
    subject: Subject
    position: int
    made: bool  # An access out of bounds is skipped.


class Counter:
    """A `CheckedLaunch` calls `prepare` before the launch, and `collect` after it.

    With `most_events`, it also keeps a log, and counts the traffic of each work-item.
    """

    def __init__(
        self,
        name: str,
        workspace: Workspace,
        done: Callable[[Profile], None],
        most_events: int = 0,
    ) -> None:
        self._name = name
        self._workspace = workspace
        self._done = done
        self._most_events = most_events

    def prepare(self, notes: Notes, grid: Grid, subjects: Sequence[Subject]) -> int:
        self.grid, self._sites, self._subjects = grid, notes.sites, subjects
        items = grid.stride * math.prod(grid.groups)
        self.traffic = Zeros(16 * items) if self._most_events else None
        self._totals = Zeros(TOTAL.size * len(notes.sites))
        self._log = Zeros(EVENT.size * self._most_events)
        self._block = Zeros(COUNTERS.size)
        self._block.bytes[:] = COUNTERS.pack(
            warp_size=self._workspace.warp_size,
            stride=grid.stride,
            totals=self._totals.address,
            traffic=self.traffic.address if self.traffic else 0,
            log=self._log.address,
            log_capacity=self._most_events,
            buckets=self._workspace.buckets.address,
            requests=self._workspace.requests.address,
        )
        return self._block.address

    def collect(self) -> None:
        is_inexact = bool(COUNTERS.unpack(self._block.bytes)["is_inexact"])
        profile = Profile(self._name, self._workspace.warp_size, is_inexact=is_inexact)
        for number, site in enumerate(self._sites):
            if site.kind in ("text", "line", "counted"):
                line = self._line(site, TOTAL.unpack(self._totals.bytes, number))
                profile.add_part(line)
        self._done(profile)

    def release_workspace(self) -> None:
        """For whoever keeps the counter when the launch has ended."""
        del self._workspace

    def events(self) -> list[Event] | None:
        """None if there were too many."""
        count = COUNTERS.unpack(self._block.bytes)["logged"]
        if count > self._most_events:
            return None
        records = (EVENT.unpack(self._log.bytes, index).values() for index in range(count))
        return [
            Event(item, self._sites[site], what, self._subjects[number], position, bool(made))
            for item, site, what, number, position, made in records
        ]

    def _line(self, site: Site, total: dict[str, int]) -> Line:
        name, requests = self._subjects[total.pop("object")].name, total.pop("requests")
        counts: dict[str, Any] = total
        line = Line(site.file, site.line, site.text.rstrip(), site.kind != "text", **counts)
        access = (f"{site.action} of '{name}'" if name else site.action,)
        return line._replace(
            branches=0 if site.action else requests,
            scattered=access if line.sectors > line.fewest_sectors else (),
            conflicting=access if line.bank_conflicts else (),
            is_strided=line.sectors >= 2 * line.fewest_sectors > 0,
        )

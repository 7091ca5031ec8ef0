"""Say each fault once, count its repeats, and keep quiet about what is suppressed."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from clpy_runtime._toolchain.system import files
from clpy_runtime.core.objects import count_of
from clpy_runtime.debug.checking.reports import CHECKS, EXTRA_CHECKS, KINDS, Place, Report

JOURNAL_VARIABLE = "_CLPY_CHECK_JOURNAL"  # `clpy check` names a file for its children to add to
_DEFAULT_SUPPRESSIONS = str(Path(__file__).with_name("default.suppressions"))
_SPELLINGS = {"uninitialized": "uninitialised"}


def parse_checks(text: str) -> frozenset[str]:
    """Raises ValueError."""
    chosen: set[str] = set()
    for word in filter(None, (each.strip() for each in text.lower().split(","))):
        word = _SPELLINGS.get(word, word)
        if word in ("all", "1", "on"):
            chosen.update(CHECKS)
        elif word in CHECKS + EXTRA_CHECKS:
            chosen.add(word)
        elif word not in ("0", "off"):
            names = ", ".join(CHECKS + EXTRA_CHECKS)
            raise ValueError(f"'{word}' is not a check; choose from all, {names}")
    return frozenset(chosen)


class Suppression(NamedTuple):
    kind: str  # or the name of a check, or "*"
    pattern: str

    def matches(self, report: Report) -> bool:
        place, facts = report.place, report.facts
        names = [place.file, f"{place.file}:{place.line}", facts.get("function", "")]
        names += [place.source.strip(), report.message]
        if kernel := facts.get("kernel"):
            names += [kernel, f"{kernel}:{place.line}"]
        return self.kind in ("*", report.kind, KINDS[report.kind].check) and any(
            fnmatchcase(name, self.pattern) for name in names
        )


def load_suppressions(path: str | None, *, defaults: bool) -> list[Suppression]:
    """Those of the user's file, and of ours. Raises OSError or ValueError."""
    paths = [path, _DEFAULT_SUPPRESSIONS if defaults else None]
    return [each for path in filter(None, paths) for each in _read_suppressions(path)]


def _read_suppressions(path: str) -> list[Suppression]:
    suppressions = []
    lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        if entry := line.partition("#")[0].strip():
            kind, _, pattern = (part.strip() for part in entry.partition(":"))
            if not pattern or kind not in ("*", *KINDS, *CHECKS, *EXTRA_CHECKS):
                kinds = ", ".join(dict.fromkeys(("*", *KINDS, *CHECKS, *EXTRA_CHECKS)))
                raise ValueError(
                    f"{path}:{number}: expected KIND:PATTERN, with KIND one of {kinds}"
                )
            suppressions.append(Suppression(kind, pattern))
    return suppressions


class Tally:
    """The distinct faults so far, each with its total."""

    def __init__(self, reports: Iterable[Report] = ()) -> None:
        self.reports: dict[str, Report] = {}
        self._first_counts: dict[str, int] = {}
        for report in reports:
            self.add(report)

    def add(self, report: Report) -> bool:
        """Whether it is new."""
        earlier = self.reports.setdefault(report.identity, report)
        self._first_counts.setdefault(report.identity, report.times)
        if earlier is not report:
            self.reports[report.identity] = earlier._replace(times=earlier.times + report.times)
        return earlier is report

    @property
    def errors(self) -> list[Report]:
        return [each for each in self.reports.values() if KINDS[each.kind].severity == "error"]

    def summary(self) -> str:
        errors, warnings = len(self.errors), len(self.reports) - len(self.errors)
        lines = [f"clpy check: {count_of(errors, 'error')}, {count_of(warnings, 'warning')}"]
        for identity, report in self.reports.items():
            if report.times > self._first_counts[identity]:
                line = f" at line {report.place.line}" if report.place.line else ""
                lines.append(f"  {report.times} times in all{line}: {report.message}")
        return "\n".join(lines)


def read_journal(path: Path) -> Tally:
    reports = (Report(*json.loads(line)) for line in path.read_bytes().splitlines())
    return Tally(report._replace(place=Place(*report.place)) for report in reports)


class Reporter:
    def __init__(self, checks: frozenset[str], suppressions: Sequence[Suppression] = ()) -> None:
        self.checks = checks
        self.tally = Tally()
        self.journal = os.environ.get(JOURNAL_VARIABLE)
        self._suppressions = suppressions

    def __call__(self, reports: Iterable[Report]) -> None:
        """Take the reports of one launch, or of one call."""
        for report in Tally(filter(self._is_wanted, reports)).reports.values():
            if self.tally.add(report):
                self.show(report)
            if self.journal:
                with open(files.open_for_appending(self.journal), "wb", buffering=0) as file:
                    file.write(json.dumps(report).encode() + b"\n")

    def show(self, report: Report) -> None:
        print(report.text(), end="\n\n", file=sys.stderr, flush=True)

    def _is_wanted(self, report: Report) -> bool:
        suppressed = any(each.matches(report) for each in self._suppressions)
        return KINDS[report.kind].check in (*self.checks, "timeout") and not suppressed

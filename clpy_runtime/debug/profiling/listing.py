"""Lay out a profile beside its source, for a terminal or as a web page."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from clpy_runtime.compiler.sanitizer.counters import MOST_REQUESTS
from clpy_runtime.debug.page import page
from clpy_runtime.debug.profiling.advice import advise
from clpy_runtime.debug.profiling.profile import Line, Profile

_COLUMNS = {
    "executions": "how often a work-item ran the line",
    "sectors": "pieces of 32 bytes that warps moved to or from global memory",
    "fewest": "the sectors that would hold the same bytes",
    "conflicts": "extra passes over local memory, because work-items wanted the same bank",
    "divergent": "how often a warp split at a branch",
}
_INEXACT = (
    f"A warp made over {MOST_REQUESTS:,} accesses and branches without a barrier. Past those, "
    "each work-item was counted as a warp of its own, so only the executions are exact."
)
_STYLE = """<style>
.clpy-profile { overflow-x: auto; }
.clpy-profile table { border-collapse: collapse; font: 13px/1.6 ui-monospace, monospace; }
.clpy-profile caption { text-align: left; color: #888; }
.clpy-profile :is(td, th) { padding: 0 .6em; text-align: right; white-space: pre; }
.clpy-profile th { font: 600 12px/2 system-ui, sans-serif; border-bottom: 1px solid #8884; }
.clpy-profile tr:hover { background: #8882; }
.clpy-profile td.number { color: #888; border-left: 1px solid #8884; user-select: none; }
.clpy-profile td.text { text-align: left; }
.clpy-profile .wasteful { background: #f59e0b55; font-weight: 600; }
.clpy-profile .never { color: #888; font-style: italic; }
@media (max-width: 40rem) {
  .clpy-profile :is(table, tbody, caption) { display: block; }
  .clpy-profile tr { display: flex; flex-wrap: wrap; }
  .clpy-profile :is(tr:has(th), td[data-name]:empty) { display: none; }
  .clpy-profile td.number { order: -2; border: 0; width: 2em; padding: 0 .6em 0 0; }
  .clpy-profile td.text { order: -1; width: calc(100% - 2.6em); padding: 0; white-space: pre-wrap;
                          overflow-wrap: anywhere; }
  .clpy-profile td[data-name] { font: 11px/1.8 system-ui, sans-serif; opacity: .75; }
  .clpy-profile td[data-name]:first-child { margin-left: 3em; }
  .clpy-profile td[data-name]::before { content: attr(data-name) " "; }
}
</style>"""


def _cells(line: Line) -> list[str]:
    if line.never_ran:
        return ["never", "", "", "", ""]
    counts = line.sectors, line.fewest_sectors, line.bank_conflicts, line.divergent_branches
    return [f"{count:,}" if count else "" for count in (line.executions, *counts)]


def _counted(count: int, noun: str, ending: str = "s") -> str:
    return f"{count:,} {noun}{ending * (count != 1)}"


def _heading(profile: Profile) -> str:
    launches = _counted(profile.launches, "launch", "es")
    return f"Kernel {profile.name}: {launches}, in warps of {profile.warp_size}"


def _verdict(profile: Profile) -> Iterator[str]:
    total = profile.total
    yield (
        f"In all: {_counted(total.sectors, 'sector')} "
        f"(the fewest possible is {total.fewest_sectors:,}), "
        f"{_counted(total.bank_conflicts, 'bank conflict')}, "
        f"{_counted(total.divergent_branches, 'divergent branch', 'es')}."
    )
    if unused := sum(line.never_ran for line in profile.lines):
        yield f"{_counted(unused, 'line')} never ran."
    yield _INEXACT if profile.is_inexact else advise(profile)


def as_text(profile: Profile) -> str:
    rows = [list(_COLUMNS), *map(_cells, profile.lines)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def aligned(cells: Sequence[str]) -> str:
        return "  ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))

    parts = [_heading(profile)]
    for file, lines in groupby(profile.lines, lambda line: line.file):
        parts += ["", f"{aligned(rows[0])}  {file}"]
        parts += [f"{aligned(_cells(x))} {x.number:5} | {x.text}".rstrip() for x in lines]
    return "\n".join([*parts, "", *_verdict(profile)])


def as_html(profile: Profile) -> str:
    """A piece of a page or of a notebook."""
    parts = [_STYLE, *(f"<p>{escape(sentence)}</p>" for sentence in _verdict(profile))]
    parts.append('<div class="clpy-profile">')
    for file, lines in groupby(profile.lines, lambda line: line.file):
        heads = "".join(f'<th title="{meaning}">{name}</th>' for name, meaning in _COLUMNS.items())
        parts.append(f"<table><caption>{escape(file)}</caption><tr>{heads}<th></th><th></th></tr>")
        parts += [*map(_row, lines), "</table>"]
    return "\n".join([*parts, "</div>"])


def _row(line: Line) -> str:
    scatters = line.sectors > line.fewest_sectors
    marks = False, scatters, False, line.bank_conflicts, line.divergent_branches
    cells = "".join(
        f'<td data-name="{name}" class="{"wasteful" if mark else ""}">{cell}</td>'
        for name, cell, mark in zip(_COLUMNS, _cells(line), marks, strict=True)
    )
    source = f'<td class="number">{line.number}</td><td class="text">{escape(line.text)}</td>'
    return f'<tr class="{"never" if line.never_ran else ""}">{cells}{source}</tr>'


def as_page(profiles: Sequence[Profile]) -> str:
    parts = [f"<h2>{escape(_heading(each))}</h2>\n{as_html(each)}" for each in profiles]
    legend = "".join(f"<li><b>{name}</b>: {meaning}" for name, meaning in _COLUMNS.items())
    parts.append(f"<h2>The columns</h2><ul>{legend}</ul><p>These are counts, and no timings.</p>")
    return page("What it would cost on a GPU", "\n".join(parts))

"""Lay out what `clpy explain` found, for a terminal or as one web page."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from html import escape
from typing import NamedTuple

from clpy_runtime.compiler.explain.notes import TONES, Note
from clpy_runtime.compiler.explain.stages import STAGES, KernelStory, Story
from clpy_runtime.debug.page import page

SOURCE = "source"
_BRACE = re.compile(
    r"""[{}]|//[^\n]*|/\*.*?\*/|(["'])(?:\\.|[^\n])*?\1""", re.DOTALL
)  # or what hides one

_STYLE = """
:root { --rule: #8884; }
pre, .source { font: 13px/1.6 ui-monospace, monospace; }
pre { overflow: auto; max-height: 40rem; padding: .8rem; margin: .3rem 0; background: #8881; }
summary { cursor: pointer; padding: .2rem 0; }
table { border-collapse: collapse; margin: 1rem 0; }
caption { text-align: left; font-weight: 600; }
td { vertical-align: top; padding: 0 .6rem; }
.source { width: 100%; }
.source tr:hover { background: #8882; }
.number { color: #888; text-align: right; user-select: none; width: 1%; }
.line { white-space: pre-wrap; overflow-wrap: anywhere; }
.notes { width: 42%; border-left: 1px solid var(--rule); }
.cut td { border-bottom: 2px dashed #a855f7; }
.note { display: inline-block; font: 12px/1.5 system-ui, sans-serif; padding: 0 .45em;
        margin: 1px 3px 1px 0; border-radius: 4px; }
.uniform { background: #8883; } .contiguous { background: #22c55e44; }
.linear { background: #06b6d444; } .strided { background: #eab30855; }
.varying { background: #3b82f644; } .gathered { background: #ef444455; }
.barrier { background: #a855f755; }
@media (max-width: 40rem) {
  .source tr { display: grid; grid-template-columns: 2.6em 1fr; }
  .source td { width: auto; padding: 0 .3rem; border: 0; }
  .source .notes { grid-column: 2; }
  .source .cut { border-bottom: 2px dashed #a855f7; }
}
"""


class _Line(NamedTuple):
    number: int  # 0 for a gap
    text: str
    notes: list[Note]


def _annotated(kernel: KernelStory, sources: Mapping[str, str]) -> dict[str, list[_Line]]:
    """For each file, the lines of the functions that this kernel runs."""
    notes = defaultdict(list)
    for note in kernel.notes:
        notes[note.location.file, note.location.line].append(note)
    files: defaultdict[str, list[_Line]] = defaultdict(list)
    for file, first, _ in sorted(start for start in kernel.starts if start.file in sources):
        lines, texts = files[file], sources[file].split("\n")
        shown = lines[-1].number if lines else 0
        lines += [_Line(0, "", [])] * (0 < shown < first - 1)
        for number in range(max(first, shown + 1), _last_line(texts, first) + 1):
            lines.append(_Line(number, texts[number - 1].rstrip(), notes[file, number]))
    return files


def _last_line(texts: list[str], first: int) -> int:
    """Where the braces that open from `first` on have closed again."""
    rest = "\n".join(texts[first - 1 :])
    depth = 0
    for token in _BRACE.finditer(rest):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[0] == "}" and depth <= 0:
            return first + rest.count("\n", 0, token.start())
    return len(texts)


def _label(note: Note, line: str) -> str:
    subject, tone = note.subject, note.tone
    if subject in ("read", "write", "atomic"):
        name = re.match(r"\*?\w+", line[note.location.column - 1 :])
        subject += f" {name[0]}" if name else ""
        tone = "scattered" if (note.subject, tone) == ("write", "gathered") else tone
    words = subject if tone == "barrier" else f"{subject}: {tone}"
    return f"{words} ({note.remark})" if note.remark else words


def _tones(story: Story) -> list[str]:
    used = {note.tone for kernel in story.kernels for note in kernel.notes}
    return [tone for tone in TONES if tone in used]


def as_text(story: Story, wanted: Collection[str]) -> str:
    parts = []
    if SOURCE in wanted:
        parts += ["\n".join(_source_as_text(each, story.sources)) for each in story.kernels]
        parts.append("\n".join(f"{tone:>10}: {TONES[tone]}" for tone in _tones(story)))
    owners = [("", story.stages), *((f"{each.name}: ", each.stages) for each in story.kernels)]
    for prefix, stages in owners:
        for stage in filter(wanted.__contains__, stages):
            parts.append(f"==== {prefix}{STAGES[stage]} [{stage}]\n\n{stages[stage].rstrip()}")
    return "\n\n".join(parts)


def _source_as_text(kernel: KernelStory, sources: Mapping[str, str]) -> Iterator[str]:
    yield f"==== {kernel.name}: How the source runs [{SOURCE}]\n"
    yield from kernel.summary
    for file, lines in _annotated(kernel, sources).items():
        yield f"\n{file}"
        for number, text, notes in lines:
            yield f"{number:5} | {text}".rstrip() if number else "  ... |"
            for note in notes:
                lead = re.sub(r"[^\t]", " ", text[: note.location.column - 1])
                yield f"      | {lead}^ {_label(note, text)}"


def as_html(title: str, story: Story, wanted: Collection[str]) -> str:
    """It has no script, loads nothing, and escapes every piece of text."""
    parts = []
    if SOURCE in wanted:
        rows = (f"<tr><td>{_chip(tone, tone)}<td>{TONES[tone]}" for tone in _tones(story))
        parts += ["<table>", *rows, "</table>"]
    for kernel in story.kernels:
        parts.append(f"<h2>Kernel {escape(kernel.name)}</h2>")
        parts.append(f"<p>{'<br>'.join(map(escape, kernel.summary))}</p>")
        parts += _source_as_html(kernel, story.sources) if SOURCE in wanted else ()
        parts += _stages_as_html(kernel.stages, wanted)
    if shared := list(_stages_as_html(story.stages, wanted)):
        parts += ["<h2>The whole file</h2>", *shared]
    return page(title, "\n".join(parts), _STYLE)


def _chip(tone: str, text: str) -> str:
    return f'<span class="note {tone}" title="{TONES[tone]}">{escape(text)}</span>'


def _source_as_html(kernel: KernelStory, sources: Mapping[str, str]) -> Iterator[str]:
    for file, lines in _annotated(kernel, sources).items():
        yield f'<table class="source"><caption>{escape(file)}</caption>'
        for number, text, notes in lines:
            is_cut = any(note.tone == "barrier" for note in notes)
            chips = "".join(dict.fromkeys(_chip(note.tone, _label(note, text)) for note in notes))
            yield '<tr class="cut">' if is_cut else "<tr>"
            yield f'<td class="number">{number or "⋮"}</td><td class="line">{escape(text)}</td>'
            yield f'<td class="notes">{chips}</td></tr>'
        yield "</table>"


def _stages_as_html(stages: Mapping[str, str], wanted: Collection[str]) -> Iterator[str]:
    for stage in filter(wanted.__contains__, stages):
        yield f"<details><summary>{STAGES[stage]}</summary>"
        yield f"<pre>{escape(stages[stage])}</pre></details>"

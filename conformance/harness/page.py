"""The matrix as one HTML page, with no script and nothing to fetch."""

import collections
from html import escape

OUTCOMES = ("passed", "failed", "crashed", "skipped")
STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 72em; margin: 2em auto; padding: 0 1em }
.row { display: grid; grid-template-columns: 3fr repeat(var(--platforms), 1fr); gap: 2px;
       margin-bottom: 2px }
.row > * { padding: .25em .6em; min-width: 0; overflow-wrap: anywhere }
header { position: sticky; top: 0; background: Canvas; border-bottom: 1px solid }
summary { cursor: pointer } summary:hover, details[open] > summary { font-weight: 600 }
summary > :first-child::before { content: "▸ " }
[open] > summary > :first-child::before { content: "▾ " }
details > div { font-size: .9em; border-left: 1em solid transparent; margin-left: -1em }
small { display: block; opacity: .75; white-space: pre-wrap }
.passed { background: #2a52 } .failed { background: #e904 }
.crashed { background: #e224 } .skipped { background: #8882 }
@media (max-width: 40em) { :root { font-size: 13px } .row > * { padding: .25em } }
"""


def specification(section):
    """The document that `section` is numbered in."""
    if section.startswith("SPIR-V"):
        return "OpenCL SPIR-V Environment"
    return "OpenCL API" if section[0] < "6" else "OpenCL C"


def tally(tests, platform):
    return collections.Counter(test["results"][platform]["outcome"] for test in tests)


def summary(counts):
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])


def _cell(text, note="", style=""):
    return f'<span class="{style}">{escape(text)}<small>{escape(note)}</small></span>'


def _row(tag, *cells):
    return f'<{tag} class="row">{"".join(cells)}</{tag}>'


def _counts(tests, platform):
    counts = tally(tests, platform)
    worst = next(name for name in ("crashed", "failed", "passed", "skipped") if counts[name])
    return _cell(summary(counts), style=worst)


def _section(number, section, platforms):
    tests = section["tests"]
    counts = (_counts(tests.values(), platform) for platform in platforms)
    title = _cell(f"{number} {section['title']}", specification(number))
    yield "<details>" + _row("summary", title, *counts)
    for name, test in tests.items():
        results = (test["results"][platform] for platform in platforms)
        cells = (_cell(r["outcome"], r["detail"], r["outcome"]) for r in results)
        yield _row(
            "div",
            _cell(test["rule"], f"{specification(number)} §{test['section']}  {name}"),
            *cells,
        )
    yield "</details>"


def _scope(matrix, count):
    """When it ran, and whether that was the whole suite."""
    when = f"Run on {escape(matrix['date'])}. " if "date" in matrix else ""
    if subset := matrix.get("subset"):
        chosen = (
            f"<code>{escape(subset['options'])}</code> chose {count} of the {subset['of']} tests"
        )
        return f"<p>{when}<strong>This is a subset:</strong> {chosen}.</p>"
    return f"<p>{when}It has all {count} tests.</p>"


def render(matrix):
    platforms, sections = matrix["platforms"], matrix["sections"]
    everything = [test for section in sections.values() for test in section["tests"].values()]
    names = (_cell(about["name"], about["version"]) for about in platforms.values())
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>OpenCL test matrix</title><style>{STYLE}</style>",
            f'<body style="--platforms: {len(platforms)}"><h1>OpenCL test matrix</h1>',
            _scope(matrix, len(everything)),
            "<p>Each test checks one rule of the specification. Open a section to read its rules."
            " A skipped test needs an optional feature; a hang counts as a crash.</p>",
            _row("header", _cell("Section"), *names),
            _row("div", _cell("All"), *(_counts(everything, name) for name in platforms)),
            *(line for item in sections.items() for line in _section(*item, platforms)),
        ]
    )

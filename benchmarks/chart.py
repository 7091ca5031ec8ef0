#!/usr/bin/env python3
"""Turn the JSON of compare.py into a Markdown table, and a bar chart in SVG."""

import argparse
import json
import math
from pathlib import Path

from compare import lead

ROW, LABELS, UNIT = 20, 210, 90  # pixels: of one bar, left of the 1x line, and for each doubling


def table(rows):
    labels = list(next(iter(rows.values())))
    yield f"| Kernel | {' | '.join(labels)} | Speed | Build speed |"
    yield "|---|" + "--:|" * (len(labels) + 2)
    for name, row in rows.items():
        cells = (
            f"{cell['run'] * 1e3:.2f} ({cell['build'] * 1e3:.0f})" if "run" in cell else "failed"
            for cell in row.values()
        )
        ratios = f"{lead(row, 'run'):.2f}x | {lead(row, 'build'):.2f}x"
        yield f"| {name} | {' | '.join(cells)} | {ratios} |"


def chart(rows):
    ratios = sorted(((lead(row, "run"), name) for name, row in rows.items()), reverse=True)
    doublings = math.ceil(math.log2(max(ratios[0][0], 2)))
    width, bottom = LABELS + UNIT * doublings + 50, ROW * (len(ratios) + 2)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 24}"'
    yield '  font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>'
    yield '<text x="10" y="22" font-weight="bold">Speed over the faster peer on each kernel</text>'
    for step in range(doublings + 1):
        x = LABELS + UNIT * step
        yield f'<path d="M{x} {2 * ROW - 4}V{bottom}" stroke="{"#ddd" if step else "#000"}"/>'
        yield f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{2**step}x</text>'
    for index, (ratio, name) in enumerate(ratios):
        y, length = ROW * (index + 2), UNIT * math.log2(max(ratio, 0.5))
        place = f'x="{LABELS + min(length, 0):.0f}" y="{y}" width="{abs(length):.0f}" height="14"'
        yield f'<text x="10" y="{y + 12}">{name}</text>'
        yield f'<rect {place} fill="{"#2a6fb0" if ratio >= 1 else "#c4452d"}"/>'
        yield f'<text x="{LABELS + max(length, 0) + 5:.0f}" y="{y + 12}">{ratio:.1f}</text>'
    yield "</svg>"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--svg", type=Path, help="write the chart here")
    options = parser.parse_args()
    rows = json.loads(options.json.read_text())
    print("\n".join(table(rows)))
    if options.svg:
        options.svg.write_text("\n".join(chart(rows)) + "\n")


if __name__ == "__main__":
    main()

"""Write a scene as SVG. Style sheets do all the interaction, so a picture needs no script."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape

from clpy_runtime.compiler.sanitizer.counters import READS, UPDATES, WRITES
from clpy_runtime.debug.pictures.layout import CELL, WIDTH, Cell, Layout, cell_of
from clpy_runtime.debug.pictures.scene import Item, Scene, Step, Touch

_MOST_LINES = 100  # A step with more shows those of one work-item at a time.
_MOST_TOLD = 12
_CAPTION = 24
_VERBS = {READS: "reads", WRITES: "writes", UPDATES: "atomically updates"}
_HUES = (212, 145, 42, 275, 182, 85)  # Groups take them in turn. Red is kept for bugs.
_KEY = (
    "Each work-group has a colour, and so do the cells that only it uses. Red is a race, and dashed"
    " red is out of bounds. Point at a work-item, or tap it, to see its accesses alone."
)
_SVG_STYLE = """
.clpy-svg { font: 9px system-ui, sans-serif; fill: #111827; }
.clpy-svg .paper { fill: #fff; stroke: none; }
.clpy-svg text { text-anchor: middle; pointer-events: none; }
.clpy-svg .title { font-size: 12px; text-anchor: start; paint-order: stroke; stroke: #fff;
                   stroke-width: 3px; }
.clpy-svg .caption { font-weight: 600; }
.clpy-svg rect { fill: #fff; stroke: #9ca3af; }
.clpy-svg .long { font-size: 6.5px; }
.clpy-svg .idle { fill: #9ca3af; }
.clpy-svg rect.shared { fill: #d1d5db; }
.clpy-svg rect.race { fill: #f87171; stroke: #b91c1c; }
.clpy-svg rect.outside { fill: #fee2e2; stroke: #dc2626; stroke-dasharray: 3 2; }
.clpy-svg path { fill: none; stroke: #4b5563; opacity: .55; pointer-events: none; }
.clpy-svg path.bad { stroke: #dc2626; opacity: .8; }
.clpy-svg .item { cursor: pointer; outline: none; }
.clpy-svg :is(.frames, .quiet path), .clpy-svg:has(.item:is(:hover, :focus)) path { opacity: 0; }
.clpy-svg .item.sample path { opacity: .8; }
.clpy-svg:has(.item:is(:hover, :focus)) .item.sample path { opacity: 0; }
.clpy-svg .item:is(:hover, :focus) path { opacity: 1 !important; stroke-width: 1.6; }
.clpy-svg .frames { stroke: #111827; }
""" + "".join(
    f".clpy-svg rect.g{n} {{ fill: hsl({hue}, 75%, 80%); }}\n" for n, hue in enumerate(_HUES)
)
_PAGE_STYLE = """
.clpy-steps { display: flex; flex-wrap: wrap; gap: 4px; margin: .5em 0; }
.clpy-steps label { padding: .25em .7em; border: 1px solid #8886; border-radius: 4px;
                    cursor: pointer; }
.clpy-steps label:has(:checked) { background: #3b82f633; border-color: #3b82f6; }
.clpy-steps input { margin: 0 .4em 0 0; }
.clpy-steps label.bad { border-bottom: 3px solid #dc2626; }
.clpy-steps > div { order: 1; width: 100%; overflow-x: auto; }
.clpy-steps label:not(:has(:checked)) + div { display: none; }
.clpy-steps svg { height: auto; }
"""


def as_html(scene: Scene) -> str:
    """A piece of a page or of a notebook. It opens at the first step with a bug."""
    steps = scene.steps
    bad = [any(_is_bad(scene, touch) for touch in step.touches) for step in steps]
    first = bad.index(True) if any(bad) else 0
    parts = [f'<style>{_SVG_STYLE}{_PAGE_STYLE}</style><form class="clpy-steps">']
    for number, step in enumerate(steps):
        if len(steps) > 1:
            button = f'<input type="radio" name="step"{" checked" * (number == first)}>'
            parts.append(f'<label class="{"bad" * bad[number]}">{button}Step {number + 1}</label>')
        width, height, body = _draw(scene, step)
        fits = f"width: 100%; max-width: {width * 5 // 4}px; min-width: {width * 3 // 4}px"
        parts.append(f"<div>{_svg(width, height, body, fits)}</div>")
    return "\n".join([*parts, f"</form><p><small>{_KEY}</small></p>"])


def as_svg(scene: Scene, steps: slice = slice(None)) -> str:
    """A file, with the steps side by side where they fit."""
    parts, left, top, right, bottom = [f"<style>{_SVG_STYLE}</style>"], 0, 0, 0, 0
    for width, height, body in (_draw(scene, step) for step in scene.steps[steps]):
        if left + width > WIDTH:
            left, top = 0, bottom
        parts.append(f'<g transform="translate({left} {top})">{body}</g>')
        right, bottom, left = (
            max(right, left + width),
            max(bottom, top + height),
            left + width + CELL,
        )
    return _svg(right, bottom, "\n".join(parts), "") + "\n"


def _svg(width: int, height: int, body: str, style: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="clpy-svg" style="{style}" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        f'<rect class="paper" width="{width}" height="{height}" rx="4"/>\n{body}</svg>'
    )


def _draw(scene: Scene, step: Step) -> tuple[int, int, str]:
    layout = Layout(scene, step)
    by_cell, by_item = defaultdict(list), defaultdict(list)
    for touch in dict.fromkeys(step.touches):
        by_cell[cell_of(touch)].append(touch)
        by_item[touch.item].append(touch)
    parts = [
        _cell(scene, cell, corner, by_cell.get(cell, ()))
        for cell, corner in layout.corners.items()
        if isinstance(cell, Cell)
    ]
    is_crowded = not scene.is_flat or sum(map(len, by_item.values())) > _MOST_LINES
    busy = [t.item for t in step.touches if _is_bad(scene, t)] or list(by_item)
    sample = busy[len(busy) // 3] if busy else None
    for item in scene.items.values():
        look = "" if not is_crowded else "sample" if item == sample else "quiet"
        drawn = "".join(_item(scene, layout, item, by_item.get(item, ())))
        parts.append(f'<g class="item {look}" tabindex="0">{drawn}</g>')
    parts += [
        f'<text class="title" x="{x}" y="{y}">{escape(t)}</text>' for x, y, t in layout.titles
    ]
    body = "\n".join(parts)
    if len(scene.steps) == 1:
        return layout.width, layout.height, body
    caption = f'<text class="title caption" x="10" y="20">{step.caption}</text>'
    body = f'{caption}<g transform="translate(0 {_CAPTION})">{body}</g>'
    return max(layout.width, 240), layout.height + _CAPTION, body


def _is_bad(scene: Scene, touch: Touch) -> bool:
    return not touch.made or touch in scene.racing


def _box(corner: tuple[int, int], look: str, label: str, rounding: int = 0) -> str:
    x, y = corner
    ink = "idle" * (not look) + " long" * (len(label) > 3)
    return (
        f'<rect class="{look}" x="{x}" y="{y}" width="{CELL}" height="{CELL}" rx="{rounding}"/>'
        f'<text class="{ink}" x="{x + CELL // 2}" y="{y + 14}">{label}</text>'
    )


def _colour(group: int) -> str:
    return f"g{group % len(_HUES)}"


def _cell(scene: Scene, cell: Cell, corner: tuple[int, int], touches: Sequence[Touch]) -> str:
    groups = {touch.item.group for touch in touches}
    look = "shared" if len(groups) > 1 else _colour(*groups) if groups else ""
    if any(not touch.made for touch in touches):
        look = "outside"
    elif any(touch in scene.racing for touch in touches):
        look = "race"
    return _box(corner, look, str(cell.number) if abs(cell.number) < 10_000 else "…")


def _item(scene: Scene, layout: Layout, item: Item, touches: Sequence[Touch]) -> Iterator[str]:
    name = ",".join(map(str, item.ids[: 1 if scene.is_flat else 2]))
    told = [f"{_VERBS[t.what]} {t.array.name}[{t.cell}] on line {t.line}" for t in touches]
    told[_MOST_TOLD:] = ["…"] * (len(told) > _MOST_TOLD)
    yield "<title>{}</title>".format(escape("\n".join([f"work-item {name}", *told])))
    x, y = corner = layout.corners[item]
    yield _box(corner, _colour(item.group) if touches else "", name, CELL // 2)
    paths, middle = defaultdict(list), CELL // 2
    for touch in touches:
        if (cell := cell_of(touch)) in layout.corners:
            left, top = layout.corners[cell]
            start, end = (y, top + CELL - 3) if cell.is_read else (y + CELL, top + 3)
            line = f"M{x + middle} {start}L{left + middle} {end}"
            paths["bad" if _is_bad(scene, touch) else ""].append(line)
            paths["frames"].append(f"M{left} {top}h{CELL}v{CELL}h-{CELL}z")
    for look, pieces in paths.items():
        yield f'<path class="{look}" d="{"".join(dict.fromkeys(pieces))}"/>'

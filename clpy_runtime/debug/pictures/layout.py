"""Place one step in three bands: what is read, the work-items, and what is written."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.sanitizer.counters import READS
from clpy_runtime.debug.pictures.scene import ROW, Array, Item, Scene, Step, Touch

CELL = 22
WIDTH = 36 * CELL
_MARGIN, _GAP, _TITLE, _BETWEEN_BANDS = 10, 14, 16, 34
_LETTER = 7  # No letter of a title is much wider.
_MOST_OUTSIDE = 16


class Cell(NamedTuple):
    is_read: bool  # An array that is both read and written is drawn twice.
    array: Array
    number: int


class _Block(NamedTuple):
    title: str
    boxes: dict[Hashable, tuple[float, float]]  # Each has a column and a row.
    starts_row: bool = False


def cell_of(touch: Touch) -> Cell:
    return Cell(touch.what == READS, touch.array, touch.cell)


class Layout:
    def __init__(self, scene: Scene, step: Step) -> None:
        self._scene = scene
        self.corners: dict[Hashable, tuple[int, int]] = {}  # The keys are cells and items.
        self.titles: list[tuple[int, int, str]] = []
        self.width, self.height = 0, _MARGIN
        cells = list(dict.fromkeys(map(cell_of, step.touches)))
        self._place(self._arrays([each for each in cells if each.is_read], "read"))
        self._place(self._groups())
        self._place(self._arrays([each for each in cells if not each.is_read], "write"))
        self.height += _MARGIN - _BETWEEN_BANDS

    def _place(self, blocks: Iterable[_Block]) -> None:
        """From left to right, as words fill lines."""
        x, top, bottom = _MARGIN, self.height, 0
        for title, boxes, starts_row in blocks:
            columns, rows = (max(axis) + 1 for axis in zip(*boxes.values(), strict=True))
            width = max(int(columns * CELL), len(title) * _LETTER)
            if x > _MARGIN and (starts_row or x + width > WIDTH):
                x, top = _MARGIN, bottom + _GAP // 2
            self.titles.append((x, top + _TITLE - 5, title))
            for key, (column, row) in boxes.items():
                self.corners[key] = x + int(column * CELL), top + _TITLE + int(row * CELL)
            self.width = max(self.width, x + width + _MARGIN)
            x, bottom = x + width + _GAP, max(bottom, top + _TITLE + int(rows * CELL))
        if bottom:
            self.height = bottom + _BETWEEN_BANDS

    def _groups(self) -> Iterator[_Block]:
        scene, members = self._scene, defaultdict[int, list[Item]](list)
        for item in scene.items.values():
            members[item.group].append(item)
        for group, items in members.items():
            boxes: dict[Hashable, tuple[float, float]] = {
                item: divmod(item.local_ids[0], ROW)[::-1]
                if scene.is_flat
                else (item.local_ids[0], item.local_ids[1])
                for item in items
            }
            starts_row = not scene.is_flat and group % scene.groups[0] == 0
            yield _Block(f"group {self._group_name(group)}", boxes, starts_row)

    def _group_name(self, group: int) -> str:
        y, x = divmod(group, self._scene.groups[0])
        return str(group) if self._scene.is_flat else f"{x},{y}"

    def _arrays(self, cells: Sequence[Cell], verb: str) -> Iterator[_Block]:
        touched = defaultdict[Array, list[Cell]](list)
        for cell in cells:
            touched[cell.array].append(cell)
        for array, own in touched.items():
            boxes: dict[Hashable, tuple[float, float]] = {
                own[0]._replace(number=n): divmod(n, array.columns)[::-1]
                for n in range(array.length)
            }
            # The first few cells out of bounds follow the last row, a little apart.
            outside = sorted(each for each in own if each not in boxes)[:_MOST_OUTSIDE]
            row, column = divmod(max(array.length - 1, 0), array.columns)
            boxes |= {cell: (column + 1.3 + n, row) for n, cell in enumerate(outside)}
            owner = "" if array.group is None else f" ({self._group_name(array.group)})"
            yield _Block(
                f"{verb} {'local ' * bool(owner and self._scene.is_flat)}{array.name}{owner}", boxes
            )

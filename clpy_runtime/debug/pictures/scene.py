"""What a picture shows, before anything has a place."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.sanitizer.counters import MEETS, UPDATES, WRITES
from clpy_runtime.debug.checking.reports import Report
from clpy_runtime.debug.checking.verdicts import Subject
from clpy_runtime.debug.profiling.counter import Event
from clpy_runtime.debug.recording import MOST_EVENTS, Recorder

MOST_ITEMS = 1024
MOST_BOXES = 20_000  # This many cells and work-items are drawn, over all the steps.
ROW = 32  # An array of one dimension wraps here, and so a column of floats is one bank.


class NoPictureError(Exception):
    """The message ends the sentence "There is no picture, because"."""


class Item(NamedTuple):
    ids: tuple[int, ...]
    local_ids: tuple[int, ...]
    group: int


class Array(NamedTuple):
    name: str
    group: int | None  # Each work-group has its own local memory.
    length: int
    columns: int


class Touch(NamedTuple):
    item: Item
    step: int
    array: Array
    cell: int
    what: int  # See `counters.READS`.
    line: int
    made: bool


class Step(NamedTuple):
    caption: str
    touches: list[Touch]


class Scene:
    def __init__(self, recorder: Recorder, row_bytes: Mapping[str, int]) -> None:
        """`row_bytes` is for the buffers that have rows. Raises NoPictureError."""
        if not (counter := recorder.counter):
            raise NoPictureError("nothing was counted")
        grid, self._row_bytes = counter.grid, row_bytes
        (sizes, self.group_size), self.groups = grid.shape, grid.groups
        if math.prod(sizes) > MOST_ITEMS or math.prod(sizes[2:]) > 1:
            raise NoPictureError(f"one shows up to {MOST_ITEMS:,} work-items, in 1 or 2 dimensions")
        if (events := counter.events()) is None:
            raise NoPictureError(f"one shows up to {MOST_EVENTS:,} accesses and barriers")
        self.is_flat = math.prod(sizes[1:]) == 1
        self.items: dict[int, Item] = {}
        for group in range(math.prod(grid.groups)):
            for number in range(group * grid.stride, (group + 1) * grid.stride - 1):
                ids = grid.ids(number)
                item = Item(tuple(ids["work_item"]), tuple(ids["local_id"]), group)
                if number > group * grid.stride and not any(item.local_ids):
                    break  # This group is a smaller one, at the edge of the range.
                self.items[number] = item
        self.steps = self._steps(events)
        arrays = (array for step in self.steps for array in {each.array for each in step.touches})
        if sum(each.length for each in arrays) + len(self.items) * len(self.steps) > MOST_BOXES:
            raise NoPictureError(f"one shows up to {MOST_BOXES:,} cells over all its steps")
        self.racing = set(_racing(self.steps, recorder.reports))

    def _steps(self, events: Sequence[Event]) -> list[Step]:
        cell_sizes: dict[Subject, int] = {}
        for event in events:
            size = event.site.element
            cell_sizes[event.subject] = min(size, cell_sizes.get(event.subject, size))
        steps, passed = [Step("From the start", [])], Counter[int]()
        for item, site, what, subject, position, made in events:
            if what == MEETS:
                passed[item] += 1
                if passed[item] == len(steps):
                    steps.append(Step(f"After the barrier on line {site.line}", []))
                continue
            size, who = cell_sizes[subject], self.items[item]
            array = self._array(subject, size, who.group)
            for index in range(position // size, (position + site.size - 1) // size + 1):
                touch = Touch(who, passed[item], array, index, what, site.line, made)
                steps[touch.step].touches.append(touch)
        return steps

    def _array(self, subject: Subject, cell_size: int, group: int) -> Array:
        length, columns = subject.size // cell_size, ROW
        is_local = subject.space == "local"
        if is_local and not self.is_flat and length % self.group_size[1] == 0:
            columns = length // self.group_size[1]
        elif self._row_bytes.get(subject.name, 0) > cell_size:
            columns = self._row_bytes[subject.name] // cell_size
        return Array(
            subject.name, group if is_local else None, length, max(min(columns, length), 1)
        )


def _racing(steps: Sequence[Step], reports: Sequence[Report]) -> Iterator[Touch]:
    """The checker says which lines race on which array, and names one cell. This finds the rest."""
    cells = defaultdict(list)
    for step in steps:
        for touch in dict.fromkeys(each for each in step.touches if each.made):
            cells[touch.array, touch.cell].append(touch)
    for report in (each for each in reports if each.kind == "race"):
        facts = report.facts
        lines = {report.place.line, facts["other"]["line"]}
        for (array, index), touches in cells.items():
            if array.name == facts["object"]:
                suspects = [each for each in touches if each.line in lines]
                found = [a for a in suspects if any(_conflict(a, b) for b in suspects)]
                # A barrier with the wrong fence lets a race cross from one step to the next.
                yield from found or (suspects if index == facts["index"] else ())


def _conflict(a: Touch, b: Touch) -> bool:
    unordered = a.item != b.item and (a.step == b.step or a.item.group != b.item.group)
    return unordered and (WRITES in (a.what, b.what) or (a.what == UPDATES) != (b.what == UPDATES))

"""A test case: a kernel named `test`, and all that it takes to launch it."""

import math
from typing import NamedTuple

import numpy as np

from .source import Statement, render

SUB_GROUP_SIZE = 8  # unless a kernel asks for another
GROUP_SIZES = (
    *[(size,) for size in (1, 2, 3, 5, 7, 8, 12, 16, 16, 31, 32, 32, 33, 48, 64, 64, 100, 128)],
    *[(1, 9), (2, 8), (3, 5), (4, 4), (8, 8), (16, 4), (17, 3), (32, 2), (24, 1)],
    *[(1, 1, 6), (2, 2, 2), (3, 2, 5), (4, 4, 4), (8, 2, 3), (16, 2, 2)],
)


class Launch(NamedTuple):
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    offset: tuple[int, ...]

    @property
    def items(self):
        return math.prod(self.global_size)

    @property
    def group_items(self):
        return math.prod(self.local_size or ())

    @property
    def groups(self):
        sides = zip(self.global_size, self.local_size or (1, 1, 1), strict=False)
        return math.prod(-(-size // side) for size, side in sides)

    @property
    def ragged(self):
        """Whether the last groups are smaller than the others."""
        return self.groups * self.group_items != self.items


class Pointer(NamedTuple):
    """An argument that is a buffer, or the sub-buffer from `origin` bytes to its end."""

    buffer: str
    origin: int = 0


class Local(NamedTuple):
    size: int


class Case(NamedTuple):
    statements: list[Statement]
    launch: Launch
    buffers: dict[str, np.ndarray]
    arguments: list[Pointer | Local | np.generic]
    options: str
    guards_start: bool = False  # buffers start at a guard page, where otherwise they end at one
    sub_group_size: int = SUB_GROUP_SIZE


def random_launch(random, *, has_groups, sizes=GROUP_SIZES):
    local_size = random.choice(sizes)
    most_groups = 4 if len(local_size) == 1 else 2
    global_size = tuple(size * random.randint(1, most_groups) for size in local_size)
    offset = tuple(random.choice((0, 0, 0, 0, 1, 5, 64, 250)) for _ in local_size)
    if not has_groups:
        local_size = None
        global_size = (global_size[0] + random.choice((0, 0, 1, 3, 40)), *global_size[1:])
    elif random.random() < 0.2:
        global_size = tuple(random.randint(size // 2 + 1, size) for size in global_size)
    if random.random() < 0.05:  # ids that cross the ends of int and uint
        offset = (random.choice((1 << 30, (1 << 31) - 5, (1 << 32) - 9)), *offset[1:])
    return Launch(global_size, local_size, offset)


def describe(case):
    """The kernel, under a comment that says how it is launched."""

    def argument(given):
        if isinstance(given, Pointer):
            array = case.buffers[given.buffer]
            origin = f" + {given.origin} bytes" if given.origin else ""
            return f"{given.buffer}: {array.dtype}[{len(array)}]{origin}"
        return f"local[{given.size}]" if isinstance(given, Local) else str(given)

    arguments = ", ".join(map(argument, case.arguments))
    return f"// {case.launch} {case.options}\n// {arguments}\n{render(case.statements, 'opencl')}"

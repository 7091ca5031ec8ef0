"""Check and count a single launch, and keep what that finds. `clpy_runtime.lab` is built on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clpy_runtime.compiler.sanitizer.records import COUNTS, KERNEL_CHECKS
from clpy_runtime.core.commands import Command
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.observers import Observer
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.debug.checking.launch import CheckedLaunch, Surroundings
from clpy_runtime.debug.checking.reports import Report
from clpy_runtime.debug.profiling.counter import Counter, Workspace
from clpy_runtime.debug.profiling.profile import Profile

MOST_EVENTS = 20_000  # A picture shows no more accesses and arrivals at barriers.


class Recorder(Observer):
    def __init__(self, checks: bool, warp_size: int) -> None:
        """With a `warp_size` of 0 it doesn't count."""
        self._checks = frozenset([*(KERNEL_CHECKS if checks else ()), *[COUNTS] * bool(warp_size)])
        self._warp_size = warp_size
        self._queue: CommandQueue | None = None
        self.reports: list[Report] = []
        self.counter: Counter | None = None
        self.profile: Profile | None = None

    @contextmanager
    def watching(self, queue: CommandQueue) -> Iterator[None]:
        self._queue = queue
        self.start()
        try:
            yield
        finally:
            self.stop()
            self._queue = None

    def replace(self, queue: CommandQueue, command: Command) -> Command:
        if not (self._checks and queue is self._queue and isinstance(command, Launch)):
            return command
        if self._warp_size:
            workspace = Workspace(self._warp_size)
            self.counter = Counter(command.name, workspace, self._keep, MOST_EVENTS)
        around = Surroundings.unknown(queue.context.heap)
        return CheckedLaunch(command, self._checks, around, self.reports.extend, self.counter)

    def replace_member(self, queue: CommandQueue, launch: Launch) -> Command:
        """The kernels that it enqueues are checked, but not counted."""
        if not launch.setup.info.is_block:
            return self.replace(queue, launch)
        if not (queue is self._queue and (checks := self._checks - {COUNTS})):
            return launch
        around = Surroundings.unknown(queue.context.heap)
        return CheckedLaunch(launch, checks, around, self.reports.extend)

    def _keep(self, profile: Profile) -> None:
        self.profile = profile

    def traffic(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The global reads and writes of each work-item, with dimension 0 as the last index."""
        if not (self.counter and self.counter.traffic):
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        grid = self.counter.grid
        sizes, group_sizes = grid.shape
        group: Any = 0
        member: Any = 0
        ids = np.indices(sizes[::-1], sparse=True)
        for at, size, local, count in zip(
            ids, sizes[::-1], group_sizes[::-1], grid.groups[::-1], strict=True
        ):
            group = group * count + at // local
            member = member * np.minimum(local, size - at // local * local) + at % local
        pairs = np.frombuffer(self.counter.traffic.bytes, np.int64).reshape(-1, 2)
        items = group * grid.stride + member
        return pairs[items, 0], pairs[items, 1]

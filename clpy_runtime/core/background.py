"""Builds that nobody is waiting for yet. Threads of ours hand them to the helper processes."""

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from clpy_runtime._toolchain import services
from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.core import compilers

_STACK_SIZE = 1 << 20


class Job(NamedTuple):
    work: Callable[[], object]
    seconds: float  # It will take about so long.
    if_lost: Callable[[], object] = int  # A forked child calls this, and doesn't do the work.


class _Queue:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.needed: deque[Job] = deque()
        self.guesses: deque[Job] = deque()
        self.unfinished: list[Job] = []  # These are needed, and may be running.
        self._threads = 0

    def add(self, job: Job, *, is_guess: bool) -> None:
        with self.changed:
            (self.guesses if is_guess else self.needed).append(job)
            if not is_guess:
                self.unfinished.append(job)
            # One helper is left for those who wait.
            if self._threads < max(compilers.most_helpers() - 1, 1):
                services.start_thread(self._work, _STACK_SIZE)
                self._threads += 1

    def _work(self) -> None:
        while job := self._next():
            try:
                job.work()
            except (BuildError, OSError, MemoryError):
                pass  # The kernel keeps the code that it has, or its launch will report the error.
            finally:
                with self.changed:
                    if job in self.unfinished:
                        self.unfinished.remove(job)
                    self.changed.notify_all()

    def _next(self) -> Job | None:
        with self.changed:
            if jobs := self.needed or self.guesses:
                return jobs.popleft()
            self._threads -= 1
            return None


def start(job: Job, *, is_guess: bool = False) -> None:
    """A guess waits until no other job does."""
    _queue.add(job, is_guess=is_guess)


def finish(seconds: float | None = None) -> None:
    """Wait for all but the guesses. With `seconds`, wait only if that is likely to be enough."""
    with _queue.changed:
        if seconds is None or sum(job.seconds for job in _queue.unfinished) <= seconds:
            _queue.changed.wait_for(lambda: not _queue.unfinished, seconds)


def _leave_jobs_to_parent() -> None:
    global _queue
    lost, _queue = _queue.unfinished, _Queue()
    for job in lost:
        job.if_lost()


_queue = _Queue()
process.on_fork(in_child=_leave_jobs_to_parent)

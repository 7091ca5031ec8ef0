"""Builds that the host's threads don't wait for. Threads of ours hand them to the helpers."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime._toolchain import services
from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.core import compilers, log

_STACK_SIZE = 1 << 20
_QUIET_SECONDS = 0.05


class Job(NamedTuple):
    work: Callable[[], object]
    seconds: float  # It will take about so long.
    if_lost: Callable[[], object] = int  # A forked child calls this, and doesn't do the work.
    gains_little: bool = False  # It waits for idle cores, or for `hasten`.


class _Queue:
    def __init__(self, spared_helpers: int) -> None:
        self.changed = threading.Condition()
        self.needed: deque[Job] = deque()
        self.guesses: deque[Job] = deque()
        self.minor: deque[Job] = deque()  # These wait until the program has stopped building,
        self.postponed: deque[Job] = deque()  # and these until it has also stopped launching.
        self.unfinished: list[Job] = []  # These are needed, and may be running.
        self._spared_helpers, self._threads = spared_helpers, 0

    def add(self, job: Job, *, is_guess: bool = False) -> None:
        with self.changed:
            if self._threads < max(compilers.most_helpers() - self._spared_helpers, 1):
                services.start_thread(self._work, _STACK_SIZE)
                self._threads += 1
            jobs = self.postponed if job.gains_little else self.needed
            (self.guesses if is_guess else jobs).append(job)
            self.changed.notify_all()
            if not is_guess:
                self.unfinished.append(job)

    def hasten(self, *jobs: Job) -> None:
        with self.changed:
            for job in filter(self.postponed.__contains__, jobs):
                self.postponed.remove(job)
                self.minor.append(job)
            self.changed.notify_all()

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
            while jobs := self.needed or self.guesses or self.minor or self.postponed:
                if (rest := self._delay(jobs)) <= 0:
                    return jobs.popleft()
                self.changed.wait(rest)
            self._threads -= 1
            return None

    def _delay(self, jobs: deque[Job]) -> float:
        if jobs is self.minor:
            return _QUIET_SECONDS - compilers.quiet_seconds()
        if jobs is self.postponed:  # A pause is likely to last as long again as it has so far.
            pause = min(compilers.quiet_seconds(), engine.idle_seconds())
            return max(jobs[0].seconds, _QUIET_SECONDS) - pause
        return 0


def start(job: Job, *, is_guess: bool = False) -> None:
    """A guess waits until no other job does."""
    _unhurried.add(job, is_guess=is_guess)


def hasten(job: Job) -> None:
    """It gains little, but by now enough to take a core from the kernels."""
    _unhurried.hasten(job)


def build_for_launch(kernel: str, build: Callable[[], object]) -> engine.Command:
    """A command for launches to follow. It ends, or fails, when `build` does."""

    def work() -> None:
        status = engine.FAULTED
        try:
            build()
            status = engine.COMPLETE
        except Exception as error:  # Few programs look at an event's status.
            log.print_once(f"kernel {kernel} could not be turned into machine code: {error}")
        finally:
            built.complete(status)

    built = engine.user_command()
    _add_awaited(work)
    return built


def _add_awaited(work: Callable[[], object]) -> None:
    """A forked child has the launches too, so it does the work again."""
    _awaited.add(Job(work, 0, if_lost=lambda: _add_awaited(work)))


def run_together(builds: Iterable[Callable[[], object]], seconds: float) -> None:
    """Use every helper, and wait for at most `seconds`. The rest then goes on unawaited."""
    queue, jobs = _awaited, [Job(build, 0) for build in builds]
    with queue.changed:
        for job in jobs:
            queue.add(job)
        queue.changed.wait_for(lambda: not any(job in queue.unfinished for job in jobs), seconds)


def is_finished() -> bool:
    """Guesses don't count."""
    return not _unhurried.unfinished


def finish() -> None:
    with _unhurried.changed:
        _unhurried.hasten(*_unhurried.postponed)
        _unhurried.changed.wait_for(is_finished)


def _leave_jobs_to_parent() -> None:
    global _awaited, _unhurried
    lost = _awaited.unfinished + _unhurried.unfinished
    _awaited, _unhurried = _Queue(spared_helpers=0), _Queue(spared_helpers=1)
    for job in lost:
        job.if_lost()


_awaited, _unhurried = _Queue(spared_helpers=0), _Queue(spared_helpers=1)
process.on_fork(in_child=_leave_jobs_to_parent)

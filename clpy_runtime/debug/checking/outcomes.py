"""What a command's checks have found is reported when it ends, and before a wait for it returns."""

import threading
from collections.abc import Callable, Iterable

from clpy_runtime import engine
from clpy_runtime.core.commands import Command, Execution
from clpy_runtime.core.observers import StandIn
from clpy_runtime.debug.checking.reports import Report

Sink = Callable[[Iterable[Report]], None]
Judge = Callable[[], Iterable[Report]]  # It holds the memory that the checks write to.


class Judged(StandIn):
    """Only its execution keeps it, so it ends before a wait for that returns."""

    __slots__ = ("_outcome",)

    def __init__(self, original: Command) -> None:
        super().__init__(original)
        self._outcome: _Outcome | None = None

    def judge_later(self, judge: Judge, sink: Sink) -> None:
        self._outcome = _Outcome(judge, sink)

    def started(self, execution: Execution) -> Execution:
        """Collect at once, or a long queue would pile up the histories of all its launches."""
        assert self._outcome
        self._outcome.execution = execution
        engine.watch(execution, engine.COMPLETE, self._outcome.collect)
        return execution

    def __del__(self) -> None:
        if self._outcome:
            self._outcome.collect()


class _Outcome:
    def __init__(self, judge: Judge, sink: Sink) -> None:
        self.execution: Execution | None = None
        self.judge: Judge | None = judge
        self._sink = sink
        _uncollected[self] = None

    def collect(self, *_: object) -> None:
        with _lock:
            judge, self.judge, self.execution = self.judge, None, None
            if judge:
                del _uncollected[self]
                self._sink(judge())


_lock = threading.RLock()  # a second caller returns only when the reports are out
_uncollected: dict[_Outcome, None] = {}
_abandoned: list[object] = []


def collect_ended() -> None:
    for outcome in list(_uncollected):
        if (execution := outcome.execution) and execution.status <= engine.COMPLETE:
            outcome.collect()


def collect_all() -> None:
    """Report what has been found so far. A kernel may still be running, so its state stays."""
    for outcome in list(_uncollected):
        _abandoned.append(outcome.judge)
        outcome.collect()

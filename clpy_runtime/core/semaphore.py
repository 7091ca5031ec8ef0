"""Binary semaphores. One is an event that can be used again: its nth wait follows its nth signal.

So the engine needs to know nothing of them. A wait just has the signal among the commands that it
follows, or, if it is enqueued first, a *gate* that the signal will open.
"""

import _thread
from collections import deque
from collections.abc import Sequence

from clpy_runtime import engine
from clpy_runtime.core.commands import After, Execution, NoWork
from clpy_runtime.core.constants import (
    CL_COMMAND_SEMAPHORE_SIGNAL_KHR,
    CL_COMMAND_SEMAPHORE_WAIT_KHR,
    CL_COMPLETE,
)
from clpy_runtime.core.context import Context, Leased
from clpy_runtime.core.device import Device
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.submission import submit

_PAIRING = _thread.RLock()  # or a signal and a wait on two threads could miss each other


class _Round:
    """A signal and the wait that it is for. Either may be missing so far."""

    __slots__ = ("gate", "signal", "wait")

    def __init__(self) -> None:
        self.signal: Execution | None = None
        self.wait: Execution | None = None
        self.gate: Execution | None = None

    @property
    def is_over(self) -> bool:
        return self.wait is not None and self.wait.status <= CL_COMPLETE


class Semaphore(Leased):
    __slots__ = ("_lacking_signal", "_lacking_wait", "_rounds", "device", "properties")

    def __init__(self, context: Context, device: Device, properties: tuple[object, ...]) -> None:
        super().__init__(context)
        self.device = device
        self.properties = properties
        self._rounds: deque[_Round] = deque()
        self._lacking_signal: deque[_Round] = deque()
        self._lacking_wait: deque[_Round] = deque()

    @property
    def is_signalled(self) -> bool:
        signals = (each.signal for each in self._rounds.copy() if not each.is_over)
        return any(signal and signal.status == CL_COMPLETE for signal in signals)

    def round_to_signal(self) -> _Round:
        return self._next(self._lacking_signal, self._lacking_wait)

    def round_to_wait_for(self) -> _Round:
        return self._next(self._lacking_wait, self._lacking_signal)

    def _next(self, lacking_this: deque[_Round], lacking_other: deque[_Round]) -> _Round:
        while self._rounds and self._rounds[0].is_over:
            self._rounds.popleft()
        if lacking_this:
            return lacking_this.popleft()
        self._rounds.append(new := _Round())
        lacking_other.append(new)
        return new

    def _expire(self) -> None:
        """Nobody can signal it now, so what waits must fail, lest it hang."""
        for each in self._lacking_signal:
            if each.gate:
                each.gate.complete(engine.ABANDONED)
        super()._expire()

    def _describe(self) -> str:
        return "signalled" if self.is_signalled else "not signalled"


class SemaphoreCommand(NoWork):
    """Unlike other records, it belongs to one round, and so is submitted only once."""

    __slots__ = ("gates",)

    def __init__(self, type: int, semaphores: Sequence[Semaphore], rounds: list[_Round]) -> None:
        super().__init__(type, [each.lease for each in semaphores])
        self.gates = [each.gate for each in rounds if each.gate]


class SemaphoreSignal(SemaphoreCommand):
    """Its end opens its `gates`."""

    __slots__ = ()


class SemaphoreWait(SemaphoreCommand):
    """Its `gates` stand in for the signals that have not been enqueued yet."""

    __slots__ = ()


def submit_signal(queue: CommandQueue, semaphores: Sequence[Semaphore], after: After) -> Execution:
    with _PAIRING:
        rounds = [each.round_to_signal() for each in semaphores]
        command = SemaphoreSignal(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, semaphores, rounds)
        execution = submit(queue, command, after)
        for each in rounds:
            each.signal = execution
    for gate in command.gates:
        engine.watch(execution, CL_COMPLETE, gate.complete)
    return execution


def submit_wait(queue: CommandQueue, semaphores: Sequence[Semaphore], after: After) -> Execution:
    with _PAIRING:
        rounds = [each.round_to_wait_for() for each in semaphores]
        for each in rounds:
            if each.signal:
                after += (each.signal,)
            else:
                each.gate = engine.user_command()
        command = SemaphoreWait(CL_COMMAND_SEMAPHORE_WAIT_KHR, semaphores, rounds)
        execution = submit(queue, command, (*after, *command.gates))
        for each in rounds:
            each.wait = execution
    return execution

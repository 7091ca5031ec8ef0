"""Count out the time of each running launch, for `sanitizer.timeout` to read."""

import threading
import time
from dataclasses import dataclass

from clpy_runtime import engine
from clpy_runtime.compiler.sanitizer.records import STATE, TICKS_TO_TIMEOUT
from clpy_runtime.core.commands import Execution
from clpy_runtime.debug.checking.shadows import Zeros

_LONGEST_SLEEP = 0.05


def parse_timeout(text: str) -> float:
    """Raises ValueError."""
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds < float("inf"):
        raise ValueError(f"'{text}' is not a timeout; give a number of seconds above 0")
    return seconds


@dataclass
class _Watched:
    state: Zeros
    last_tick: float | None = None  # None until it runs


class Watchdog:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._watched: dict[Execution, _Watched] = {}
        self._has_work = threading.Event()
        self._thread = threading.Thread(target=self._run, name="clpy watchdog", daemon=True)
        self._thread.start()

    def watch(self, execution: Execution, state: Zeros) -> None:
        self._watched[execution] = _Watched(state)
        self._has_work.set()

    def _run(self) -> None:
        tick = self.seconds / TICKS_TO_TIMEOUT
        while self._has_work.wait():
            self._has_work.clear()
            while self._watched:
                time.sleep(min(tick / 4, _LONGEST_SLEEP))
                self._count(tick)

    def _count(self, tick: float) -> None:
        """Never more than one tick at once, so a process that was suspended loses no time."""
        now = time.monotonic()
        for execution, watched in self._watched.copy().items():
            if execution.status <= engine.COMPLETE:
                del self._watched[execution]
            elif execution.status == engine.RUNNING and watched.last_tick is None:
                watched.last_tick = now
            elif watched.last_tick is not None and now >= watched.last_tick + tick:
                watched.last_tick = max(watched.last_tick + tick, now - tick / 2)
                watched.state.bytes.cast("Q")[STATE.offset("ticks") // 8] += 1

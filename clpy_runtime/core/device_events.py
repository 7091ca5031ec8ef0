"""The events that kernels make, of type `clk_event_t`. Each context has a pool of them.

Kernels take events from the pool and count their references. All else happens here, on the notifier
thread, as their notes are read. An event returns to the pool when it has ended and been released.
"""

from collections import defaultdict
from collections.abc import Callable

from clpy_runtime import engine
from clpy_runtime.compiler.contract import outbox
from clpy_runtime.compiler.contract.outbox import MOST_EVENTS, WORD, Event, EventPool
from clpy_runtime.core.context import Context

_HEAD, _LENGTH = len(EventPool._fields), len(Event._fields)  # in words
_FREED = EventPool._fields.index("freed")
_STATUS, _TIMES = Event._fields.index("status"), Event._fields.index("run_time")

_pools: dict[Context, "DeviceEvents"] = {}


def events_of(context: Context) -> "DeviceEvents":
    if context not in _pools:
        made = DeviceEvents()
        if _pools.setdefault(context, made) is made:  # Another thread may have been quicker.
            context.add_destructor(lambda: _pools.pop(context))
    return _pools[context]


class DeviceEvents:
    def __init__(self) -> None:
        self.memory = engine.Memory((_HEAD + MOST_EVENTS * _LENGTH) * WORD.size)
        whole = engine.view(self.memory.address, self.memory.size)
        whole[:] = bytes(len(whole))
        self._words = whole.cast("q")
        self._waiters: defaultdict[int, list[Callable[[int], None]]] = defaultdict(list)
        self._wanted_times: dict[int, int] = {}  # where each event's are to be stored
        self._released: set[int] = set()

    def _find(self, handle: int) -> Event | None:
        """None if it has gone back to the pool."""
        start = _place(handle)
        event = Event(*self._words[start : start + _LENGTH])
        return event if handle and event.handle == handle else None

    def when_ended(self, handle: int, callback: Callable[[int], None]) -> None:
        """`callback` is given the status, perhaps at once."""
        event = self._find(handle)
        if event and event.status > engine.COMPLETE:
            self._waiters[handle].append(callback)
        else:
            callback(event.status if event else engine.COMPLETE)

    def end(self, handle: int, status: int, times: tuple[int, int] = (0, 0)) -> None:
        event, start = self._find(handle), _place(handle)
        if not event or event.status <= engine.COMPLETE:
            return
        # A kernel that sees the status must see the times.
        self._words[start + _TIMES], self._words[start + _TIMES + 1] = times
        self._words[start + _STATUS] = status
        if handle in self._wanted_times:
            _store_times(self._wanted_times.pop(handle), times)
        if handle in self._released:
            self._free(handle)
        for callback in self._waiters.pop(handle, ()):
            callback(status)

    def take_note(self, kind: int, handle: int, value: int) -> None:
        if not (event := self._find(handle)):
            return
        has_ended = event.status <= engine.COMPLETE
        if kind == outbox.SET_STATUS and event.is_user:
            self.end(handle, min(value, engine.COMPLETE))
        elif kind == outbox.CAPTURE_TIMES and has_ended:
            _store_times(value, (event.run_time, event.time_with_children))
        elif kind == outbox.CAPTURE_TIMES and not event.is_user:
            self._wanted_times[handle] = value
        elif kind == outbox.RELEASED and has_ended:
            self._free(handle)
        elif kind == outbox.RELEASED:
            self._released.add(handle)

    def is_forsaken(self, handle: int) -> bool:
        """Whether an event that has been released is a user event that was never set."""
        event = self._find(handle)
        return bool(event and event.is_user and not event.is_set)

    def _free(self, handle: int) -> None:
        self._released.discard(handle)
        self._words[_place(handle)] = 0
        self._words[_FREED] += 1


def _place(handle: int) -> int:
    return _HEAD + handle % MOST_EVENTS * _LENGTH


def _store_times(address: int, times: tuple[int, int]) -> None:
    engine.view(address, 2 * WORD.size)[:] = b"".join(map(WORD.pack, times))

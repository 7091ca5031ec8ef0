"""Races between two commands, and between a command and the host.

`order` says which commands nothing orders, `uses` which bytes each has used, and `host_memory` what
the host has touched. Two unordered uses that may overlap are *suspects*, until both commands have
ended and can be judged.
"""

import functools
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clpy_runtime.core.commands import After, Command, Execution, HostCall, MapOrUnmap
from clpy_runtime.core.constants import *
from clpy_runtime.core.errors import CLError
from clpy_runtime.core.event import Event, UserEvent
from clpy_runtime.core.family import Family
from clpy_runtime.core.launch import INDIRECT, Launch
from clpy_runtime.core.memory import Box, line
from clpy_runtime.core.objects import LIVE_OBJECTS
from clpy_runtime.core.observers import Call
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.semaphore import SemaphoreSignal, SemaphoreWait
from clpy_runtime.core.svm import Allocation
from clpy_runtime.debug.checking.host_memory import Loan, Snapshots, Traps
from clpy_runtime.debug.checking.order import Node, Order
from clpy_runtime.debug.checking.reports import Report, caller
from clpy_runtime.debug.checking.uses import (
    Conflict,
    Enqueued,
    History,
    Use,
    conflicts,
    first_conflict,
    possible_rivals,
    uses_of,
    verb,
)

_PATIENCE = 2.0  # seconds to wait for a command that writes to the host's memory
_MOST_HISTORY_BYTES = 512 << 20  # of commands that have no suspect
_EVERYWHERE = line(0, 1 << 63)


class _Pending(NamedTuple):
    uses: list[Use]
    lent: list[Use]  # those of memory that the host can touch
    written: list[Box]


class _Suspect(NamedTuple):
    uses: Sequence[Use]
    judge: Callable[[], None]


class HostRaces:
    """The checker calls its public methods, on any thread."""

    def __init__(self, report: Callable[[Iterable[Report]], None], *, finds_races: bool) -> None:
        """Without `finds_races` it only keeps the order, for `pending_users`."""
        self._report = report
        self._finds_races = finds_races
        self._lock = threading.RLock()
        self._jobs: deque[Callable[[], object]] = deque()
        self._was_interrupted = False
        self._order = Order(self._released, self._forgotten)
        self._snapshots = Snapshots(self._host_wrote)
        self._traps = Traps(functools.partial(self._report_host, "used"))
        self._calls: dict[int, list[str]] = {}  # those that each thread is in
        self._latest: dict[int, Execution] = {}  # what each thread has submitted in its call
        self._awaited: dict[Call, list[Execution]] = {}
        self._prepared: dict[tuple[int, Command], _Pending] = {}  # with the thread
        self._pending: dict[Execution, _Pending] = {}
        self._users: dict[Allocation, dict[Use, None]] = {}
        self._writers: deque[tuple[Execution, list[Box]]] = deque()
        self._suspects: deque[_Suspect] = deque()
        self._histories: dict[Use, int] = {}  # the size of each, oldest first
        self._history_bytes = 0
        self._slow: Execution | None = None
        self._queues: dict[int, set[int]] = {}  # the numbers of each context's live queues
        for each in list(LIVE_OBJECTS):
            self._note_object(each)

    @property
    def function(self) -> str:
        """The call of the API that this thread is in."""
        return self._calls.get(threading.get_ident(), [""])[-1]

    def has_rivals(self, queue: CommandQueue) -> bool:
        """Whether commands of this queue could be unordered with others."""
        others = self._queues.get(queue.context.number, ())
        return self._finds_races and (len(others) > 1 or not queue.in_order)

    def calling(self, call: Call) -> None:
        calls = self._calls.setdefault(threading.get_ident(), [])
        if self._traps and not calls:
            self._exclusively(self._traps.entering_api)
        calls.append(call.name)

    def returned(self, call: Call) -> None:
        thread = threading.get_ident()
        submitted = self._latest.pop(thread, None)
        try:
            self._exclusively(functools.partial(self._learn_from, call, submitted))
            if self._snapshots.wanted:
                self._take_snapshots()
        finally:
            self._calls[thread].pop()
            if not self._calls[thread]:
                del self._calls[thread]
                if self._traps:
                    self._exclusively(self._traps.leaving_api)

    def calling_back(self, execution: Execution) -> None:
        self._exclusively(functools.partial(self._order.learn, execution))

    def prepare(
        self, queue: CommandQueue, command: Command, histories: Mapping[tuple[int, int], History]
    ) -> None:
        """The command is about to be submitted."""
        submitted, function = command, self.function or command.name
        if isinstance(command, Family):  # It has no history, so it seems to use nothing.
            command = command.launch
        if function == "clEnqueueCommandBufferKHR" and not isinstance(command, Launch):
            function = f"the recorded {command.name}"
        by = Enqueued(function, command.name * isinstance(command, Launch), queue.number, caller())
        uses = list(uses_of(command, by, histories))
        moves_bytes = self._finds_races and not isinstance(command, MapOrUnmap)
        lent = [use for use in uses if moves_bytes and _is_lent(use, queue)]
        written = [use.box for use in uses if moves_bytes and use.may_write]
        if moves_bytes and _may_write_anywhere(command):
            written = [_EVERYWHERE]
        if uses or written:
            self._prepared[threading.get_ident(), submitted] = _Pending(uses, lent, written)
        for box in written:
            self._exclusively(functools.partial(self._snapshots.before_write, box))

    def submitted(
        self, queue: CommandQueue, command: Command, after: After, execution: Execution
    ) -> None:
        def add() -> None:
            if pending := self._prepared.pop((threading.get_ident(), command), None):
                self._pending[execution] = pending
                for use in pending.uses:
                    use.execution = execution
                    if isinstance(use.owner, Allocation):
                        self._users.setdefault(use.owner, {})[use] = None
                if pending.written:
                    self._writers.append((execution, pending.written))
            while self._writers and self._writers[0][0].status <= CL_COMPLETE:
                self._writers.popleft()
            for gate in command.gates if isinstance(command, SemaphoreWait) else ():
                self._order.add_user_event(gate)
            self._order.add(queue, command, after, execution)
            for gate in command.gates if isinstance(command, SemaphoreSignal) else ():
                self._order.open_after(gate, execution)

        self._latest[threading.get_ident()] = execution
        self._exclusively(add)

    def pending_users(self, allocation: Allocation) -> list[Enqueued]:
        """The commands on it that the host doesn't know to be complete."""
        return [use.by for use in self._users.get(allocation, {}).copy()]

    def will_wait_for_users(self, call: Call, allocation: Allocation) -> None:
        """When the call returns, the host knows them to be complete."""
        self._awaited[call] = [use.execution for use in self._users.get(allocation, {}).copy()]

    def settle(self, queues: Iterable[CommandQueue]) -> None:
        """Report all that is known by now. The `queues` have been waited for."""

        def settle() -> None:
            for queue in queues:
                self._order.learn_queue(queue)
            self._traps.close()
            for _ in range(len(self._suspects)):
                self._judge_or_keep(self._suspects.popleft())

        self._exclusively(settle)

    def _exclusively(self, job: Callable[[], object]) -> None:
        """The garbage collector may make a call of the API in the middle of a job.

        That call's own job then has to wait. It may be a wait for a command, after which the host
        is free to use its memory, so until all jobs are done the host is not suspected.
        """
        with self._lock:
            self._jobs.append(job)
            if len(self._jobs) > 1:
                self._was_interrupted = True
                return
            try:
                while self._jobs:
                    self._jobs[0]()
                    self._jobs.popleft()
            except BaseException:
                self._jobs.clear()
                raise
            finally:
                self._was_interrupted = False

    # What the host knows

    def _note_object(self, made: object) -> None:
        if isinstance(made, UserEvent) and made.execution.status > CL_COMPLETE:
            self._order.add_user_event(made.execution)
        elif isinstance(made, CommandQueue):
            self._queues.setdefault(made.context.number, set()).add(made.number)
            made.add_destructor(functools.partial(self._forget_queue, made))

    def _forget_queue(self, queue: CommandQueue) -> None:
        self._order.forget_queue(queue)
        self._queues[queue.context.number].discard(queue.number)

    def _learn_from(self, call: Call, submitted: Execution | None) -> None:
        order, arguments = self._order, call.arguments or {}
        event = arguments.get("event")
        for execution in self._awaited.pop(call, ()):
            order.learn(execution)
        if submitted and call.blocks:
            order.learn(submitted)
        elif call.error and call.name != "clWaitForEvents":
            return
        elif call.name.startswith("clCreate"):
            self._note_object(call.result)
        elif call.name in ("clFinish", "clSetCommandQueueProperty"):
            order.learn_queue(arguments["command_queue"])
        elif call.name == "clMemBlockingFreeINTEL":
            context = arguments["context"]  # Any kernel with indirect access may have been a user.
            for queue in list(context.queues) if context.heap.is_reached_indirectly else ():
                order.learn_queue(queue)
        elif call.name == "clWaitForEvents" and isinstance(call.error, CLError | None):
            for each in arguments["event_list"] or ():
                if isinstance(each, Event):
                    order.learn(each.execution)
        elif isinstance(event, UserEvent):
            order.open(event.execution)
        elif isinstance(event, Event) and _tells_of_the_end(call):
            order.learn(event.execution)
        while self._suspects and _have_ended(self._suspects[0]):
            self._judge_or_keep(self._suspects.popleft())

    def _released(self, node: Node, unordered: Iterator[Node]) -> None:
        if not (self._finds_races and (pending := self._pending.get(node.execution))):
            return
        for use in pending.uses:
            self._keep_history(use)
        others = [use for n in unordered for use in self._pending.get(n.execution, _NOTHING).uses]
        for use in pending.uses:
            if rivals := possible_rivals(use, others):
                self._suspect([use, *rivals], functools.partial(self._judge_commands, use, rivals))
        for use in pending.lent:
            self._snapshots.add(use)
            if use.may_write and not use.memory and threading.get_ident() in self._calls:
                self._traps.add(use)

    def _forgotten(self, nodes: Sequence[Node], is_known: bool) -> None:
        gone = [self._pending.pop(node.execution, _NOTHING) for node in nodes]
        lent = [use for pending in gone for use in pending.lent]
        self._snapshots.remove(lent, compare=is_known)
        self._traps.remove(lent)
        for use in (use for pending in gone for use in pending.uses):
            if isinstance(use.owner, Allocation):
                del self._users[use.owner][use]
                if not self._users[use.owner]:
                    del self._users[use.owner]
            self._history_bytes -= self._histories.pop(use, 0)

    def _keep_history(self, use: Use) -> None:
        if use.history:
            while self._histories and self._history_bytes > _MOST_HISTORY_BYTES:
                oldest = next(iter(self._histories))
                self._history_bytes -= self._histories.pop(oldest)
                oldest.history = None
            self._histories[use] = len(use.history.entries.bytes)
            self._history_bytes += self._histories[use]

    # The host's memory

    def _take_snapshots(self) -> None:
        """Let the commands that write to lent memory end first, unless they can't or are slow."""
        for loan in list(self._snapshots.wanted):
            for writer in self._writers_to(loan):
                node = self._order.node_of(writer)
                if (node and not node.number) or not self._wait_for(writer):
                    break
            else:
                self._exclusively(functools.partial(self._take_snapshot, loan))

    def _take_snapshot(self, loan: Loan) -> None:
        is_quiet = not self._prepared and not any(self._writers_to(loan))
        if is_quiet and loan in self._snapshots.wanted:
            self._snapshots.take(loan)

    def _writers_to(self, loan: Loan) -> Iterator[Execution]:
        for execution, boxes in self._writers.copy():
            if execution.status > CL_COMPLETE and any(map(loan.box.overlaps, boxes)):
                yield execution

    def _wait_for(self, execution: Execution) -> bool:
        """It may be waiting for the host, or for this very thread, so this wait has a limit."""
        if self._slow and self._slow.status > CL_COMPLETE:
            return False
        began = time.monotonic()
        while execution.status > CL_COMPLETE:
            if (waited := time.monotonic() - began) > _PATIENCE:
                self._slow = execution
                return False
            time.sleep(waited / 8)
        return True

    def _host_wrote(self, uses: list[Use], written: tuple[int, bytes]) -> None:
        def judge() -> None:
            for use in uses:
                if use.has_run and (conflict := first_conflict(use.used(), written)):
                    self._report_host("changed", use, conflict.address)
                    return

        if not self._was_interrupted:
            self._suspect(uses, judge)

    # Verdicts

    def _suspect(self, uses: Sequence[Use], judge: Callable[[], None]) -> None:
        for use in uses:
            self._history_bytes -= self._histories.pop(use, 0)
        self._judge_or_keep(_Suspect(uses, judge))

    def _judge_or_keep(self, suspect: _Suspect) -> None:
        if not _have_ended(suspect):
            self._suspects.append(suspect)
        else:
            suspect.judge()

    def _judge_commands(self, later: Use, rivals: Sequence[Use]) -> None:
        """One report is enough for a use that races with many."""
        for earlier, conflict in itertools.islice(conflicts(later, rivals), 1):
            self._report([_race_of_commands(earlier, later, conflict)])

    def _report_host(self, action: str, use: Use, address: int) -> None:
        self._report([_race_with_host(action, use, address)])


_NOTHING = _Pending([], [], [])


def _is_lent(use: Use, queue: CommandQueue) -> bool:
    """Shared virtual memory is meant to be used by both sides at once, so it doesn't count."""
    is_hosts = use.memory.flags & CL_MEM_USE_HOST_PTR if use.memory else not use.argument
    is_shared = isinstance(use.owner, Allocation) or queue.context.heap.at(use.box.address)
    return bool(is_hosts and not is_shared)


def _may_write_anywhere(command: Command) -> bool:
    if isinstance(command, Launch):
        has_no_bounds = any(not pointer.extent for pointer in command.pointers())
        return has_no_bounds or bool(command.owners.get(INDIRECT))
    return isinstance(command, HostCall)


def _tells_of_the_end(call: Call) -> bool:
    query = (call.arguments or {}).get("param_name")
    has_ended = query == CL_EVENT_COMMAND_EXECUTION_STATUS and call.result <= CL_COMPLETE
    return has_ended or call.name == "clGetEventProfilingInfo"


def _have_ended(suspect: _Suspect) -> bool:
    return all(use.execution.status <= CL_COMPLETE for use in suspect.uses)


def _facts(use: Use) -> dict[str, object]:
    by = use.by
    facts: dict[str, object] = {"function": by.function, "queue": by.queue}
    return facts | ({"kernel": by.kernel, "object": use.argument} if by.kernel else {})


def _through(use: Use) -> str:
    return f"{use.by} (through '{use.argument}')" if use.argument else str(use.by)


def _race_of_commands(earlier: Use, later: Use, conflict: Conflict) -> Report:
    first, second = map(verb, conflict.ways)
    queues = (
        f"Both are on queue #{later.by.queue}, which is out of order."
        if earlier.by.queue == later.by.queue
        else f"They are on queues #{later.by.queue} and #{earlier.by.queue}."
    )
    parties = sorted(f"{use.by} {use.by.place}" for use in (earlier, later))
    return Report(
        "host-race",
        f"host-race {parties}",
        later.by.place,
        f"host race: {_through(later)} {second} bytes that {_through(earlier)} {first}",
        (f"The first is {later.describe(conflict.address)}.", queues),
        _facts(later) | {"other": earlier.by.place._asdict() | _facts(earlier)},
        other=(earlier.by.place, f"no event, queue order or wait orders it with {earlier.by}"),
    )


def _race_with_host(action: str, use: Use, address: int) -> Report:
    what = "the CL_MEM_USE_HOST_PTR memory" if use.memory else "the array"
    return Report(
        "host-race",
        f"host-race {use.by} {use.by.place}",
        use.by.place,
        f"host race: the host {action} {what} of {_through(use)} before it had waited for it",
        (f"It {action} {use.describe(address)}.",),
        _facts(use),
    )

"""Commands form a graph, and each one that ends lets its followers start. Callers hold the lock."""

from clpy_runtime._toolchain.native.language import NULL
from clpy_runtime._toolchain.system.native import threads
from clpy_runtime.engine.native.records import Command, Link, List, append, engine, pop
from clpy_runtime.engine.status import ABANDONED, COMPLETE, RUNNING, SUBMITTED


def follow(command: Command, earlier: Command, edge: Link, passes_failure: bool) -> None:
    if earlier.status > COMPLETE:
        edge.command = command
        edge.passes_failure = passes_failure
        append(earlier.followers, edge)
        command.unfinished += 1
    elif earlier.status < COMPLETE and passes_failure:
        command.outcome = ABANDONED


def release(command: Command, time: int, ending: List) -> None:
    """Its turn has come. If it has nothing to do, it joins `ending`."""
    command.submitted = time
    if command.outcome < COMPLETE or not (command.items or command.is_manual):
        append(ending, command.link)
    elif command.is_manual:
        start(command, time)
    else:
        set_status(command, SUBMITTED)
        make_ready(command)


def make_ready(command: Command) -> None:
    """It overtakes commands of lower priority, but not the first, which threads may have joined."""
    ready = command.team.ready
    before = ready.first
    if not before or before == ready.last or ready.last.command.priority >= command.priority:
        append(ready, command.link)
        return
    while before.next.command.priority >= command.priority:
        before = before.next
    command.link.next = before.next
    before.next = command.link


def start(command: Command, time: int) -> None:
    command.started = command.work_started = time
    set_status(command, RUNNING)


def end(command: Command) -> None:
    ending = List()
    append(ending, command.link)
    end_all(ending)


def end_all(ending: List) -> None:
    """A list and not recursion, since a chain of markers may be of any length."""
    time = threads.now()
    while command := pop(ending):
        command.started = command.started or time
        command.ended = time
        if command.kernel and command.outcome == COMPLETE:
            command.kernel.last_duration = time - command.started
            engine.last_launch = time
        set_status(command, command.outcome)
        edge = command.followers.first
        while edge:
            follower = edge.command
            if command.outcome < COMPLETE and edge.passes_failure:
                follower.outcome = ABANDONED
            follower.unfinished -= 1
            if not follower.unfinished:
                release(follower, time, ending)
            edge = edge.next
        if command.has_sleeper:
            wake_sleepers(command)
        append(engine.ended, command.link)


def set_status(command: Command, status: int) -> None:
    command.status = status
    announce_if_due(command)


def announce_if_due(command: Command) -> None:
    if command.announce_from and command.status < command.announce_from:
        command.announce_from = 0
        command.is_announced = True
        append(engine.announced, command.announcement)
        threads.post(engine.notifier_alarm)


def wake_sleepers(command: Command) -> None:
    runner = engine.runners
    while runner:
        if runner.awaited == command:
            runner.awaited = NULL
            threads.post(runner.alarm)
        runner = runner.next

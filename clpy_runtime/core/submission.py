"""The one way from a command's record to the engine, and the way back if it crashes."""

from typing import Any

from clpy_runtime import engine
from clpy_runtime.core import log
from clpy_runtime.core.commands import After, Command, Execution
from clpy_runtime.core.observers import OBSERVERS
from clpy_runtime.core.queue import CommandQueue


def submit(queue: CommandQueue, command: Command, after: After) -> Execution:
    """Run `command` in its turn, once all of `after` have ended.

    The execution keeps the queue and the record, and through the record all else that it needs.
    A launch raises BuildError or OSError if its machine code can't be had.
    """
    if not OBSERVERS:
        return command.start(queue.stream, after, (queue.lease, command))
    observers, actual = OBSERVERS.copy(), command
    for observer in observers:
        actual = observer.replace(queue, actual)
    execution = actual.start(queue.stream, after, (queue.lease, actual))
    for observer in observers:
        observer.submitted(queue, command, after, execution)
    return execution


def _report_crash(keep: Any, what_happened: str, step: int) -> None:
    """Few programs look at an event's status, so this is printed without being asked for."""
    if keep:  # a tool's own work keeps nothing, and the tool answers for it
        queue_lease, command = keep
        message, identity = command.describe_crash(what_happened, step)
        log.print_once(message, identity)
        queue_lease.owner.context.notify(message)


engine.on_fault(_report_crash)

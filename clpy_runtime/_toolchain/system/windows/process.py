"""Crashes. Windows has no fork."""

from collections.abc import Callable

Hook = Callable[[], object]

OWN_PROGRAM = ""  # It tells one host from another for the sake of helpers, which Windows lacks.

ACCESS_VIOLATION, STACK_OVERFLOW = 0xC0000005, 0xC00000FD
# What a crash was, by the number that `native.faults` gives it. Here that is an exception's code.
CRASHES = {
    ACCESS_VIOLATION: "accessed invalid memory{where}",
    STACK_OVERFLOW: "accessed invalid memory, past the end of its stack",
    0xC0000006: "accessed invalid memory, in a file that can't be read",
    0xC000001D: "reached an illegal instruction",
    0xC0000096: "reached an illegal instruction",
    0x80000003: "reached a trap",
    0xC0000094: "raised an arithmetic exception",
    0xC0000095: "raised an arithmetic exception",
}


def on_fork(*, before: Hook = int, in_parent: Hook = int, in_child: Hook = int) -> None:
    pass


def user() -> int:
    """It would change if the process became another user's, which none can on Windows."""
    return 0

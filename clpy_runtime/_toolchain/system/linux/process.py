"""Fork and crashes."""

import os
from collections.abc import Callable

Hook = Callable[[], object]

OWN_PROGRAM = "/proc/self/exe"

# What a crash was, by the number that `native.faults` gives it. Here that is a signal's.
CRASHES = {
    4: "reached an illegal instruction",
    5: "reached a trap",
    7: "accessed invalid memory{where}",
    8: "raised an arithmetic exception",
    11: "accessed invalid memory{where}",
}


def user() -> int:
    return os.geteuid()


def on_fork(*, before: Hook = int, in_parent: Hook = int, in_child: Hook = int) -> None:
    os.register_at_fork(before=before, after_in_parent=in_parent, after_in_child=in_child)

"""Which cores the process may use, and the teams of worker threads that run on them."""

import functools
import os

from clpy_runtime._toolchain.system import machine
from clpy_runtime.engine.loader import native

Team = native.Team


@functools.cache
def usable_cores() -> tuple[int, ...]:
    """One core's number for each worker thread of the whole device.

    Their count honours the affinity mask, a cgroup's quota and CLPY_THREADS. If that variable asks
    for more threads than there are cores, numbers repeat.
    """
    cores = machine.allowed_cores()
    wanted = os.environ.get("CLPY_THREADS", "")
    if wanted.isdecimal() and int(wanted) > 0:
        count = min(int(wanted), 1024)
    else:
        count = min([len(cores), *machine.core_quotas()])
    return tuple(cores[index % len(cores)] for index in range(count))


def thread_count() -> int:
    return len(usable_cores())


def idle_seconds() -> float:
    """For how long no launch has needed the cores."""
    return native.idle_time() / 1e9


@functools.cache
def team(cores: tuple[int, ...] | None = None) -> Team:
    """The whole device's team, or one that is pinned to a part of `usable_cores()`."""
    if cores is None:
        return Team(thread_count(), _mask(machine.allowed_cores()))
    return Team(len(cores), _mask(cores))


@functools.cache
def team_of_one() -> Team:
    """It runs a command's work-groups in order, on any core."""
    return Team(1, _mask(machine.allowed_cores()))


def _mask(cores: tuple[int, ...]) -> bytes:
    return sum(1 << core for core in set(cores)).to_bytes(max(cores) // 64 * 8 + 8, "little")

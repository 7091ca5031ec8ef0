"""Which cores the process may use, and the teams of worker threads that run on them."""

import functools
import os
from collections.abc import Iterator

from clpy_runtime.engine.loader import native

Team = native.Team

_CGROUP_ROOT = "/sys/fs/cgroup"


@functools.cache
def usable_cores() -> tuple[int, ...]:
    """One core's number for each worker thread of the whole device.

    Their count honours the affinity mask, a cgroup's quota and CLPY_THREADS. If that variable asks
    for more threads than there are cores, numbers repeat.
    """
    cores = _allowed_cores()
    wanted = os.environ.get("CLPY_THREADS", "")
    if wanted.isdecimal() and int(wanted) > 0:
        count = min(int(wanted), 1024)
    else:
        count = min([len(cores), *cgroup_quotas("/proc/self/cgroup", _CGROUP_ROOT)])
    return tuple(cores[index % len(cores)] for index in range(count))


def thread_count() -> int:
    return len(usable_cores())


@functools.cache
def team(cores: tuple[int, ...] | None = None) -> Team:
    """The whole device's team, or one that is pinned to a part of `usable_cores()`."""
    if cores is None:
        return Team(thread_count(), _mask(_allowed_cores()))
    return Team(len(cores), _mask(cores))


@functools.cache
def team_of_one() -> Team:
    """It runs a command's work-groups in order, on any core."""
    return Team(1, _mask(_allowed_cores()))


def _mask(cores: tuple[int, ...]) -> bytes:
    return sum(1 << core for core in set(cores)).to_bytes(max(cores) // 64 * 8 + 8, "little")


@functools.cache
def _allowed_cores() -> tuple[int, ...]:
    """Those of the process, since the calling thread may have been pinned to one."""
    return tuple(sorted(os.sched_getaffinity(os.getpid())))


def cgroup_quotas(membership: str, root: str) -> Iterator[int]:
    """The CPU quota, in whole cores, of each control group that holds this process."""
    for line in _read(membership).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        parts = group.rstrip("/").split("/")
        for depth in range(len(parts)):
            folder = os.path.join(root, controllers, *parts[: depth + 1])
            match " ".join(_read(f"{folder}/{name}") for name in names).split():
                case [quota, period] if quota.isdecimal():
                    yield max(-(-int(quota) // int(period)), 1)


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""

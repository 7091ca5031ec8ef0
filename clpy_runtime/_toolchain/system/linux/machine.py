"""The processor, and the cores and memory that this process may use."""

import functools
import os
import resource
from collections.abc import Iterator

ARCHITECTURES = ("x86_64", "aarch64")
PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")

_CPU0 = "/sys/devices/system/cpu/cpu0"
_CGROUP_ROOT = "/sys/fs/cgroup"
_MEMBERSHIP = "/proc/thread-self/cgroup"  # The main thread's says nothing once that has exited.
# The lines of /proc/cpuinfo that tell one model from another, on x86-64 and on AArch64.
_IDENTIFYING = ("vendor_id", "cpu family", "model", "CPU implementer", "CPU part")
_OPENMP_BINDINGS = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def architecture() -> str:
    return os.uname().machine


def wheel_platform() -> str:
    """Before glibc 2.28, the loader moves absolute symbols, which the private Python needs."""
    return f"manylinux_2_28_{architecture()}"


def processor_name() -> str:
    return _processor().get("model name", "")


def processor_vendor() -> str:
    """As CPUID spells it, such as "GenuineIntel"."""
    return _processor().get("vendor_id", "")


def processor_model() -> str:
    """Equal for two processors only if they are of one design."""
    return "/".join(_processor().get(key, "") for key in _IDENTIFYING)


def processor_features() -> list[str]:
    """Names such as "avx2" and "avx512bw"."""
    return (_processor().get("flags") or _processor().get("Features", "")).split()


def clock_megahertz() -> int:
    highest = _read_number(f"{_CPU0}/cpufreq/cpuinfo_max_freq") // 1000
    return highest or round(float(_processor().get("cpu MHz", 0)))


def caches() -> Iterator[tuple[int, int]]:
    """The size of each cache and of its lines, in bytes. What isn't known is 0."""
    for index in range(5):
        folder = f"{_CPU0}/cache/index{index}"
        yield _read_number(f"{folder}/size") << 10, _read_number(f"{folder}/coherency_line_size")


@functools.cache
def allowed_cores() -> tuple[int, ...]:
    """Those of the process, since the calling thread may have been pinned to one."""
    cores = os.sched_getaffinity(os.getpid())
    if any(os.environ.get(name, "false").lower() != "false" for name in _OPENMP_BINDINGS):
        from clpy_runtime._toolchain.system.linux import openmp

        cores |= openmp.cores()
    return tuple(sorted(cores))


def core_quotas() -> Iterator[int]:
    """Each limit on the process's CPU time, in whole cores."""
    for words in _cgroup_settings("cpu", "cpu.cfs_quota_us cpu.cfs_period_us", "cpu.max"):
        match words:
            case [quota, period] if quota.isdecimal():
                yield max(-(-int(quota) // int(period)), 1)


def memory_size() -> int:
    """The machine's memory, or as much of it as this process is allowed."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * PAGE_SIZE, resource.getrlimit(resource.RLIMIT_AS)[0]]
    for words in _cgroup_settings("memory", "memory.limit_in_bytes", "memory.max"):
        sizes += map(int, filter(str.isdecimal, words))
    return min(size for size in sizes if size > 0)


def _cgroup_settings(controller: str, version_1: str, version_2: str) -> Iterator[list[str]]:
    """The words in the named files, for each control group that holds this process."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root = os.path.join(_CGROUP_ROOT, controllers)
        parts = [part for part in group.split("/") if part]
        # A container may have one of the group's ancestors mounted as the root.
        while parts and not os.path.isdir(os.path.join(root, *parts)):
            del parts[0]
        names = (version_1 if controllers else version_2).split()
        for depth in range(len(parts) + 1):
            folder = os.path.join(root, *parts[:depth])
            yield " ".join(_read(f"{folder}/{name}") for name in names).split()


@functools.cache
def _processor() -> dict[str, str]:
    """The first processor's entry in /proc/cpuinfo."""
    fields = {}
    try:
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
            for line in lines:
                key, colon, value = line.partition(":")
                if not colon:
                    break
                fields[key.strip()] = value.strip()
    except OSError:
        pass
    return fields


def _read_number(path: str) -> int:
    text = _read(path).rstrip("K\n")
    return int(text) if text.isdecimal() else 0


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""

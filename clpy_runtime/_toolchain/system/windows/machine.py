"""The processor, and the cores and memory that this process may use."""

import contextlib
import ctypes
import functools
import struct
import sys
import winreg
from collections.abc import Iterator

from clpy_runtime._toolchain.system.windows import cpuid, winapi

ARCHITECTURES = ("x86_64",)
PAGE_SIZE = 1 << 12

_NAME_LEAVES = range(0x80000002, 0x80000005)
_ECX, _EBX = 2, 1
# The leaf, register and bit that CPUID has for each, and the registers that Windows must save.
_AVX, _AVX_512 = 0x06, 0xE6
_FEATURES = {
    "fma": (1, _ECX, 12, _AVX),
    "movbe": (1, _ECX, 22, 0),
    "f16c": (1, _ECX, 29, _AVX),
    "bmi1": (7, _EBX, 3, 0),
    "avx2": (7, _EBX, 5, _AVX),
    "bmi2": (7, _EBX, 8, 0),
    "avx512f": (7, _EBX, 16, _AVX_512),
    "avx512dq": (7, _EBX, 17, _AVX_512),
    "avx512cd": (7, _EBX, 28, _AVX_512),
    "avx512bw": (7, _EBX, 30, _AVX_512),
    "avx512vl": (7, _EBX, 31, _AVX_512),
}
_PROCESSOR_RECORD = struct.Struct("<8xI6xHI8x")  # Its kind, and for a cache the line and the size.
_CACHE = 2
_MEMORY_STATUS = struct.Struct("<I4xQ48x")
_JOB_LIMITS = struct.Struct("<16xI92xQQ16x")  # Flags, and the memory of a process and of the job.
_EXTENDED_LIMITS, _LIMITS_PROCESS, _LIMITS_JOB = 9, 0x100, 0x200


def architecture() -> str:
    """That of this Python, which may be emulated."""
    return "x86_64" if "(AMD64)" in sys.version else "unknown"


def wheel_platform() -> str:
    return "win_amd64"


def processor_name() -> str:
    words = [word for leaf in _NAME_LEAVES for word in cpuid.registers(leaf)]
    return struct.pack("<12I", *words).strip(b" \0").decode("latin-1")


def processor_vendor() -> str:
    """As CPUID spells it, such as "GenuineIntel"."""
    _, first, last, middle = cpuid.registers(0)
    return struct.pack("<3I", first, middle, last).decode("latin-1")


def processor_model() -> str:
    """Equal for two processors only if they are of one design."""
    signature, _, *basic = cpuid.registers(1)  # The second word numbers the core.
    return "/".join([processor_vendor(), *map(hex, (signature, *basic, *cpuid.registers(7)))])


def processor_features() -> list[str]:
    """Names such as "avx2" and "avx512bw"."""
    saved = cpuid.saved_state()
    return ["sse2"] + [
        name
        for name, (leaf, register, bit, needed) in _FEATURES.items()
        if cpuid.registers(leaf)[register] >> bit & 1 and saved & needed == needed
    ]


def clock_megahertz() -> int:
    path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
    with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
        return int(winreg.QueryValueEx(key, "~MHz")[0])
    return 0


def caches() -> Iterator[tuple[int, int]]:
    """The size of each cache and of its lines, in bytes."""
    records = ctypes.create_string_buffer(1024 * _PROCESSOR_RECORD.size)
    with contextlib.suppress(OSError):
        room = ctypes.byref(ctypes.c_ulong(len(records)))
        winapi.call("GetLogicalProcessorInformation", records, room)
    for kind, line, size in _PROCESSOR_RECORD.iter_unpack(records.raw):
        if kind == _CACHE:
            yield size, line


@functools.cache
def allowed_cores() -> tuple[int, ...]:
    """Those of the process's group of processors, which has at most 64."""
    mask, of_system = ctypes.c_uint64(), ctypes.c_uint64()
    winapi.call(
        "GetProcessAffinityMask", winapi.THIS_PROCESS, *map(ctypes.byref, (mask, of_system))
    )
    if not mask.value:  # The process has threads in several groups.
        return tuple(range(winapi.call("GetActiveProcessorCount", 0)))
    return tuple(core for core in range(64) if mask.value >> core & 1)


def core_quotas() -> Iterator[int]:
    """A job's limit on CPU time is not read."""
    return iter(())


def memory_size() -> int:
    """The machine's memory, or as much of it as this process's job allows."""
    limits = ctypes.create_string_buffer(_JOB_LIMITS.size)
    with contextlib.suppress(OSError):  # The process may be in no job.
        winapi.call("QueryInformationJobObject", 0, _EXTENDED_LIMITS, limits, len(limits), 0)
    flags, of_process, of_job = _JOB_LIMITS.unpack(limits)
    sizes = [_physical_memory()]
    sizes += [of_process] if flags & _LIMITS_PROCESS else []
    sizes += [of_job] if flags & _LIMITS_JOB else []
    return int(min(sizes))


def _physical_memory() -> int:
    """Wine answers 0 while another thread is making the process's first such call."""
    while True:
        status = ctypes.create_string_buffer(_MEMORY_STATUS.pack(_MEMORY_STATUS.size, 0))
        winapi.call("GlobalMemoryStatusEx", status)
        if size := _MEMORY_STATUS.unpack_from(status)[1]:
            return int(size)

"""What the host's CPU is, as far as that can be told without loading LLVM."""

import functools
import os

# The lines of /proc/cpuinfo that decide which code is generated, on x86-64 and on AArch64.
_IDENTIFYING = (
    "vendor_id",
    "cpu family",
    "model",
    "flags",
    "Features",
    "CPU implementer",
    "CPU part",
)


def architecture() -> str:
    return os.uname().machine


@functools.cache
def description() -> dict[str, str]:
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


def identity() -> str:
    """Equal on two machines only if code tuned for one suits the other."""
    return "/".join([architecture(), *(description().get(key, "") for key in _IDENTIFYING)])


def vector_bytes() -> int:
    """The size of the widest SIMD register."""
    flags = description().get("flags", "").split()
    return 64 if "avx512bw" in flags else 32 if "avx2" in flags else 16

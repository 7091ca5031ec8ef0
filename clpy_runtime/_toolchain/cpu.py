"""What the host's CPU is, as far as that can be told without loading LLVM."""

import functools
import os
import sys

# The levels that code can be aimed at on x86-64, lowest first, and the flags that each one adds.
_LEVELS = {
    "sse2": "sse2",
    "avx2": "avx2 bmi1 bmi2 f16c fma movbe",
    "avx512": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
_VECTOR_BYTES = {"avx2": 32, "avx512": 64}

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


@functools.cache
def levels() -> tuple[str, ...]:
    """The levels that this process can run, lowest first. AArch64 has none."""
    flags = set(description().get("flags", "").split())
    return tuple(name for name, needs in _LEVELS.items() if flags.issuperset(needs.split()))


def chosen_level() -> str:
    """The level that CLPY_CPU aims the compiler at, or "" for this very CPU."""
    level = os.environ.get("CLPY_CPU", "").lower()
    if level and level not in levels():
        _refuse(level)
        return ""
    return level


@functools.cache  # once is enough
def _refuse(level: str) -> None:
    reason = f"this CPU runs only {', '.join(levels())}" if levels() else "it is for x86-64"
    print(f"clpy: ignoring CLPY_CPU={level}: {reason}", file=sys.stderr)


def identity() -> str:
    """Equal in two processes only if the code that is generated for one suits the other."""
    own = (description().get(key, "") for key in _IDENTIFYING)
    return chosen_level() or "/".join([architecture(), *own])


def vector_bytes() -> int:
    """The size of the widest SIMD register that generated code uses."""
    return _VECTOR_BYTES.get(chosen_level() or ("", *levels())[-1], 16)

"""Which CPU kernels are generated for, as far as that can be told without loading LLVM."""

import functools
import os
import sys

from clpy_runtime._toolchain import services
from clpy_runtime._toolchain.system import machine

# The levels that code can be aimed at on x86-64, lowest first, and the flags that each one adds.
_LEVELS = {
    "sse2": "sse2",
    "avx2": "avx2 bmi1 bmi2 f16c fma movbe",
    "avx512": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
_VECTOR_BYTES = {"avx2": 32, "avx512": 64}


@functools.cache
def levels() -> tuple[str, ...]:
    """The levels that this process can run, lowest first. AArch64 has none."""
    flags = services.emulated_features() or set(machine.processor_features())
    return tuple(name for name, needs in _LEVELS.items() if flags.issuperset(needs.split()))


def chosen_level() -> str:
    """The level that the compiler aims at, or "" for this very CPU with all its features."""
    level = os.environ.get("CLPY_CPU", "").lower()
    if level and level not in levels():
        _refuse(level)
        level = ""
    # An emulator doesn't run our helper processes, which would find another CPU than we do.
    return level or (levels()[-1] if services.emulated_features() else "")


@functools.cache  # once is enough
def _refuse(level: str) -> None:
    reason = f"this CPU runs only {', '.join(levels())}" if levels() else "it is for x86-64"
    print(f"clpy: ignoring CLPY_CPU={level}: {reason}", file=sys.stderr)


def identity() -> str:
    """Equal in two processes only if the code that is generated for one suits the other."""
    return chosen_level() or _own_identity()


@functools.cache
def _own_identity() -> str:
    features = machine.processor_features()
    return " ".join([machine.architecture(), machine.processor_model(), *features])


def vector_bytes() -> int:
    """The size of the widest SIMD register that generated code uses."""
    return _VECTOR_BYTES.get(chosen_level() or ("", *levels())[-1], 16)

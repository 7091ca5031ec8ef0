"""What the compiler has to know about a CPU."""

from typing import NamedTuple

from clpy_runtime._toolchain.llvm import Cpu


class Target(NamedTuple):
    register_size: int  # of a SIMD register, in bytes
    registers: int
    has_fma: bool
    has_mask_registers: bool  # then any access can be masked, at no cost
    masks_words: bool  # it has masked loads of 32 and 64 bits, and such stores, but slow ones
    has_slow_denormals: bool = True

    @property
    def has_gathers(self) -> bool:
        return self.masks_words  # Both came with AVX2.


def target_of(cpu: Cpu) -> Target:
    if cpu.architecture == "aarch64":
        return Target(
            16,
            32,
            has_fma=True,
            has_mask_registers=False,
            masks_words=False,
            has_slow_denormals=False,
        )
    if cpu.has("avx512bw"):
        return Target(64, 32, has_fma=True, has_mask_registers=True, masks_words=True)
    size = 32 if cpu.has("avx2") else 16
    return Target(size, 16, cpu.has("fma"), has_mask_registers=False, masks_words=cpu.has("avx2"))

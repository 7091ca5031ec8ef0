"""The CPU that kernels are generated for, as LLVM describes it."""

from clpy_runtime._toolchain import cpu, llvm


def host_cpu() -> llvm.Cpu:
    """The CPU that runs us, or the level that `cpu` has chosen."""
    return llvm.LEVELS.get(cpu.chosen_level()) or llvm.own_cpu()

"""Make SPIR-V modules for tests and benchmarks, with Debian's clang-15 and spirv-tools."""

import subprocess

COMPILERS = ("clang-15", "llvm-spirv-15")
ASSEMBLER = "spirv-as"
_EXTENSIONS = (  # without these, llvm-spirv refuses the built-in functions that need them
    "--spirv-ext=+SPV_KHR_subgroup_rotate,+SPV_INTEL_subgroups,+SPV_KHR_bit_instructions"
    ",+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max"
)


class RefusedError(Exception):
    """The tool gave no module. llvm-spirv refuses some of what clang's optimiser makes."""


def compile_c(source: str, *flags: str, version: str = "1.4") -> bytes:
    """`version` is the newest that the module may have."""
    clang, translator = COMPILERS
    target = ("-c", "-target", "spir64", "-emit-llvm", "-cl-std=CL3.0")
    if "intel_sub_group" in source:  # Only the full header, which is slow to read, declares these.
        flags += ("-cl-no-stdinc", "-Xclang", "-finclude-default-header")
    bitcode = _run([clang, *target, *flags, "-x", "cl", "-o", "-", "-"], source.encode())
    return _run(
        [translator, f"--spirv-max-version={version}", _EXTENSIONS, "-o", "-", "-"], bitcode
    )


def assemble(text: str, version: str = "1.4") -> bytes:
    return _run([ASSEMBLER, "--target-env", f"spv{version}", "-o", "-", "-"], text.encode())


def _run(command: list[str], given: bytes) -> bytes:
    process = subprocess.run(command, input=given, capture_output=True, check=False)
    if process.returncode:
        raise RefusedError(process.stderr.decode(errors="replace"))
    return process.stdout

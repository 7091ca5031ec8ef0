"""The compiler's face: compile units, link them, and generate code for the kernels that run.

Any thread may call these. The work is done on the thread of `deep_thread`, because the stages
recurse and the caller's stack may be tiny.
"""

from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime._toolchain import llvm
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime.compiler.contract.abi import (
    Draft,
    KernelCode,
    KernelInfo,
    Unit,
    VariableBlock,
    Variant,
)
from clpy_runtime.compiler.contract.options import parse_compile_options
from clpy_runtime.compiler.contract.target import target_of
from clpy_runtime.compiler.deep_thread import run_job
from clpy_runtime.compiler.frontends import opencl_c, spirv
from clpy_runtime.compiler.ir.nodes import Module
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.passes.scalar.relax import apply_math_flags
from clpy_runtime.compiler.pipeline import KernelBuild
from clpy_runtime.compiler.ready_library import library_function
from clpy_runtime.compiler.schedule.quick import FAIR_LLVM, is_nearly_as_fast, quick_pipeline
from clpy_runtime.compiler.schedule.rivals import as_forced, rivals

__all__ = ["Compiled", "Linked", "compile_unit", "link", "run_job"]


class Compiled(NamedTuple):
    unit: Unit  # with `files` filled in
    log: str
    content: opencl_c.Checked | Module

    def module(self, *, alone: bool = False) -> Module:
        content = self.content
        flags = parse_compile_options(self.unit.options).flags
        if isinstance(content, Module):
            return run_job(lambda: apply_math_flags(content, flags))
        return run_job(lambda: apply_math_flags(content.lower(alone=alone), flags))


class Linked(NamedTuple):
    kernels: tuple[KernelInfo, ...]
    program: Program
    units: Sequence[Compiled] = ()

    @property
    def variables(self) -> VariableBlock:
        return self.program.block

    def kernel(self, name: str) -> KernelInfo:
        (kernel,) = (each for each in self.kernels if each.name == name)
        return kernel

    def generate(self, kernel_name: str, variant: Variant, *, hasty: bool = False) -> KernelCode:
        """If `hasty`, the result may be fair quick code, which has a draft, instead of the best."""

        def work() -> KernelCode:
            cpu = host_cpu()
            kernel = self.kernel(kernel_name)
            build = KernelBuild(self.program, kernel, variant, cpu)
            schedule = build.schedule
            pipeline, best_llvm, is_fair = schedule.llvm, schedule.best_llvm, False
            if variant.quick:
                pipeline, is_fair = quick_pipeline(build.text, schedule, kernel)
            elif hasty and is_nearly_as_fast(pipeline, kernel):
                pipeline, best_llvm, is_fair = FAIR_LLVM, pipeline, True
            object_code = llvm.compile_ir(build.text, cpu, pipeline)
            draft = Draft(build.text, best_llvm) if best_llvm else None
            return KernelCode(
                object_code,
                build.scratch_size,
                schedule.lanes,
                build.optimisations,
                draft,
                as_forced(schedule, variant),
                rivals(schedule, variant, target_of(cpu)),
                is_fair,
            )

        return run_job(work)


def compile_unit(unit: Unit, *, read_disk: bool = True) -> Compiled:
    """Unless `read_disk`, #include sees only the unit's own `headers` and `files`."""
    if unit.language == "spir-v":
        module, log, files = run_job(lambda: spirv.translate(unit))
        return Compiled(unit._replace(files=files), log, module)
    checked = run_job(lambda: opencl_c.check(unit, read_disk=read_disk))
    return Compiled(unit._replace(files=checked.files), checked.log, checked)


def link(units: Sequence[Compiled], *, library: bool = False) -> Linked:
    """A library may leave names undefined, and has no kernels to launch."""
    modules = [unit.module(alone=len(units) == 1) for unit in units]

    def work() -> Linked:
        program = Program(modules, library_function)
        return Linked(() if library else program.kernels(), program, units)

    return run_job(work)

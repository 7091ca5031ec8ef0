"""Turn LLVM IR, as text, into machine code. No other module touches llvmlite."""

import atexit
import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from llvmlite import binding
from llvmlite.binding import ffi

from clpy_runtime._toolchain import AFTER_USING_LLVM, byte_shuffles
from clpy_runtime._toolchain.system import linker, machine, process

# A pipeline is a list of steps. It may start with LLVM's own "O1" to "O3", which has a vectoriser
# only where "+slp" or "+loops" follows. "-name=1" or "-name=0" flips a switch of the code
# generator, and "codegen0" or "codegen1" lowers its effort. Any other step names one pass, as
# llvmlite's `add_*_pass` methods do.
Pipeline = Sequence[str]


class Cpu(NamedTuple):
    architecture: str  # "x86_64" or "aarch64"
    name: str = "generic"
    features: str = ""  # "+avx2,-avx512f" and so on

    def has(self, feature: str) -> bool:
        return f"+{feature}," in f"{self.features},"


# A CPU that has just what each level of `cpu.levels` promises.
LEVELS = {
    "sse2": Cpu("x86_64", "x86-64", "+sse2"),
    "avx2": Cpu("x86_64", "x86-64-v3", "+avx2,+fma,+f16c"),
    "avx512": Cpu("x86_64", "x86-64-v4", "+avx2,+fma,+f16c,+avx512f,+avx512bw,+avx512dq,+avx512vl"),
}


@functools.cache
def own_cpu() -> Cpu:
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM can't always tell, and then the CPU's name implies them
        features = ""
    return Cpu(machine.architecture(), binding.get_host_cpu_name(), features)


def masked_address(type: str, name: str, alignment: int) -> str:
    """The arguments that tell a masked intrinsic its addresses. LLVM 22 changed their form."""
    if binding.llvm_version_info < (22,):
        return f"{type} {name}, i32 {alignment}"
    return f"{type} align {alignment} {name}"


def compile_ir(text: str, cpu: Cpu, pipeline: Pipeline = ("O2",)) -> bytes:
    """A position-independent ELF object."""
    with _optimised(text, cpu, pipeline) as module:
        object_code = bytes(_machine_for(cpu, pipeline).emit_object(module))
    _run_hooks()
    return object_code


def _run_hooks() -> None:
    """LLVM makes tables on first use, and exit destroys them before it runs any older hook."""
    for hook in AFTER_USING_LLVM:
        hook()


def listings(text: str, cpu: Cpu, pipeline: Pipeline = ("O2",)) -> tuple[str, str]:
    """The optimised IR and the assembly that `compile_ir` would make an object of."""
    with _optimised(text, cpu, pipeline) as module:
        return str(module), _machine_for(cpu, pipeline).emit_assembly(module)


def _machine_for(cpu: Cpu, pipeline: Pipeline) -> Any:
    # For some CPUs LLVM takes gathers apart. Unless it vectorises, all gathers are there by choice.
    if cpu.has("avx2") and not any("+" in step for step in pipeline):
        cpu = cpu._replace(features=f"{cpu.features},+fast-gather")
    return _machine(cpu, _effort(pipeline))


def _effort(pipeline: Pipeline) -> int:
    return next((int(step[-1]) for step in pipeline if step.startswith("codegen")), 2)


@functools.cache
def _machine(cpu: Cpu, effort: int) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    _run_hooks()
    target = binding.Target.from_triple(linker.triple(cpu.architecture))
    return target.create_target_machine(cpu.name, cpu.features, effort, "pic", "small")


@contextmanager
def _optimised(text: str, cpu: Cpu, pipeline: Pipeline) -> Iterator[Any]:
    target = _machine_for(cpu, pipeline)
    # A context keeps every type and constant that it has seen, so each build has its own.
    with binding.create_context() as context, ExitStack() as modules:
        module = modules.enter_context(binding.parse_assembly(text, context))
        module.triple = target.triple
        module.data_layout = str(target.target_data)
        module.verify()
        _run(pipeline, module, target)
        if cpu.has("avx512bw") and " x i8>" in text:
            optimised = str(module)
            if (cured := byte_shuffles.fenced(optimised)) != optimised:
                module = modules.enter_context(binding.parse_assembly(cured, context))
        with _switched([step for step in pipeline if step.startswith("-")]):
            yield module


@contextmanager
def _switched(switches: Sequence[str]) -> Iterator[None]:
    """LLVM's switches belong to the whole process, where numba may be using llvmlite too."""
    with _LLVM_LOCK:
        for switch in switches:
            binding.set_option("clpy", switch)
        try:
            yield
        finally:
            for name, _, value in (switch.partition("=") for switch in switches):
                binding.set_option("clpy", f"{name}={int(value == '0')}")


def _run(pipeline: Pipeline, module: Any, target: Any) -> None:
    """All in one run, since each leaks a little."""
    steps = [step for step in pipeline if not step.startswith(("-", "codegen"))]
    preset = steps.pop(0) if steps and steps[0].startswith("O") else ""
    with binding.create_pipeline_tuning_options(int(preset[1:2] or 2)) as tuning:
        tuning.loop_vectorization = tuning.loop_interleaving = "+loops" in preset
        tuning.slp_vectorization = "+slp" in preset
        with binding.create_pass_builder(target, tuning) as builder:
            if preset:
                passes = builder.getModulePassManager()
            else:
                passes = binding.create_new_module_pass_manager()
            try:
                for step in steps:
                    getattr(passes, f"add_{step}_pass")()
                passes.run(module, builder)
            finally:  # llvmlite never frees a module pass manager by itself
                ffi.lib.LLVMPY_DisposeNewModulePassManger(passes)
                passes.detach()


class _ExitGuard:
    """Exit runs LLVM's destructors, and those crash any thread that is still compiling.

    So we take llvmlite's lock, for good. Exit hooks may want to compile, and `atexit` drops its
    arguments only when all of them have run: that is the moment.
    """

    def __del__(self) -> None:
        _LLVM_LOCK.acquire()


_LLVM_LOCK = ffi.lib._lock._lock
atexit.register(id, _ExitGuard())
process.on_fork(
    before=_LLVM_LOCK.acquire, in_parent=_LLVM_LOCK.release, in_child=_LLVM_LOCK.release
)

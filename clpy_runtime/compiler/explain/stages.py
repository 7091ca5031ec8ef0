"""Compile a file the way that a launch would, and keep what each stage made."""

from collections.abc import Mapping
from typing import NamedTuple

from clpy_runtime._toolchain import llvm
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.analysis.call_graph import callers_first
from clpy_runtime.compiler.contract.abi import ENTRY_POINT, KernelInfo, Size3, Unit
from clpy_runtime.compiler.contract.variants import plan_launch, suggest_local_size
from clpy_runtime.compiler.explain.notes import Note, notes_on_lanes, notes_on_source
from clpy_runtime.compiler.frontends import opencl_c, spirv
from clpy_runtime.compiler.ir.nodes import Function, Location
from clpy_runtime.compiler.ir.printer import format_function, format_functions
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.manager import PassManager
from clpy_runtime.compiler.pipeline import LANE_PASSES, SCALAR_PASSES, KernelBuild
from clpy_runtime.compiler.ready_library import library_function

STAGES = {
    "preprocessed": "The source, once directives and macros are gone",
    "tree": "The typed tree, with every conversion spelt out",
    "ir": "The IR of one work-item, with each variable in memory",
    "simplified": "The IR after inlining, with variables turned into values",
    "groups": "The IR of whole work-groups: loops over work-items, cut at the barriers",
    "llvm": "LLVM IR, optimised",
    "assembly": "Assembly",
}
_THREADS = 8  # so that the explanation doesn't depend on this machine's cores


class Request(NamedTuple):
    kernel: str | None  # None for all
    global_size: tuple[int, ...] | None
    local_size: tuple[int, ...] | None
    width: int


class KernelStory(NamedTuple):
    name: str
    summary: list[str]
    starts: list[Location]  # of the functions that it runs
    notes: list[Note]
    stages: dict[str, str]


class Story(NamedTuple):
    log: str
    kernel_names: list[str]
    sources: Mapping[str, str]
    stages: dict[str, str]  # those that all the kernels share
    kernels: list[KernelStory]


def explain(unit: Unit, name: str, request: Request) -> Story:
    """Raises OptionError or BuildError."""

    def work() -> Story:
        stages = {}
        if unit.language == "spir-v":
            module, log, _ = spirv.translate(unit)
        else:
            module, log, _ = opencl_c.translate(unit, name=name)
            stages["preprocessed"] = opencl_c.preprocessed_text(unit, name=name)
            stages["tree"] = opencl_c.typed_tree_text(unit, name=name)
        program = Program([module], library_function)
        kernels = program.kernels()
        chosen = [kernel for kernel in kernels if request.kernel in (None, kernel.name)]
        stories = [_explain_kernel(program, kernel, request) for kernel in chosen]
        return Story(log, [kernel.name for kernel in kernels], module.sources, stages, stories)

    return driver.run_job(work)


def _explain_kernel(program: Program, kernel: KernelInfo, request: Request) -> KernelStory:
    dimensions, size, group = _range(program, kernel, request)
    variant = plan_launch(
        kernel,
        dimensions,
        (0, 0, 0),
        size,
        group,
        bytes(sum(arg.size for arg in kernel.args)),
        threads=_THREADS,
        huge_buffers=False,
        compiled=(),
        width=request.width,
    ).variant._replace(known_words=())

    reached = (node.source for node in callers_first(program.graph.node(kernel.name)))
    own = set(program.functions.values())
    functions = [each for each in reached if each in own]
    stages = {"ir": format_functions(functions)}
    shown: dict[str, str] = {}
    accesses: list[Note] = []

    simplified, last = SCALAR_PASSES[-1].__name__, LANE_PASSES[-1].__name__

    def observe(stage: str, function: Function) -> None:
        if stage in (simplified, last) and function.name in (kernel.name, ENTRY_POINT):
            shown[stage] = format_function(function)
            accesses.extend(notes_on_lanes(function) if stage == last else ())

    cpu = host_cpu()
    build = KernelBuild(program, kernel, variant, cpu, PassManager(observe))
    stages["simplified"], stages["groups"] = shown[simplified], shown[last]
    stages["llvm"], stages["assembly"] = llvm.listings(build.text, cpu, build.schedule.llvm)

    schedule = build.schedule
    accesses = accesses if schedule.lanes > 1 else []
    launch = f"a range of {_by(size[:dimensions])}"
    if kernel.observes_groups:
        launch += f" in work-groups of {_by(group[:dimensions])}"
    lanes = f"{schedule.lanes} work-items side by side along dimension {schedule.dimension}"
    summary = [
        f"Compiled for {launch}, on {cpu.name}.",
        f"Width {schedule.lanes} ({lanes if schedule.lanes > 1 else 'no SIMD across work-items'}): "
        f"{schedule.reason}.",
    ]
    notes = notes_on_source(program, kernel, variant, schedule, accesses)
    starts = [each.location for each in functions if each.location]
    return KernelStory(kernel.name, summary, starts, notes, stages)


def _range(program: Program, kernel: KernelInfo, request: Request) -> tuple[int, Size3, Size3]:
    """What was asked for, filled in with a typical launch of as many dimensions as it uses."""
    queries = program.graph.node(kernel.name).queries
    used = 1 + max((axis for query, axis in queries if query.endswith("_id")), default=0)
    dimensions = len(request.global_size or request.local_size or range(used))
    typical = ((256,), (16, 16), (8, 8, 4))[dimensions - 1]
    group = kernel.required_group_size or _padded(request.local_size or typical)
    size = _padded(request.global_size or tuple(64 * each for each in group[:dimensions]))
    if request.global_size and not request.local_size:
        group = suggest_local_size(kernel, size, _THREADS)
    return dimensions, size, group


def _padded(sizes: tuple[int, ...]) -> Size3:
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


def _by(sizes: tuple[int, ...]) -> str:
    return " x ".join(map(str, sizes))

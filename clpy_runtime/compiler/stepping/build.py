"""Make the version of a kernel that a debugger can step through, with or without checks."""

from collections.abc import Callable
from functools import partial

from clpy_runtime._toolchain import llvm
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.codegen.scratch import Scratch
from clpy_runtime.compiler.codegen.writer import Writer
from clpy_runtime.compiler.contract.abi import KernelCode, KernelInfo, Variant
from clpy_runtime.compiler.contract.listings import listings
from clpy_runtime.compiler.contract.requests import Generate
from clpy_runtime.compiler.frontends.opencl_c import lowering, tree
from clpy_runtime.compiler.ir.nodes import Function, Module, Value
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.passes.scalar.inline import Inliner
from clpy_runtime.compiler.pipeline import OPTIMISATIONS, KernelBuild
from clpy_runtime.compiler.ready_library import library_function
from clpy_runtime.compiler.sanitizer.build import instrument
from clpy_runtime.compiler.sanitizer.records import Notes
from clpy_runtime.compiler.sanitizer.remarks import Remarked, RemarkingLowering
from clpy_runtime.compiler.stepping.dwarf import Metadata
from clpy_runtime.compiler.stepping.lowering import MarkingLowering, Stop
from clpy_runtime.compiler.stepping.tables import add_table, stack_statements
from clpy_runtime.compiler.stepping.writer import DebugWriter

# The work-items run one after another, in the order of their ids, and nothing is optimised.
_SCHEDULE = (
    ("dimension", 0),
    ("lanes", 1),
    ("llvm", ("codegen0",)),
    ("rows", 1),
    ("skipped", OPTIMISATIONS),
    ("strips", False),
)


def generate(linked: driver.Linked, request: Generate) -> tuple[KernelCode, Notes | None]:
    """Raises BuildError."""
    return driver.run_job(lambda: _generate(linked, request))


def _generate(linked: driver.Linked, request: Generate) -> tuple[KernelCode, Notes | None]:
    (kernel,) = (each for each in linked.kernels if each.name == request.kernel)
    stops: list[Stop] = []
    lowered, notes = _lowered(linked, stops, has_checks=request.checks is not None), None
    program = lowered.program
    if request.checks is not None:
        checked, notes = instrument(linked, kernel, request.checks, lowered)
        program, (kernel,) = checked.program, checked.kernels

    files = listings([each.unit for each in linked.units])
    names = [{path: name for path, (name, _) in each.items()} for each in files]
    metadata = Metadata(request.debug_folder, names, request.kernel)
    variant = request.variant._replace(forced=_SCHEDULE)
    build = _DebugBuild(_with_tables(program, stops), kernel, variant, stops, metadata)
    object_code = llvm.compile_ir(build.text, host_cpu(), build.schedule.llvm)
    return KernelCode(object_code, build.scratch_size, build.schedule.lanes), notes


class _CheckedLowering(MarkingLowering, RemarkingLowering):
    """The checks need their remarks."""


def _lowered(linked: driver.Linked, stops: list[Stop], *, has_checks: bool) -> Remarked:
    parts: dict[Value, int] = {}

    def begin(unit: int, function: tree.Function, *, is_called: bool) -> MarkingLowering:
        make = partial(_CheckedLowering, parts) if has_checks else MarkingLowering
        made = make(function, is_called=is_called)
        made.begin(stops, unit)
        return made

    modules = []
    for number, unit in enumerate(linked.units):
        if isinstance(content := unit.content, Module):
            modules.append(content)
        else:
            alone = len(linked.units) == 1
            modules.append(lowering.lower(content.program, alone=alone, by=partial(begin, number)))
            modules[-1].sources = content.sources
    program = Program(modules, library_function)
    program.kernels()  # This places the variables, just as it did before.
    return Remarked(program, parts)


def _with_tables(old: Program, stops: list[Stop]) -> Program:
    """The call graph has to be made again, since each function now asks for its ids."""
    module = Module()
    module.functions = old.functions
    for function in module.functions.values():
        add_table(function, stops)
    program = Program([module], library_function)
    program.definitions, program.offsets = old.definitions, old.offsets
    return program


class _DebugBuild(KernelBuild):
    def __init__(
        self,
        program: Program,
        kernel: KernelInfo,
        variant: Variant,
        stops: list[Stop],
        metadata: Metadata,
    ) -> None:
        self._stops, self._metadata = stops, metadata
        super().__init__(program, kernel, variant, host_cpu())

    def _simplified(self, inline: Callable[[Inliner], Function]) -> PassContext:
        function = super()._simplified(inline).function
        stack_statements(function)
        return PassContext(function, self._setting)

    def _writer(self, scratch: Scratch) -> Writer:
        target, definitions = self._setting.target, self._program.definitions
        return DebugWriter(target, scratch, definitions, self._stops, self._metadata)

"""From a linked kernel to LLVM IR: the passes, in order."""

from collections.abc import Callable
from functools import partial

from clpy_runtime._toolchain.llvm import Cpu, Pipeline
from clpy_runtime.compiler.analysis.call_graph import callers_first
from clpy_runtime.compiler.analysis.escape import elements
from clpy_runtime.compiler.analysis.spin_waits import may_spin
from clpy_runtime.compiler.analysis.uniformity import Shapes, varies_along, varies_by_lane
from clpy_runtime.compiler.codegen.module import ModuleWriter, Signature
from clpy_runtime.compiler.codegen.scratch import Scratch
from clpy_runtime.compiler.contract.abi import KernelInfo, Variant
from clpy_runtime.compiler.contract.features import MAX_WORK_GROUP_SIZE
from clpy_runtime.compiler.contract.target import Target, target_of
from clpy_runtime.compiler.ir.nodes import Function, Slot, walk
from clpy_runtime.compiler.link.budget import choose_inlined
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.passes.lanes.plan import plan_lanes
from clpy_runtime.compiler.passes.lanes.private import lay_out_private_memory
from clpy_runtime.compiler.passes.loops.coalesce import coalesce_accesses
from clpy_runtime.compiler.passes.loops.fission import split_crowded_loops
from clpy_runtime.compiler.passes.loops.interchange import interchange_strided_loops
from clpy_runtime.compiler.passes.loops.prefetch import prefetch_next_group
from clpy_runtime.compiler.passes.loops.rows import merge_row_loads
from clpy_runtime.compiler.passes.scalar.induction import split_inductions
from clpy_runtime.compiler.passes.scalar.inline import Inliner
from clpy_runtime.compiler.passes.scalar.promote import promote
from clpy_runtime.compiler.passes.scalar.unroll import unroll
from clpy_runtime.compiler.passes.scalar.unrotate import unrotate
from clpy_runtime.compiler.passes.workgroup.ndrange import Schedule
from clpy_runtime.compiler.passes.workgroup.regions import build_regions
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.schedule.choose import choose_schedule, sub_group_schedule

Observer = Callable[[str, Function], None]  # is shown each stage's result, before the next runs
_LARGE_LINES = 4000  # of LLVM IR
_HUGE_LINES = 8000
_WIDE_VECTOR = 8


class KernelBuild:
    """A kernel variant. The results: `text`, `llvm_pipeline`, `schedule`, `scratch_size`."""

    def __init__(
        self,
        program: Program,
        kernel: KernelInfo,
        variant: Variant,
        cpu: Cpu,
        observer: Observer | None = None,
    ) -> None:
        self._program = program
        self._variant = variant
        self._observer = observer
        target = target_of(cpu)
        node = program.graph.node(kernel.name)
        self._inlined = choose_inlined(node)
        self._subroutines: dict[str, Function] = {}

        function = self._simplify(self._inliner().kernel(kernel))
        called = set(callers_first(node)) - self._inlined
        self._spins = any("atomic" in callee.opcodes for callee in called) or may_spin(function)
        self.schedule = schedule = (
            sub_group_schedule(variant)
            if node.uses_sub_groups
            else choose_schedule(function, variant, target, spins=self._spins)
        )
        lanes = schedule.lanes
        has_loops = "loop" in node.opcodes
        has_wide_vectors = lanes == 1 and _has_wide_vectors(function)
        function = self._show("loops", self._reshape_loops(function, schedule, target))
        function = self._show("regions", build_regions(function, variant, schedule))
        signature = Signature(kernel.name, lanes, (False,) * len(function.params), masked=False)
        # A pointer's address space is told from where it lies in the scratch block.
        scratch = Scratch(use_stack="address_space" not in node.opcodes)
        writer = ModuleWriter(target, scratch, self._prepare, self._is_cold, program.definitions)
        self.text = writer.entry_point(*self._widen(function, signature), lanes)
        self.scratch_size = scratch.size
        self.llvm_pipeline = _llvm_pipeline(
            lanes, self.text, has_loops=has_loops, has_wide_vectors=has_wide_vectors
        )

    def _inliner(self) -> Inliner:
        return Inliner(self._program, self._inlined, self._variant)

    def _simplify(self, function: Function) -> Function:
        function = self._show("inline", prune(function))
        if _has_private_memory(function):
            function = self._show("promote", promote(function))
        function = unrotate(function)
        unrolled = unroll(function)
        if unrolled is not function:
            function = self._show("unroll", promote(unrolled))
        return self._show("simplify", split_inductions(function))

    def _reshape_loops(self, function: Function, schedule: Schedule, target: Target) -> Function:
        source = varies_along(schedule.dimension)
        shapes = Shapes(function, source)
        if schedule.lanes > 1 and not self._variant.huge:
            if coalesce_accesses(function, shapes):
                shapes = Shapes(function, source)
            fit = target.registers * target.register_size // (4 * schedule.lanes)
            for reshape in (partial(split_crowded_loops, registers=fit), merge_row_loads):
                if (reshaped := reshape(function, shapes)) is not function:
                    function, shapes = reshaped, Shapes(reshaped, source)
        # An item that holds a lock must not stop to let the others take a step.
        if 1 < self._variant.capacity <= MAX_WORK_GROUP_SIZE and not self._spins:
            interchange_strided_loops(function, shapes)
        if schedule.lanes > 1 and schedule.dimension == 0:
            prefetch_next_group(function, shapes, self._variant)
        return function

    def _widen(self, function: Function, signature: Signature) -> tuple[Function, Shapes]:
        function = self._show("private", lay_out_private_memory(function, signature.width))
        if signature.width == 1:
            return function, Shapes(function, lambda op: False)

        def shapes_of(function: Function) -> Shapes:
            params = zip(function.params, signature.varying, strict=True)
            return Shapes(function, varies_by_lane, [param for param, varies in params if varies])

        function = plan_lanes(
            function,
            shapes_of(function),
            signature.width,
            huge=self._variant.huge,
            masked=signature.masked,
        )
        return self._show("lanes", function), shapes_of(function)

    def _prepare(self, signature: Signature) -> tuple[Function, Shapes]:
        name = signature.name
        if name not in self._subroutines:
            node = self._program.graph.node(name)
            self._subroutines[name] = self._simplify(self._inliner().subroutine(node))
        return self._widen(self._subroutines[name], signature)

    def _is_cold(self, name: str) -> bool:
        node = self._program.graph.node(name)
        return "cold" in node.source.hints and not node.uses_sub_groups

    def _show(self, stage: str, function: Function) -> Function:
        if self._observer:
            self._observer(stage, function)
        return function


def _llvm_pipeline(lanes: int, text: str, *, has_loops: bool, has_wide_vectors: bool) -> Pipeline:
    """LLVM's full optimiser at least doubles the build time. It gains a tenth, in loops only."""
    # Its scheduler would undo the interleaving of a wide vector's halves, which hides latency.
    in_order = "-enable-misched=0"
    lines = text.count("\n")
    if lines > _LARGE_LINES:  # most passes take more than linear time
        bare = ("sroa", "simplify_cfg", "dead_code_elimination", in_order)
        return (*bare, "-disable-lsr=1") if lines > _HUGE_LINES else bare
    if lanes > 1:
        light = ("sroa", "instruction_combine", "simplify_cfg")
        return (*(("O2",) if has_loops else light), in_order)
    # LLVM 22's loop vectoriser can lose the last iterations of a reduction by fmin or fmax. And it
    # would transpose wide vectors into lanes, which we have just decided against.
    spare_loops = has_wide_vectors or "@llvm.minnum" in text or "@llvm.maxnum" in text
    return ("O2+slp" if spare_loops else "O2+slp+loops", in_order)


def _has_wide_vectors(function: Function) -> bool:
    accesses = (op for op in walk([function.body]) if op.opcode in ("load", "store"))
    return any(len(elements(op)) >= _WIDE_VECTOR for op in accesses)


def _has_private_memory(function: Function) -> bool:
    args = (arg for op in walk([function.body]) for arg in op.args)
    return any(isinstance(arg, Slot) and arg.space == "private" for arg in args)

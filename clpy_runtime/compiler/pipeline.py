"""From a linked kernel to LLVM IR: the passes, in order."""

from collections.abc import Callable
from functools import partial

from clpy_runtime._toolchain.llvm import Cpu
from clpy_runtime.compiler.analysis.context import Pass, PassContext, Setting
from clpy_runtime.compiler.analysis.spin_waits import summarise
from clpy_runtime.compiler.analysis.summaries import Summary
from clpy_runtime.compiler.analysis.uniformity import Uniformity
from clpy_runtime.compiler.codegen.routine import Routine
from clpy_runtime.compiler.codegen.scratch import Scratch
from clpy_runtime.compiler.codegen.writer import Writer
from clpy_runtime.compiler.contract.abi import KernelInfo, Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.contract.target import target_of
from clpy_runtime.compiler.ir.nodes import Function
from clpy_runtime.compiler.link.budget import choose_inlined
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.manager import PassManager
from clpy_runtime.compiler.passes.lanes.calls import CallForm, call_forms
from clpy_runtime.compiler.passes.lanes.plan import plan_lanes
from clpy_runtime.compiler.passes.lanes.private import lay_out_private_memory
from clpy_runtime.compiler.passes.lanes.weave import weave_vectors
from clpy_runtime.compiler.passes.loops.coalesce import coalesce_accesses
from clpy_runtime.compiler.passes.loops.fission import split_crowded_loops
from clpy_runtime.compiler.passes.loops.interchange import interchange_strided_loops
from clpy_runtime.compiler.passes.loops.look_ahead import prefetch_later_iterations
from clpy_runtime.compiler.passes.loops.planes import split_local_arrays
from clpy_runtime.compiler.passes.loops.prefetch import prefetch_next_group
from clpy_runtime.compiler.passes.loops.rows import merge_row_loads
from clpy_runtime.compiler.passes.scalar.accumulators import keep_accumulators_in_registers
from clpy_runtime.compiler.passes.scalar.induction import split_inductions
from clpy_runtime.compiler.passes.scalar.inline import Inliner
from clpy_runtime.compiler.passes.scalar.promote import promote_private_memory
from clpy_runtime.compiler.passes.scalar.reading_calls import mark_reading_calls
from clpy_runtime.compiler.passes.scalar.recurrences import carry_recurrences
from clpy_runtime.compiler.passes.scalar.unroll import unroll_loops
from clpy_runtime.compiler.passes.scalar.unrotate import unrotate_loops
from clpy_runtime.compiler.passes.workgroup.item_loops import add_item_loops
from clpy_runtime.compiler.passes.workgroup.trim import trim_item_loops
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter
from clpy_runtime.compiler.schedule.choose import choose_schedule, forced

# These run on the kernel and on each function that stays a call, before the schedule is chosen.
SCALAR_PASSES: list[Pass] = [
    mark_reading_calls,
    promote_private_memory,
    unrotate_loops,
    unroll_loops,
    keep_accumulators_in_registers,
    carry_recurrences,
    split_inductions,
]
LOOP_PASSES: list[Pass] = [
    split_local_arrays,
    coalesce_accesses,
    split_crowded_loops,
    merge_row_loads,
]
WORK_GROUP_PASSES: list[Pass] = [
    interchange_strided_loops,
    prefetch_next_group,
    prefetch_later_iterations,
    add_item_loops,
    trim_item_loops,
]
LANE_PASSES: list[Pass] = [
    lay_out_private_memory,
    weave_vectors,
    plan_lanes,
]

PASSES = {
    each.__name__: each for each in SCALAR_PASSES + LOOP_PASSES + WORK_GROUP_PASSES + LANE_PASSES
}
_NEEDED = (promote_private_memory, add_item_loops, lay_out_private_memory)
OPTIMISATIONS = tuple(name for name, each in PASSES.items() if each not in _NEEDED)


class KernelBuild:
    """One variant of a kernel. The results: `text`, `schedule`, `scratch_size`, `optimisations`."""

    def __init__(
        self,
        program: Program,
        kernel: KernelInfo,
        variant: Variant,
        cpu: Cpu,
        manager: PassManager | None = None,
    ) -> None:
        self._program = program
        kernel = kernel.in_lockstep(variant.lockstep)
        self._sub_group_size = kernel.sub_group_size
        self._manager = manager = manager or PassManager()
        node = program.graph.node(kernel.name)
        self._inlined = choose_inlined(node)
        asked = forced(Schedule(skipped=OPTIMISATIONS if variant.reference else ()), variant)
        self._summaries: dict[str, Summary] = {}
        self._setting = Setting(variant, target_of(cpu), asked, summaries=self._summaries)
        self._callees: dict[str, PassContext] = {}
        self._cold: set[str] = set()
        self._routines: dict[CallForm, Routine] = {}

        context = self._simplified(lambda inliner: inliner.kernel(kernel))
        with manager.timing("schedule"):
            self.schedule = choose_schedule(context, node, self._callees, kernel.sub_group_size)
        context = context.scheduled(self.schedule)
        entry = self._routine(manager.run(LOOP_PASSES + WORK_GROUP_PASSES, context))

        # A pointer's address space is told from where it lies in the scratch block.
        scratch = Scratch(use_stack="address_space" not in node.opcodes)
        with manager.timing("emit"):
            self.text = self._writer(scratch).write(entry, kernel.name)
        self.scratch_size = scratch.size
        self.optimisations = tuple(name for name in OPTIMISATIONS if name in manager.applied)

    def _writer(self, scratch: Scratch) -> Writer:
        return Writer(self._setting.target, scratch, self._program.definitions)

    def _simplified(self, inline: Callable[[Inliner], Function]) -> PassContext:
        """Inline and simplify one function, after each function that it still calls."""
        with self._manager.timing("inline"):
            variant, size = self._setting.variant, self._sub_group_size
            inliner = Inliner(self._program, self._inlined, variant, size)
            function = prune(inline(inliner))
        self._manager.show("inline", function)
        context = PassContext(function, self._setting)
        for op in context.structure.ops:
            if op.opcode == "call" and op.attr not in self._callees:
                callee = inliner.callees[op.attr]
                ready = self._simplified(partial(Inliner.subroutine, callee=callee))
                self._callees[op.attr], self._summaries[op.attr] = ready, summarise(ready)
                if callee.node.is_cold:
                    self._cold.add(op.attr)
        return self._manager.run(SCALAR_PASSES, context)

    def _routine(self, context: PassContext) -> Routine:
        """Finish one function, and each callee in the forms in which it is called."""
        context = self._manager.run(LANE_PASSES, context)
        forms = call_forms(context, self._cold)
        callees = {call: self._callee(form) for call, form in forms}
        lanes = context.schedule.lanes
        uniformity = (
            context.lane_uniformity if lanes > 1 else Uniformity(context.structure, lambda _: False)
        )
        return Routine(
            context.function,
            uniformity,
            lanes,
            context.setting.masked,
            context.schedule.gathers,
            callees,
        )

    def _callee(self, form: CallForm) -> Routine:
        if form not in self._routines:
            schedule = self.schedule._replace(lanes=form.lanes, rows=1)
            setting = self._setting._replace(
                schedule=schedule, varying=form.varying, masked=form.masked
            )
            function = self._callees[form.name].function
            if form.lanes < self.schedule.lanes:  # Passes for the wider forms may edit it in place.
                function = Rewriter().rewrite(function)
            context = self._manager.run(LOOP_PASSES, PassContext(function, setting))
            self._routines[form] = self._routine(context)
        return self._routines[form]

"""From a linked kernel to LLVM IR: the passes, in order."""

from collections.abc import Callable

from clpy_runtime._toolchain.llvm import Cpu
from clpy_runtime.compiler.abi import KernelInfo, Variant
from clpy_runtime.compiler.codegen.module import ModuleWriter, Signature
from clpy_runtime.compiler.codegen.scratch import Scratch
from clpy_runtime.compiler.ir.nodes import Function, Slot, walk
from clpy_runtime.compiler.link import Program
from clpy_runtime.compiler.passes.induction import split_inductions
from clpy_runtime.compiler.passes.inline import Inliner, choose_inlined
from clpy_runtime.compiler.passes.interchange import interchange_strided_loops
from clpy_runtime.compiler.passes.lanes import plan_lanes
from clpy_runtime.compiler.passes.private import lay_out_private_memory
from clpy_runtime.compiler.passes.promote import promote
from clpy_runtime.compiler.passes.prune import prune
from clpy_runtime.compiler.passes.regions import build_regions
from clpy_runtime.compiler.passes.shapes import Shapes, varies_by_lane
from clpy_runtime.compiler.passes.unroll import unroll
from clpy_runtime.compiler.passes.width import choose_width, sub_group_width
from clpy_runtime.compiler.target import target_of

Observer = Callable[[str, Function], None]  # is shown each stage's result, before the next runs
LLVM_PIPELINE = ("O2",)


class KernelBuild:
    """One variant of one kernel. Its results are `text`, `width` and `scratch_size`."""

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
        self.width = (
            sub_group_width(variant)
            if node.uses_sub_groups
            else choose_width(function, variant, target)
        )
        function = interchange_strided_loops(function)
        lanes = self.width.lanes
        function = self._show("regions", build_regions(function, variant, lanes, self.width.flat))
        signature = Signature(kernel.name, lanes, (False,) * len(function.params), masked=False)
        # A pointer's address space is told from where it lies in the scratch block.
        scratch = Scratch(use_stack="address_space" not in node.opcodes)
        writer = ModuleWriter(target, scratch, self._prepare, self._is_cold, program.definitions)
        self.text = writer.entry_point(*self._widen(function, signature), lanes)
        self.scratch_size = scratch.size

    def _inliner(self) -> Inliner:
        return Inliner(self._program, self._inlined, self._variant)

    def _simplify(self, function: Function) -> Function:
        function = self._show("inline", prune(function))
        if _has_private_memory(function):
            function = self._show("promote", promote(function))
        unrolled = unroll(function)
        if unrolled is not function:
            function = self._show("unroll", promote(unrolled))
        return self._show("simplify", split_inductions(function))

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


def _has_private_memory(function: Function) -> bool:
    args = (arg for op in walk([function.body]) for arg in op.args)
    return any(isinstance(arg, Slot) and arg.space == "private" for arg in args)

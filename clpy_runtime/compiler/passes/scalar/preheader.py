"""What the passes share that move a load ahead of its loop.

Such a load must be one that the first iteration is certain to make. If the loop may end before
that, its first exit is tested once more beforehand.
"""

from collections.abc import Callable, Iterator

from clpy_runtime.compiler.analysis.loops import ExitTest, LoopInfo
from clpy_runtime.compiler.ir.match import is_plain_access, types_of
from clpy_runtime.compiler.ir.nodes import Block, Const, Op, Region, Value
from clpy_runtime.compiler.ir.opcodes import ORDERING, PURE
from clpy_runtime.compiler.rewriting.rewrite import Rewriter


def is_unordered(info: LoopInfo) -> bool:
    """Whether nothing in the loop gives other work-items a chance to change memory, or to look."""
    return all(
        is_plain_access(op) if op.opcode in ("load", "store") else op.opcode not in ORDERING
        for op in info.ops
        if op.opcode != "declare"
    )


def entry_test(info: LoopInfo) -> ExitTest | None:
    """The loop's first exit, if all that comes before it can be done once more beforehand."""
    first = next(op for op in info.body if op.opcode not in PURE and op.opcode != "load")
    return next((each for each in info.exit_tests if each.branch is first and each.is_bare), None)


def certain_ops(info: LoopInfo, test: ExitTest | None) -> Iterator[Op]:
    """Those that the first iteration is certain to reach, once it has passed the entry test."""

    def visit(region: Region) -> Iterator[Op]:
        for op in region:
            yield op
            if isinstance(op, Block):
                yield from visit(op.regions[0])
            is_entry_test = test is not None and op is test.branch
            if op in info.structure.nearest_target and not is_entry_test:
                return

    return visit(info.body)


class PreheaderWriter(Rewriter):
    def behind_test(self, info: LoopInfo, test: ExitTest | None, copy: Callable[[], None]) -> None:
        """`copy` writes the loop and what goes before it, for when the loop passes `test`."""
        old = info.loop
        self.bind(old.params, self.all(old.args))
        if test is None:
            copy()
            return
        self.copy_region(info.body[: info.body.index(test.branch)])
        condition, at_once = self.value(test.branch.args[0]), self.all(test.jump.args)
        starts = self.not_(condition) if test.leaves_if else condition
        if isinstance(starts, Const):
            self.bind(old.results, at_once)
            if starts.bits:
                copy()
            return
        branch = self.if_(starts, types_of(old.results))
        with self.inside(branch, 0):
            copy()
            self.break_(branch, self.all(old.results))
        with self.inside(branch, 1):
            self.break_(branch, at_once)
        self.bind(old.results, self.results_of(branch))

    def before_loop(self, old: Value, info: LoopInfo) -> Value:
        """Compute now what a pure value is in the first iteration."""
        pending, ops = [old], set()
        while pending:
            value = pending.pop()
            if value.op is not None and info.defines(value) and value.op not in ops:
                ops.add(value.op)
                pending += value.op.args
        self.copy_region([op for op in info.ops if op in ops])
        return self.value(old)

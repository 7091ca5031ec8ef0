"""Move a loop's test from its bottom back to its top, where the other passes look for it.

    if (0 < n) do { body; } while (++j < n);    →    if (0 < n) for (; j < n; ++j) body;

LLVM rotates loops into the first form, and SPIR-V arrives that way. The test may go back wherever
it is known to pass on entry: it is constant, or an `If` has just made it.
"""

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import ExitTest, LoopInfo
from clpy_runtime.compiler.ir.match import made_by
from clpy_runtime.compiler.ir.nodes import (
    I1,
    Const,
    Function,
    If,
    Loop,
    Op,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import INTEGER_COMPARISONS
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter


def unrotate_loops(function: Function, context: PassContext) -> Function | None:
    exits = {info.loop: test for info in context.loops if (test := _last_exit(info))}
    if not exits:
        return None
    unrotator = _Unrotator(exits)
    unrotated = unrotator.rewrite(function)
    return prune(unrotated) if unrotator.has_moved else None


def _last_exit(info: LoopInfo) -> ExitTest | None:
    """The `if (comparison) break` that ends the loop's body."""
    test = info.exit_tests[-1] if info.latch and info.exit_tests else None
    if test is None or test.branch is not info.body[-2] or not test.is_bare:
        return None
    return test if made_by(test.branch.args[0], *INTEGER_COMPARISONS) else None


class _Unrotator(Rewriter):
    def __init__(self, exits: dict[Loop, ExitTest]) -> None:
        super().__init__()
        self.exits = exits
        self.has_moved = False
        self.arms: list[tuple[Value, bool]] = []  # the conditions around us, and whether each holds

    def copy_arm(self, old: If, index: int) -> None:
        self.arms.append((self.value(old.args[0]), index == 0))
        super().copy_arm(old, index)
        self.arms.pop()

    def copy_loop(self, old: Loop) -> None:
        if exit := self.exits.pop(old, None):
            self._move_test(old, exit)
        super().copy_loop(old)

    def _is_known(self, test: Value, holds: bool) -> bool:
        is_guarded = (test, holds) in self.arms or (self.not_(test), not holds) in self.arms
        return is_guarded or test == Const(I1, holds)

    def _move_test(self, loop: Loop, exit: ExitTest) -> None:
        """This edits the old loop, before it is copied."""
        body, branch, leave, test = loop.regions[0], exit.branch, exit.jump, exit.branch.args[0].op
        assert test is not None
        again = body[-1]
        inner = {*loop.params, *(value for op in walk(body) for value in op.results)}
        first = dict(zip(again.args, loop.args, strict=True))
        if any(arg in inner and arg not in first for arg in test.args):
            return
        on_entry = [first[arg] if arg in inner else arg for arg in test.args]
        if not self._is_known(self.op(test.opcode, *self.all(on_entry)), not exit.leaves_if):
            return
        self.has_moved = True
        params = dict(zip(again.args, loop.params, strict=True))

        def next_time(value: Value) -> Value:
            """The value as the next iteration sees it."""
            if value in inner and value not in params:
                params[value] = Value(value.type, loop)
                loop.params.append(params[value])
                loop.args, again.args = [*loop.args, Const(value.type, 0)], [*again.args, value]
            return params[value] if value in inner else value

        moved = Op(test.opcode, [*map(next_time, test.args)], (I1,), None, test.location)
        branch.args, leave.args = moved.results, [*map(next_time, leave.args)]
        body[:] = [moved, branch, *body[:-2], again]

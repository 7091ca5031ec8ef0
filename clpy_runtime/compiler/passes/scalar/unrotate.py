"""Move a loop's test from its bottom back to its top, where the other passes look for it.

LLVM turns `while (c) body` into `if (c) do body while (c)`, and SPIR-V arrives in that form. The
test may go back wherever it is known to pass on entry: it is constant, or an `If` has just made it.
"""

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.match import latch
from clpy_runtime.compiler.ir.nodes import FALSE, Const, Function, If, Jump, Loop, Op, Value, walk
from clpy_runtime.compiler.ir.opcodes import INTEGER_COMPARISONS
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter


def unrotate_loops(function: Function, context: PassContext) -> Function | None:
    if any(map(_last_exit, context.structure.loops)):
        return prune(_Unrotator().rewrite(function))
    return None


def _last_exit(loop: Loop) -> tuple[If, Op, Jump] | None:
    """The `if (comparison) break` that ends the loop's body: the branch, the test and the jump."""
    branch = loop.regions[0][-2] if latch(loop) and len(loop.regions[0]) > 1 else None
    if not isinstance(branch, If) or branch.results:
        return None
    test, (leave, *_), (stay, *_) = branch.args[0].op, *branch.regions
    if not (test and isinstance(leave, Jump) and isinstance(stay, Jump)):
        return None
    fits = test.opcode in INTEGER_COMPARISONS and leave.target is loop and stay.target is branch
    return (branch, test, leave) if fits and leave.opcode == "break" else None


class _Unrotator(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.arms: list[tuple[Value, bool]] = []  # the conditions around us, and whether each holds

    def copy_arm(self, old: If, index: int) -> None:
        self.arms.append((self.value(old.args[0]), index == 0))
        super().copy_arm(old, index)
        self.arms.pop()

    def copy_loop(self, old: Loop) -> None:
        if found := _last_exit(old):
            self._move_test(old, *found)
        super().copy_loop(old)

    def _is_false(self, test: Value) -> bool:
        return test == FALSE or (test, False) in self.arms or (self.not_(test), True) in self.arms

    def _move_test(self, loop: Loop, branch: If, test: Op, leave: Jump) -> None:
        body = loop.regions[0]
        again = body[-1]
        inner = {*loop.params, *(value for op in walk(body) for value in op.results)}
        first = dict(zip(again.args, loop.args, strict=True))
        if any(arg in inner and arg not in first for arg in test.args):
            return
        on_entry = [first[arg] if arg in inner else arg for arg in test.args]
        if not self._is_false(self.op(test.opcode, *self.all(on_entry))):
            return
        params = dict(zip(again.args, loop.params, strict=True))

        def next_time(value: Value) -> Value:
            """The value as the next iteration sees it."""
            if value in inner and value not in params:
                params[value] = Value(value.type, loop)
                loop.params.append(params[value])
                loop.args, again.args = [*loop.args, Const(value.type, 0)], [*again.args, value]
            return params[value] if value in inner else value

        moved = Op(test.opcode, [*map(next_time, test.args)], (FALSE.type,), None, test.location)
        branch.args, leave.args = moved.results, [*map(next_time, leave.args)]
        body[:] = [moved, branch, *body[:-2], again]

"""Split a loop variable that starts at a different value in each work-item but moves in step.

`for (i = id; i < n; i += size)` becomes a uniform counter `t`, with `i = id + t`. The counter is
one scalar, and `i` is plainly affine and never has to be kept across a barrier.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.uniformity import Uniformity
from clpy_runtime.compiler.ir.match import latch
from clpy_runtime.compiler.ir.nodes import (
    I64,
    PTR,
    Const,
    Construct,
    Function,
    Jump,
    Loop,
    Op,
    Value,
)
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter


def split_inductions(function: Function, context: PassContext) -> Function | None:
    loops = context.structure.loops
    if not loops:
        return None
    shapes = context.group_uniformity
    steps: dict[Value, list[Op]] = {}
    for loop in loops:
        if again := latch(loop):
            for start, param, following in zip(loop.args, loop.params, again.args, strict=True):
                if start in shapes.varying and (chain := _steps(param, following, shapes)):
                    steps[param] = chain
    return prune(_Splitter(steps).rewrite(function)) if steps else None


def _steps(param: Value, following: Value, shapes: Uniformity) -> list[Op]:
    """The additions of uniform amounts that lead from `param` to its next value."""
    chain = []
    while following is not param:
        op = following.op
        if op is None or op.opcode not in ("add", "sub", "offset"):
            return []
        if op.opcode == "add" and op.args[0] not in shapes.varying:
            op.args = op.args[::-1]
        if op.args[1] in shapes.varying:
            return []
        chain.append(op)
        following = op.args[0]
    return chain


class _Splitter(Rewriter):
    def __init__(self, steps: dict[Value, list[Op]]) -> None:
        super().__init__()
        self.steps = steps
        self.counters: dict[Value, Value] = {}

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        values = self.all(op.args)
        if isinstance(target, Loop) and op.opcode != "break":
            for index, param in enumerate(target.params):
                if param in self.steps:
                    start = Const(I64 if param.type is PTR else param.type, 0)
                    values[index] = start if op is target else self._advance(param)
        return values

    def _advance(self, param: Value) -> Value:
        counter = self.counters[param]
        for op in self.steps[param]:
            amount = self.value(op.args[1])
            if op.opcode == "offset":
                counter = self.op("add", counter, self.op("mul", amount, op.attr))
            else:
                counter = self.op(op.opcode, counter, amount)
        return counter

    def receive(self, old: Construct, olds: Sequence[Value], news: Sequence[Value]) -> None:
        self.bind(olds, news)
        if isinstance(old, Loop) and olds is old.params:
            for param, start, counter in zip(olds, self.all(old.args), news, strict=True):
                if param in self.steps:
                    self.counters[param] = counter
                    self.values[param] = (
                        self.offset(start, counter)
                        if param.type is PTR
                        else self.op("add", start, counter)
                    )

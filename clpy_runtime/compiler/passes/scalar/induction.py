"""Split a loop variable that starts at a different value in each work-item but moves in step.

    for (i = id; i < n; i += size)    →    for (t = 0; i = id + t, i < n; t += size)

The counter `t` is one scalar, and `i` is plainly affine and never has to be kept across a barrier.
Arithmetic wraps, so this is always valid. A variable that every iteration resets to its first value
simply is that value.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.context import PassContext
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

Increments = list[tuple[Op, Value]]


def split_inductions(function: Function, context: PassContext) -> Function | None:
    if not context.loops:
        return None
    varying = context.group_uniformity.varying
    steps = {
        param: chain
        for info in context.loops
        for start, param in zip(info.loop.args, info.loop.params, strict=True)
        if start in varying and (chain := info.increments(param, lambda x: x not in varying))
    }
    for info in context.loops:
        for start, param in zip(info.loop.args, info.loop.params, strict=True):
            if info.following.get(param) is start:
                steps[param] = []
    return prune(_Splitter(steps).rewrite(function)) if steps else None


class _Splitter(Rewriter):
    def __init__(self, steps: dict[Value, Increments]) -> None:
        super().__init__()
        self.steps = steps
        self.counters: dict[Value, Value] = {}

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        values = self.all(op.args)
        if isinstance(target, Loop) and op.opcode != "break":
            for index, param in enumerate(target.params):
                if self.steps.get(param):
                    start = Const(I64 if param.type is PTR else param.type, 0)
                    values[index] = start if op is target else self._advance(param)
        return values

    def _advance(self, param: Value) -> Value:
        counter = self.counters[param]
        for op, old_amount in self.steps[param]:
            amount = self.value(old_amount)
            if op.opcode == "offset":
                counter = self.op("add", counter, self.op("mul", amount, op.attr))
            else:
                counter = self.op(op.opcode, counter, amount)
        return counter

    def receive(self, old: Construct, olds: Sequence[Value], news: Sequence[Value]) -> None:
        self.bind(olds, news)
        if isinstance(old, Loop) and olds is old.params:
            for param, start, counter in zip(olds, self.all(old.args), news, strict=True):
                if self.steps.get(param) == []:
                    self.values[param] = start
                elif param in self.steps:
                    self.counters[param] = counter
                    self.values[param] = (
                        self.offset(start, counter)
                        if param.type is PTR
                        else self.op("add", start, counter)
                    )

"""The base of most passes: copy a function, and change some of it on the way.

The copy is simplified, and its loops are canonical: the only "continue" ends the loop's region.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.ir.match import latch, types_of
from clpy_runtime.compiler.ir.nodes import (
    Block,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Type,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.rewriting.simplify import Simplifier


class Rewriter(Simplifier):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[Value, Value] = {}
        # A continue becomes a break out of a block around the loop's body.
        self.targets: dict[tuple[str, Construct], Construct] = {}

    def rewrite(self, old: Function) -> Function:
        params = types_of(old.params)
        new = Function(old.name, params, types_of(old.body.results), old.hints, old.location)
        self.bind(old.params, new.params)
        with self.inside(new.body):
            self.copy(old.body)
            self.break_(new.body, self.all(old.body.results))
        return new

    def value(self, old: Value) -> Value:
        return self.values.get(old, old)  # constants and slots stand for themselves

    def all(self, olds: Sequence[Value]) -> list[Value]:
        return [self.value(old) for old in olds]

    def bind(self, olds: Sequence[Value], news: Sequence[Value]) -> None:
        self.values.update(zip(olds, news, strict=True))

    def copy_region(self, ops: Sequence[Op]) -> None:
        for op in ops:
            self.copy(op)
            if self.terminated:
                break

    def copy(self, op: Op) -> None:
        self.location = op.location
        if op.opcode in PURE:
            result = op.results[0]
            self.values[result] = self.pure(op.opcode, self.all(op.args), result.type, op.attr)
        elif isinstance(op, Jump):
            self.copy_jump(op)
        elif isinstance(op, If):
            self.copy_if(op, self.value(op.args[0]))
        elif isinstance(op, Loop):
            self.copy_loop(op)
        elif isinstance(op, Block):
            self.copy_as_block(op, op.regions[0])
        else:
            self.copy_effect(op)

    def copy_effect(self, op: Op) -> None:
        results = self.effect(op.opcode, self.all(op.args), types_of(op.results), op.attr)
        self.bind(op.results, results)

    def copy_jump(self, jump: Jump) -> None:
        self.break_(self.targets[jump.opcode, jump.target], self.passed(jump, jump.target))

    def copy_as_block(self, old: Construct, ops: Sequence[Op]) -> None:
        def fill(block: Block) -> None:
            self.targets["break", old] = block
            self.copy_region(ops)

        self.receive(old, old.results, self.labelled(self.carried(old, old.results), fill))

    def copy_if(self, old: If, condition: Value) -> None:
        if isinstance(condition, Const):
            self.copy_as_block(old, old.regions[0 if condition.bits else 1])
            return
        self.targets["break", old] = new = self.if_(condition, self.carried(old, old.results))
        for index in (0, 1):
            with self.inside(new, index):
                self.copy_arm(old, index)
        self.receive(old, old.results, self.close_if(new))

    def copy_arm(self, old: If, index: int) -> None:
        self.copy_region(old.regions[index])

    def copy_loop(self, old: Loop) -> None:
        if not _repeats(old):
            self.receive(old, old.params, self.passed(old, old))
            self.copy_as_block(old, old.regions[0])
            return
        with self.loop(self.passed(old, old), self.carried(old, old.results)) as new:
            new.attr = old.attr
            self.targets["break", old] = new
            self.continue_(new, self.copy_iteration(old, new.params))
        self.receive(old, old.results, self.results_of(new))

    def copy_iteration(self, old: Loop, params: Sequence[Value]) -> Sequence[Value]:
        """Copy the loop's body once, and return the parameters of the next iteration."""

        def fill(block: Block) -> None:
            self.targets["continue", old] = block
            self.copy_region(old.regions[0])

        self.receive(old, old.params, params)
        return self.labelled(types_of(params), fill)

    # A pass overrides these three to change what a construct's jumps carry.

    def carried(self, old: Construct, olds: Sequence[Value]) -> list[Type]:
        return types_of(olds)

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        return self.all(op.args)

    def receive(self, old: Construct, olds: Sequence[Value], news: Sequence[Value]) -> None:
        self.bind(olds, news)


def _repeats(loop: Loop) -> bool:
    jumps = (op for op in walk(loop.regions[0]) if isinstance(op, Jump))
    return bool(latch(loop)) or any(j.opcode == "continue" and j.target is loop for j in jumps)

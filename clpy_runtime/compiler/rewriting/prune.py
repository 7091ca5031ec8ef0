"""Remove, in place, every operation, result and loop parameter that nothing needs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from clpy_runtime.compiler.ir.nodes import Construct, Function, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import REMOVABLE

T = TypeVar("T")


def prune(function: Function) -> Function:
    liveness = _Liveness()
    liveness.survey(function.body)
    liveness.pending += function.body.results
    liveness.propagate()
    liveness.sweep(function.body)
    return function


class _Liveness:
    def __init__(self) -> None:
        self.parents: dict[Op, Construct] = {}
        self.sources: defaultdict[Value, list[Value]] = defaultdict(list)  # what jumps pass to it
        self.needed: set[Op] = set()
        self.live: set[Value] = set()
        self.pending: list[Value] = []

    def survey(self, construct: Construct) -> None:
        for region in construct.regions:
            for op in region:
                self.parents[op] = construct
                if isinstance(op, Jump):
                    self.flow(op.args, op.receivers)
                    if op.target is not construct or isinstance(construct, Loop):
                        self.need(construct)
                elif isinstance(op, Construct):
                    if isinstance(op, Loop):
                        self.flow(op.args, op.params)
                    self.survey(op)
                elif op.opcode not in REMOVABLE or _is_volatile(op):
                    self.need(op)

    def flow(self, args: Sequence[Value], receivers: Sequence[Value]) -> None:
        for arg, receiver in zip(args, receivers, strict=True):
            self.sources[receiver].append(arg)

    def need(self, op: Op | None) -> None:
        while op is not None and op not in self.needed:
            self.needed.add(op)
            if not isinstance(op, Loop):
                self.pending += op.args
            op = self.parents.get(op)

    def propagate(self) -> None:
        while self.pending:
            value = self.pending.pop()
            if value.op is not None and value not in self.live:
                self.live.add(value)
                self.need(value.op)
                self.pending += self.sources.get(value, ())

    def sweep(self, construct: Construct) -> None:
        for region in construct.regions:
            last = region[-1]
            assert isinstance(last, Jump)
            last.args = self.kept(last.args, last.receivers)
            region[:-1] = [op for op in region[:-1] if op in self.needed]
            for op in region:
                if isinstance(op, Construct):
                    self.sweep(op)
        construct.results = self.kept(construct.results, construct.results)
        if isinstance(construct, Loop):
            construct.args = self.kept(construct.args, construct.params)
            construct.params = self.kept(construct.params, construct.params)

    def kept(self, items: Sequence[T], values: Sequence[Value]) -> list[T]:
        return [item for item, value in zip(items, values, strict=True) if value in self.live]


def _is_volatile(op: Op) -> bool:
    return op.opcode == "load" and bool(op.attr.volatile)

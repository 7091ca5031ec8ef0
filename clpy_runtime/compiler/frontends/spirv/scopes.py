"""Bring each value to where it is used.

In SPIR-V a value is visible in every block that its own block dominates. In the IR it is visible
only to the end of its region. The few values that must get further travel in a private slot, which
`passes.promote` later turns into results of the constructs in between.
"""

from collections.abc import Container

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import (
    I1,
    Const,
    Construct,
    Function,
    Loop,
    Op,
    Region,
    Slot,
    Type,
    Value,
)
from clpy_runtime.compiler.language import memory
from clpy_runtime.compiler.language.ctype import BOOL, CType, Opaque


class Carrier:
    """A slot that holds one scalar on its way from block to block."""

    def __init__(self, type: Type) -> None:
        self._home = memory.address_of(Slot("carried", type.size, type.size))
        self._type: CType = BOOL if type is I1 else Opaque("carried", type)

    def put(self, b: Builder, value: Value) -> None:
        memory.store(b, self._home, self._type, [value])

    def get(self, b: Builder) -> Value:
        return memory.load(b, self._home, self._type)[0]


def repair_scopes(function: Function, constant_ops: Container[Op]) -> None:
    """`constant_ops` lie outside every function, and compute constants such as addresses."""
    repair = _Repair(function, constant_ops)
    repair.fetch_operands(function.body)
    if repair.carriers:
        repair.send_results(function.body)


class _Repair:
    def __init__(self, function: Function, constant_ops: Container[Op]) -> None:
        self.constant_ops = constant_ops
        self.carriers: dict[Value, Carrier] = {}
        self.visible = {param: param for param in function.params}  # in the order of nesting

    def fetch_operands(self, construct: Construct) -> None:
        for region in construct.regions:
            depth = len(self.visible)
            if isinstance(construct, Loop):
                self.visible.update((param, param) for param in construct.params)
            b, ops = _refill(region)
            for op in ops:
                b.location = op.location
                op.args = [self._reach(b, arg) for arg in op.args]
                region.append(op)
                if isinstance(op, Construct):
                    self.fetch_operands(op)
                self.visible.update((result, result) for result in op.results)
            while len(self.visible) > depth:
                self.visible.popitem()

    def _reach(self, b: Builder, value: Value) -> Value:
        if isinstance(value, Const | Slot):
            return value
        if value not in self.visible:
            op = value.op
            assert op, "a parameter is visible everywhere"
            # An address in a variable is computed again: carrying it would pin that to memory.
            is_address = op.opcode == "offset" and all(arg.op is None for arg in op.args)
            if op not in self.constant_ops and not is_address:
                return self.carriers.setdefault(value, Carrier(value.type)).get(b)
            args = [self._reach(b, arg) for arg in op.args]
            self.visible[value] = b.pure(op.opcode, args, value.type, op.attr)
        return self.visible[value]

    def send_results(self, construct: Construct) -> None:
        for region in construct.regions:
            b, ops = _refill(region)
            for op in ops:
                b.location = op.location
                region.append(op)
                if isinstance(op, Construct):
                    self.send_results(op)
                for result in op.results:
                    if result in self.carriers:
                        self.carriers[result].put(b, result)


def _refill(region: Region) -> tuple[Builder, list[Op]]:
    """Empty the region. Gives a builder that appends to it, and what it held."""
    b, ops = Builder(), region[:]
    b.region = region
    region.clear()
    return b, ops

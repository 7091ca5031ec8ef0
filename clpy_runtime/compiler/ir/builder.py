"""Write IR so that the Python reads like the code that it makes.

with b.when(b.op("slt", index, size)):
    (element,) = b.load(b.offset(base, index, 4), F32, Access("global", 4))
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from clpy_runtime.compiler.ir.attributes import Query
from clpy_runtime.compiler.ir.nodes import (
    I1,
    I64,
    PTR,
    Access,
    Block,
    Construct,
    If,
    Jump,
    Location,
    Loop,
    Op,
    Region,
    Slot,
    Type,
    Value,
    const,
)
from clpy_runtime.compiler.ir.opcodes import COMPARISONS

Operand = Value | float  # a number takes the type of the value beside it


class Builder:
    """Appends operations to a region. Whatever follows a jump in its region is dropped."""

    def __init__(self) -> None:
        self.region: Region = []
        self.location: Location | None = None

    @property
    def terminated(self) -> bool:
        return bool(self.region) and isinstance(self.region[-1], Jump)

    def append(self, op: Op) -> list[Value]:
        if not self.terminated:
            self.region.append(op)
        return op.results

    def pure(self, opcode: str, args: Sequence[Value], type: Type, attr: Any = None) -> Value:
        """Every pure operation is made here, so that a subclass can simplify it."""
        return self.append(Op(opcode, args, (type,), attr, self.location))[0]

    def effect(
        self, opcode: str, args: Sequence[Value], types: Sequence[Type] = (), attr: Any = None
    ) -> list[Value]:
        return self.append(Op(opcode, args, types, attr, self.location))

    # Pure operations

    def op(self, opcode: str, *operands: Operand, attr: Any = None) -> Value:
        """Arithmetic or a comparison."""
        args = _typed(operands)
        return self.pure(opcode, args, I1 if opcode in COMPARISONS else args[0].type, attr)

    def cast(self, opcode: str, value: Value, type: Type) -> Value:
        return value if value.type is type else self.pure(opcode, (value,), type)

    def resize(self, value: Value, type: Type, *, signed: bool = False) -> Value:
        """An integer at another width."""
        widen = "sext" if signed else "zext"
        return self.cast("trunc" if type.bits < value.type.bits else widen, value, type)

    def not_(self, value: Value) -> Value:
        return self.op("xor", value, -1)

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        first, second = _typed((if_true, if_false))
        return self.pure("select", (condition, first, second), first.type)

    def offset(self, pointer: Value, index: Value | int, scale: int = 1) -> Value:
        if isinstance(index, int):
            if index == 0:
                return pointer
            index, scale = const(I64, index * scale), 1
        return self.pure("offset", (pointer, index), PTR, scale)

    def work_item(self, query: str, dimension: int = 0) -> Value:
        return self.pure("work_item", (), I64, Query(query, dimension))

    # Memory and calls

    def load(self, pointer: Value, type: Type, access: Access, count: int = 1) -> list[Value]:
        return self.effect("load", (pointer,), (type,) * count, access)

    def store(self, pointer: Value, values: Sequence[Value], access: Access) -> None:
        self.effect("store", (pointer, *values), (), access)

    def atomic(self, pointer: Value, type: Type, access: Access, *operands: Value) -> Value:
        return self.effect("atomic", (pointer, *operands), (type,), access)[0]

    def declare(self, slot: Slot) -> Slot:
        self.effect("declare", (slot,))
        return slot

    def call(self, name: str, args: Sequence[Value], types: Sequence[Type] = ()) -> list[Value]:
        return self.effect("call", tuple(args), types, name)

    # Control flow

    def break_(self, target: Construct, values: Sequence[Value] = ()) -> None:
        self.append(Jump("break", target, values, self.location))

    def continue_(self, target: Loop, values: Sequence[Value] = ()) -> None:
        self.append(Jump("continue", target, values, self.location))

    @contextmanager
    def inside(self, construct: Construct, index: int = 0) -> Iterator[None]:
        """Fill one region. Running off its end repeats a loop, and leaves any other construct."""
        outer, self.region = self.region, construct.regions[index]
        try:
            yield
            if isinstance(construct, Loop):
                self.continue_(construct)
            else:
                self.break_(construct)
        finally:
            self.region = outer

    def if_(self, condition: Value, result_types: Sequence[Type] = ()) -> If:
        """Append an `If`. Fill both of its regions with `inside`."""
        branch = If(condition, result_types, self.location)
        self.append(branch)
        return branch

    @contextmanager
    def when(self, condition: Value) -> Iterator[If]:
        """An `If` with no results and nothing to do otherwise."""
        branch = self.if_(condition)
        branch.regions[1].append(Jump("break", branch, (), self.location))
        with self.inside(branch):
            yield branch

    @contextmanager
    def block(self, result_types: Sequence[Type] = ()) -> Iterator[Block]:
        block = Block(result_types, self.location)
        self.append(block)
        with self.inside(block):
            yield block

    @contextmanager
    def loop(self, initial: Sequence[Value] = (), results: Sequence[Type] = ()) -> Iterator[Loop]:
        loop = Loop(initial, results, self.location)
        self.append(loop)
        with self.inside(loop):
            yield loop

    @contextmanager
    def count(self, start: Operand, end: Operand, step: Operand = 1) -> Iterator[Value]:
        """A loop whose unsigned counter goes from `start` to just below `end`."""
        first, limit, stride = _typed((start, end, step))
        with self.loop((first,)) as loop:
            (counter,) = loop.params
            with self.when(self.op("ule", limit, counter)):
                self.break_(loop)
            yield counter
            self.continue_(loop, (self.op("add", counter, stride),))


def _typed(operands: Sequence[Operand]) -> tuple[Value, ...]:
    type = next(operand.type for operand in operands if isinstance(operand, Value))
    return tuple([each if isinstance(each, Value) else const(type, each) for each in operands])

"""Recognise small shapes in the IR."""

from collections.abc import Sequence

from clpy_runtime.compiler.ir.nodes import Const, Jump, Loop, Op, Type, Value


def made_by(value: Value, *opcodes: str) -> Op | None:
    op = value.op
    return op if op is not None and op.opcode in opcodes else None


def number(value: Value) -> int | None:
    """An integer constant's signed value."""
    return value.signed if isinstance(value, Const) else None


def split_address(pointer: Value) -> tuple[Value, int]:
    """A pointer as a base and a constant number of bytes."""
    if (op := made_by(pointer, "offset")) and (index := number(op.args[1])) is not None:
        return op.args[0], index * op.attr
    return pointer, 0


def split_sum(value: Value) -> tuple[Value, int]:
    """An integer as another and a constant."""
    if (op := made_by(value, "add")) and (addend := number(op.args[1])) is not None:
        return op.args[0], addend
    return value, 0


def latch(loop: Loop) -> Jump | None:
    """The "continue" that ends a loop's region. After any rewrite, a loop has no other."""
    last = loop.regions[0][-1]
    closes = isinstance(last, Jump) and last.opcode == "continue" and last.target is loop
    return last if isinstance(last, Jump) and closes else None


def is_power_of_two(value: Value, assumed: tuple[Value, ...] = (), depth: int = 4) -> bool:
    """Whether at most one bit is set, as in the `s` of `for (s = 1; s < n; s *= 2)`."""
    op = value.op
    if isinstance(value, Const):
        return value.bits.bit_count() <= 1
    if op is None or not depth or value in assumed:
        return value in assumed
    if isinstance(op, Loop) and value in op.params and (again := latch(op)):
        index, assumed = op.params.index(value), (*assumed, value)
        sources = [op.args[index], again.args[index]]
    elif op.opcode in ("shl", "lshr", "zext", "trunc"):
        sources = [op.args[0]]
    elif op.opcode == "mul":
        sources = list(op.args)
    else:
        return False
    return all(is_power_of_two(each, assumed, depth - 1) for each in sources)


def receivers_of(user: Jump | Loop, value: Value) -> list[Value]:
    """The results or parameters that a jump, or the start of a loop, passes `value` to."""
    receivers = user.receivers if isinstance(user, Jump) else user.params
    return [to for arg, to in zip(user.args, receivers, strict=True) if arg is value]


def elements(access: Op) -> list[Value]:
    """What a load gives or a store takes; nothing for a declare."""
    return access.results or list(access.args[1:])


def access_size(access: Op) -> int:
    """How many bytes a load, a store or an atomic touches."""
    return sum(value.type.size for value in elements(access))


def is_plain_access(op: Op) -> bool:
    """Whether this is a load or a store that a pass may move, merge or remove."""
    return op.opcode in ("load", "store") and not op.attr.volatile


def types_of(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]

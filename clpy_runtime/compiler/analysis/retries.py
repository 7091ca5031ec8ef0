"""Recognise a compare-and-swap that only tries again.

    do seen = *p; while (atomic_cmpxchg(p, seen, f(seen)) != seen);

It starts from the value that it last saw, so it fails only when another work-item has succeeded.
Some lane always gets on, and the loop is no wait. That is how programs add floats atomically.
"""

from clpy_runtime.compiler.ir.match import latch, made_by
from clpy_runtime.compiler.ir.nodes import TRUE, If, Jump, Loop, Op, Value, walk
from clpy_runtime.compiler.ir.opcodes import ORDERING

_ARM_WHEN_EQUAL = {"eq": 0, "feq": 0, "ne": 1, "fne": 1}
_FENCES = {"fence", "group_fence"}


def is_retry(loop: Loop) -> bool:
    swap = _only_swap(loop)
    if swap is None or not _expects_latest(swap, loop):
        return False
    return any(_leaves_on_success(op, swap) for op in loop.regions[0])


def _only_swap(loop: Loop) -> Op | None:
    """The compare-and-swap that every iteration makes, if the loop changes nothing else."""
    body = loop.regions[0]
    ops = list(walk(body))
    if not latch(loop) or any(isinstance(op, Loop) for op in ops):
        return None
    writes = [op for op in ops if op.opcode in ORDERING - _FENCES and not _reads(op)]
    if len(writes) != 1 or writes[0] not in body or writes[0].opcode != "atomic":
        return None
    return writes[0] if writes[0].attr.operation == "cmpxchg" else None


def _expects_latest(swap: Op, loop: Loop) -> bool:
    """Whether each try expects what the last one found, or what was just read from there."""
    body, expected = loop.regions[0], _bits(swap.args[1])
    if expected in loop.params:
        expected = _bits(body[-1].args[loop.params.index(expected)])
    choice = made_by(expected, "select")  # C11 updates the expected value only on failure.
    if choice and (arm := _arm_on_success(choice.args[0], swap)) is not None:
        expected = _bits(choice.args[2 - arm])
    source = expected.op
    if source is None or source not in body:
        return False
    return (source is swap or _reads(source)) and source.args[0] is swap.args[0]


def _leaves_on_success(op: Op, swap: Op) -> bool:
    if not isinstance(op, If) or (arm := _arm_on_success(op.args[0], swap)) is None:
        return False
    jumps = [each for each in walk(op.regions[arm]) if isinstance(each, Jump)]
    return len(jumps) == 1 and jumps[0].target is not op


def _arm_on_success(condition: Value, swap: Op) -> int | None:
    """Which arm a branch on `condition` takes if the swap succeeded, where that decides it."""
    if (negation := made_by(condition, "xor")) and negation.args[1] == TRUE:
        arm = _arm_on_success(negation.args[0], swap)
        return None if arm is None else 1 - arm
    test = made_by(condition, *_ARM_WHEN_EQUAL)
    if test and set(map(_bits, test.args)) == {_bits(swap.args[1]), swap.results[0]}:
        return _ARM_WHEN_EQUAL[test.opcode]
    return None


def _bits(value: Value) -> Value:
    while cast := made_by(value, "bitcast"):
        value = cast.args[0]
    return value


def _reads(op: Op) -> bool:
    return op.opcode == "load" or (op.opcode == "atomic" and op.attr.operation == "load")

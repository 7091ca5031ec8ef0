"""Tell a loop that waits for another work-item from one that only tries again.

Lanes run in lockstep, so a lane that spins on a lock would hold up the lane that has to release it.
A compare-and-swap that starts from the value it last saw is different: it fails only when another
has succeeded, so some lane always gets on. That is how programs add floats atomically.
"""

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.match import latch, made_by
from clpy_runtime.compiler.ir.nodes import TRUE, If, Jump, Loop, Op, Value, walk

_ARM_WHEN_EQUAL = {"eq": 0, "feq": 0, "ne": 1, "fne": 1}


def may_spin(context: PassContext) -> bool:
    """Whether a loop's end depends on what another work-item may be about to write."""
    ops = context.structure.ops
    if not any(map(_polls, ops)):
        return False
    shapes = context.group_uniformity
    loops = [op for op in ops if isinstance(op, Loop)]
    retries = set(filter(is_retry, loops))
    harmless = {op for loop in retries if _keeps_its_jumps(loop) for op in walk([loop])}
    for loop in (each for each in loops if each not in retries):
        polled: set[Value] = set()
        for op in list(walk([loop])) * 2:  # twice, for the loop's parameters
            if _polls(op) or op in retries or not polled.isdisjoint(op.args):
                if isinstance(op, If) and (op in shapes.leaky or op.results) and op not in harmless:
                    return True
                polled.update(getattr(op, "receivers", op.results))
    return False


def is_retry(loop: Loop) -> bool:
    body, again = loop.regions[0], latch(loop)
    effects = [
        op
        for op in walk(body)
        if isinstance(op, Loop)
        or (op.opcode in ("atomic", "store", "call", "barrier", "continue") and not _reads(op))
    ]
    if again is None or effects[1:] != [again]:
        return False
    swap = effects[0]
    if swap not in body or swap.opcode != "atomic" or swap.attr.operation != "cmpxchg":
        return False
    expected = _bits(swap.args[1])
    compared = {expected, swap.results[0]}
    latest = again.args[loop.params.index(expected)] if expected in loop.params else expected
    choice = made_by(_bits(latest), "select")
    if choice and (arm := _arm_when_equal(choice.args[0], compared)) is not None:
        latest = choice.args[2 - arm]  # C11 updates `expected` only on failure
    source = _bits(latest).op
    if source is None or source not in body or not (source is swap or _reads(source)):
        return False
    return source.args[0] is swap.args[0] and any(_leaves_when_equal(op, compared) for op in body)


def _leaves_when_equal(op: Op, compared: set[Value]) -> bool:
    if not isinstance(op, If) or (arm := _arm_when_equal(op.args[0], compared)) is None:
        return False
    jumps = [each for each in walk(op.regions[arm]) if isinstance(each, Jump)]
    return len(jumps) == 1 and jumps[0].target is not op


def _arm_when_equal(condition: Value, compared: set[Value]) -> int | None:
    if (negation := made_by(condition, "xor")) and negation.args[1] == TRUE:
        arm = _arm_when_equal(negation.args[0], compared)
        return None if arm is None else 1 - arm
    test = made_by(condition, *_ARM_WHEN_EQUAL)
    return _ARM_WHEN_EQUAL[test.opcode] if test and set(map(_bits, test.args)) == compared else None


def _keeps_its_jumps(loop: Loop) -> bool:
    inner = set(walk([loop]))
    return all(op.target in inner for op in inner if isinstance(op, Jump))


def _bits(value: Value) -> Value:
    while cast := made_by(value, "bitcast"):
        value = cast.args[0]
    return value


def _reads(op: Op) -> bool:
    return op.opcode == "load" or (op.opcode == "atomic" and op.attr.operation == "load")


def _polls(op: Op) -> bool:
    if op.opcode == "atomic":
        return op.attr.operation in ("cmpxchg", "xchg", "load", "or", "and")
    return op.opcode == "load" and op.attr.volatile and op.attr.space != "local"

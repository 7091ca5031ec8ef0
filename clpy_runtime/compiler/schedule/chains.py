"""Tell long code that waits for its own results from long code that keeps the CPU busy."""

from collections import Counter
from collections.abc import Container, Sequence

from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import Op, Value
from clpy_runtime.compiler.ir.opcodes import CALLS, PURE

_PER_CYCLE = 3  # vector operations
_LONG_LATENCY = 3  # of a product, or of any operation on floats
_DECODED_OPS = 3000  # A longer loop no longer fits in the CPU's cache of decoded instructions.
_SHARE_OF_ARITHMETIC = 0.9


def registers_for_chain(ops: Sequence[Op], varying: Container[Value], target: Target) -> int:
    """How many registers wide each value should be, to fill the time between dependent steps."""
    if any(op.opcode in CALLS for op in ops):
        return 1
    work = [op for op in ops if any(value in varying for value in (*op.args, *op.results))]
    arithmetic = [op for op in work if op.opcode in PURE]
    if not arithmetic or len(arithmetic) < _SHARE_OF_ARITHMETIC * len(work):
        return 1
    idle = _longest_chain(arithmetic) * _PER_CYCLE / len(arithmetic)
    room = min(_DECODED_OPS / len(arithmetic), 2 * target.registers / _most_alive(arithmetic))
    return next(count for count in (4, 2, 1) if count == 1 or count <= min(2 * idle, room))


def _longest_chain(ops: Sequence[Op]) -> int:
    ready: dict[Value, int] = {}
    for op in ops:
        (result,) = op.results
        latency = _LONG_LATENCY if result.type.is_float or op.opcode == "mul" else 1
        ready[result] = latency + max((ready.get(arg, 0) for arg in op.args), default=0)
    return max(ready.values())


def _most_alive(ops: Sequence[Op]) -> int:
    """Of the values that they make. The others are only read, which memory serves as well."""
    last_use = {arg: position for position, op in enumerate(ops) for arg in op.args}
    deaths = Counter(last_use.get(op.results[0], position) for position, op in enumerate(ops))
    alive, most = 0, 1
    for position in range(len(ops)):
        alive += 1 - deaths[position]
        most = max(most, alive)
    return most

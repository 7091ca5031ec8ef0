"""Work out, lane by lane, a value that follows from the lane's number and constants alone.

Local ids are such values in a work-group that is one vector wide. So any function of them, be it a
clamp, a reversal of bits or a table of offsets, is a pattern that needs no guard.
"""

from clpy_runtime.compiler.ir.evaluate import evaluate
from clpy_runtime.compiler.ir.nodes import I32, Const, Value
from clpy_runtime.compiler.ir.opcodes import PURE

_DEEPEST = 24


class KnownLanes:
    def __init__(self, width: int) -> None:
        self._width = width
        self._known: dict[Value, list[Const] | None] = {}

    def of(self, value: Value, depth: int = 0) -> list[Const] | None:
        if isinstance(value, Const):
            return [value] * self._width
        if value not in self._known:
            self._known[value] = self._evaluate(value, depth) if depth < _DEEPEST else None
        return self._known[value]

    def _evaluate(self, value: Value, depth: int) -> list[Const] | None:
        op = value.op
        if op is None or op.opcode not in PURE or not value.type.is_int:
            return None
        if op.opcode == "lane":
            return [Const(I32, lane) for lane in range(self._width)]
        columns = []
        for arg in op.args:
            if (column := self.of(arg, depth + 1)) is None:
                return None
            columns.append(column)
        lanes = [evaluate(op.opcode, args, value.type) for args in zip(*columns, strict=True)]
        found = [each for each in lanes if each]
        return found if len(found) == self._width else None

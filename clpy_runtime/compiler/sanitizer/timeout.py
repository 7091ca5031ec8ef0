"""Stop a launch that runs too long, in the loop that is to blame.

The host counts `ticks` while the launch runs. Once the time is up, a loop stops the launch if it
has itself been running for a good part of it. So an endless loop is reported, and not a short one
inside it. A little later any loop will do, and so will the start of a work-item.
"""

from clpy_runtime.compiler.ir.nodes import I64, Access, Loop, Op, Value
from clpy_runtime.compiler.sanitizer.instrument import Check, Instrumenter
from clpy_runtime.compiler.sanitizer.records import LAST_TICK, STATE, TICKS_TO_TIMEOUT

_LONG_LOOP = 2  # ticks


class Timeout(Check):
    def __init__(self, b: Instrumenter) -> None:
        super().__init__(b)
        self._deadlines: dict[Op, Value] = {}

    def before_kernel(self) -> None:
        self.b.location = None
        self._stop_at(LAST_TICK)

    def before_operation(self, op: Op) -> None:
        if isinstance(op, Loop):
            b = self.b
            deadline = b.op("umax", b.op("add", self._ticks(), _LONG_LOOP), TICKS_TO_TIMEOUT)
            self._deadlines[op] = b.op("umin", deadline, LAST_TICK)

    def on_iteration(self, loop: Loop) -> None:
        self._stop_at(self._deadlines[loop], "loop")

    def _stop_at(self, deadline: Value | int, where: str = "") -> None:
        b = self.b
        with b.when(b.op("ule", deadline, self._ticks())):
            b.helper("give_up", b.reached(b.site("timeout", action=where)))

    def _ticks(self) -> Value:
        b = self.b
        address = b.offset(b.context.state, STATE.offset("ticks"))
        return b.load(address, I64, Access("global", 8, volatile=True))[0]
